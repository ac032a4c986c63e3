"""Every error pattern matches its own example, by the route that the product takes to it."""

import re

import pytest

from pixel_retro.transcripts.calls import error_line, error_patterns
from pixel_retro.transcripts.calls.error_patterns import Pattern

ROWS = [
    (table, row)
    for table, value in vars(error_patterns).items()
    if isinstance(value, tuple)
    for row in ([value] if isinstance(value, Pattern) else value)
    if isinstance(row, Pattern)
]
FAMILY_OF_LINE = {
    "FAILED_TESTS": "test", "SUMMARIES": "test", "DIAGNOSTICS": "diagnostic", "CRASHES": "exception",
    "ERRORS": "error", "COMPLAINTS": "error", "WRAPPERS": "error", "BOILERPLATE": "silent",
}  # fmt: skip


@pytest.mark.parametrize(("table", "row"), ROWS, ids=[row.name for _, row in ROWS])
def test_a_pattern_matches_its_example(table, row):
    assert row.search(row.example)
    assert not re.match(row.regex, "All is well")
    if table == "SHAPES":
        assert error_line.known_causes(row.example)[0].family == row.family
    elif table == "TOOL_SHAPES":
        assert error_line.tool_cause(row.example).family == row.family
    elif table == "QUOTED_SOURCE":
        assert error_line.known_causes(row.example) == []
    elif table in FAMILY_OF_LINE:
        assert error_line.stated_cause(row.example).family == FAMILY_OF_LINE[table]
