"""Run every detector of calls and hooks over one transcript, and price what they find."""

from __future__ import annotations

from pixel_retro.friction import cost, failures, hooks, pixel, repeats
from pixel_retro.friction.model import Occurrence
from pixel_retro.pixel.use import Invocation
from pixel_retro.transcripts.events import Transcript


def detect(transcript: Transcript, tool: str = "") -> tuple[list[Occurrence], list[Invocation]]:
    explained: set[int] = set()  # calls already accounted for, which no later detector counts again
    found = failures.detect(transcript, explained)
    about_pixel, invocations = pixel.detect(transcript, explained, passed_over=tool == "pixel")
    found += about_pixel + repeats.detect(transcript, explained)
    return [*cost.priced(transcript, found), *hooks.detect(transcript)], invocations
