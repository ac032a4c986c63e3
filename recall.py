"""Look into the transcripts: what you said, the evidence for a finding, a search, or the turns around a ref.

Examples:
  python3 recall.py status
  python3 recall.py sessions 7d
  python3 recall.py said 7d
  python3 recall.py evidence b09b4b4c --report report.json
  python3 recall.py events 24h --session 5e6585e2
  python3 recall.py search 'command not found' --since 7d --role tool
  python3 recall.py show 'claude:5e6585e2 #300'
"""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

from lib import Refused, UsageError, cli, redact
from lib.window import iso, local_time
from pixel_retro.friction.model import shown
from pixel_retro.report import coverage, language, saved
from pixel_retro.report.terminal import Terminal
from pixel_retro.transcripts import excerpts, hosts, lookup, repos
from pixel_retro.transcripts.events import Call, Human, LogFile, Transcript
from pixel_retro.transcripts.scan import scan
from pixel_retro.transcripts.scope import Scope, add_common, subcommand
from pixel_retro.transcripts.vocabulary import Action

MAX_SHOWN_TURNS = 200
MAX_COMMAND_CHARS = 2000
MAX_WARNINGS_BESIDE_A_PAGE = 2
REST = "run it without --brief"
ROLES = {"user": {"user", "injected"}, "assistant": {"assistant", "call"}, "tool": {"tool"}}


def _print(args: argparse.Namespace, result: dict[str, Any] | str) -> None:
    if isinstance(result, str):
        print(cli.bounded_text(result, REST) if args.brief else result)
    else:
        cli.print_json(cli.bounded(result, REST) if args.brief else result)


def status(args: argparse.Namespace, scope: Scope) -> None:
    scanned = scan(scope, bool, thorough=True)
    report: dict[str, Any] = {
        "coverage": coverage.coverage(scanned),
        "warnings": coverage.warnings(scanned),
        "lang": language.chosen(),
    }
    if args.json:
        _print(args, report)
        return
    out = Terminal.for_stdout()
    for agent, read in report["coverage"].items():
        out.paragraph(coverage.coverage_text(read), f"{agent:<8}")
        out.paragraph(", ".join(read["folders"]), " " * 8, "dim")
    _print(args, out.text())
    cli.warn(report["warnings"], cli.MAX_WARNINGS_SHOWN if args.brief else None)


def sessions(args: argparse.Namespace, scope: Scope) -> None:
    scanned = scan(scope, bool)
    listed: dict[tuple[str, str], dict[str, Any]] = {}
    for summary, _ in sorted(scanned.results, key=lambda result: result[0].subagent):
        agent, top = summary.file.agent, scanned.top_of(summary.session)
        start = {
            "agent": agent,
            "session": top,
            "ref": f"{agent}:{summary.file.short_id}",
            "repo": scanned.repo_of(summary.repo),
        }
        counts = {"calls": 0, "human_turns": 0, "subagents": 0, "scripted": summary.scripted, "files": []}
        row = listed.setdefault((agent, top), {**start, "first": summary.first, "last": summary.last, **counts})
        row["first"], row["last"] = min(row["first"], summary.first or 0), max(row["last"], summary.last or 0)
        row["calls"] += summary.calls
        row["human_turns"] += summary.humans
        row["subagents"] += summary.subagent
        row["files"].append(summary.file.path)
    rows = sorted(listed.values(), key=lambda row: (-row["last"], row["ref"]))
    if args.json:
        _print(args, {"sessions": [{**row, "first": iso(row["first"]), "last": iso(row["last"])} for row in rows]})
    elif rows:
        out = Terminal.for_stdout()
        table = [
            [
                row["ref"],
                local_time(row["last"]),
                *(str(row[key]) for key in ("calls", "human_turns", "subagents")),
                repos.name_of(row["repo"]),
            ]
            for row in rows
        ]
        out.table(
            [["session", "last activity", "calls", "prompts", "subagents", "repo"], *table], right=(2, 3, 4), indent=0
        )
        _print(args, out.text())
    else:
        print("no session in this window; try a longer one, such as 7d or all", file=sys.stderr)
    cli.warn(coverage.warnings(scanned))


