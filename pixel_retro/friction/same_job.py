"""Whether a later stage does the job that an earlier one failed at."""

from __future__ import annotations

import re
from itertools import takewhile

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
_REHEARSAL = re.compile(
    r"(?i)-{0,2}(?:\w*dry[-_]?run|what-?if|simulate|noop|no-act|just-print|preview|pretend)(?:=.*)?"
    r"|--(?:help|version|check|list|collect-only|print|plan|validate(?:-only)?)|-[hn]"
)
_NARROWING = commands.words("-run -skip -k --filter --grep --deselect --skip --ignore --testNamePattern")
_LOOKS = commands.words("list ls show status view get describe info log help")
_BARE_WORD = re.compile(r"[a-z][a-z\d-]*")
_SAME_WITHOUT_OPERANDS = ("git push", "git pull", "git fetch", "git commit")
_OTHERS_CODE = commands.words("node_modules vendor site-packages .venv venv third_party Pods .git")


def same_topic(first: str, second: str) -> bool:
    """Whether two patterns look for the same thing.

    >>> same_topic("apply_coupon", "Coupon"), same_topic("cart", "order")
    (True, False)
    """
    shorter, longer = sorted((first.lower(), second.lower()), key=len)
    return bool(shorter) and (shorter == longer or (len(shorter) >= 4 and shorter in longer))


def same_file(missing: str, found: str) -> bool:
    """Whether a file that exists is the one that was meant, and no mere namesake. Both are relative to the repository.

    >>> same_file("cli/commands/a.go", "cli/a.go"), same_file("api/README.md", "docs/README.md")
    (True, False)
    """
    (*ours, name), (*theirs, other) = (
        [part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..")] or [""] for path in (missing, found)
    )
    if not name or name != other or not _OTHERS_CODE.isdisjoint(set(theirs) - set(ours)):
        return False
    if not ours:
        return not re.match(r"[/~]|\w:", found)
    return bool(theirs) and (ours[-1] == theirs[-1] or set(ours) <= set(theirs) or set(theirs) <= set(ours))


def rehearses(stage: Stage, other: Stage) -> bool:
    """Whether the later stage gained a flag or a variable that makes it only look, pretend, or check less."""
    gained = {*other.argv[1:], *other.env} - {*stage.argv, *stage.env}
    if _short_flags(other) - _short_flags(stage) == {"n"}:  # `-a` became `-an`
        gained.add("-n")
    if commands.shows_data(other) or commands.is_check(other):
        gained -= {"-h", "-n"} if other.program != "make" else set()  # there they number lines, or count workers
    if commands.is_check(other) and not _NARROWING.isdisjoint(word.partition("=")[0] for word in gained):
        return True
    return any(_REHEARSAL.fullmatch(word) for word in gained)


def _short_flags(stage: Stage) -> set[str]:
    return {letter for word in stage.argv if re.fullmatch(r"-[a-zA-Z]+", word) for letter in word[1:]}


def by_other_program(stage: Stage, fault: Fault, other: Stage) -> tuple[Remedy, str] | None:
    """Return the kind and detail of the recovery, if another program does the same job."""
    if other.program in commands.SCAFFOLDING or (commands.answers_by_exit(other) and not commands.is_search(stage)):
        return None
    if stage.program in other.argv[1:] and not commands.is_install(other) and not commands.shows_data(other):
        for start, word in enumerate(other.argv[1:], 1):  # `mise x buf -- buf lint` names it twice
            if word == stage.program and other.argv[start + 1 : start + 2] == stage.argv[1:2]:
                return Remedy.RUNNER, " ".join(other.argv[:start])
    if fault.family == Family.MISSING_PROGRAM and fault.subject in stage.argv[1:] and fault.subject in other.argv[1:]:
        ours, theirs = (one.argv.index(fault.subject, 1) for one in (stage, other))  # `uv run ty`, then `uvx ty`
        same = stage.argv[ours : ours + 2] == other.argv[theirs : theirs + 2] and not commands.is_install(other)
        return (Remedy.RUNNER, " ".join(other.argv[:theirs])) if same else None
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
    ours, theirs = ([word for word in words[:20] if " " not in word and "$" not in word] for words in (ours, theirs))
    if ours == theirs:
        return True
    kept = {base_name(word) for word in ours} & {base_name(word) for word in theirs}
    if commands.shows_data(stage) or commands.is_check(stage):  # these vary their operands freely
        return bool(kept) or not ours or (fault.family == Family.USAGE and stage.program in ("git", "gh"))
    if any(word != another for word, another in zip(_verbs(stage), _verbs(other))):
        return fault.family == Family.USAGE and _is_respelt(fault.subject, ours, theirs)
    lost, gained = ([word for word in words if base_name(word) not in kept] for words in (ours, theirs))
    if not _LOOKS.isdisjoint(gained):
        return False
    if not theirs:
        return commands.name(stage) in _SAME_WITHOUT_OPERANDS
    return not (lost and gained) or fault.family == Family.USAGE or (bool(kept) and any(w in fault.line for w in lost))


def _verbs(stage: Stage) -> list[str]:
    """Return the plain words that open a command, which say what it is to do: `s3api put-bucket-tagging`."""
    return list(takewhile(_BARE_WORD.fullmatch, stage.argv[1:]))


def _is_respelt(refused: str, ours: list[str], theirs: list[str]) -> bool:
    """Whether only the refused word changed: to a near one, or to any other with the same arguments after it."""
    changes = [(word, another) for word, another in zip(ours, theirs) if word != another]
    if len(ours) != len(theirs) or [word for word, _ in changes] != [refused]:
        return False
    from difflib import SequenceMatcher

    return ours[-1] != refused or SequenceMatcher(None, *changes[0]).ratio() >= 0.6
