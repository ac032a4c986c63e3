"""Run a finding's pixel calls again on today's binary, and say whether the friction is still there."""

from __future__ import annotations

import json
import os
import re
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from lib import Refused, process, redact
from lib.fingerprint import normalise
from pixel_retro.fixes.reports import Clue, RanIn, Replayed, ReplayReport, Status
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding, Occurrence, shown
from pixel_retro.friction.vocabulary import Kind, Signal
from pixel_retro.pixel import pixel_cli, tables
from pixel_retro.pixel.replay import effects, fixes, fixture, lookups, recorded
from pixel_retro.pixel.replay.fixes import Binary, Commit
from pixel_retro.pixel.replay.recorded import NotReplayable, Recorded
from pixel_retro.transcripts.calls import error_line, pixel
from pixel_retro.transcripts.vocabulary import Family

MAX_REPLAYS = 3  # distinct calls; one that passes says little about the others
MAX_CONSIDERED = 50
_REPLAYED_SIGNALS = (Signal.FAILURE, Signal.WEAK_ANSWER, Signal.SLOW, Signal.DRIFT)
_SAME_ANYWHERE = (Family.USAGE, Family.OLD_NAME)  # families that depend on the arguments alone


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


def replay(finding: Finding, fingerprint: str, analysis: Analysis, options: Options) -> ReplayReport:
    """Return the verdict on one of a finding's fingerprints, with the look-ups and any fixing commit."""
    items = [item for item in reversed(finding.occurrences) if item.fingerprint == fingerprint]
    about_pixel = items[0].tool == "pixel"
    if options.try_install and not (about_pixel and finding.kind == Kind.DRIFT):
        raise Refused(f"--try-install is for pixel's install drift, and this finding is of the kind {finding.kind}")
    binary = _todays_binary() if about_pixel else None
    attempts = run_again(items, analysis, binary, options)
    verdict = min(attempts, key=lambda attempt: list(Status).index(attempt.status))
    source = (options.source or fixes.find_source([analysis.scan.scope.cwd, *finding.repos])) if about_pixel else ""
    commits: list[Commit] = []
    if source:
        history = fixes.History(source, binary)
        commits = [history.named(options.fix)] if options.fix else history.search(fingerprint, items[-1].time)
    elif options.fix:
        raise Refused("--fix takes a pixel finding and a checkout of pixel; pass --source DIR")
    status, commit = _settle(verdict, commits)
    return {
        "id": finding.id,
        "fingerprint": fingerprint,
        "result": verdict.result,
        "why": redact.one_line(redact.mask(verdict.why), 600),
        "version": binary.version if binary else None,
        "status": status,
        "replays": [_as_json(attempt) for attempt in attempts if attempt.command],
        "lookups": lookups.look_up(finding, analysis),
        "source": source or None,
        "commit": commit._asdict() if commit else None,
        "candidates": [other._asdict() for other in commits if other != commit],
        "warnings": analysis.scan.warnings,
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


def _todays_binary() -> Binary | None:
    if not (path := pixel_cli.on_path()):
        return None
    try:
        said = pixel_cli.ask("--version")
    except pixel_cli.NoAnswer:
        said = ""  # reported as an unknown version
    version, commit = re.search(r"(?m)^pixel (\S{1,40})", said), re.search(r"(?m)^commit: ([0-9a-f]{7,40})", said)
    return Binary(os.path.abspath(path), redact.printable(version[1]) if version else None, commit[1] if commit else "")


def run_again(items: list[Occurrence], analysis: Analysis, binary: Binary | None, options: Options) -> list[Attempt]:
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
                return [_try_install(binary, options.seconds)]
            call = recorded.invocation(item, analysis)
            if call not in ran:
                ran[call] = _replay_one(item, call, binary, options.seconds, analysis.scan.secrets)
        except NotReplayable as why:
            reasons.append(_skipped(str(why)))
            continue
        if len(ran) == MAX_REPLAYS or ran[call].result != "not_reproduced":
            break
    return list(ran.values()) or reasons[:1]


def _replay_one(item: Occurrence, call: Recorded, binary: Binary, seconds: float, known: frozenset[str]) -> Attempt:
    effect = effects.effect_of(call.args)
    if effect.kind == effects.NEVER:
        raise NotReplayable(effect.why)
    caveats = [*call.caveats, *filter(None, [effect.why])]
    if effect.kind == effects.READ:
        for folder in (call.folder, item.repo):
            if os.path.isabs(folder) and os.path.isdir(folder):
                caveats += ["its own folder is gone, so it ran in the main repository"] * (folder != call.folder)
                env = {**os.environ, **fixture.QUIET}
                return _run(item, binary, effect.args, folder, env, seconds, caveats, known)._replace(
                    ran_in=RanIn.REPOSITORY
                )
        if item.family not in _SAME_ANYWHERE:
            raise NotReplayable("the repository it ran in is not on this machine")
    args = fixture.confined(effect.args, call.folder)
    if item.family not in _SAME_ANYWHERE:
        caveats.append("it ran in a throwaway repository, without the original's files, hooks or remote")
    with fixture.throwaway() as place:
        return _run(item, binary, args, place.folder, place.env, seconds, caveats, known)._replace(ran_in=RanIn.FIXTURE)


def _run(
    item: Occurrence,
    binary: Binary,
    args: Sequence[str],
    folder: str,
    env: Mapping[str, str],
    seconds: float,
    caveats: list[str],
    known: frozenset[str],
) -> Attempt:
    started = time.monotonic()
    done = process.run([binary.path, *args], seconds, folder, env)
    took = time.monotonic() - started
    line = shlex.join(["pixel", *args])
    hide = {*redact.secrets_in(line), *known}
    done = done._replace(stderr=redact.mask(error_line.tidy(done.stderr), hide), stdout=error_line.tidy(done.stdout))
    attempt = _judge(item, done, took, caveats)
    ref = item.ref or (f"action:{item.invocation_id}" if item.invocation_id else None)
    return attempt._replace(
        why=redact.mask(attempt.why, hide),
        command=shown(redact.mask(line, hide)),
        ref=ref,
        exit_code=done.code,
        seconds=round(took, 1),
    )


def _judge(item: Occurrence, done: process.Finished, took: float, caveats: list[str]) -> Attempt:
    output = f"{done.stdout}\n{done.stderr}"
    if item.signal == Signal.SLOW and took > tables.SLOW_SECONDS:
        return _reproduced(done.stderr if done.code is None else f"it took {took:.1f} s")
    if done.code is None:
        return _skipped(f"the replay did not finish: {done.stderr}")
    if item.signal == Signal.FAILURE and done.code != 0:
        wanted = item.fingerprint.partition("|")[2]
        for line in _error_lines(item, output, done.code):
            if normalise(line, item.subject) == wanted:
                return _reproduced(f"the same error: {line}")
    if note := dict(pixel.read_notes(output)[0]).get(item.family):
        return _reproduced(f"the same note: {note}")
    if done.code != 0:
        other = error_line.stated_cause(output).line or f"exit {done.code}"
        return Attempt(Replayed.NOT_REPRODUCED, "; ".join([f"it now fails another way: {other}", *caveats]))
    if item.signal == Signal.SLOW:
        return Attempt(Replayed.NOT_REPRODUCED, f"it took {took:.1f} s, but a warm replay does not clear a slow call")
    if caveats:
        return Attempt(Replayed.NOT_REPRODUCED, f"it succeeds, which does not prove a fix: {'; '.join(caveats)}")
    return Attempt(Replayed.NOT_REPRODUCED, "the same call now succeeds, without that error or note", Status.FIXED)


def _error_lines(item: Occurrence, output: str, code: int) -> Iterator[str]:
    """Yield each line that a transcript's reader or an action log could have kept as the error."""
    for cause in (*error_line.known_causes(output), error_line.stated_cause(output)):
        yield redact.mask(cause.line) or "no error message"
    yield from (redact.mask(line[: error_line.MAX_LINE_CHARS]) for line in output.splitlines()[-100:])
    yield f"{item.fingerprint.partition('|')[0]} exited {code}"


def _try_install(binary: Binary, seconds: float) -> Attempt:
    """Install into a scratch home and ask `doctor`: the installer is at fault only if that leaves it broken."""
    with fixture.throwaway() as place:
        installed = process.run([binary.path, "install"], seconds, place.folder, place.env)
        checked = process.run([binary.path, "doctor", "--json"], seconds, place.folder, place.env)
    ran = _reproduced("", command="pixel install", ran_in=RanIn.SCRATCH_HOME, exit_code=installed.code)
    unsettled = ran._replace(result=Replayed.NOT_REPLAYED, status=Status.UNKNOWN)
    if installed.code is None:
        return unsettled._replace(why=f"`pixel install`: {installed.stderr}")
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
