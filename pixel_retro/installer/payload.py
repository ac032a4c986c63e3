"""The files that run, which install.py copies and the wheel holds."""

from __future__ import annotations

from pathlib import Path

PATTERNS = (
    "SKILL.md",
    "LICENSE",
    "*.py",
    "lib/**/*",
    "pixel_retro/**/*",
    "references/**/*",
    "skills/**/*",
    "demo/**/*",
)
_LITTER = (".pyc", ".tmp", ".orig", ".swp", "~", ".DS_Store", "build_hook.py")


def names(skill_folder: Path) -> list[str]:
    """Return their paths below the skill folder, sorted, with forward slashes."""
    found = (path for pattern in PATTERNS for path in skill_folder.glob(pattern))
    return sorted(
        path.relative_to(skill_folder).as_posix()
        for path in found
        if path.is_file() and path.parent.name != "__pycache__" and not path.name.endswith(_LITTER)
    )
