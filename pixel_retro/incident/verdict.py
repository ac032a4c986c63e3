"""From the checks to one integrity, one label and one next action."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lib import Word
from pixel_retro.incident.model import Check


class Integrity(Word):
    PASS = "PASS"
    WARNING = "WARNING"
    FAIL = "FAIL"


class Step(Word):
    """The kind of next action; report.diagnosis.ACTIONS has the sentence."""

    PATCH_HOST = "patch_host"
    PATCH_ADAPTER = "patch_adapter"
    COLLECT_EVIDENCE = "collect_evidence"
    CLEAN_DOCS = "clean_docs"
    FIX_SETUP = "fix_setup"
    WAIT = "wait"
    STOP = "stop"


class Cause(NamedTuple):
    integrity: Integrity | None  # None where it says nothing of the log
    label: str  # {agent} is the host; "" where nothing is wrong
    action: Step


OPERATOR = "operator_workspace_or_binary"
# The first that a check found decides. The log comes first, and the adapter is blamed last.
CAUSES = {
    "stale_copy": Cause(None, OPERATOR, Step.FIX_SETUP),
    "corrupt": Cause(Integrity.FAIL, "{agent}_core_log", Step.PATCH_HOST),
    "log_missing": Cause(Integrity.FAIL, "{agent}_core_log", Step.PATCH_HOST),
    "open_call": Cause(Integrity.FAIL, "{agent}_core_log", Step.PATCH_HOST),
    "workspace_gone": Cause(Integrity.FAIL, OPERATOR, Step.FIX_SETUP),
    "unreadable": Cause(Integrity.WARNING, "unknown", Step.COLLECT_EVIDENCE),
    "incomplete": Cause(Integrity.WARNING, "{agent}_core_log", Step.PATCH_HOST),
    "lifecycle": Cause(Integrity.WARNING, "{agent}_subagent_lifecycle", Step.PATCH_HOST),
    "child_missing": Cause(Integrity.WARNING, "{agent}_subagent_lifecycle", Step.COLLECT_EVIDENCE),
    "replay": Cause(Integrity.PASS, "{agent}_provider_replay", Step.PATCH_HOST),
    "provider": Cause(Integrity.PASS, "provider_backend_or_stream", Step.COLLECT_EVIDENCE),
    "configuration": Cause(None, OPERATOR, Step.FIX_SETUP),
    "tool_error": Cause(None, "unknown", Step.COLLECT_EVIDENCE),
    "unfinished": Cause(Integrity.WARNING, "unknown", Step.COLLECT_EVIDENCE),
    "past_provider": Cause(Integrity.PASS, "provider_backend_or_stream", Step.STOP),
    "narrative": Cause(Integrity.PASS, "assistant_narrative_error", Step.CLEAN_DOCS),
    "workspace": Cause(None, OPERATOR, Step.FIX_SETUP),
    "binary": Cause(None, OPERATOR, Step.FIX_SETUP),
    "t3": Cause(None, "t3_projection_or_adapter", Step.PATCH_ADAPTER),
    "screen": Cause(None, "unknown", Step.COLLECT_EVIDENCE),
    "maybe_running": Cause(Integrity.WARNING, "", Step.WAIT),
    "running": Cause(None, "", Step.WAIT),
    "no_results": Cause(None, "unknown", Step.COLLECT_EVIDENCE),
    "refusal": Cause(None, "", Step.COLLECT_EVIDENCE),
    "symptom": Cause(None, "", Step.COLLECT_EVIDENCE),
    "closure": Cause(Integrity.WARNING, "", Step.STOP),
    "healthy": Cause(Integrity.PASS, "", Step.STOP),
}


class Verdict(NamedTuple):
    integrity: Integrity
    label: str | None
    action: Step
    causes: list[str]  # every one found; the first decided


def decide(checks: Sequence[Check], agent: str) -> Verdict:
    found = {one.cause for one in checks}
    causes = [name for name in CAUSES if name in found] or ["healthy"]
    integrity = next(filter(None, (CAUSES[name].integrity for name in causes)), Integrity.PASS)
    first = CAUSES[causes[0]]
    return Verdict(integrity, first.label.format(agent=agent) or None, first.action, causes)
