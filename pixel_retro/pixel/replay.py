"""Run a finding's pixel calls again on today's binary, and say whether the friction is still there.

A read runs in its repository. A write runs only in a throwaway one, with no remote, beside a throwaway home.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from lib import Refused, Word, process, redact
from lib.fingerprint import normalise
from lib.window import Window, iso
from pixel_retro.pixel import pixel_cli, recorded, tables
from pixel_retro.pixel.pixel_cli import QUIET, Binary
from pixel_retro.pixel.recorded import NotReplayable, Past, Recorded
from pixel_retro.pixel.source import Clue, Commit, History, find_source
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands, error_line, pixel
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scan import Scan, scan
from pixel_retro.transcripts.vocabulary import Family, Outcome

MAX_REPLAYS = 3  # distinct calls; one that passes says little about the others
MAX_CONSIDERED = 50
_REPLAYED_SIGNALS = ("failure", "weak_answer", "slow", "drift")
_SAME_ANYWHERE = (Family.USAGE, Family.OLD_NAME)  # families that depend on the arguments alone
_INHERITED = ("PATH", "LANG", "SYSTEMROOT", "PATHEXT")
_HOMES = {
    "HOME": "",
    "USERPROFILE": "",
    **{host.config.variable: "" if host.config.below_variable else host.config.default for host in HOSTS.values()},
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
    "APPDATA": ".config",
    "LOCALAPPDATA": ".local/share",
    "TMPDIR": "tmp",
}
_GIT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_TERMINAL_PROMPT": "0",
    **{f"GIT_{role}_NAME": "pixel-retro" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "fixture@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}
# An absolute path, a way up, a home, a URL or `host:path`: alone, in a list, or glued to an option.
_LEADS_OUT = re.compile(r"(?:^(?:-[A-Za-z]+)?|[=,])(?:[/\\~]|[\w.@-]+:\S)|(?:^(?:-[A-Za-z]+)?|[=,/\\])\.\.(?:$|[,/\\])")


class Replayed(Word):
    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not_reproduced"
    NOT_REPLAYED = "not_replayed"


class Status(Word):
    """From the worst to the best."""

    STILL_HAPPENS = "still_happens"
    UNKNOWN = "unknown"
    FIXED_ON_MAIN = "fixed_on_main"
    FIXED_IN_RELEASE = "fixed_in_release"
    FIXED = "fixed"
    REINSTALL = "reinstall"


class RanIn(Word):
    REPOSITORY = "repository"
    FIXTURE = "fixture"
    SCRATCH_HOME = "scratch_home"


class Case(NamedTuple):
    """A finding, as far as a replay needs it."""

    id: str
    kind: str
    fingerprint: str  # the one to replay
    past: Sequence[Past]  # of all its fingerprints, oldest first


class Options(NamedTuple):
    seconds: float
    try_install: bool = False
    source: str = ""
    fix: str = ""


class Attempt(NamedTuple):
    result: Replayed
    why: str
    status: Status = Status.UNKNOWN
    command: str | None = None
    ran_in: RanIn | None = None
    ref: str | None = None
    exit_code: int | None = None
    seconds: float | None = None


_skipped = partial(Attempt, Replayed.NOT_REPLAYED)
_reproduced = partial(Attempt, Replayed.REPRODUCED, status=Status.STILL_HAPPENS)


def replay(case: Case, scanned: Scan[Any], logs: Sequence[str], options: Options) -> dict[str, Any]:
    """Return the verdict on one of a finding's fingerprints, with the look-ups and any fixing commit."""
    fingerprint = case.fingerprint
    items = [item for item in reversed(case.past) if item.fingerprint == fingerprint]
    about_pixel = items[0].tool == "pixel"
    if options.try_install and not (about_pixel and case.kind == "drift"):
        raise Refused(f"--try-install is for pixel's install drift, and this finding is of the kind {case.kind}")
    binary = pixel_cli.todays_binary(scanned.scope.environ) if about_pixel else None
    attempts = run_again(items, scanned, logs, binary, options)
    verdict = min(attempts, key=lambda attempt: list(Status).index(attempt.status))
    places = [scanned.scope.cwd, *dict.fromkeys(item.repo for item in case.past)]
    source = (options.source or find_source(places)) if about_pixel else ""
    commits: list[Commit] = []
    if source:
        history = History(source, binary, scanned.scope.environ)
        commits = [history.named(options.fix)] if options.fix else history.search(fingerprint, items[-1].time)
    elif options.fix:
        raise Refused("--fix takes a pixel finding and a checkout of pixel; pass --source DIR")
    status, commit = _settle(verdict, commits)
    return {
        "id": case.id,
        "fingerprint": fingerprint,
        "result": verdict.result,
        "why": redact.one_line(redact.mask(verdict.why), 600),
        "version": binary.version if binary else None,
        "status": status,
        "replays": [_as_json(attempt) for attempt in attempts if attempt.command],
        "lookups": _look_up(items[-1], case.past, scanned),
        "source": source or None,
        "commit": commit._asdict() if commit else None,
        "candidates": [other._asdict() for other in commits if other != commit],
        "warnings": scanned.warnings,
    }


