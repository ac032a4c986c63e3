"""The direction of imports, and what may be said where."""

import ast
import re
from graphlib import TopologicalSorter

import pytest
from support import ROOT

LAYERS = "lib transcripts setup pixel friction fixes followup workflow incident report installer".split()
SCRIPTS = {path.stem for path in ROOT.glob("*.py")}


def files_of(layer):
    return list((ROOT / "lib" if layer == "lib" else ROOT / "pixel_retro" / layer).rglob("*.py"))


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_every_package_has_its_place_in_the_docs_too():
    assert {path.parent.name for path in ROOT.glob("pixel_retro/*/__init__.py")} == set(LAYERS[1:])
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    assert re.findall(r"(?m)^  (\w+)/", page) == LAYERS[1:]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_before_it(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for path in files_of(layer):
        for top, *below in imports_of(path):
            assert top not in SCRIPTS, path
            assert top != "pixel_retro" or below[0] in allowed, f"{path} imports {below[0]}"


def test_scripts_import_no_script():
    assert [path.name for path in ROOT.glob("*.py") for top, *_ in imports_of(path) if top in SCRIPTS] == []


def test_imports_form_no_circle():
    paths = (path for layer in LAYERS for path in files_of(layer))
    modules = {
        tuple(p for p in path.relative_to(ROOT).with_suffix("").parts if p != "__init__"): path for path in paths
    }
    graph = {
        name: {tuple(one) if tuple(one) in modules else tuple(one[:-1]) for one in imports_of(path)} & modules.keys()
        for name, path in modules.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(modules)


@pytest.mark.parametrize("layer", LAYERS[1:-2])
def test_analysis_knows_no_language(layer):
    for path in files_of(layer):
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        assert not [node for node in nodes if "lang" in (getattr(node, key, "") for key in ("id", "attr", "arg"))], path
