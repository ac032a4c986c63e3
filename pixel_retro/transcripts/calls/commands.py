"""What a stage of a command line is for: its name, and whether it searches, reads, checks, edits or waits."""

from __future__ import annotations

import re
from functools import lru_cache

from lib.shell import SHELLS, Stage, base_name
from pixel_retro.transcripts.calls import pixel


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SEARCHERS = words("rg grep egrep fgrep ag ack ugrep Select-String findstr")
READERS = words(
    "cat nl head tail sed less more bat awk jq yq wc sort uniq cut tr tee column od xxd strings Get-Content "
    "Select-Object Where-Object Foreach-Object Sort-Object Measure-Object Format-Table Format-List Out-String Out-Null"
)
# Never the point of a command line, and seldom the reason that it failed.
SCAFFOLDING = words(
    "cd pushd popd echo printf true : export set unset source . pwd sleep exit wait date break continue"
)
LOOKERS = READERS | SEARCHERS | SCAFFOLDING | {"ls", "find"}
GIT_LOOKS = words("status diff log show branch rev-parse remote grep ls-files")
_PRINTERS = words("diff journalctl find ls ssh Get-Childitem")
_PROBES = words("test [ [[ which type hash diff cmp pgrep where pkill pidof killall lsof false Get-Command Test-Path")
_GIT_PROBES = words(
    "grep diff diff-index diff-files merge-base show-ref check-ignore rev-parse config cat-file symbolic-ref"
)
_ASKING = frozenset(
    ("gh pr checks,gh run watch,npm outdated,npm ls,npm audit,pnpm audit,pnpm outdated,pip show,pip3 show,kubectl diff,"
     "systemctl is-active,systemctl status").split(",")
)  # fmt: skip
_WITH_SUBCOMMAND = words(
    "git gh glab npm pnpm yarn bun deno npx bunx pnpx uv uvx pip pip3 pipx poetry pdm hatch pipenv conda cargo rustup "
    "go docker podman kubectl helm terraform make just mise task brew apt apt-get dotnet mvn mvnw gradle gradlew "
    "bundle gem rake rails composer mix swift flutter dart zig golangci-lint ruff biome aws gcloud az systemctl "
    "bazel nix jj turbo nx tmux"
)
_GROUPS = words("run exec compose mod tool")  # subcommands that mean little without the next word
_VALUE_FLAGS = words(
    "-C -c -f -w -R -n --namespace --context --profile --git-dir --prefix --filter --workspace --repo "
    "--project --with --directory"
)
_CHECK_WORD = re.compile(
    r"(?:^|[^a-z])(?:tests?|specs?|check|lint|build|typecheck|compile|vet|clippy|verify|validate|e2e|ci|fmt|format)(?![a-z])"
)
_CHECKERS = words(
    "pytest tox nox unittest mypy pyright ty ruff flake8 pylint black jest vitest mocha playwright cypress tsc tsgo "
    "vue-tsc eslint biome prettier oxlint golangci-lint staticcheck rspec rubocop phpunit phpstan gcc g++ clang cc "
    "clang++ rustc javac make cmake ninja ctest gradle gradlew mvn mvnw xcodebuild shellcheck pre-commit act nextest "
    "py_compile swiftlint bats"
)
_INTERPRETER = re.compile(r"(?:python[\d.]*|py|node|ruby|perl|php|tsx|deno|bun)$")
_INSTALLERS = words("npm pnpm yarn bun uv pip pip3 poetry pdm bundle composer mix go cargo brew apt apt-get gem mise")
_INSTALL_WORDS = words("install i ci sync add deps.get download tidy get")
_FIX_FLAGS = words("--fix --write --in-place")
_SEARCH_VALUE_FLAGS = words(
    "-A -B -C -m -g -t -T -f -d --glob --type --include --exclude --exclude-dir --max-count --context --limit --depth "
    "--scope --metrics --color"
)
_CMDLET_FLAGS = words("-path -literalpath -context -include -exclude -encoding")
_SUBCOMMAND = re.compile(r"[a-z@][\w:./@-]{0,40}$")


def operands(stage: Stage) -> list[str]:
    return [word for word in stage.argv[1:] if not word.startswith("-")]


def subcommands(stage: Stage) -> list[str]:
    """Return the one or two words that say what a program was asked to do."""
    if stage.program not in _WITH_SUBCOMMAND:
        return []
    found: list[str] = []
    for before, word in zip(stage.argv, stage.argv[1:]):
        if word.startswith(("-", "+")) or before in _VALUE_FLAGS:
            continue
        if not _SUBCOMMAND.match(word) or (found and ("/" in word or "." in word)):
            break
        found.append(word)
        grouped = word != "api" if stage.program in ("gh", "glab") else word in _GROUPS
        if len(found) == 2 or not grouped or stage.program in _CHECKERS:
            break
    return found


@lru_cache(maxsize=1024)
def name(stage: Stage) -> str:
    """Name a stage as a fingerprint does.

    >>> from lib.shell import parse
    >>> [name(stage) for stage in parse("git -C x push origin; pixel symbol a; npm run lint; ./bin/go.sh 1")]
    ['git push', 'find-symbol', 'npm run lint', 'go.sh']
    """
    if stage.program in pixel.PROGRAMS:
        return pixel.subcommand(stage.argv[1:]) or stage.program
    if stage.program in SHELLS and (scripts := operands(stage)):
        return base_name(scripts[0])[:60]
    return " ".join([stage.program[:60], *subcommands(stage)])


