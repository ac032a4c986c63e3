"""Whether a later stage does the job that an earlier one failed at."""

from __future__ import annotations

from lib.shell import Stage, base_name
from pixel_retro.friction.vocabulary import Remedy
from pixel_retro.transcripts.calls import commands, pixel
from pixel_retro.transcripts.events import Fault
from pixel_retro.transcripts.vocabulary import Family

# Programs that stand in for one another. `cargo test` and `npm test` share their words, but not their job.
_INTERCHANGEABLE = [
    commands.words(group)
    for group in (
        "npm pnpm yarn bun npx pnpx bunx", "pip pip3 uv pipx poetry", "python python3 py", "docker podman nerdctl",
        "mvn mvnw", "gradle gradlew", "curl wget", "terraform tofu", "make gmake just",
    )
]  # fmt: skip
_SYNONYMS = {"add": "install", "i": "install"}
_FILLERS = frozenset({"run", "exec", "pip"})


def same_topic(first: str, second: str) -> bool:
    """Whether two patterns look for the same thing.

    >>> same_topic("apply_coupon", "Coupon"), same_topic("cart", "order")
    (True, False)
    """
    shorter, longer = sorted((first.lower(), second.lower()), key=len)
    return bool(shorter) and (shorter == longer or (len(shorter) >= 4 and shorter in longer))


def by_other_program(stage: Stage, fault: Fault, other: Stage) -> tuple[Remedy, str] | None:
    """Return the kind and detail of the recovery, if another program does the same job."""
    if other.program in commands.SCAFFOLDING or (commands.answers_by_exit(other) and not commands.is_search(stage)):
        return None
    if stage.program in other.argv[1:] and not commands.is_install(other) and not commands.shows_data(other):
        start = other.argv.index(stage.program, 1)
        if other.argv[start + 1 : start + 2] == stage.argv[1:2]:
            return Remedy.RUNNER, " ".join(other.argv[:start])
    if commands.is_search(stage) and commands.is_search(other):
        same = same_topic(commands.search_term(stage), commands.search_term(other))
        return (Remedy.PROGRAM, other.program) if same else None
    if stage.program in pixel.PROGRAMS and other.program == "git":
        same = commands.name(other).removeprefix("git ") in commands.name(stage).split("-")
        return (Remedy.FALLBACK, commands.name(other)) if same else None
    if stage.program == "-".join(other.argv[:2]):  # docker-compose, now docker compose
        return Remedy.PROGRAM, " ".join(other.argv[:2])
    return (Remedy.PROGRAM, other.argv[0]) if _stands_in(stage, fault, other) else None


def _stands_in(stage: Stage, fault: Fault, other: Stage) -> bool:
    missing = fault.family == Family.MISSING_PROGRAM
    if missing and other.program.rstrip("0123456789.") == stage.program:
        return True
    asked = _request(stage)
    if not asked or asked != _request(other) or fault.family == Family.MISSING_FILE:
        return False
    pair = {stage.program, other.program}
    if (
        stage.program in other.program
        or other.program in stage.program
        or any(pair <= group for group in _INTERCHANGEABLE)
    ):
        return True
    names_a_file = any("." in word or "/" in word for word in asked)
    return missing and names_a_file and commands.shows_data(stage) == commands.shows_data(other)


def _request(stage: Stage) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in commands.operands(stage) if word not in _FILLERS]


def by_same_program(stage: Stage, fault: Fault, other: Stage) -> bool:
    if fault.family == Family.MISSING_PROGRAM and fault.subject == stage.program:
        return "--version" not in other.argv
    if "--help" in other.argv:
        return False
    ours, theirs = commands.operands(stage), commands.operands(other)
    if commands.name(stage) != commands.name(other):
        return fault.family == Family.USAGE and _is_respelt(fault.subject, ours, theirs)
    named = len(commands.subcommands(stage)) + (stage.program in pixel.PROGRAMS)
    ours, theirs = ours[named:], theirs[named:]
    if fault.family == Family.MISSING_FILE:
        ours = [word for word in ours if base_name(word) in fault.line] or ours
    if not ours or ours == theirs or (named and stage.program in ("git", "gh")):
        return True
    return any(base_name(word) == base_name(another) for word in ours[:20] for another in theirs[:20])


def _is_respelt(refused: str, ours: list[str], theirs: list[str]) -> bool:
    """Whether only the refused word changed: to a near one, or to any other with the same arguments after it."""
    changes = [(word, another) for word, another in zip(ours, theirs) if word != another]
    if len(ours) != len(theirs) or [word for word, _ in changes] != [refused]:
        return False
    from difflib import SequenceMatcher

    return ours[-1] != refused or SequenceMatcher(None, *changes[0]).ratio() >= 0.6
