"""The steps towards a pull request that a transcript shows: edits, changes of branch, pushes and `gh pr create`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from lib import Word
from lib.shell import Stage
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Call, Transcript
from pixel_retro.transcripts.vocabulary import Action, Outcome

PULL_URL = re.compile(
    r"https://(?P<repo>(?P<host>[\w.-]+(?::\d+)?)/[\w.-]+/[\w.-]+)/pull/(?P<number>\d{1,9})", re.ASCII
)
_WRITERS = commands.words("sed perl cat echo printf patch apply_patch")
_NOT_A_BRANCH_PUSH = commands.words("--dry-run -n --delete -d --tags --help -h")
_NOT_A_CREATION = commands.words("--dry-run --web -w --help -h")
_PRINTS_PULL_URLS = ("gh pr list", "gh pr view", "gh pr status", "gh pr edit", "gh search prs", "gh api")
_VALUE_FLAGS = commands.words("-C -c -o --push-option --repo")
_NEW_BRANCH_FLAGS = ("-b", "-B", "-c", "-C", "--create")
_KEEPS_ONLY_THE_URL = re.compile(r"2>&1 *\| *(?:tail -(?:n ?)?1\b|grep\b)")
_TAG = re.compile(r"refs/tags/|v?\d+\.\d+[\d.]*(?:-(?:rc|alpha|beta)[\d.]*)?$")


class Act(Word):
    EDIT = "edit"
    SWITCH = "switch"
    PUSH = "push"
    CREATE = "create"


class Step(NamedTuple):
    time: float  # when its call was issued
    order: tuple[int, int]  # the call's place in its transcript, and the stage's in the call
    kind: Act
    ref: str
    tree: str  # the checkout or worktree that it ran in
    name: str = ""  # the path edited, or the branch named
    done: float = 0.0  # for a creation, when the pull request is taken to be open
    ended: float | None = None
    urls: tuple[str, ...] = ()
    exit_hidden: bool = False  # the call could succeed although the creation failed
    doubtful: bool = False  # and "already exists" could have been cut from the output too
    repo: str = ""
    remote: str = ""


def steps_of(transcript: Transcript) -> list[Step]:
    found = []
    for position, call in enumerate(transcript.calls):
        for index, kind, name in _acts(call):
            ref, tree = transcript.file.ref(call.turn), _tree(call, index)
            step = Step(call.time, (position, index), kind, ref, tree, name)
            if kind == Act.CREATE:
                remote = transcript.remote if call.repo == transcript.repo else repos.remote_of(call.repo)
                step = _creation(step, call)._replace(repo=call.repo, remote=remote)
            found.append(step)
    return found


def _acts(call: Call) -> Iterator[tuple[int, Act, str]]:
    """Yield (stage index, kind, name). An edit that failed still shows that work had begun."""
    if call.action == Action.EDIT:
        yield -1, Act.EDIT, _absolute(call.target, call.cwd)
    elif call.tool.endswith("create_pull_request") and call.outcome == Outcome.OK:
        yield -1, Act.CREATE, ""
    if call.action != Action.SHELL:
        return
    for index, stage in enumerate(call.stages):
        name = commands.name(stage) if stage.program in ("git", "gh") else ""
        if name == "gh pr create":
            if _NOT_A_CREATION.isdisjoint(stage.argv) and (call.pull_urls or _succeeded(call, index)):
                yield index, Act.CREATE, _flag_value(stage, "--head", "-H").rpartition(":")[2]
        elif name == "git push":
            branch = _pushed_branch(stage)
            if branch is not None and _succeeded(call, index):
                yield index, Act.PUSH, branch
        elif name in ("git checkout", "git switch"):
            if (branch := _switched_to(stage, name)) and _succeeded(call, index):
                yield index, Act.SWITCH, branch
        elif (path := _written(stage, name)) is not None:
            yield index, Act.EDIT, _absolute(path, call.cwd)


def _succeeded(call: Call, index: int) -> bool:
    """Whether a stage ran and did not fail, as far as the call's outcome tells."""
    if call.outcome in (Outcome.OK, Outcome.BENIGN, Outcome.UNKNOWN):
        return True
    if call.outcome in (Outcome.DENIED, Outcome.UNANSWERED) or not call.faults:
        return False
    failed = call.faults[0].stage
    if call.outcome != Outcome.FAILED:  # cut short: by a later stage, if one of them waits
        return _waits_after(call, index)
    return failed > index or (0 <= failed < index and any(s.then in (";", "||") for s in call.stages[failed:index]))


