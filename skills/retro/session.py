"""Run `retro.py --session current` from wherever pixel-retro is installed. Other options are passed on.

This folder can be reached through a link, or be copied on its own beside pixel-retro, so `../..` is not enough.
"""

from __future__ import annotations

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path


def find_script() -> Path | None:
    real, typed = Path(__file__).resolve().parent, Path(__file__).absolute().parent
    folders = (real.parent.parent, real.parent / "pixel-retro", typed.parent / "pixel-retro")
    return next((folder.resolve() / "retro.py" for folder in folders if (folder / "lib/scan.py").is_file()), None)


def main(argv: Sequence[str] | None = None) -> int:
    script = find_script()
    if script is None:
        print("error: this skill is part of pixel-retro; install the whole folder beside it", file=sys.stderr)
        return 1
    sys.path[0] = str(script.parent)
    sys.argv = [str(script), "--session", "current", *(sys.argv[1:] if argv is None else argv)]
    runpy.run_path(str(script), run_name="__main__")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
