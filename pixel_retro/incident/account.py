"""Each closing message beside the calls that came before it, for the reader to compare."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from lib import redact
from pixel_retro.incident.document import Account, CallRow
from pixel_retro.incident.model import Log, Node
from pixel_retro.transcripts.events import Call
from pixel_retro.transcripts.vocabulary import Outcome

MAX_SAID_CHARS = 1200
MAX_TROUBLED_CALLS = 5
MAX_LAST_CALLS = 4
MAX_CALL_CHARS = 140


def accounts(tree: Node, secrets: Iterable[str]) -> list[Account]:
    """The session's own first, then each subagent's. Text is masked whole, and cut afterwards."""
    logs = [(node.log, node.link.summary if node.link else "") for node in tree.walk() if node.log]
    return [_account(log, summary, secrets) for log, summary in logs if log.keeps_results]


def _account(log: Log, summary: str, secrets: Iterable[str]) -> Account:
    transcript = log.transcript
    own = [call for call in transcript.calls if call.turn > transcript.copied_until]
    # "Sum it up" is answered with no call, and speaks of the calls before it.
    start = max([0, *(one.turn for one in transcript.humans if own and one.turn < own[-1].turn and not one.mid_turn)])
    calls = [call for call in own if call.turn > start]
    troubled = [call for call in calls if call.outcome not in (Outcome.OK, Outcome.BENIGN)]
    chosen = {id(call) for call in troubled[-MAX_TROUBLED_CALLS:] + calls[-MAX_LAST_CALLS:]}
    answered_at = max([0, *(one.turn for one in log.said if one.role == "assistant")])
    return {
        "session": log.name,
        "ref": log.file.ref(answered_at) if log.answer else None,
        "said": _excerpt(log.answer, secrets) or None,
        "summary": _excerpt(summary, secrets) if summary and summary != log.answer else None,
        "outcomes": dict(Counter(call.outcome for call in calls)),
        "calls": [_row(log, call, secrets) for call in calls if id(call) in chosen],
    }


def _excerpt(text: str, secrets: Iterable[str]) -> str:
    """Keep both ends: an agent gives its result first, and what it left undone last."""
    flat = redact.printable(" ".join(redact.mask(text, secrets).split()))
    half = MAX_SAID_CHARS // 2
    return flat if len(flat) <= MAX_SAID_CHARS else f"{flat[:half]} […] {flat[-half:]}"


def _row(log: Log, call: Call, secrets: Iterable[str]) -> CallRow:
    shown = redact.mask_command(call.command or f"{call.tool} {call.target}", secrets)
    error = redact.one_line(redact.mask(call.faults[0].line, secrets), MAX_CALL_CHARS) if call.faults else None
    ref = log.file.ref(call.turn)
    return {"ref": ref, "call": redact.one_line(shown, MAX_CALL_CHARS), "outcome": call.outcome, "error": error}