def _waits_after(call: Call, index: int) -> bool:
    return any(commands.is_wait(stage) or commands.is_check(stage) for stage in call.stages[index + 1 :])


def _creation(step: Step, call: Call) -> Step:
    stages, index = call.stages, step.order[1]
    creations = [at for at, stage in enumerate(stages) if commands.name(stage) == "gh pr create"]
    printers = [at for at, stage in enumerate(stages) if commands.name(stage).startswith(_PRINTS_PULL_URLS)]
    urls = call.pull_urls
    if printers and not _succeeded(call, index):
        urls = ()
    elif printers:  # a listing's URLs come before or after the new ones, as its stage does
        urls = urls[-len(creations) :] if printers[0] < creations[0] else urls[: len(creations)]
    if len(creations) > 1:  # one each, and to the last what a loop printed
        place = creations.index(index)
        urls = urls[place:] if index == creations[-1] else urls[place : place + 1]
    if any("already exists" in fault.line and fault.stage == index for fault in call.faults):
        urls = ()
    done = call.time + call.waited if call.ended is None or _waits_after(call, index) else call.ended
    hidden = index >= 0 and any(stage.then in ("|", "||", ";") for stage in stages[index:-1])
    doubtful = hidden and (bool(printers) or bool(_KEEPS_ONLY_THE_URL.search(call.command)))
    return step._replace(done=done, ended=call.ended, urls=urls, exit_hidden=hidden, doubtful=doubtful)


def _flag_value(stage: Stage, *flags: str) -> str:
    for word, following in zip(stage.argv, [*stage.argv[1:], ""]):
        flag, equals, value = word.partition("=")
        if flag in flags:
            return _literal(value if equals else following)
    return ""


def _literal(branch: str) -> str:
    """Return a branch's name, or "" where the command only says "the current one"."""
    return "" if branch in ("HEAD", "@") or "$" in branch or "`" in branch else branch.removeprefix("refs/heads/")


def _git_operands(stage: Stage) -> list[str]:
    pairs = zip(stage.argv, stage.argv[1:])
    return [word for before, word in pairs if not word.startswith("-") and before not in _VALUE_FLAGS][1:]


def _pushed_branch(stage: Stage) -> str | None:
    """Return the branch pushed ("" for the current one), or None if no branch is."""
    refspec = next(iter(_git_operands(stage)[1:]), "")
    if not _NOT_A_BRANCH_PUSH.isdisjoint(stage.argv) or refspec.startswith(":") or _TAG.match(refspec):
        return None
    return _literal(refspec.rpartition(":")[2].lstrip("+"))


def _switched_to(stage: Stage, name: str) -> str:
    own = stage._replace(argv=stage.argv[stage.argv.index(name.partition(" ")[2]) :])  # less git's own -c and -C
    if created := _flag_value(own, *_NEW_BRANCH_FLAGS, "-qb", "-qc"):
        return created
    named = commands.operands(own)
    if len(named) != 1 or "--" in own.argv:
        return ""
    restores_files = name == "git checkout" and bool(re.search(r"\.[A-Za-z]*$|/$|file$|\*", named[0]))
    return "" if restores_files else _literal(named[0])


def _written(stage: Stage, name: str) -> str | None:
    """Return the file that a stage edits ("" if it does not say), or None. A formatter begins no work."""
    if name == "git apply" and "--check" not in stage.argv:
        return ""
    if stage.program not in _WRITERS or not commands.changes_files(stage):
        return None
    if stage.program in ("sed", "perl"):
        return stage.argv[-1]
    path = next((path for operator, path in stage.redirects if operator in (">", ">>")), "")
    return None if path.startswith(("$", "~")) else path


def _absolute(path: str, folder: str) -> str:
    path = repos.tidy_path(path)
    return posixpath.normpath(path if ":" in path[:3] else posixpath.join(repos.tidy_path(folder), path))


def _tree(call: Call, index: int) -> str:
    folder = repos.tidy_path(call.cwd)
    if index >= 0 and call.stages[index].argv[:2] == ("git", "-C"):
        folder = _absolute(_flag_value(call.stages[index], "-C"), folder)
    if repos.in_worktree(folder):
        while (above := posixpath.dirname(folder)) != folder and repos.in_worktree(above):
            folder = above
        return folder
    return repos.checkout_of(folder) or (call.repo if is_inside(folder, call.repo) else folder)


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")
