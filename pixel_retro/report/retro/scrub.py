"""Rewrite commands and error lines from what is known to be safe; everything else becomes `_`."""

from __future__ import annotations

import builtins
import errno
import re
from collections.abc import Collection

from lib.fingerprint import normalise
from lib.shell import parse
from pixel_retro.pixel import tables
from pixel_retro.transcripts.calls import commands, pixel
from pixel_retro.transcripts.calls.commands import words

# The only words of a transcript that a draft may repeat. None says anything about whose work it was.
PROGRAMS = words(
    """act ag ansible apt apt-get awk aws az bash bat bazel biome black brew bun bundle bunx cargo cat cc cd chmod chown
    clang cmake cmp composer conda cp ctest curl cut cypress dart deno diff docker dotnet du echo env eslint fd find
    flake8 flutter g++ gcc gcloud gem gh git glab go gofmt golangci-lint gradle gradlew grep hatch head helm java javac
    jest jj jq just kill kubectl ln ls lsof make mise mix mkdir mocha mv mvn mvnw mypy ninja nix nl node nox npm npx nx
    oxlint patch pdm perl pgrep php phpunit pip pip3 pipenv pipx pixel pixel-dev pkill playwright pnpm podman poetry
    pre-commit prettier printf ps psql py pylint pyright pytest python python2 python3 rails rake rg rm rspec rsync
    rubocop ruby ruff rustc rustup scp sed sh shellcheck sleep sort source sqlite3 ssh stat sudo swift systemctl tail
    tar task tee terraform timeout tmux touch tox tr tree tsc tsx turbo unzip uv uvx vite vitest wc wget which xargs
    xcodebuild yarn yq zig zsh"""
)
HOST_TOOLS = words(
    """Agent AskUserQuestion Bash Edit ExitPlanMode Glob Grep MultiEdit NotebookEdit PowerShell Read Skill Task
    TaskOutput TodoWrite WebFetch WebSearch Write apply_patch edit exec exec_command read shell spawn_agent view_image
    wait_agent write write_stdin"""
)
# What follows these is a name that the project chose.
RUNS_PROJECT_NAMES = words("make just task rake turbo nx gradle gradlew mvn mvnw")
SUBCOMMANDS = words(
    """add api apply audit auth blame branch build check checkout checks cherry-pick ci clean clippy clone commit
    compose config create diff doctor download exec fetch fmt format generate get grep init install issue list lock log
    login logs ls merge mod pr publish pull push rebase remote remove reset restore rev-parse revert rm run show stash
    status switch sync tag test tidy tool uninstall update upgrade vet view watch worktree"""
)
PIXEL_COMMANDS = frozenset({*pixel.OLD_NAMES, *pixel.OLD_NAMES.values(), *tables.RETRIEVAL, *tables.REPAIRS}) | words(
    """audit classify config coverage diff doctor evaluate evidence index-pack index-unpack migrate note plan push
    recall rename review-gate setup status uninstall web-search workspace"""
)
MODULES = words("numpy pandas pip pytest requests setuptools typescript venv yaml")
VARIABLES = words(
    """CARGO_HOME CARGO_TARGET_DIR CGO_ENABLED CI GIT_EDITOR GOCACHE GOFLAGS GOLANGCI_LINT_CACHE GOMODCACHE GOPATH HOME
    NODE_ENV NODE_OPTIONS PATH PIXEL_DAEMON_AUTO_START PIXEL_METRICS PYTHONPATH TMPDIR UV_CACHE_DIR XDG_CACHE_HOME"""
)
CAPITALS = words(
    """EOF ERROR FAIL FAILED HEAD HTTP JSON NON_FAST_FORWARD NOTHING_TO_COMMIT SSH STALE_STATE TLS UNSUPPORTED_STATE URL
    InputValidationError ReferenceError"""
)
# The language of error messages and flags. It leaves out the nouns that people name things after.
ERROR_WORDS = words(
    """a aborted access address after again all allowed already ambiguous an and answer any approval are argument
    arguments as assertion assignable at authentication available bad be because been before between binary blocked
    blocks bounded branch broken built busy but by byte bytes call can can't cannot cap capped changed changes choice
    code color command commit compile conflict connect connection context could couldn't create credentials current
    daemon declared defined denied depth did differs directory disk do does doesn't dry due duplicate during empty
    error errors exceeded exclude exec executable exist exists exit exited expected exported failed failing failure
    false fatal file files find first flag for forbidden force format found from full gave given graph has have head
    held help hid hook host if ignored illegal import in include index input installed instead interrupted into invalid
    invocation is it its json killed limit line lines load loading lock locked lookup made many match matches max member
    memory min minute missing modified module more multiple must name named natively needs network no not nothing now
    of offset on one only open operation option or out output over overwritten package packages parse path pattern
    permission permitted pid pipe port process property provide provided providing push quiet read read-only
    recognized recursive red ref refused rejected remote repeated replace replace_all repository request required
    requires resolve result results returned revision rule run running same sandbox scope searched set should since
    slow snapshot socket specified stale status still string subcommand such supported symbol syntax system
    terminated text than that the there this time timed timeout to too true truncated try twice type unable
    unauthorized unchanged undefined undone unexpected unknown unreachable unrecognized unresolved unsupported unused
    up usage use used user valid validation value verbose verification version was were when while with without would
    write yet you your"""
)
ROUTE_WORDS = words(
    """daemon daemon_started in_process unattributed no_daemon auto_start_disabled newer_daemon start_failed
    start_timed_out daemon_absent daemon_error not_routed probe_ms start_ms request_ms open_ms handle_ms"""
)

