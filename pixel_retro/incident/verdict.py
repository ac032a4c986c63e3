"""From the checks to one integrity, one label and one next action."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pixel_retro.incident.model import Check


class Cause(NamedTuple):
    integrity: str  # "" where it says nothing of the log
    label: str  # {agent} is the host; "" where nothing is wrong
    action: str  # the kind of next action; words.Actions has the sentence


OPERATOR = "operator_workspace_or_binary"
# The first that a check found decides. The log comes first, and the adapter is blamed last.
CAUSES = {
    "stale_copy": Cause("", OPERATOR, "fix_setup"),
    "corrupt": Cause("FAIL", "{agent}_core_log", "patch_host"),
    "log_missing": Cause("FAIL", "{agent}_core_log", "patch_host"),
    "open_call": Cause("FAIL", "{agent}_core_log", "patch_host"),
    "workspace_gone": Cause("FAIL", OPERATOR, "fix_setup"),
    "unreadable": Cause("WARNING", "unknown", "collect_evidence"),
    "incomplete": Cause("WARNING", "{agent}_core_log", "patch_host"),
    "lifecycle": Cause("WARNING", "{agent}_subagent_lifecycle", "patch_host"),
    "replay": Cause("PASS", "{agent}_provider_replay", "patch_host"),
    "provider": Cause("PASS", "provider_backend_or_stream", "collect_evidence"),
    "configuration": Cause("", OPERATOR, "fix_setup"),
    "tool_error": Cause("", "unknown", "collect_evidence"),
    "unfinished": Cause("WARNING", "unknown", "collect_evidence"),
    "past_provider": Cause("PASS", "provider_backend_or_stream", "stop"),
    "narrative": Cause("PASS", "assistant_narrative_error", "clean_docs"),
    "workspace": Cause("", OPERATOR, "fix_setup"),
    "binary": Cause("", OPERATOR, "fix_setup"),
    "t3": Cause("", "t3_projection_or_adapter", "patch_adapter"),
    "screen": Cause("", "unknown", "collect_evidence"),
    "maybe_running": Cause("WARNING", "", "wait"),
    "running": Cause("", "", "wait"),
    "closure": Cause("WARNING", "", "stop"),
    "healthy": Cause("PASS", "", "stop"),
}


class Verdict(NamedTuple):
    integrity: str
    label: str | None
    action: str
    causes: list[str]  # every one found; the first decided


def decide(checks: Sequence[Check], agent: str) -> Verdict:
    found = {one.cause for one in checks}
    causes = [name for name in CAUSES if name in found] or ["healthy"]
    integrity = next(filter(None, (CAUSES[name].integrity for name in causes)), "PASS")
    first = CAUSES[causes[0]]
    return Verdict(integrity, first.label.format(agent=agent) or None, first.action, causes)
