"""Run the scripts as a user would, in a clean environment."""

import contextlib
import importlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECORDINGS = ROOT / "tests" / "recordings"
PUBLIC = ROOT.parent / "shared" / "public"  # optional: tests that need it skip without it
CANARIES = ("canary-7f3a91c2d8e4", "jane.doe@example.com")


def clean_env(**extra):
    """The scratch HOME of conftest.py, and nothing else of the developer's."""
    base = {"HOME": os.environ["HOME"], "PATH": os.defpath, "LANG": "C.UTF-8", "TZ": "UTC", "PIXEL_RETRO_DEBUG": "1"}
    return {**base, **{name: str(value) for name, value in extra.items()}}


def run(script, *args, env=None, cwd=None, stdin="", code=0):
    """Run a script and check its exit code (None: any)."""
    done = subprocess.run(
        [sys.executable, str(ROOT / script), *map(str, args)],
        env=clean_env(**(env or {})),
        cwd=cwd or os.environ["HOME"],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert "Traceback (most recent call last):\n  File" not in done.stderr, done.stderr
    assert code in (None, done.returncode), done.stderr or done.stdout
    return done


def call(script, *args):
    """Run a script in this process, which is far quicker. Return its exit code and all that it printed."""
    out = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(out):
        code = importlib.import_module(script).main([str(word) for word in args])
    assert code in (0, 1) and "internal error" not in out.getvalue(), out.getvalue()
    return code, out.getvalue()


def run_json(script, *args, **options):
    return json.loads(run(script, *args, "--json", **options).stdout)


def events(*args, **options):
    return [json.loads(line) for line in run("recall.py", "events", *args, **options).stdout.splitlines()]


def stand_in(folder, name, source):
    """Write a Python program called `name`, and return a PATH that finds it first."""
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / name
    program.write_text(f"#!{sys.executable}\n{source}")
    program.chmod(0o755)
    return f"{folder}{os.pathsep}{os.defpath}"


def commit_all(repository):
    for words in (["add", "-A"], ["-c", "user.name=Ann", "-c", "user.email=a@example.com", "commit", "-qm", "Work"]):
        subprocess.run(["git", *words], cwd=repository, check=True)
