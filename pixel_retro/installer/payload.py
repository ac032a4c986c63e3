"""The files that run, which install.py copies and the wheel holds.

They are listed by name, since nothing else tells a user's own script or notes from ours in a copied folder.
"""

from __future__ import annotations

import subprocess
from pathlib import Path

LIST = "pixel_retro/installer/files.txt"
PATTERNS = ("SKILL.md", "LICENSE", "*.py", *(f"{top}/**/*" for top in "lib pixel_retro references skills demo".split()))


def names(skill_folder: Path) -> list[str]:
    """Return their paths below the skill folder, sorted, with forward slashes."""
    return (skill_folder / LIST).read_text(encoding="utf-8").splitlines()


def tracked(checkout: Path) -> list[str]:
    """Return what the list should hold, from the files that git tracks."""
    command = ["git", "ls-files", "-z", "--", *(f":(glob){pattern}" for pattern in PATTERNS)]
    found = subprocess.run(command, cwd=checkout, capture_output=True, encoding="utf-8", check=True).stdout.split("\0")
    return sorted({*found, LIST} - {"", "pixel_retro/build_hook.py"})


def write_list(checkout: Path) -> None:
    (checkout / LIST).write_bytes("".join(f"{name}\n" for name in tracked(checkout)).encode())


if __name__ == "__main__":
    write_list(Path(__file__).parents[2])
