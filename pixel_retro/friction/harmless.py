"""Which recoveries may become a standing rule: only kinds of change that are known to switch no safeguard off.

The lists name what is allowed. Whatever is not listed is shown to the person, who judges it.
A project names its own targets and variables, so those are also read for words that waive something.
"""

from __future__ import annotations

import re

from lib import redact
from lib.shell import Stage, base_name, parse
from pixel_retro.friction.model import Occurrence, Recovery
from pixel_retro.friction.vocabulary import Remedy, Signal
from pixel_retro.pixel import tables
from pixel_retro.transcripts.calls import commands, pixel
from pixel_retro.transcripts.vocabulary import Family

# Programs that only start another in the project's own environment.
_RUNNER = re.compile(
    r"(?:(?:uv|poetry|pdm|hatch|pipenv|pipx|pixi|conda|rye|devbox|bun) run|uvx|npx|bunx|pnpx|yarn|pnpm|xcrun|corepack"
    r"|(?:npm|pnpm|yarn|bundle|asdf|rbenv|pyenv|mise) (?:exec|x)|go tool|(?:\S*python[\d.]*|py) -m"
    r"|nix develop (?:-c|--command)|direnv exec \.)(?: --)?"
)
# Variables that say where things are, or how text is encoded.
_LOCATING_VARIABLE = re.compile(
    r"\w*CACHE(?:_DIR|_HOME)?|(?:PYTHON|NODE_|CLASS|GO|PKG_CONFIG_)?PATH|(?:JAVA|ANDROID)_HOME|TMPDIR|DEVELOPER_DIR"
    r"|LANG|LC_ALL|PYTHONUTF8|PYTHONIOENCODING|MSYS_NO_PATHCONV"
)
_SAYS_MISSING = re.compile(r"(?i)not (?:set|defined|found)|missing|required|undefined|unset|KeyError|\bno \w+ is set")
_ON_OR_OFF = commands.words("0 1 y n yes no true false on off none all")
# Words of flags that choose what to work on, or how to print it.
_CHOOSING = commands.words(
    "limit max min count depth top lines results page size context format output out json fields sort color colour "
    "name title body message label path file files dir directory folder project workspace package filter query "
    "pattern glob type lang language repo branch base head remote upstream set target bin config port region "
    "namespace since until timeout scheme destination lib example examples features workspace"
)
_PREPARING = commands.words("init build rebuild generate gen codegen compile fetch pull setup prepare download")
_PREPARING_NAMES = ("git push", "git submodule", "docker compose up", "docker-compose up", "brew services start")
STEP_FLAGS = commands.words(
    "-d -e -r -q --quiet --silent --detach --wait --dev --init --recursive --locked --frozen --frozen-lockfile "
    "--immutable --all-extras --all-groups --prefer-offline --rebase --ff-only"
)
_TASK_RUNNERS = commands.words("make gmake just task gradle gradlew mvn mvnw ninja act")
_CHECK_TARGET = re.compile(
    r"(?:tests?|specs?|check|lint|build|types?|typecheck|compile|vet|clippy|verify|validate|e2e|ci|fmt|format|clean|run"
    r"|pytest|mypy|ruff|ty|pyright|tsc|eslint|jest|vitest|rspec|rubocop|nextest|unit|integration)(?:[-:_](?!and)\w+){0,2}"
)
_WAIVING = commands.words(
    "skip no without ignore force bypass override allow disable disabled uninstall unprotect unsafe insecure unchecked "
    "unverified unsigned nocheck noverify notest notests yolo danger dangerously confirm setenforce"
)
_SAYS_REFUSED = re.compile(r"(?i)\b(?:refus(?:ing|es)|forbidden|prohibit\w*|protected|not allowed|blocked|hook)\b")
_REHEARSING = re.compile(r"(?i)-+(?:dry[-_]?run|what-?if|simulate|noop|no-act|pretend)")
_MASKED = (redact.SECRET, redact.MESSAGE, redact.HEREDOC, "\ufffd", "…", "`")


def is_plain(text: str) -> bool:
    """Whether text is whole: nothing in it was masked, cut or made invisible."""
    return text.isprintable() and not any(mark in text for mark in _MASKED)


def waives(name: str) -> bool:
    """Whether the name of a target, a subcommand or a variable says that it lifts a safeguard.

    >>> [waives(name) for name in ("build:skip-checks", "buildNoVerify", "ALLOW_PROD", "build:node")]
    [True, True, True, False]
    """
    return not _WAIVING.isdisjoint(word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))


