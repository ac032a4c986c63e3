"""A clean copy of the project, as a user's clone would be, with the edits not yet committed."""

import os
import shutil
import subprocess

from support import ROOT

LOCAL = (".git", ".venv*", ".*_cache", ".hypothesis", "__pycache__", "node_modules", "build", "dist")


def clean_copy(folder):
    """Return a new git repository, named as the project is, in `folder`."""
    copy = folder / "pixel-retro"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(*LOCAL))
    git = ["git", "-C", str(copy), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message", "Copy"]):
        subprocess.run([*git, *arguments], env={"HOME": str(folder), "PATH": os.environ["PATH"]}, check=True)
    return copy
