"""The one French catalogue: whole, with nothing stale, and with the same placeholders as the English."""

import ast
import json
import string

from support import ROOT

CATALOGUE = json.loads((ROOT / "pixel_retro/report/french.json").read_text("utf-8"))
SOURCES = [*ROOT.glob("*.py"), *ROOT.glob("pixel_retro/report/**/*.py")]


def literals(node):
    """The strings that an expression may come to."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return [node.value]
    if isinstance(node, ast.IfExp):
        return literals(node.body) + literals(node.orelse)
    return (
        [text for value in node.values for text in literals(value)] if isinstance(node, (ast.Dict, ast.BoolOp)) else []
    )


def sentences():
    for node in (node for path in SOURCES for node in ast.walk(ast.parse(path.read_text("utf-8")))):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "tr":
            yield from literals(node.args[0])
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "count":
            yield from literals(node.args[-1])
        elif isinstance(node, ast.AnnAssign) and getattr(node.annotation, "id", "") == "Sentences":
            yield from literals(node.value)


def placeholders(text):
    return {name for _, name, _, _ in string.Formatter().parse(text) if name}


def test_every_sentence_is_translated():
    assert sorted(set(sentences()) - set(CATALOGUE) - {""}) == []


def test_no_translation_outlives_its_sentence():
    written = (node for path in SOURCES for node in ast.walk(ast.parse(path.read_text("utf-8"))))
    assert sorted(set(CATALOGUE) - {node.value for node in written if isinstance(node, ast.Constant)}) == []


def test_a_translation_has_the_same_placeholders_and_both_forms_of_a_noun():
    assert [one for one, french in CATALOGUE.items() if placeholders(one) != placeholders(french)] == []
    nouns = (one for one in CATALOGUE if one.count("/") == 1 and one.replace(" ", "").replace("/", "").isalpha())
    assert [noun for noun in nouns if CATALOGUE[noun].count("/") != 1] == []
