"""Jobs: short names for what a session attempted. A session is an opportunity if it did one of an experiment's jobs.

`git push` is that command, `python *` any use of a program, `edit of cart.py` any edit of a file of that name,
and `any edit`, `any search`, `any check`, `any glob`, `any prompt` and `any live prompt` are kinds of work.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lib.shell import Stage, base_name, parse
from pixel_retro.friction.model import Occurrence
from pixel_retro.friction.vocabulary import Remedy
from pixel_retro.pixel import tables
from pixel_retro.transcripts.calls import commands, outcome, pixel
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.vocabulary import Action, Family

LIVE_PROMPT = "any live prompt"
_RUNNERS = commands.words("npx bunx pnpx uvx")
_RUNNERS_BY_SUBCOMMAND = commands.words("uv poetry pdm hatch pipenv pipx conda")
_JOB_OF_FAMILY = {
    **dict.fromkeys((Family.EDIT_MISMATCH, Family.EDIT_AMBIGUOUS, Family.EDIT_UNREAD), "any edit"),
    **dict.fromkeys((Family.STALE_PROMPT, Family.NO_DAEMON, Family.SIDE_BUILD), "pixel *"),
    **dict.fromkeys((Family.HOOK_CRASH, Family.HOOK_SLOW, Family.HOOK_NOISY), "any prompt"),
    **dict.fromkeys((Family.CORRECTION, Family.COMPLAINT), LIVE_PROMPT),
    Family.SEARCH_LOOP: "any search",
    Family.HIDDEN_RED: "any check",
    Family.NO_GLOB_MATCH: "any glob",
}


def plain(job: str) -> str:
    """Spell a job the same for every host and every version of its program.

    >>> plain("python3.12 *"), plain("Read"), plain("pixel-dev *")
    ('python *', 'read', 'pixel *')
    """
    program, space, rest = job.strip().lower().partition(" ")
    return ("pixel" if program in pixel.PROGRAMS else program.rstrip("0123456789.") or program) + space + rest


def attempted(transcript: Transcript) -> Iterator[tuple[str, str, float]]:
    """Yield (repository, job, time) for all that a transcript attempted, whatever the outcome."""
    for call in transcript.calls:
        yield from ((call.repo, plain(job), call.time) for job in _of_call(call))
    for human in transcript.humans:
        yield transcript.repo, "any prompt", human.time
        if not transcript.scripted:
            yield transcript.repo, LIVE_PROMPT, human.time


def _of_call(call: Call) -> Iterator[str]:
    stages = call.stages if call.action == Action.SHELL else ()
    if not stages:
        yield outcome.tool_name(call)
    if call.action in (Action.EDIT, Action.SEARCH):
        yield f"any {call.action}"
    if call.action == Action.EDIT:
        yield f"edit of {base_name(call.target)}"
    if name := pixel.mcp_subcommand(call.tool):
        yield from ("pixel *", "any search") if name in tables.SEARCHES else ("pixel *",)
    for stage in stages:
        if not (stage.piped and stage.program in commands.SEARCHERS):  # a filter is not a search
            yield from _of_stage(stage)


def _of_stage(stage: Stage) -> Iterator[str]:
    name = commands.name(stage)
    yield from (name, f"{stage.program} *")
    yield from (form for word in stage.argv[1:20] if (form := f"{name} {word[:2]}") in tables.COUNTERPARTS)
    if commands.is_search(stage) or name in tables.SEARCHES:
        yield "any search"
    if commands.is_check(stage):
        yield "any check"
    if any("*" in word for word in stage.argv):
        yield "any glob"
    if inner := _wrapped(stage):
        yield from (commands.name(inner), f"{inner.program} *")


def _wrapped(stage: Stage) -> Stage | None:
    """Return the command that a runner starts: `pytest` in `uv run pytest` or `python -m pytest`."""
    argv = stage.argv
    verb = argv[1] if len(argv) > 1 else ""
    if verb == "-m" and plain(stage.program) in ("python", "py"):
        rest = argv[2:]
    elif verb in ("exec", "dlx", "x") or (verb == "run" and stage.program in _RUNNERS_BY_SUBCOMMAND):
        rest = argv[argv.index("--") + 1 :] if "--" in argv and stage.program == "mise" else argv[2:]
    else:
        rest = argv[1:] if stage.program in _RUNNERS else ()
    while rest and rest[0].startswith("-"):
        rest = rest[2 if rest[0] in ("--with", "--project", "--directory", "--python", "--package") else 1 :][:50]
    if not rest:
        return None
    inner = Stage(base_name(rest[0]), rest[:50])
    return _wrapped(inner) or inner


def of_fingerprint(fingerprint: str) -> str:
    """Return the job that a fingerprint names, for when no occurrence says more."""
    return plain(fingerprint.partition("|")[0])


def of_friction(occurrences: Sequence[Occurrence]) -> set[str]:
    """Return the jobs in which a finding can occur."""
    return {plain(job) for item in occurrences for job in _of_occurrence(item)}


def _of_occurrence(item: Occurrence) -> Iterator[str]:
    if item.family in _JOB_OF_FAMILY:
        yield _JOB_OF_FAMILY[item.family]
        return
    if item.family == Family.REWORK:
        yield f"edit of {item.subject}"
        return
    if item.family in (Family.ALWAYS_RED, Family.MANGLED_SCRIPT):  # their fingerprints name no command
        checks = [commands.name(stage) for stage in parse(item.command) if commands.is_check(stage)]
        yield from checks or [f"{item.tool} *"]
        return
    name = item.fingerprint.partition("|")[0]
    yield from _failing_forms(item, name)
    if item.family == Family.PASSED_OVER:
        yield item.subject
    # A fallback, such as from pixel to rg, is left out: giving a tool up does not show that it was mended.
    if item.recovery and item.recovery.kind == Remedy.PROGRAM:
        rest = "*" if item.family == Family.MISSING_PROGRAM else name.partition(" ")[2]
        yield f"{base_name(item.recovery.detail)} {rest}"
    elif item.recovery and item.recovery.kind == Remedy.FLAG:
        old, _, new = item.recovery.detail.partition(" → ")
        words = name.split()
        if old in words:
            yield " ".join(new if word == old else word for word in words)
        elif not old.startswith("-") and item.tool != "pixel":
            yield f"{name} {new}"


def _failing_forms(item: Occurrence, name: str) -> Iterator[str]:
    stage = next((stage for stage in parse(item.command) if commands.name(stage) == name), None)
    inner = _wrapped(stage) if stage else None
    if item.family == Family.MISSING_PROGRAM and item.subject:
        yield f"{base_name(item.subject)} *"
    yield commands.name(inner) if inner and item.subject != name else name
