"""The instruction files and skills that an agent was given, or read by itself."""

from __future__ import annotations

import re

from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.vocabulary import Action

NAMES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "SKILL.md")
LISTED = r"(?m)^- (\S+?)(?:: |:?$)"  # a name in a host's list of skills
_PRINTERS = frozenset({"cat", "sed", "head", "nl", "Get-Content"})


def may_show(call: Call) -> bool:
    """A quick test, which errs only toward True."""
    if call.action == Action.READ:
        return call.target.endswith(NAMES)
    return ".md" in call.command and any(name in call.command for name in NAMES)


def shown_by(call: Call, output: str) -> list[tuple[str, str]]:
    """Return (path, text) for each such file in a call's output, unless other files' text is mixed in."""
    paths = [call.target] if call.action == Action.READ else _printed_paths(call)
    if not paths:
        return []
    output = re.sub(r"(?m)^ *\d+[→\t]", "", output)
    texts = [text for text in re.split(r"(?m)^(?=---\nname:)", output) if text.strip()] if paths[1:] else [output]
    return list(zip(paths, texts)) if len(texts) == len(paths) else []


def _printed_paths(call: Call) -> list[str]:
    paths: list[str] = []
    for stage in call.stages:
        named = [word for word in stage.argv if word.endswith(NAMES)]
        if (
            stage.program in _PRINTERS
            and named
            and not any(op.endswith(">") for op, _ in stage.redirects if op != "2>")
        ):
            paths += named
        elif commands.shows_data(stage) and not stage.piped and stage.program != "wc" and "status" not in stage.argv:
            return []
    return list(dict.fromkeys(paths))
