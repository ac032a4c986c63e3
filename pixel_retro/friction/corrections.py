"""A person says that the agent got it wrong. Fingerprints carry a digest of their words, never the words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b

from pixel_retro.friction.model import Occurrence, occurrence, replace
from pixel_retro.friction.vocabulary import Reason, Signal
from pixel_retro.transcripts import cues
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.vocabulary import Family, MarkKind, Outcome

COST = 3
_KEPT_CHARS = 1000
_STOPPED = (Outcome.INTERRUPTED, Outcome.DENIED)


def detect(transcript: Transcript) -> list[Occurrence]:
    found = []
    for human in transcript.humans:
        if human.correction and not human.left_out:
            tool = cues.complained_tool(human.text)
            topic = " ".join(sorted(cues.topic_words(human.text))) or f"{transcript.session} {human.turn}"
            digest = blake2b(topic.encode(errors="replace"), digest_size=4).hexdigest()
            key = f"{tool}|the user complained of it" if tool else f"correction|topic {digest}"
            item = occurrence(
                transcript,
                human,
                Signal.CORRECTION,
                Family.COMPLAINT if tool else Family.CORRECTION,
                key,
                human.text[:_KEPT_CHARS],
            )
            found.append(replace(item, tool=tool, turns=COST))
    interrupts = [mark for mark in transcript.marks if mark.kind == MarkKind.INTERRUPT]
    stopped = [call.ended or call.time for call in transcript.calls if call.outcome in _STOPPED] if interrupts else []
    for mark in interrupts:
        if not any(0 <= mark.time - time < 2 for time in stopped):  # else the call has it
            item = occurrence(
                transcript, mark, Signal.CORRECTION, Family.INTERRUPT, "reply|interrupted by the user", ""
            )
            found.append(replace(item, dropped=Reason.BARE_INTERRUPT))
    return found


def group_alike(corrections: Iterable[Occurrence]) -> dict[str, str]:
    """Give corrections about the same thing one cause, that of the first of them, by fingerprint."""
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
    return cause_by_fingerprint


def is_alike(shared: int, first: int, second: int) -> bool:
    return 2 * shared >= max(first, second) or (shared >= 2 and 3 * shared >= 2 * min(first, second))
