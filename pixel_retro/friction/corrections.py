"""A person says that the agent got it wrong. Fingerprints carry a digest of their words, never the words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b

from pixel_retro.friction.model import Occurrence, occurrence
from pixel_retro.transcripts import cues
from pixel_retro.transcripts.events import Transcript

COST = 3
_KEPT_CHARS = 1000


def detect(transcript: Transcript) -> list[Occurrence]:
    found = []
    for human in transcript.humans:
        if human.correction:
            tool = cues.complained_tool(human.text)
            topic = " ".join(sorted(cues.topic_words(human.text))) or f"{transcript.session} {human.turn}"
            digest = blake2b(topic.encode(errors="replace"), digest_size=4).hexdigest()
            key = f"{tool}|the user complained of it" if tool else f"correction|topic {digest}"
            item = occurrence(
                transcript, human, "correction", "complaint" if tool else "correction", key, human.text[:_KEPT_CHARS]
            )
            item.tool, item.turns = tool, COST
            found.append(item)
    stopped = [call.ended or call.time for call in transcript.calls if call.outcome in ("interrupted", "denied")]
    for mark in transcript.marks:
        if mark.kind == "interrupt" and not any(0 <= mark.time - time < 2 for time in stopped):  # else the call has it
            item = occurrence(transcript, mark, "correction", "interrupt", "reply|interrupted by the user", "")
            item.dropped = "bare_interrupt"
            found.append(item)
    return found


def group_alike(corrections: Iterable[Occurrence]) -> None:
    """Give corrections about the same thing one cause: that of the first of them."""
    seeds: list[tuple[frozenset[str], str]] = []
    seeds_with: dict[str, list[int]] = {}
    cause_by_fingerprint: dict[str, str] = {}
    for item in corrections:
        if item.fingerprint not in cause_by_fingerprint:
            words = cues.topic_words(item.error)
            shared = Counter(index for word in words for index in seeds_with.get(word, ()))
            alike = [index for index, count in shared.items() if is_alike(count, len(words), len(seeds[index][0]))]
            if not alike:
                for word in words:
                    seeds_with.setdefault(word, []).append(len(seeds))
                seeds.append((words, item.cause))
            cause_by_fingerprint[item.fingerprint] = seeds[min(alike)][1] if alike else item.cause
        item.cause = cause_by_fingerprint[item.fingerprint]


def is_alike(shared: int, first: int, second: int) -> bool:
    return 2 * shared >= max(first, second) or (shared >= 2 and 3 * shared >= 2 * min(first, second))
