"""A report's findings: made now, or read back from `retro.py --save` with the ids and counts that the user saw."""

from __future__ import annotations

import argparse
import json
import os
import re
from functools import partial
from hashlib import blake2b
from typing import TYPE_CHECKING, NamedTuple

from lib import VERSION, Refused, UsageError, codec, redact, store
from lib.window import DAY, Window
from pixel_retro.report import language
from pixel_retro.transcripts.scope import Scope, scope_from

if TYPE_CHECKING:  # a script that only offers --report should not pay for the analysis
    from pixel_retro.friction.collect import Analysis
    from pixel_retro.friction.model import Finding
    from pixel_retro.friction.said.themes import Theme
    from pixel_retro.setup.checks.counting import Counted
    from pixel_retro.setup.checks.files import Check

FORMAT, FORMAT_VERSION = "pixel-retro report", 1
_MARKER, _WHAT = f'"{FORMAT}"'.encode(), "a report saved by `retro.py --save`"
_NARROWING = ("window", "since", "tool", "topic", "themes", "exclude", "checks", "repo", "agent")


class Options(NamedTuple):
    tool: str = ""
    topic: str = ""
    themes: tuple[Theme, ...] = ()
    checks: tuple[Check, ...] = ()


class Report(NamedTuple):
    scope: Scope
    options: Options
    findings: tuple[Finding, ...]  # best first; those that are not friction and the successes too
    days: int  # how many it covers
    warnings: list[str]  # of reading the transcripts; none for a saved report, whose user has seen them

    def finding(self, name: str) -> Finding:
        """Return the finding that has this fingerprint, or whose id starts so."""
        from pixel_retro.followup.answered import named

        if finding := named(name, self.findings):
            return finding
        raise Refused(
            f"no finding {redact.one_line(redact.mask(name), 80)!r} in this report; "
            "give --report with the file of `retro.py --save`, or else the report's window and options"
        )


class _Looked(NamedTuple):
    """What a report looked at. A Scope is never stored, since it holds the environment."""

    window: Window
    now: float | None  # only if it was typed: a replayed week stays in its own time
    folders: tuple[tuple[str, str], ...]
    agents: tuple[str, ...]
    repo: str
    roots: tuple[str, ...]
    homes: tuple[str, ...]
    state: str
    exclude: tuple[str, ...]
    lang: str


def add_report(to: argparse.ArgumentParser) -> None:
    to.add_argument("--report", metavar="REPORT", help="the file of `retro.py --save`; it stands for all its options")


def add_options(to: argparse.ArgumentParser) -> None:
    """Add --report, and the options that it stands for."""
    add_report(to)
    add_narrowing(to.add_argument_group("without --report, as in retro.py"))


def add_narrowing(to: argparse._ActionsContainer) -> None:
    to.add_argument("--tool", default="", metavar="NAME", help="keep one tool's friction")
    to.add_argument("--topic", default="", metavar="REGEX", help="keep only what mentions this, in any letter case")
    to.add_argument("--themes", metavar="FILE", help="a JSON list of {title, kind, refs}; - is standard input")
    to.add_argument("--checks", metavar="FILE", help="a JSON list of rules to count, besides the kept ones")
    to.add_argument("--exclude", action="append", metavar="REPO", help="leave out this repository; repeatable")


def scope_of(args: argparse.Namespace, window: str | None = None) -> Scope:
    """Return the scope of --report, or else that of the options, where `window` is the default."""
    if getattr(args, "report", None):
        return _saved_scope(args, _load(args.report)[0])
    typed = getattr(args, "window", None)
    return scope_from(args, (window or "all") if typed is None else typed)


def _saved_scope(args: argparse.Namespace, looked: _Looked) -> Scope:
    """Rebuild a report's scope, and choose its language. Where the data lies and what time it is may be typed."""
    if typed := next((name for name in _NARROWING if getattr(args, name, None)), None):
        spelt = "a WINDOW" if typed == "window" else f"--{typed}"
        raise UsageError(f"--report stands for the report's window and options, so leave out {spelt}")
    scope = scope_from(args, "all")
    language.choose(args.lang or looked.lang)
    if not args.home:
        scope = scope._replace(folders=looked.folders, homes=looked.homes)
    return scope._replace(
        window=looked.window,
        now=looked.now if looked.now and args.now is None else scope.now,
        folders=tuple(pair for pair in scope.folders if pair[0] in looked.agents),
        agents=looked.agents,
        repo=looked.repo,
        roots=scope.roots or looked.roots,
        state=scope.state if args.state else looked.state,
        exclude=looked.exclude,
    )


