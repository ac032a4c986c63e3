"""Regular expressions that someone else wrote: a theme's `pattern`, --topic, and the steps of a check.

Python cannot put a time limit on a match, so each is first tried in a process that can be ended.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Sequence

from lib import Refused, UsageError

MAX_CHARS = 1000
_FLAGS = re.IGNORECASE | re.MULTILINE
_SECONDS = 3
_CHARS_PER_SECOND = 500_000  # a fortieth of what a plain pattern reads
_PROBE_CHARS = 300
_TRIAL = f"""
import json, re, sys
patterns, texts = json.load(sys.stdin)
for pattern in patterns:
    list(map(re.compile(pattern, {int(_FLAGS)}).search, texts))
"""
_TOO_SLOW = "takes too long to match: avoid a repeat inside a repeat, such as (a+)+"


def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, _FLAGS)


def fault_in(pattern: str, tried_on: str = "turn") -> str:
    """Say why a pattern cannot be used, or "".

    >>> fault_in("add.*test"), fault_in("test|")
    ('', 'matches every turn, even an empty one')
    """
    if len(pattern) > MAX_CHARS:
        return f"is longer than the limit of {MAX_CHARS} characters"
    try:
        return f"matches every {tried_on}, even an empty one" if compiled(pattern).search("") else ""
    except (re.error, OverflowError, RecursionError) as error:
        return f"is not a valid regular expression ({error})"


def topic(pattern: str) -> re.Pattern[str]:
    """Read --topic."""
    if fault := fault_in(pattern) or (_TOO_SLOW if _runs_away([pattern], []) else ""):
        raise UsageError(f"--topic {pattern[:80]!r} {fault}")
    return compiled(pattern)


def refuse_runaways(named: dict[str, str], texts: Sequence[str]) -> None:
    """Try patterns, each under the name that its error should bear, on these texts and on the worst for each."""
    if named and _runs_away(list(named.values()), texts):
        for name, pattern in named.items():
            if _runs_away([pattern], texts):
                raise Refused(f"{name} {_TOO_SLOW}")


def _runs_away(patterns: list[str], texts: Sequence[str]) -> bool:
    from lib import process

    pieces = {"a", "0", " ", "a ", "\n", *re.findall(r"\w+ ?", " ".join(patterns)), *"".join(patterns)}
    tried = [*(piece * (_PROBE_CHARS // len(piece) + 1) + "\0" for piece in sorted(pieces)), *texts]
    seconds = _SECONDS + sum(map(len, texts)) / _CHARS_PER_SECOND
    done = process.run([sys.executable, "-I", "-S", "-c", _TRIAL], seconds, feed=json.dumps([patterns, tried]))
    if done.code != 0 and not done.stderr.startswith("no answer"):
        raise Refused(f"a pattern could not be tried: {done.stderr.strip()[-200:]}")
    return done.code is None
