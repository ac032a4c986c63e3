"""Measure whether a fix helped: compare how many sessions had the problem before it and after it.

The problem is a finding of the retro, named by --finding ID or --fingerprint F: a failure, or something that you
kept having to say.
`list` and `snapshot` only read. The others write to the state folder, and `scaffold` to the current repository.

Examples:
  python3 experiments.py plan --finding 1c563447 --slug python3 --form guidance --title "Run python3" \\
      --hypothesis "A line in AGENTS.md ends the retries" --approved
  python3 experiments.py list
  python3 experiments.py verdict --set adopted python3
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from typing import cast

from lib import Refused, UsageError, cli, store
from lib.window import parse_instant, parse_window
from pixel_retro.followup import ledger, notes, snapshot
from pixel_retro.followup.experiments import files, jobs, observe, page, plan, scaffold, status
from pixel_retro.followup.experiments.model import FORMS, VERDICTS, Experiment, Form, Watch
from pixel_retro.followup.reports import Report
from pixel_retro.friction.said import options
from pixel_retro.report import language
from pixel_retro.report.language import tr
from pixel_retro.report.terminal import Terminal
from pixel_retro.transcripts.scope import Scope, add_common, scope_from, subcommand

MAX_SLUG_CHARS = 64
REST = "run it without --brief"


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = cli.parser(__doc__)
    add_common(parser)
    cli.add_html(parser)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, example: str = "") -> cli.Parser:
        return subcommand(commands, name, summary, f"python3 experiments.py {name} {example}".rstrip())

    new = add(
        "plan",
        "start measuring a fix that the user approved, and save the counts of the 30 days before it",
        "--finding 1c563447 --slug python3 --form guidance --title 'Run python3' \\\n"
        "      --hypothesis 'A line in AGENTS.md ends the retries' --start 10d --approved",
    )
    new.add_argument("--slug", required=True, type=slug, metavar="S", help="its name: letters, digits, - and _")
    new.add_argument("--form", required=True, choices=FORMS, help="what the change is; guidance is an instruction")
    new.add_argument("--title", required=True, type=text, metavar="T", help="the change, in a line")
    new.add_argument("--hypothesis", required=True, type=text, metavar="H", help="why it should end the problem")
    new.add_argument(
        "--finding",
        "--fingerprint",
        dest="fingerprint",
        required=True,
        action="append",
        type=text,
        metavar="ID",
        help="the finding's id in the report, or one of its fingerprints; repeatable",
    )
    new.add_argument("--window", "--since", dest="seen_in", metavar="WINDOW", help="the window of that report")
    options.add_themes(new)
    new.add_argument("--approved", action="store_true", help="the user said yes to this very experiment")
    new.add_argument("--start", metavar="DATE", help="when the change took effect: a date, a time or 10d; default now")
    new.add_argument("--plan-path", type=text, metavar="P", help="where the plan is written down")
    new.add_argument("--artifact-path", type=text, metavar="P", help="the file that holds the change")
    new.add_argument("--evidence", default="", metavar="REF,…", help="default: refs from the 30 days before")
    new.add_argument("--confidence", choices=("low", "medium", "high"), default="medium")
    new.add_argument(
        "--job",
        action="append",
        type=text,
        help="another command that does the same job, such as 'pnpm install' or 'uv *'; repeatable",
    )
    listing = add("list", "show the counts and the suggested verdicts; stores nothing", "--json")
    listing.add_argument("--html", default=argparse.SUPPRESS, type=cli.page_file, metavar="FILE", help=cli.HTML_HELP)
    listing.add_argument("--brief", action="store_true", help="stay within 24,000 characters")
    add("tally", "save the counts so far, before the agents delete old transcripts")
    lock = add("verdict", "record the user's verdict, which ends the counting", "--set adopted python3")
    lock.add_argument("--set", required=True, choices=VERDICTS, dest="verdict")
    note = add("note", "save a retro's note: a JSON object with tried, worked, failed and next", "note.json")
    note.add_argument("file", metavar="FILE", help="- reads standard input")
    overview = add("snapshot", "print, as JSON, what a review of the month's retros starts from", "30d")
    cli.add_window(overview, "30d")
    overview.add_argument(
        "--all", action="store_true", help="leave nothing out; else it stays within 24,000 characters"
    )
    overview.add_argument("--brief", action="store_true", help="the default")
    draft = add("scaffold", "draft an experiment's plan, and its skill if it is one, in this repository", "python3")
    for command in (lock, draft):
        command.add_argument("name", metavar="SLUG", help="or the signature")
    return parser.parse_args(argv)


def slug(typed: str) -> str:
    if len(typed) > MAX_SLUG_CHARS or not re.fullmatch(r"[^\W_][\w.-]*", typed):
        raise argparse.ArgumentTypeError(f"use up to {MAX_SLUG_CHARS} letters, digits, - or _, such as use-python3")
    return typed


def text(typed: str) -> str:
    """Return a typed text as it is stored: masked, on one line."""
    if len(typed) > ledger.MAX_FIELD_CHARS:
        raise argparse.ArgumentTypeError(f"longer than the limit of {ledger.MAX_FIELD_CHARS} characters")
    if not ledger.clean(typed):
        raise argparse.ArgumentTypeError("cannot be empty")
    return ledger.clean(typed)


def run_plan(args: argparse.Namespace, scope: Scope) -> Report:
    if not args.approved:
        raise Refused("nothing was planned: ask the user whether to track this very fix, and on a yes add --approved")
    start = round(scope.now, 3) if args.start is None else parse_instant(args.start, scope.now)
    if args.start is not None and start > scope.now:
        raise UsageError(f"--start {args.start} is in the future; plan the experiment once the change is in effect")
    typed_jobs = [jobs.plain(job) for job in args.job or ()]
    experiment = Experiment(
        slug=args.slug,
        form=Form(args.form),
        title=args.title,
        hypothesis=args.hypothesis,
        confidence=args.confidence,
        evidence=list(filter(None, map(ledger.clean, args.evidence.split(",")))),
        plan_path=args.plan_path or "",
        artifact_path=args.artifact_path or "",
        accepted_at=int(scope.now),
        start=start,
        watch=Watch(list(dict.fromkeys(args.fingerprint)), jobs=typed_jobs),
    )
    warnings: list[str] = []
    window = parse_window(args.seen_in, scope.now) if getattr(args, "seen_in", None) else None
    plan.register(experiment, scope, warnings, options.themes_from(args) if "themes" in args else (), window)
    message = tr(
        "Planned. The counts from before the change are saved in {path}",
        path=files.path_of(scope.state, experiment.slug),
    )
    return {"message": message, "experiment_status": [status.entry(experiment, scope)], "warnings": warnings}


def run_list(args: argparse.Namespace, scope: Scope) -> Report:
    return status.document(scope)


def run_tally(args: argparse.Namespace, scope: Scope) -> Report:
    experiments, damaged = files.read_all(scope.state)
    tallied = []
    seen = observe.observe_pending(experiments, scope)  # the slow part, so it is done before the lock is taken
    if seen:
        slugs = {experiment.slug for experiment in experiments}
        with files.locked(scope.state):
            experiments, damaged = files.read_all(scope.state)
            for experiment in experiments:
                if experiment.slug in slugs and not experiment.locked_verdict:
                    observe.count_after(experiment, seen)
                    experiment.tallied_at = int(scope.now)
                    files.write(scope.state, experiment)
                    tallied.append(status.entry(experiment, scope))
    return {
        "message": tr("Open experiments whose counts were saved: {count}.", count=len(tallied)),
        "experiment_status": tallied,
        "warnings": damaged + (seen.warnings if seen else []),
        "damaged_files": len(damaged),
    }


def run_verdict(args: argparse.Namespace, scope: Scope) -> Report:
    seen = observe.observe_pending([find(args.name, scope)], scope)
    with files.locked(scope.state):
        experiment = find(args.name, scope)
        if experiment.locked_verdict or not seen:
            raise Refused(f"{experiment.slug!r} is locked already, as {experiment.locked_verdict}; plan a new one")
        observe.count_after(experiment, seen)
        experiment.locked_verdict = args.verdict
        experiment.tallied_at = experiment.locked_at = int(scope.now)
        files.write(scope.state, experiment)
    item, warnings = status.entry(experiment, scope), seen.warnings
    if status.suggestion(item) != args.verdict:
        warnings.append(tr("the counts do not suggest {verdict}: {why}", verdict=args.verdict, why=item["why"]))
    return {"experiment_status": [item], "warnings": warnings}


def run_note(args: argparse.Namespace, scope: Scope) -> Report:
    note = notes.from_input(store.read_json(args.file), args.file, scope)
    recent = notes.recent(notes.append(scope.state, note), scope.now)
    return {
        "message": tr(
            "Note saved in {path} ({count} in the last 30 days).", path=notes.path_in(scope.state), count=recent
        ),
        "note": note,
        "warnings": [
            tr("kept under `other`, since they are not fields of a note: {keys}", keys=", ".join(note["other"]))
        ]
        if note["other"]
        else [],
    }


def run_snapshot(args: argparse.Namespace, scope: Scope) -> Report:
    if getattr(args, "all", False):
        return snapshot.document(scope, None)
    return cast(Report, snapshot.bounded(snapshot.document(scope)))


def run_scaffold(args: argparse.Namespace, scope: Scope) -> Report:
    paths = scaffold.write(find(args.name, scope), scope)
    return {"message": tr("Drafted {path}", path=", ".join(paths)), "paths": paths, "warnings": []}


def find(name: str, scope: Scope) -> Experiment:
    """Return the experiment with this slug, or else this signature (a pending one first)."""
    experiments, damaged = files.read_all(scope.state)
    named = [one for one in experiments if one.slug == name] or [one for one in experiments if one.signature == name]
    if named:
        return named[0]
    known = f"the slugs are {', '.join(one.slug for one in experiments)}" if experiments else "there are none"
    raise Refused(f"no usable experiment {name[:80]!r} in {files.folder_in(scope.state)}; {[*damaged, known][0]}")


def show(result: Report, scope: Scope, brief: bool = False) -> None:
    out = Terminal.for_stdout()
    if "message" in result:
        out.paragraph(result["message"])
    elif not result["experiment_status"] and not result["damaged_files"]:
        out.paragraph(
            tr(
                "No experiments in {folder}. `experiments.py plan --help` shows how to register one.",
                folder=result["folder"],
            )
        )
    for item in result.get("experiment_status", ()):
        status.draw(out, item)
    print(cli.bounded_text(out.text(), REST) if brief else out.text())


COMMANDS = {
    "plan": run_plan,
    "list": run_list,
    "tally": run_tally,
    "verdict": run_verdict,
    "note": run_note,
    "snapshot": run_snapshot,
    "scaffold": run_scaffold,
}


def run(argv: Sequence[str]) -> int:
    args = parse(argv)
    language.choose(args.lang)
    scope = scope_from(args)
    result = COMMANDS[args.command](args, scope)
    brief = args.command == "list" and args.brief
    cli.warn(result["warnings"])
    if args.json or args.command == "snapshot":
        cli.print_json(cli.bounded(result, REST) if brief else result)
    else:
        show(result, scope, brief)
    if args.html:
        page.write(args.html, result if args.command == "list" else status.document(scope), scope.now)
    return 1 if result.get("damaged_files") else 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())