def report_of(args: argparse.Namespace, window: str | None = None) -> Report:
    """Return the report that --report names, or else make it from the options."""
    if getattr(args, "report", None):
        looked, options, findings, days = _load(args.report)
        return Report(_saved_scope(args, looked), options, findings, days, [])
    scope = scope_of(args, window)
    warnings: list[str] = []
    options = options_from(args, scope, warnings)
    report = report_from(analyse(scope, options)[0], options)
    return report._replace(warnings=[*report.warnings, *warnings])


def options_from(args: argparse.Namespace, scope: Scope, warnings: list[str]) -> Options:
    from pixel_retro.friction.said import themes
    from pixel_retro.setup.checks import files

    given = {name: getattr(args, name, None) or "" for name in ("tool", "topic", "themes", "checks")}
    if given["themes"] == given["checks"] == "-":
        raise UsageError("only one of --themes and --checks can be read from standard input")
    checks = files.load(given["checks"], scope) if given["checks"] else []
    try:
        checks += [kept for kept in files.kept(scope) if all(kept.id != check.id for check in checks)]
    except Refused as why:  # nobody asked for them, so they must not cost the report
        warnings.append(f"{why}; the kept checks are not counted")
    grouped = themes.load(given["themes"]) if given["themes"] else ()
    return Options(given["tool"], given["topic"], tuple(grouped), tuple(checks))


def analyse(
    scope: Scope, options: Options, compare: bool = False, sample: bool = False
) -> tuple[Analysis, list[Counted]]:
    """Read the transcripts and the setup, and count the rules. The demo's `sample` has no repository on disk."""
    from pixel_retro.friction import collect
    from pixel_retro.setup import inventory
    from pixel_retro.setup.checks import counting

    counted, setup = counting.count(options.checks, scope), inventory.of(scope, "" if sample else None)
    analysis = collect.analyse(
        scope, options.tool, themes=options.themes, topic=options.topic, compare=compare, setup=setup, counted=counted
    )
    return analysis, counted


def report_from(analysis: Analysis, options: Options) -> Report:
    scanned = analysis.scan
    since, until = scanned.scope.window
    if since is None:
        since = min((summary.first for summary in scanned.summaries if summary.first), default=scanned.scope.now)
    days = max(round(((until or scanned.scope.now) - since) / DAY), 1)
    mask = partial(redact.mask, known=scanned.secrets)
    themes = tuple(
        one._replace(title=mask(one.title), proposal=mask(one.proposal), pattern=mask(one.pattern))
        for one in options.themes
    )
    options = options._replace(topic=mask(options.topic), themes=themes)
    return Report(scanned.scope, options, (*analysis.findings, *analysis.successes), days, scanned.warnings)


def file_name(path: str) -> str:
    """Check the name given to --save before the work starts."""
    if re.fullmatch(r"-|all|\d+[a-zA-Z]", path):
        raise argparse.ArgumentTypeError(f"give a file name, as in 7d --save report.json, not {path}")
    store.check_own(os.path.expanduser(path), _MARKER, _WHAT)
    return path


def save(path: str, report: Report, keep_now: bool) -> None:
    """Write a report, readable by the user alone. Every text in a finding is masked already."""
    scope = report.scope
    looked = _Looked(
        scope.window, scope.now if keep_now else None, scope.folders, scope.agents, scope.repo, scope.roots,
        scope.homes, scope.state, scope.exclude, language.chosen(),
    )  # fmt: skip
    content = codec.encode((looked, report.options, report.findings, report.days))
    record = {"format": FORMAT, "version": FORMAT_VERSION, "release": VERSION, "digest": _digest(content)}
    store.replace_own(os.path.expanduser(path), json.dumps({**record, "content": content}) + "\n", _MARKER, _WHAT)


def _load(path: str) -> tuple[_Looked, Options, tuple[Finding, ...], int]:
    import pixel_retro.friction.collect  # the codec rebuilds only the kinds of value that are imported
    import pixel_retro.friction.said.themes
    import pixel_retro.setup.checks.counting  # noqa: F401

    again = "run `retro.py WINDOW --save REPORT` again"
    try:
        record = store.read_json(os.path.expanduser(path))
    except Refused as why:
        raise Refused(f"{why}; {again}") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise Refused(f"{path} is not {_WHAT} (the output of --json is not one either)")
    if (record.get("version"), record.get("release")) != (FORMAT_VERSION, VERSION):
        raise Refused(f"{path} was saved by another version of pixel-retro; {again}")
    try:
        if record.get("digest") != _digest(record.get("content")):
            raise ValueError
        looked, options, findings, days = codec.decode(record["content"])
    except ValueError:
        raise Refused(f"{path} is damaged, or was edited; {again}") from None
    return looked, options, findings, days


def _digest(content: object) -> str:
    return blake2b(json.dumps(content).encode(), digest_size=8).hexdigest()