def _as_json(attempt: Attempt) -> dict[str, Any]:
    return {key: value for key, value in attempt._asdict().items() if key not in ("why", "status")}


def _settle(verdict: Attempt, commits: list[Commit]) -> tuple[Status, Commit | None]:
    """Weigh the replay against the history. A commit that the failing binary already has was not the fix."""
    passes = verdict.status == Status.FIXED
    for commit in commits:
        ruled_out = commit.in_binary is False if passes else commit.in_binary and verdict.result == Replayed.REPRODUCED
        if commit.match == Clue.NAMES_COMMAND or ruled_out:
            continue
        if commit.release is None:
            return Status.FIXED_ON_MAIN, commit
        return Status.FIXED_IN_RELEASE if commit.in_binary is False else verdict.status, commit
    return verdict.status, None


def run_again(
    items: list[Past], scanned: Scan[Any], logs: Sequence[str], binary: Binary | None, options: Options
) -> list[Attempt]:
    """Replay the newest distinct calls until one reproduces. With none run, give the newest one's reason."""
    if items[0].tool != "pixel":
        return [_skipped("only pixel's commands are replayed, and this is not one")]
    if items[0].signal not in _REPLAYED_SIGNALS:
        return [_skipped(f"a {items[0].signal} is what the agent or the user did; read its refs")]
    if items[0].family == Family.TEST_SUITE:
        return [_skipped("these calls came from pixel's own tests")]
    if not binary:
        return [_skipped("pixel is not on PATH")]
    ran: dict[Recorded, Attempt] = {}
    reasons = []
    for item in items[:MAX_CONSIDERED]:
        try:
            if options.try_install:
                return [_try_install(binary, options.seconds, scanned.scope.environ)]
            call = recorded.invocation(item, scanned, logs)
            if call not in ran:
                ran[call] = _replay_one(item, call, binary, options.seconds, scanned)
        except NotReplayable as why:
            reasons.append(_skipped(str(why)))
            continue
        if len(ran) == MAX_REPLAYS or ran[call].result != "not_reproduced":
            break
    return list(ran.values()) or reasons[:1]


def _replay_one(item: Past, call: Recorded, binary: Binary, seconds: float, scanned: Scan[Any]) -> Attempt:
    effect = tables.effect_of(call.args)
    if effect.kind == tables.NEVER:
        raise NotReplayable(effect.why)
    caveats = [*call.caveats, *filter(None, [effect.why])]

    def run(args: Sequence[str], folder: str, env: Mapping[str, str], ran_in: RanIn) -> Attempt:
        started = time.monotonic()
        code, stdout, stderr = process.run([binary.path, *args], seconds, folder, env)
        took = time.monotonic() - started
        line = shlex.join(["pixel", *args])
        hide = scanned.secrets.including(redact.secrets_in(line))
        done = process.Finished(code, error_line.tidy(stdout), redact.mask(error_line.tidy(stderr), hide))
        result, why, status, *_ = _judge(item, done, took, caveats)
        command = redact.one_line(redact.mask_command(redact.mask(line, hide)))
        ref = item.ref or (f"action:{item.invocation_id}" if item.invocation_id else None)
        return Attempt(result, redact.mask(why, hide), status, command, ran_in, ref, code, round(took, 1))

    if effect.kind == tables.READ:
        for folder in (call.folder, item.repo):
            if os.path.isabs(folder) and os.path.isdir(folder):
                caveats += ["its own folder is gone, so it ran in the main repository"] * (folder != call.folder)
                return run(effect.args, folder, {**scanned.scope.environ, **QUIET}, RanIn.REPOSITORY)
        if item.family not in _SAME_ANYWHERE:
            raise NotReplayable("the repository it ran in is not on this machine")
    args = _confined(effect.args, call.folder)
    if item.family not in _SAME_ANYWHERE:
        caveats.append("it ran in a throwaway repository, without the original's files, hooks or remote")
    with _throwaway(scanned.scope.environ) as (folder, env):
        return run(args, folder, env, RanIn.FIXTURE)