def is_harmless(way: Recovery, failed: Occurrence) -> bool:
    if failed.signal == Signal.DENIAL or not is_plain(way.detail):  # what gets round a refusal is a way round it
        return False
    if way.kind == Remedy.ADDED and _SAYS_REFUSED.search(failed.error):
        return False
    if way.kind in (Remedy.NO_FLAG, Remedy.FLAG) and _REHEARSING.fullmatch(way.detail.partition(" → ")[0]):
        return way.kind == Remedy.FLAG and bool(_REHEARSING.fullmatch(way.detail.partition(" → ")[2]))
    if way.kind == Remedy.PROGRAM:
        if failed.family == Family.MISSING_PROGRAM:
            return failed.subject == failed.tool
        # A search that another searcher got right had a bad pattern, not a bad program.
        is_another = base_name(way.detail) != failed.tool and failed.tool not in commands.SEARCHERS
        return is_another and not added_flags(failed.command, way.command)
    if way.kind == Remedy.RUNNER:
        return bool(_RUNNER.fullmatch(way.detail))
    if way.kind == Remedy.FLAG:
        return _is_correction(*way.detail.partition(" → ")[::2], way.command)
    if way.kind == Remedy.ADDED:
        return all(flag in failed.error and _chooses(flag) for flag in way.detail.split())
    if way.kind == Remedy.ENV:
        return all(_is_setting(name, way.command, failed.error) for name in way.detail.split(", "))
    if way.kind in (Remedy.SETUP, Remedy.NAMED):
        steps = parse(way.detail)
        return bool(steps) and is_bare(way.detail) and all(prepares(step) or is_check(step) for step in steps)
    return way.kind in (Remedy.PATH, Remedy.FOLDER, Remedy.NO_FLAG)


def is_bare(command: str) -> bool:
    """Whether a command line is its stages and no more: no variable, wrapper, pipe or substitution."""
    return is_plain(command) and command.split() == " && ".join(" ".join(s.argv) for s in parse(command)).split()


def prepares(step: Stage) -> bool:
    """Whether a step only gets a checkout ready: it installs, builds, fetches, or enters an environment.

    >>> [prepares(parse(line)[0]) for line in ("npm ci", "make generate", "npm i --force", "direnv allow")]
    [True, True, False, False]
    """
    if not STEP_FLAGS.issuperset(word for word in step.argv if word.startswith("-")):
        return False
    if waives(commands.name(step)) or any(waives(word.partition("=")[0]) for word in step.argv if "=" in word):
        return False
    if step.program in pixel.PROGRAMS:
        return commands.name(step) in tables.REPAIRS
    if step.program in ("source", "."):
        return base_name(step.argv[-1]).partition(".")[0] == "activate"
    verbs = {re.split(r"[-_:.]", word)[0] for word in commands.name(step).split()}
    named = " ".join(step.argv).startswith(_PREPARING_NAMES) and not any("+" in w or ":" in w for w in step.argv)
    return named or commands.is_install(step) or not _PREPARING.isdisjoint(verbs)


def is_check(step: Stage) -> bool:
    """Whether a step is a test, build or lint run whose flags only choose what to check.

    >>> [is_check(parse(line)[0]) for line in ("mise run test:ci", "pytest -q", "make deploy", "npm run ship-build")]
    [True, True, False, False]
    """
    flags = [word.partition("=")[0] for word in step.argv if word.startswith("--") and word != "--"]
    known = STEP_FLAGS | {"--all", "--all-targets", "--all-features", "--check", "--noEmit", "--tags", "--verbose"}
    targets = commands.operands(step) if step.program in _TASK_RUNNERS else commands.subcommands(step)[-1:]
    if not all(_CHECK_TARGET.fullmatch(name) and not waives(name) for name in targets):  # `make` also deploys
        return False
    if any(waives(word) for word in commands.operands(step)[:1] if re.fullmatch(r"[\w:-]+", word)):
        return False  # a checker has other subcommands too: `pre-commit uninstall`
    return commands.is_check(step) and not step.env and all(flag in known or _chooses(flag) for flag in flags)


def added_flags(before: str, after: str) -> set[str]:
    """Return the flags that a command line gained, leaving out those of what it is piped into."""
    old, new = (
        {word.partition("=")[0] for stage in parse(line) if not stage.piped for word in stage.argv if word[:1] == "-"}
        for line in (before, after)
    )
    return new - old


def _chooses(flag: str) -> bool:
    return flag.startswith("--") and _CHOOSING.issuperset(flag[2:].lower().split("-"))


def _is_correction(old: str, new: str, command: str) -> bool:
    if new.startswith("-"):
        return _chooses(new) or re.sub(r"[-_]", "", old).lower() == re.sub(r"[-_]", "", new).lower()
    return not re.search(rf"(?<!\S)-\S+[ =](?:\S+,)?{re.escape(new)}", command)  # a flag's value may be a mode


def _is_setting(name: str, command: str, error: str) -> bool:
    value = re.search(rf"\b{re.escape(name)}=['\"]?([^\s'\"]+)", command)
    asked_for = name in error and _SAYS_MISSING.search(error) and value and value[1].lower() not in _ON_OR_OFF
    is_guard = waives(name) or _SAYS_REFUSED.search(error)
    return bool((asked_for and not is_guard) or _LOCATING_VARIABLE.fullmatch(name))
