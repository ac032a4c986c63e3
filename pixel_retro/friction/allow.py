"""Which commands an allow rule may name. Only what is known to read or check is listed; all else gets no rule."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from lib.shell import Stage
from pixel_retro.setup.hosts import AllowRules
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Call


def _spellings(text: str) -> frozenset[tuple[str, ...]]:
    return frozenset(tuple(spelling.split()) for spelling in text.split(","))


# With any arguments, these only read, and run no other program.
_READS = _spellings(
    """gh pr view, gh pr list, gh pr diff, gh pr checks, gh pr status, gh issue view, gh issue list, gh issue status,
    gh run view, gh run list, gh run watch, gh repo view, gh release view, gh release list, gh workflow view,
    gh workflow list, gh search code, gh search issues, gh search prs, glab mr view, glab mr list, glab mr diff,
    glab issue view, glab issue list, docker ps, docker images"""
)
# Their arguments choose tests, which differ from call to call.
_TEST_RUNNERS = _spellings(
    """go test, cargo test, cargo nextest run, pytest, python -m pytest, python3 -m pytest, python -m unittest,
    python3 -m unittest, uv run pytest, poetry run pytest, npm test, pnpm test, yarn test, bun test, jest, vitest run,
    swift test, dotnet test, mix test, rspec, bundle exec rspec, phpunit"""
)
# A flag can make these rewrite files, so a rule names the whole command line.
_CHECKERS = _spellings(
    """go vet, go build, gofmt -l, golangci-lint run, staticcheck, cargo check, cargo clippy, cargo fmt --check, mypy,
    pyright, ruff check, ruff format --check, black --check, flake8, pylint, uv run mypy, uv run ruff check,
    tsc --noEmit, eslint, prettier --check, biome check, shellcheck, rubocop, swiftlint lint"""
)
# A further word would be another task, so a rule names one task and nothing after it.
_TASK_RUNNERS = _spellings("npm run, pnpm run, pnpm, yarn run, yarn, bun run, make, just, task, mise run")
_CHECK_TASK = re.compile(r"(?:tests?|lint|check|type-?check|vet)(?:[:_-](?:unit|integration|e2e|ci|all|types|check))*")
_INSIDE_PATH = re.compile(r"(?!-)(?:(?:\.|\w[\w.-]{0,60})/)*(?:\.|\.\.\.|\w[\w.-]{0,60})?", re.ASCII)
# What a host that frees reads lets through unasked. It only decides which past prompts a rule would have spared.
_UNASKED = commands.words("ls cat echo pwd head tail grep wc which diff stat du cd jq rg sort uniq")
_UNASKED_GIT = ("git status", "git diff", "git log", "git show")
_DISCARDS = (("2>&", "1"), ("2>", "/dev/null"), (">", "/dev/null"))
_NEXT_COMMAND = r"(?:^|[;&|\n])\s*"


class Known(NamedTuple):
    """A use of a command that only reads or checks."""

    prefix: tuple[str, ...]  # the words that any arguments may follow; empty if the whole line must be named
    whole: tuple[str, ...]  # all its words, if the rest are only paths inside the repository
    runs_project: bool  # it runs the repository's own code, which the agent can edit


def known(words: Sequence[str]) -> Known | None:
    """Recognise a command by the words as typed.

    >>> known("go test -race ./...".split()).prefix, known("make lint".split()).whole
    (('go', 'test'), ('make', 'lint'))
    >>> [known(line.split()) for line in ("make lint deploy", "ruff check --fix", "./gh pr view", "git push")]
    [None, None, None, None]
    """
    for size in range(min(len(words), 4), 0, -1):
        start, rest = tuple(words[:size]), words[size:]
        whole = tuple(words) if len(rest) <= 3 and all(word and _INSIDE_PATH.fullmatch(word) for word in rest) else ()
        if start in _READS:
            return Known(start, (), runs_project=False)
        if start in _TEST_RUNNERS:
            return Known(start, whole, runs_project=True)
        if start in _CHECKERS and whole:
            return Known((), whole, runs_project=True)
        if start in _TASK_RUNNERS and len(rest) == 1 and _CHECK_TASK.fullmatch(rest[0]):
            return Known((), tuple(words), runs_project=True)
    return None


def _is_unasked(stage: Stage) -> bool:
    if stage.program == "sed":
        return stage.argv[1:2] == ("-n",)
    return stage.program in _UNASKED or " ".join(stage.argv[:2]) in _UNASKED_GIT


def asked(call: Call) -> tuple[Stage, ...]:
    """Return the commands of a line that need approval wherever they run."""
    return tuple(stage for stage in call.stages if not _is_unasked(stage))


def is_sparable(call: Call, rules: AllowRules) -> bool:
    """Whether a rule for the line's one command would have been enough to spare it a prompt."""
    if not rules.frees_reads:
        return len(call.stages) == 1 and _is_plain(call, ())
    moves_git = {"cd", "git"} <= {stage.program for stage in call.stages}  # this prompts, whatever the rules
    return len(asked(call)) == 1 and not moves_git and _is_plain(call, _DISCARDS)


def _is_plain(call: Call, harmless: Sequence[tuple[str, str]]) -> bool:
    """Whether each command stands bare: behind `sudo`, a variable or a redirection, a rule does not match it."""
    position = 0
    for stage in call.stages:
        start = re.compile(_NEXT_COMMAND + re.escape(stage.argv[0]) + r"(?![^\s;&|])").search(call.command, position)
        if not start or stage.env or stage.captured or any(pair not in harmless for pair in stage.redirects):
            return False
        position = start.end()
    return "`" not in call.command and "${" not in call.command


def spell(template: str, tool: str, words: Sequence[str]) -> str:
    return template.format(tool=tool, words=" ".join(words), quoted=json.dumps(list(words)))


def is_safe(rule: str, rules: AllowRules) -> bool:
    """Whether a rule's text is one that could have been drafted for this host."""
    tool, _, inside = rule.partition("(")
    words = re.findall(r'"([^"]*)"(?=[],])', inside) or inside.removesuffix(")").removesuffix(" *").split()
    use = known(words)
    if use is None or (use.runs_project and rules.unsandboxed):
        return False
    forms = ((rules.prefix, use.prefix), (rules.exact, use.whole))
    return any(said and rule == spell(template, tool, said) for template, said in forms)