def _judge(item: Past, done: process.Finished, took: float, caveats: list[str]) -> Attempt:
    output = f"{done.stdout}\n{done.stderr}"
    if item.signal == "slow" and took > tables.SLOW_SECONDS:
        return _reproduced(done.stderr if done.code is None else f"it took {took:.1f} s")
    if done.code is None:
        return _skipped(f"the replay did not finish: {done.stderr}")
    if done.code and pixel_cli.NO_PLUGIN in done.stderr and pixel_cli.NO_PLUGIN not in item.fingerprint:
        return _skipped(f"today's pixel lacks the command: {done.stderr}")
    if item.signal == "failure" and done.code != 0:
        wanted = item.fingerprint.partition("|")[2]
        for line in _error_lines(item, output, done.code):
            if normalise(line, item.subject) == wanted:
                return _reproduced(f"the same error: {line}")
    if note := dict(pixel.read_notes(output)[0]).get(item.family):
        return _reproduced(f"the same note: {note}")
    if done.code != 0:
        other = error_line.stated_cause(output).line or f"exit {done.code}"
        return Attempt(Replayed.NOT_REPRODUCED, "; ".join([f"it now fails another way: {other}", *caveats]))
    if item.signal == "slow":
        return Attempt(Replayed.NOT_REPRODUCED, f"it took {took:.1f} s, but a warm replay does not clear a slow call")
    if caveats:
        return Attempt(Replayed.NOT_REPRODUCED, f"it succeeds, which does not prove a fix: {'; '.join(caveats)}")
    return Attempt(Replayed.NOT_REPRODUCED, "the same call now succeeds, without that error or note", Status.FIXED)


def _error_lines(item: Past, output: str, code: int) -> Iterator[str]:
    """Yield each line that a transcript's reader or an action log could have kept as the error."""
    for cause in (*error_line.known_causes(output), error_line.stated_cause(output)):
        yield redact.mask(cause.line) or "no error message"
    yield from (redact.mask(line[: error_line.MAX_LINE_CHARS]) for line in output.splitlines()[-100:])
    yield f"{item.fingerprint.partition('|')[0]} exited {code}"


def _try_install(binary: Binary, seconds: float, environ: Mapping[str, str]) -> Attempt:
    """Install into a scratch home and ask `doctor`: the installer is at fault only if that leaves it broken."""
    set_up = pixel_cli.set_up_command(binary.version)
    with _throwaway(environ) as (folder, env):
        installed = process.run([binary.path, set_up], seconds, folder, env)
        checked = process.run([binary.path, "doctor", "--json"], seconds, folder, env)
    ran = _reproduced("", command=f"pixel {set_up}", ran_in=RanIn.SCRATCH_HOME, exit_code=installed.code)
    unsettled = ran._replace(result=Replayed.NOT_REPLAYED, status=Status.UNKNOWN)
    if installed.code is None:
        return unsettled._replace(why=f"`pixel {set_up}`: {installed.stderr}")
    if installed.code != 0:
        return ran._replace(why=f"a fresh install fails: {error_line.stated_cause(installed.stderr).line}")
    try:
        checks = {str(check["id"]): check["status"] for check in json.loads(checked.stdout)["checks"]}
    except (ValueError, KeyError, TypeError):
        return unsettled._replace(why="`pixel doctor --json` gave no checks")
    if broken := [name for name, state in checks.items() if name.startswith("install.") and state == "red"]:
        return ran._replace(why=f"a fresh install leaves {', '.join(broken)} red: the installer is at fault")
    return ran._replace(
        result=Replayed.NOT_REPRODUCED, status=Status.REINSTALL, why="a fresh install has no red install check"
    )