def said(args: argparse.Namespace, scope: Scope) -> None:
    from lib import patterns
    from pixel_retro.followup import answered
    from pixel_retro.friction.said.turns import gathered, turns_of
    from pixel_retro.report import said as listing

    topic = patterns.topic(args.topic) if args.topic else None
    scanned = scan(scope, partial(turns_of, examine=False))
    turns = gathered((turns for _, turns in scanned.results), scanned)
    page = listing.page(turns, args.page, topic, answered.theme_titles(scope, scanned.warnings), args.json)
    print(listing.as_json(page) if args.json else listing.as_text(page, args.topic))
    cli.warn(coverage.warnings(scanned) if args.page == 1 else [], MAX_WARNINGS_BESIDE_A_PAGE)


def event_rows(transcript: Transcript) -> list[dict[str, Any]]:
    ordered: list[Call | Human] = [*transcript.calls, *transcript.humans]
    rows = []
    for event in sorted(ordered, key=lambda event: event.turn):
        row: dict[str, Any] = {
            "type": "call" if isinstance(event, Call) else "human",
            "agent": transcript.agent,
            "session": transcript.session,
            "parent": transcript.parent or None,
            "turn": event.turn,
            "ref": transcript.file.ref(event.turn),
            "time": iso(event.time),
            "repo": event.repo if isinstance(event, Call) else transcript.repo,
        }
        if isinstance(event, Call):
            row |= {
                "tool": event.tool,
                "id": event.id,
                "command": redact.mask_command(event.command)[:MAX_COMMAND_CHARS] or None,
                "target": redact.mask(event.target)[:MAX_COMMAND_CHARS] or None,
                "skill": redact.mask(event.target) if event.action == Action.SKILL else None,
                "outcome": event.outcome,
                "masked": event.masked,
                "seconds": None if event.seconds is None else round(event.seconds, 3),
                "waited": round(event.waited, 3),
                "approval": event.approval,
                "tokens": event.tokens,
                "cached_tokens": event.cached_tokens,
                "error": redact.mask(event.faults[0].line) if event.faults else None,
                "fingerprint": redact.mask(event.faults[0].fingerprint) if event.faults else None,
            }
        else:
            row |= {
                "correction": event.correction,
                "kind": event.kind,
                "left_out": event.left_out,
                "after_finish": event.after_finish,
                "pasted": bool(event.pasted),
            }
        rows.append(row)
    return rows


def events(args: argparse.Namespace, scope: Scope) -> None:
    if args.finding:
        recount(args)
        return
    named = lookup.find_file(lookup.parse_ref(args.session)[0], scope) if args.session else None
    scanned = scan(scope, event_rows)
    wanted = {summary.session for summary in scanned.summaries if named and summary.file.path == named.path}
    for summary, rows in scanned.results:
        if not named or wanted & {summary.session, summary.parent, scanned.top_of(summary.session)}:
            for row in rows:
                cli.print_json({**row, "repo": scanned.repo_of(row["repo"])}, indent=None)
    cli.warn(coverage.warnings(scanned))


def recount(args: argparse.Namespace) -> None:
    """Print one line for each occurrence of a finding."""
    finding = saved.report_of(args, args.usual_window).finding(args.finding)
    for one in finding.occurrences:
        place = {"ref": one.ref or None, "agent": one.agent or None, "session": one.session or None, "repo": one.repo}
        what = {"command": shown(one.command), "error": None if one.said else one.error, "fingerprint": one.fingerprint}
        if one.said and (finding.saying or finding.theme):
            what["clause"] = (
                finding.theme.title if finding.theme else redact.one_line(" ".join(one.said.clauses)) or None
            )
        recovery = one.recovery and shown(one.recovery.command)
        cli.print_json(
            {**place, "time": iso(one.time), **what, "recovery": recovery, "invocation_id": one.invocation_id or None},
            indent=None,
        )
    counts = f"occurrences: {len(finding.occurrences)}, sessions: {len(finding.sessions)}, repos: {len(finding.repos)}"
    sys.stdout.flush()
    print(counts, file=sys.stderr)


