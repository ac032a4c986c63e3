"""Put the files that install.py would copy into the wheel, below `pixel_retro/skill`."""

from __future__ import annotations

import runpy
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SkillFiles(BuildHookInterface):  # type: ignore[type-arg]  # its parameters differ between releases
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            root = Path(self.root)
            names = runpy.run_path(str(root / "pixel_retro" / "installer" / "payload.py"))["names"](root)
            build_data["force_include"].update({str(root / name): f"pixel_retro/skill/{name}" for name in names})
            # The launcher is packed twice, and hatchling gives each source file only one place.
            self.copies = tempfile.TemporaryDirectory()
            for name in ("pixel_retro/__init__.py", "pixel_retro/__main__.py"):
                build_data["force_include"][shutil.copy(root / name, self.copies.name)] = name
