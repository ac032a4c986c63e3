"""A drafted line in the real OpenCode and Gemini CLI."""

import pytest
from test_opencode_and_gemini import Gemini, OpenCode, machine, source  # noqa: F401 (fixtures)

from pixel_retro.fixes import changes, diffs, place
from pixel_retro.setup.hosts import LOADERS, Folder

OLD, NEW = "Prices are in cents.", "Use `python3`, not `python`."


@pytest.mark.parametrize(
    ("client", "old_file"), [(OpenCode, "CLAUDE.md"), (OpenCode, "AGENTS.md"), (Gemini, "GEMINI.md")]
)
def test_a_drafted_line_is_loaded_beside_the_old_instructions(machine, client, old_file):  # noqa: F811
    root = str(machine.project)
    machine.write(machine.project / old_file, f"- {OLD}\n")
    [name], _ = place.targets([LOADERS[client.name]], Folder(root), personal=False)
    changes.write(changes.plan(diffs.parse(place.addition(Folder(root), name, f"- {NEW}", ""), name), root)[0], root)
    machine.model.expect([])
    client.converse(machine, "Hello")
    assert OLD in machine.model.seen.text and NEW in machine.model.seen.text
