"""The direction of imports, and the size of the core."""

import ast

import pytest
from support import ROOT

LAYERS = "lib transcripts report friction fixes followup workflow incident retrospective installer".split()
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