def evidence(args: argparse.Namespace, scope: Scope) -> None:
    from pixel_retro.fixes.evidence import sheet
    from pixel_retro.friction import collect
    from pixel_retro.report import evidence as drawn
    from pixel_retro.setup import inventory

    if not (args.ids or args.ref):
        raise UsageError("give the ID of a finding, with --report REPORT; or --ref REF")
    report = saved.report_of(args, "all") if args.ids else None
    findings = [report.finding(name.strip("[],")) for name in args.ids] if report else []
    scanned, setup = scan(scope, sheet.trace), inventory.of(scope)
    gatherer = sheet.Gatherer(scanned, setup, collect.may_quote(scanned))
    sheets = [gatherer.of_finding(finding) for finding in findings]
    sheets += [gatherer.of_refs(lookup.parse_refs(args.ref))] if args.ref else []
    described = drawn.describe_all(sheets)
    _print(args, {"sheets": described} if args.json else "\n\n".join(one["text"] for one in described))
    cli.warn(setup.warnings, MAX_WARNINGS_BESIDE_A_PAGE)


def search(args: argparse.Namespace, scope: Scope) -> None:
    try:
        pattern = re.compile(args.regex, re.MULTILINE | (re.IGNORECASE if args.ignore_case else 0))
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(f"bad regular expression {args.regex[:80]!r}: {error}") from None
    roles = {"user"} if args.human_only else ROLES[args.role] if args.role else set().union(*ROLES.values())
    found = excerpts.search(scope, pattern, frozenset(roles), args.limit)
    scanned, total, newest = found.scan, found.total, [(hit, summary) for summary, hit in found.hits]
    if args.json:
        hits = [
            {
                "ref": s.file.ref(h.turn),
                "time": iso(h.time),
                "role": h.role,
                "repo": scanned.repo_of(s.repo),
                "text": h.text,
            }
            for h, s in newest
        ]
        _print(args, {"hits": hits, "total": total})
    else:
        lines = [f"{s.file.ref(h.turn)}  {local_time(h.time)}  {h.role}: {h.text}" for h, s in newest]
        if lines:
            _print(args, redact.printable("\n".join(lines)))
        more = "; --limit N shows more" if total > len(newest) else ""
        print(f"{len(newest)} of {total} hits, from {len(scanned.results)} transcripts{more}", file=sys.stderr)
    cli.warn(scanned.warnings)


def show(args: argparse.Namespace, scope: Scope) -> None:
    refs = lookup.parse_refs(args.ref)
    if args.turn and refs[1:]:
        raise UsageError("--turn goes with one ref")
    files = hosts.find_files(scope.folders, []) if refs[1:] else None
    shown = [_turns_at(scope, lookup.find_file(name, scope, files), args.turn or str(turn or 1)) for name, turn in refs]
    if args.json:
        _print(args, {"shown": [one for one, _ in shown]} if refs[1:] else shown[0][0])
    else:
        _print(args, "\n\n".join(text for _, text in shown))