BLANK = "_"
_MAX_WORDS = 12
_CODES = frozenset({*errno.errorcode.values(), *(name for name in dir(builtins) if name.endswith("Error")), *CAPITALS})
_TOKEN = re.compile(r"""[^\s'"`()\[\],;=]+(?:'t\b)?""")


def program(word: str) -> str:
    """Return a well-known program or host tool, without its folder."""
    name = word.rpartition("/")[2]
    return name if name in PROGRAMS or name in HOST_TOOLS else BLANK


def flag(word: str) -> str:
    """Return a flag without its value, if it is one letter or two, or made of ordinary words.

    >>> flag("--limit=5"), flag("-rn"), flag("--acme-id"), flag("-pSecret")
    ('--limit=_', '-rn', '_', '_')
    """
    name, equals, _ = word.partition("=")
    ordinary = name.startswith("--") and all(part in ERROR_WORDS for part in name[2:].split("-"))
    return name + (equals and equals + BLANK) if ordinary or re.fullmatch(r"--|-[a-zA-Z]{1,2}", name) else BLANK


def name(text: str, tool: str) -> str:
    """Scrub the command part of a fingerprint, in which pixel's subcommands stand alone."""
    if tool == "pixel" and text in PIXEL_COMMANDS:
        return text
    return _argv(text.split())


def command(line: str, blamed: str = "") -> str:
    """Return the shape of a command line's one stage that matters: `blamed` by name, else the main one.

    >>> command("cd /srv/acme && TOKEN=x git push --force origin fix-billing | tail -3")
    'git push --force _'
    """
    if subcommand := pixel.mcp_subcommand(line.partition(" ")[0]):
        return _argv(["pixel", subcommand])
    stages = parse(line)
    if not stages:
        return BLANK if line else ""
    stage = next((stage for stage in stages if commands.name(stage) == blamed), stages[commands.main_stage(stages)])
    return _argv([stage.program, *stage.argv[1:_MAX_WORDS]], commands.subcommands(stage))


def _argv(argv: list[str], subcommands: list[str] | None = None) -> str:
    head = program(argv[0]) if argv else BLANK
    if head == BLANK:
        return BLANK  # the flags of a private program are private too
    if head in pixel.PROGRAMS:
        named = [word for word in pixel.typed_words(argv[1:])[:1] if word in PIXEL_COMMANDS]
    else:
        named = [] if head in RUNS_PROJECT_NAMES else list(argv[1:3] if subcommands is None else subcommands)
    kept = [head]
    for word in argv[1:]:
        if named and word == named[0]:
            runs = kept[-1] in ("run", "exec") and head != "gh"
            known = head in pixel.PROGRAMS or (word in SUBCOMMANDS and not runs)
            kept.append(named.pop(0) if known else program(named.pop(0)) if runs else BLANK)
        elif kept[-1] == "-m" and head.startswith("py") and word in MODULES:
            kept.append(word)
        else:
            kept.append(flag(word) if word.startswith("-") and head not in HOST_TOOLS else BLANK)
    return _merge_blanks(" ".join(kept))


def subject(word: str, tool: str) -> str:
    """Scrub a missing program or module, or a refused flag or subcommand."""
    if word.startswith("-"):
        return flag(word)
    known = word in PROGRAMS or word in MODULES or (tool == "pixel" and word in PIXEL_COMMANDS)
    return word if known or not word else BLANK


def error(line: str, keep: Collection[str] = (), private: Collection[str] = ()) -> str:
    """Keep an error line's ordinary words, less the `private` ones (in lower case), and the words in `keep`.

    >>> error("fatal: couldn't find remote ref fix-billing on db7.acme.io")
    "couldn't find remote ref _ on _"
    """

    def token(match: re.Match[str]) -> str:
        word = match[0].rstrip(":.!?")
        ending = match[0][len(word) :][:1]
        if not word or word in keep or word in _CODES or re.fullmatch(r"[45]\d\d|TS\d{4}|E0\d{3}", word):
            return word + ending
        if word.startswith("-"):
            return flag(word) + ending
        ordinary = word.lower() in ERROR_WORDS and word[1:] == word[1:].lower() and word.isascii()
        return (word if ordinary and (len(word) < 3 or word.lower() not in private) else BLANK) + ending

    quoted = next((word for word in keep if word and f"'{word}'" in line), "")
    return _merge_blanks(_TOKEN.sub(token, normalise(line, quoted))).replace("`", "'")


def _merge_blanks(text: str) -> str:
    return re.sub(r"(?<![\w=])_(?:[ ,:]+_(?!\w))+", BLANK, text)
