"""The text is drawn from a report whose lesser items are described on demand."""

import pytest

import retro
from pixel_retro.report.retro import document
from pixel_retro.transcripts.scope import scope_from


@pytest.mark.parametrize("everything", [False, True])
def test_the_text_is_that_of_the_whole_report(everything):
    args = retro.parse(["--demo", "--home", retro.DEMO_HOME])
    analysis, _ = retro.window_retro(args, scope_from(args, "all"))
    whole, lazy = (document.build(analysis, 1, everything=everything, lazy=lazy) for lazy in (False, True))
    assert whole["also_seen"] and whole["dropped"] and "title" not in lazy["also_seen"][0]
    assert retro.as_text(lazy, everything) == retro.as_text(whole, everything)
