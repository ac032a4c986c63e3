"""Put the files that install.py would copy into the wheel, below `pixel_retro/skill`."""

from __future__ import annotations

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SkillFiles(BuildHookInterface):  # type: ignore[type-arg]  # its parameters differ between releases
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            root = Path(self.root)
            names = runpy.run_path(str(root / "lib" / "payload.py"))["names"](root)
            build_data["force_include"].update({str(root / name): f"pixel_retro/skill/{name}" for name in names})
