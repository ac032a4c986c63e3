"""A drafted line in the real OpenCode and Gemini CLI."""

import pytest
from test_opencode_and_gemini import Gemini, OpenCode, machine, source  # noqa: F401 (fixtures)

from pixel_retro.fixes.drafts import lines
from pixel_retro.fixes.drafts.place import Place
from pixel_retro.fixes.proposal import changes, proposal
from pixel_retro.setup import instructions

OLD, NEW = "Prices are in cents.", "Use `python3`, not `python`."


@pytest.mark.parametrize(
    ("client", "old_file"), [(OpenCode, "CLAUDE.md"), (OpenCode, "AGENTS.md"), (Gemini, "GEMINI.md")]
)
def test_a_drafted_line_is_loaded_beside_the_old_instructions(machine, client, old_file):  # noqa: F811
    root = str(machine.project)
    machine.write(machine.project / old_file, f"- {OLD}\n")
    fix = lines.add(f"- {NEW}", [client.name], Place(root, root, instructions.Inventory([], [], []), "en"))
    changes.write(changes.plan(proposal.parse("\n".join(fix.changes), "", "").patches, root)[0], root)
    machine.model.expect([])
    client.converse(machine, "Hello")
    assert OLD in machine.model.seen.text and NEW in machine.model.seen.text
