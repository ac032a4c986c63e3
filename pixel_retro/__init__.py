"""The wheel's one command: `pixel-retro lead-time 7d` runs the skill's `lead_time.py 7d`.

The wheel holds the whole skill in this package's `skill` folder, so that `lib` is no top-level name in site-packages.
"""

from __future__ import annotations

import importlib
import os
import re
import sys
from collections.abc import Sequence

COMMAND = "pixel-retro"
DEFAULT_JOB = "retro"


def skill_folder() -> str:
    package = os.path.dirname(os.path.abspath(__file__))
    packed = os.path.join(package, "skill")
    return packed if os.path.isdir(packed) else os.path.dirname(package)  # a checkout, under `pip install -e`


def jobs_in(folder: str) -> dict[str, str]:
    """Return each script's module, by the word that runs it."""
    modules = sorted(name.removesuffix(".py") for name in os.listdir(folder) if name.endswith(".py"))
    return {module.replace("_", "-"): module for module in modules}


def overview(jobs: dict[str, str]) -> str:
    """List the jobs, each with the start of its script's own help."""
    import textwrap

    lines = [f"{COMMAND} [JOB] [ARGUMENTS]; each job has its own --help", ""]
    for job, module in jobs.items():
        first_paragraph = (importlib.import_module(module).__doc__ or "").partition("\n\n")[0]
        lines.append(f"  {job:<13}{textwrap.shorten(first_paragraph, 100, placeholder='...')}")
    return "\n".join([*lines, "", f"Without a job, it runs `{DEFAULT_JOB}`:", ""])


def main(argv: Sequence[str] | None = None) -> int:
    folder = skill_folder()
    sys.path.insert(0, folder)  # worker processes inherit it, under spawn too
    __path__[:] = [os.path.join(folder, "pixel_retro")]  # a wheel keeps the subpackages there
    os.environ["PIXEL_RETRO_COMMAND"] = COMMAND  # help and reports then spell their commands with it
    from lib import UsageError, cli

    def dispatch(arguments: Sequence[str]) -> int:
        jobs = jobs_in(folder)
        first = arguments[0] if arguments else ""
        job = first.removesuffix(".py").replace("_", "-")
        if job in jobs:
            sys.argv[0], arguments = f"{COMMAND} {job}", arguments[1:]  # argparse's usage line
        elif first in ("-h", "--help", "help"):
            print(overview(jobs))
            sys.argv[0], job, arguments = COMMAND, DEFAULT_JOB, ["--help"]
        elif re.fullmatch(r"[a-z][a-z_-]+", first) and first != "all":
            raise UsageError(f"{first[:40]!r} is neither a window (such as 7d) nor a job: {', '.join(jobs)}")
        else:
            sys.argv[0], job = COMMAND, DEFAULT_JOB
        return int(importlib.import_module(jobs[job]).main(arguments))

    return cli.run(dispatch, argv)