def is_search(stage: Stage) -> bool:
    """A native search of files; a grep that filters a pipe is not one."""
    return not stage.piped and (stage.program in SEARCHERS or (stage.program == "git" and name(stage) == "git grep"))


def search_term(stage: Stage) -> str:
    """Return what a native or pixel search looks for."""
    skip = 1 if stage.program == "git" or stage.program in pixel.PROGRAMS else 0
    for before, word in zip(stage.argv, stage.argv[1:]):
        if before in ("-e", "--regexp") or before.lower() == "-pattern":
            return word
        if not word.startswith("-") and before not in _SEARCH_VALUE_FLAGS and before.lower() not in _CMDLET_FLAGS:
            if not skip:
                return word
            skip -= 1
    return ""


@lru_cache(maxsize=1024)
def shows_data(stage: Stage) -> bool:
    """It prints files, diffs or logs, so an error in its output is somebody else's."""
    if stage.program in READERS or stage.program in SEARCHERS or stage.program in _PRINTERS:
        return True
    asked = subcommands(stage)
    return bool(asked) and asked[-1] in ("diff", "show", "log", "logs", "grep", "blame", "view", "api", "status")


def answers_by_exit(stage: Stage) -> bool:
    """Its exit code 1 means "no" or "different"."""
    if stage.program in SEARCHERS or stage.program in _PROBES:
        return True
    if stage.program == "git":
        return not _GIT_PROBES.isdisjoint(subcommands(stage))
    if stage.program == "xargs":
        return not SEARCHERS.isdisjoint(stage.argv)
    return stage.program == "command" or name(stage) in _ASKING


def is_check(stage: Stage) -> bool:
    """A test, build or lint run."""
    program = stage.program
    if program in _PROBES or program in SCAFFOLDING or program in READERS or program in SEARCHERS:
        return False
    if program in ("git", "gh") or program in pixel.PROGRAMS:
        return False
    said = [program, *subcommands(stage)]
    if _INTERPRETER.match(program) or program in SHELLS:
        said += [base_name(word) for word in stage.argv[1:3] if " " not in word]
    elif "--" in stage.argv:
        said += stage.argv[stage.argv.index("--") :][1:3]
    return not is_install(stage) and any(word in _CHECKERS or _CHECK_WORD.search(word) for word in said)


def is_install(stage: Stage) -> bool:
    if stage.program in _INSTALLERS:
        return not _INSTALL_WORDS.isdisjoint(operands(stage)[:2]) or stage.argv == ("yarn",)
    return stage.argv[1:4] == ("-m", "pip", "install")


def is_bare_install(stage: Stage) -> bool:
    """It installs what the project declares, rather than one more package."""
    named = [
        word for word in stage.argv[1:] if word not in _INSTALL_WORDS and word not in ("mod", "pip") and word[:1] != "-"
    ]
    return is_install(stage) and (not named or "-r" in stage.argv or "-e" in stage.argv)


def is_inline_script(stage: Stage) -> bool:
    """An interpreter that runs code written on the spot."""
    if not any(_INTERPRETER.match(word) for word in (stage.program, *subcommands(stage))):
        return False
    return not {"-c", "-e", "-"}.isdisjoint(stage.argv[1:5]) or any(op.startswith("<<") for op, _ in stage.redirects)


def changes_files(stage: Stage) -> bool:
    """An edit made from the shell: in place, by redirection, or by a formatter."""
    if stage.program in ("sed", "perl"):
        return any(word.startswith(("-i", "-pi", "-0pi", "--in-place")) for word in stage.argv)
    if stage.program in ("cat", "echo", "printf"):
        return any(op in (">", ">>") and not path.startswith(("/dev/", "/tmp/")) for op, path in stage.redirects)
    if stage.program in ("apply_patch", "patch", "mv", "gofmt") or not _FIX_FLAGS.isdisjoint(stage.argv):
        return True
    return not {"fmt", "format", "black", "apply"}.isdisjoint(stage.argv[:4]) and "--check" not in stage.argv


def is_wait(stage: Stage) -> bool:
    """It waits or polls on purpose, so neither its length nor its repetition is a fault."""
    if stage.program in ("sleep", "wait", "watch") or "--watch" in stage.argv:
        return True
    return name(stage) in ("gh run watch", "gh pr checks") or (stage.program == "tail" and "-f" in stage.argv)


def main_stage(stages: tuple[Stage, ...]) -> int:
    """Return the index of the stage that a command line is about, or -1 if it has none."""
    best, best_rank = -1, -1
    for index, stage in enumerate(stages):
        helper = stage.captured or stage.program in SCAFFOLDING
        passive = shows_data(stage)
        rank = (stage.program == "sleep") if helper else 2 + (not stage.piped) if passive else 4
        if rank >= best_rank:
            best, best_rank = index, rank
    return best


def label(stages: tuple[Stage, ...]) -> str:
    """Name a whole command line by its main stage."""
    return name(stages[main_stage(stages)]) if stages else ""
