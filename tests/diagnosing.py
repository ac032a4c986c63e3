"""Run diagnose.py in this process, which is quick, on a fixed clock and with no `pixir` on PATH."""

import contextlib
import io
import json
import os
from unittest import mock

from builders import stamp
from pixir_builders import SESSION

import diagnose

NOW = 1_900_000_000


def invoke(*args, now=NOW, path=""):
    """Return the exit code, standard output and standard error."""
    out, err, before = io.StringIO(), io.StringIO(), os.getcwd()
    os.chdir(os.environ["HOME"])
    environment = mock.patch.dict(os.environ, PATH=path, PIXEL_RETRO_DEBUG="1")
    try:
        with environment, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = diagnose.main([*map(str, args), "--now", stamp(now)])
    finally:
        os.chdir(before)
    return code, out.getvalue(), err.getvalue()


def report(*args, **options):
    code, out, err = invoke(*args, "--json", **options)
    assert code == 0, err
    return json.loads(out)


def in_workspace(workspace, *args, **options):
    return report(SESSION, "--workspace", workspace, *args, **options)


def verdict(found):
    return found["integrity"], found["label"]


def details(found, name):
    return " | ".join(f"{one['status']}: {one['detail']}" for one in found["checks"] if one["name"] == name)


def snapshot(folder):
    paths = [folder, *folder.rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}