def _turns_at(scope: Scope, file: LogFile, lines: str) -> tuple[dict[str, Any], str]:
    """Return the turns around line N, or those of N..M, as JSON and as text."""
    span = re.fullmatch(r"([0-9]{1,12})(?:\.\.([0-9]{1,12}))?", lines)
    if not span or int(span[1]) > int(span[2] or span[1]):
        raise UsageError(f"bad --turn {lines!r}: use N or N..M, with N at most M")
    first, last = int(span[1]), min(int(span[2] or span[1]), int(span[1]) + MAX_SHOWN_TURNS - 1)
    found, transcript = excerpts.between(scope, file, first, last) if span[2] else excerpts.around(scope, file, first)
    if first > transcript.lines:
        raise Refused(
            transcript.damage.unreadable or f"{file.ref(first)}: the transcript has only {transcript.lines} lines"
        )
    capped = [f"only {MAX_SHOWN_TURNS} turns are shown; go on from --turn {last + 1}..{span[2]}"]
    cli.warn(transcript.damage.messages() + capped * (last < min(int(span[2] or 0), transcript.lines)))
    asked = dict(transcript.answers)
    turns = [{**one._asdict(), "time": iso(one.time), "answers": asked.get(one.turn)} for one in found]
    text = [redact.printable(f"{file.ref(first)}  {transcript.repo}\n{file.path}")]
    for one in found:
        pointer = ">" if one.turn == first and not span[2] else " "
        answers = f" (answers #{asked[one.turn]})" if one.turn in asked else ""
        text.append(f"\n{pointer} #{one.turn} {one.role}{answers}  {local_time(one.time)}")
        text.append("    " + one.text.replace("\n", "\n    "))
    return {"ref": file.ref(first), "session": transcript.session, "path": file.path, "turns": turns}, "\n".join(text)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = cli.parser(__doc__)
    add_common(parser)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(action: Any, summary: str, example: str, window: str = "all", flag: str = "") -> cli.Parser:
        """`window` is the default period, which is typed after `flag` if there is one."""
        made = subcommand(commands, action.__name__, summary, f"python3 recall.py {action.__name__} {example}")
        made.set_defaults(action=action, usual_window=window)
        cli.add_roots(made)
        period: dict[str, Any] = {"metavar": "WINDOW", "help": f"{cli.WINDOW_HELP}; default {window}"}
        if flag:
            made.add_argument(flag, dest="window", **period)
        elif action is not show:
            made.add_argument("window", nargs="?", **period)
        if action in (events, evidence):
            saved.add_options(made)
        else:
            saved.add_report(made)
            made.add_argument("--exclude", action="append", metavar="REPO", help="leave this one out; repeatable")
        if action is not events:  # a page of `said` is that short anyway
            made.add_argument("--brief", action="store_true", help="keep the output under 24,000 characters")
        return made

    command(status, "what was found for each agent, and what could not be read", "--json")
    command(sessions, "the sessions of a window, newest first", "7d", "24h")
    saying = command(said, "every request that you typed, with its ref", "7d --topic 'test|lint'", "24h")
    saying.add_argument("--topic", default="", metavar="REGEX", help="keep only what mentions this, in any letter case")
    saying.add_argument("--page", type=cli.positive, default=1, metavar="N", help="default 1")
    detected = command(events, "every tool call and every turn of yours, as JSON Lines", "7d --session 5e65", "24h")
    detected.add_argument("--session", metavar="ID", help="one session, with its subagents; WINDOW is then all")
    detected.add_argument(
        "--finding", metavar="ID", help="one line for each occurrence of a finding (its id or a fingerprint)"
    )
    summary = "for each finding, what a fix is written from: what you have on it, three episodes, and what worked"
    proof = command(evidence, summary, "b09b4b4c 28fa5dbd --report report.json", flag="--since")
    proof.add_argument("ids", nargs="*", metavar="ID", help="a finding's id, or its start")
    proof.add_argument("--ref", nargs="+", action="extend", metavar="REF", help="one sheet for these refs together")
    searching = command(search, "search what was said, newest first", "'not found' --since 7d", flag="--since")
    searching.add_argument("regex", metavar="REGEX", help="a Python regular expression")
    searching.add_argument("--role", choices=ROLES, help="only what this side said; calls are the assistant's")
    searching.add_argument("--human-only", action="store_true", help="only what a person typed")
    searching.add_argument("--ignore-case", "-i", action="store_true")
    searching.add_argument("--limit", type=cli.positive, default=20, metavar="N", help="default 20")
    showing = command(show, "the turns around each ref, bounded and masked", "'claude:5e6585e2 #300'")
    showing.add_argument(
        "ref", nargs="+", metavar="REF", help="agent:id #turn, in quotes; any unique id prefix will do"
    )
    showing.add_argument("--turn", metavar="N..M", help="these lines instead")
    return parser.parse_args(argv)


def run(argv: Sequence[str]) -> int:
    args = parse(argv)
    language.choose(args.lang)
    args.action(args, saved.scope_of(args, "all" if getattr(args, "session", None) else args.usual_window))
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())