@contextmanager
def _throwaway(environ: Mapping[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield a repository with one commit and one changed file, and an environment that knows no other place."""
    with tempfile.TemporaryDirectory(prefix="pixel-retro-") as top:
        homes = {name: os.path.normpath(os.path.join(top, "home", below)) for name, below in _HOMES.items()}
        folder = os.path.join(top, "repo")
        for path in (folder, *homes.values()):
            os.makedirs(path, exist_ok=True)
        env = {**{name: environ[name] for name in _INHERITED if name in environ}, **homes, **_GIT, **QUIET}
        _add_line(folder)
        for step in ("init -q", "symbolic-ref HEAD refs/heads/main", "add README.md", "commit -q -m Start"):
            done = process.run(["git", *step.split()], 20, folder, env)
            if done.code != 0:
                raise NotReplayable(f"a throwaway repository could not be made (git: {done.stderr.strip()})")
        _add_line(folder)
        yield folder, env


def _add_line(folder: str) -> None:
    with open(os.path.join(folder, "README.md"), "a", encoding="utf-8") as file:
        file.write("A throwaway repository.\n")


def _confined(args: Sequence[str], folder: str) -> tuple[str, ...]:
    """Point the paths of the recorded repository at the fixture, and refuse any argument that leads elsewhere.

    >>> _confined(["commit", "/gone/shop", "--files=/gone/shop/a.py"], "/gone/shop")
    ('commit', '.', '--files=./a.py')
    """
    root = repos.checkout_of(folder) or folder
    own_path = re.compile(rf"(^|=){re.escape(root)}(?=/|$)")
    moved = tuple(own_path.sub(r"\1.", word) if root else word for word in args)
    if any(map(_LEADS_OUT.search, moved)):
        raise NotReplayable("it writes, and an argument may name a path or a remote outside a throwaway repository")
    return moved


def _look_up(example: Past, past: Sequence[Past], scanned: Scan[Any]) -> dict[str, Any]:
    """Return whether the program is on PATH now, and whether a call that failed has succeeded since."""
    program = _program(example, scanned)
    failures = [item.command for item in past if item.signal in ("failure", "denial")]
    # An edit of the same file, or a script with another body, is not the same call.
    in_a_shell = any(call.command for call in recorded.calls_at(example, scanned)[:1]) or program == "pixel"
    failed = frozenset(recorded.typed(command) for command in failures if in_a_shell and redact.HEREDOC not in command)
    success = _last_success(failed, past, scanned) if failed else None
    return {
        "program": redact.one_line(redact.mask(program)) or None,
        "on_path": bool(shutil.which(program, path=scanned.scope.environ.get("PATH"))) if program else None,
        "last_seen": iso(past[-1].time),
        "succeeded_since": bool(success) if failed else None,
        "last_success": success,
    }


def _program(item: Past, scanned: Scan[Any]) -> str:
    """Return the program that a shell looked for on PATH; "" for a host's own tool, a builtin or a script's path."""
    if item.family == Family.MISSING_PROGRAM:
        return "" if "/" in item.subject else item.subject
    if item.tool == "pixel":
        return item.tool
    started = {stage.argv[0] for call in recorded.calls_at(item, scanned) for stage in call.stages}
    return item.tool if item.tool in started - commands.SCAFFOLDING else ""


def _last_success(failed: frozenset[str], past: Sequence[Past], scanned: Scan[Any]) -> dict[str, str | None] | None:
    last_seen, places = past[-1].time, {item.repo for item in past}
    since = scan(scanned.scope._replace(window=Window(last_seen)), partial(_successes, failed))
    later = [
        (time, ref)
        for _, found in since.results
        for time, ref, repo in found
        if time > last_seen and scanned.repo_of(repo) in places
    ]
    return {"ref": max(later)[1], "time": iso(max(later)[0])} if later else None


def _successes(wanted: frozenset[str], transcript: Transcript) -> list[tuple[float, str, str]]:
    return [
        (call.time, transcript.file.ref(call.turn), call.repo)
        for call in transcript.calls
        if call.outcome == Outcome.OK and not call.escalated and call.command and recorded.typed(call.command) in wanted
    ]
