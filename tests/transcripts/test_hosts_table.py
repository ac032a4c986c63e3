"""The table of hosts, against the readers and the docs."""

import pytest
from support import ROOT

from pixel_retro.setup.hosts import LOADERS
from pixel_retro.transcripts import hosts
from pixel_retro.transcripts.hosts.table import HOSTS


@pytest.mark.parametrize("host", HOSTS.values(), ids=list(HOSTS))
def test_each_row_has_its_reader_and_its_line_in_the_docs(host):
    new = LOADERS[host.name].new_instructions
    assert hosts.READERS[host.name].__module__.endswith(f".{host.name}")
    [line] = [line for line in (ROOT / "docs/hosts.md").read_text("utf-8").split("\n") if f"| `{host.name}` |" in line]
    places = [*host.other_transcripts, *[host.config] * bool(host.transcripts)]
    assert all(place.variable in line for place in places) and new in line
