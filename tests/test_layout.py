"""The direction of imports, the size of the core, and the released Python names."""

import ast
import importlib
import inspect
import json
import subprocess
import sys

import pytest
from support import ROOT, clean_env

LAYERS = "lib transcripts report friction fixes followup workflow incident retrospective installer".split()
RELEASED = json.loads((ROOT / "tests/stored/released_names.json").read_text())
SCRIPTS = {path.stem for path in ROOT.glob("*.py")}
CORE = {path.stem for path in (ROOT / "lib").glob("*.py")}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_every_package_has_its_place():
    assert {path.parent.name for path in ROOT.glob("pixel_retro/*/__init__.py")} == set(LAYERS[1:])


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_before_it(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for path in (ROOT / "lib" if layer == "lib" else ROOT / "pixel_retro" / layer).rglob("*.py"):
        for top, *below in imports_of(path):
            assert top not in SCRIPTS, path
            assert top != "pixel_retro" or below[0] in allowed, f"{path} imports {below[0]}"


def test_scripts_import_no_script_and_nothing_uses_an_old_path():
    for path in [*ROOT.glob("*.py"), *ROOT.glob("pixel_retro/**/*.py")]:
        for top, *below in imports_of(path):
            assert top not in SCRIPTS, path
            assert top != "lib" or below[0] in CORE or below[0][0].isupper(), f"{path} imports lib.{below[0]}"


def test_the_core_is_small():
    files = [path for path in (ROOT / "lib").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert len(files) <= 12
    assert sum(len(path.read_bytes().splitlines()) for path in files) <= 1500


@pytest.mark.parametrize("path", RELEASED)
def test_a_released_name_takes_its_released_arguments(path):
    module = importlib.import_module(path)
    for name, arguments in RELEASED[path].items():
        found = getattr(module, name)
        assert not arguments or list(inspect.signature(found).parameters)[: len(arguments.split())] == arguments.split()


def test_an_old_path_gives_the_same_objects_in_a_new_process():
    program = (
        "import lib.sources.claude, lib.scan\n"
        "from lib.report import text\n"
        "from lib.cli import scope_from\n"
        "from pixel_retro.transcripts import hosts, scan, scope\n"
        "print(lib.scan is scan, lib.sources.claude.ClaudeReader is hosts.READERS['claude'],\n"
        "      scope_from is scope.scope_from, callable(text.draw), hasattr(lib.sources, 'nothing'))"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=clean_env(), capture_output=True, text=True)
    assert done.stdout.split() == ["True", "True", "True", "True", "False"], done.stderr
