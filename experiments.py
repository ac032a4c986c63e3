"""Measure whether a fix helped: compare how many sessions had the problem before it and after it.

The problem is a finding of the retro (--finding ID or --fingerprint F), or a rule that is broken (--check ID).
`list` and `snapshot` only read. The others write to the state folder.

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
from functools import cache

from lib import Refused, UsageError, cli, patterns, redact, store
from lib.window import parse_instant
from pixel_retro.fixes import applied
from pixel_retro.followup import answered, ledger, notes, outcomes, typed_text
from pixel_retro.followup.experiments import files, jobs, observe, plan
from pixel_retro.followup.experiments.model import FORMS, VERDICTS, Experiment, Form, Watch
from pixel_retro.followup.experiments.stats import Verdict
from pixel_retro.report import Document, language, saved, snapshot
from pixel_retro.report import experiments as status
from pixel_retro.report.language import tr
from pixel_retro.report.retro import sentences
from pixel_retro.report.terminal import Terminal
from pixel_retro.setup.checks import files as checks
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scope import Scope, add_common, subcommand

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
    problem = new.add_mutually_exclusive_group(required=True)
    problem.add_argument(
        "--finding",
        "--fingerprint",
        dest="fingerprint",
        action="append",
        type=text,
        metavar="ID",
        help="the finding's id in the report, or one of its fingerprints; repeatable",
    )
    problem.add_argument("--check", metavar="ID", help="a check of the report, of --checks, or a kept one")
    new.add_argument("--window", "--since", metavar="WINDOW", help="without --report: the report's window")
    saved.add_options(new)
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
    lock.add_argument("name", metavar="SLUG", help="or the signature")
    note = add("note", "save a retro's note: a JSON object with tried, worked, failed and next", "note.json")
    note.add_argument("file", metavar="FILE", help="- reads standard input")
    overview = add("snapshot", "print, as JSON, what a review of the month's retros starts from", "30d")
    cli.add_window(overview, "30d")
    overview.add_argument(
        "--all", action="store_true", help="leave nothing out; else it stays within 24,000 characters"
    )
    overview.add_argument("--brief", action="store_true", help="the default")
    for command in (listing, overview):
        command.add_argument("--exclude", action="append", metavar="REPO", help="leave out this repository; repeatable")
    counter = add("count", "say how later retros are to count an applied fix's problem", "9e0241ab --pattern 'rebase'")
    counter.add_argument("name", metavar="FIX", help="its id, as the retro shows it")
    how = counter.add_mutually_exclusive_group(required=True)
    how.add_argument("--pattern", metavar="REGEX", help="count the user's messages that match")
    how.add_argument("--check", metavar="ID", help="count the breaches of this kept check")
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


def run_plan(args: argparse.Namespace, scope: Scope) -> Document:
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
        checkout=repos.checkout_of(scope.cwd) or scope.cwd,
        watch=Watch(list(dict.fromkeys(args.fingerprint or ())), jobs=typed_jobs),
    )
    warnings: list[str] = []
    report = cache(lambda: saved.report_of(args))
    if args.check:
        plan.watch_check(experiment.watch, checks.pick(args.check, report().options.checks))
    plan.register(experiment, scope, warnings, lambda name: answered.named(name, report().findings))
    message = tr(
        "Planned. The counts from before the change are saved in {path}",
        path=files.path_of(scope.state, experiment.slug),
    )
    return {"message": message, "experiment_status": [status.entry(experiment, scope)], "warnings": warnings}


def run_list(args: argparse.Namespace, scope: Scope) -> Document:
    return status.document(scope)


def run_tally(args: argparse.Namespace, scope: Scope) -> Document:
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
                    observe.look_for_change(experiment, scope)
                    tallied.append(status.entry(experiment, scope))
    return {
        "message": tr("Open experiments whose counts were saved: {count}.", count=len(tallied)),
        "experiment_status": tallied,
        "warnings": damaged + (seen.warnings if seen else []),
        "damaged_files": len(damaged),
    }


def run_verdict(args: argparse.Namespace, scope: Scope) -> Document:
    seen = observe.observe_pending([find(args.name, scope)], scope)
    with files.locked(scope.state):
        experiment = find(args.name, scope)
        if experiment.locked_verdict or not seen:
            raise Refused(f"{experiment.slug!r} is locked already, as {experiment.locked_verdict}; plan a new one")
        observe.count_after(experiment, seen)
        observe.look_for_change(experiment, scope)
        if args.verdict == Verdict.ADOPTED and experiment.is_absent:
            raise Refused(f"{experiment.slug!r} cannot be adopted while its change is absent or not loaded")
        experiment.locked_verdict = args.verdict
        experiment.tallied_at = experiment.locked_at = int(scope.now)
        files.write(scope.state, experiment)
    item, warnings = status.entry(experiment, scope), seen.warnings
    if status.suggestion(item) != args.verdict:
        warnings.append(tr("the counts do not suggest {verdict}: {why}", verdict=args.verdict, why=item["why"]))
    return {"experiment_status": [item], "warnings": warnings}


def run_note(args: argparse.Namespace, scope: Scope) -> Document:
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


def run_snapshot(args: argparse.Namespace, scope: Scope) -> Document:
    return snapshot.document(scope, None) if getattr(args, "all", False) else snapshot.bounded(snapshot.document(scope))


def run_count(args: argparse.Namespace, scope: Scope) -> Document:
    fix, kept = applied.find(scope.state, args.name), checks.kept(scope)
    if not fix:
        raise Refused(f"no applied fix {args.name[:40]!r} is recorded in {scope.state}; a retro opens with their ids")
    if args.check:
        subject = fix.subject._replace(check=checks.pick(args.check, kept).id)
    elif fault := patterns.fault_in(args.pattern):
        raise Refused(f"--pattern {fault}")
    elif redact.mask(args.pattern, typed_text.recent_secrets(scope)) != args.pattern:
        raise Refused("--pattern holds a secret or an e-mail address, which cannot be stored; take it out")
    else:
        subject = fix.subject._replace(pattern=args.pattern, check="")
    fix = fix._replace(subject=subject, followed=True)
    shown = status.fix_entry(outcomes.of_each([fix], scope, kept)[0], scope)
    applied.save(fix, scope.state)
    return {"message": sentences.fix_line(shown), "fixes": [shown], "warnings": []}


def find(name: str, scope: Scope) -> Experiment:
    """Return the experiment with this slug, or else this signature (a pending one first)."""
    experiments, damaged = files.read_all(scope.state)
    named = [one for one in experiments if one.slug == name] or [one for one in experiments if one.signature == name]
    if named:
        return named[0]
    known = f"the slugs are {', '.join(one.slug for one in experiments)}" if experiments else "there are none"
    raise Refused(f"no usable experiment {name[:80]!r} in {files.folder_in(scope.state)}; {[*damaged, known][0]}")


COMMANDS = {
    "plan": run_plan,
    "list": run_list,
    "tally": run_tally,
    "verdict": run_verdict,
    "note": run_note,
    "snapshot": run_snapshot,
    "count": run_count,
}


def run(argv: Sequence[str]) -> int:
    args = parse(argv)
    language.choose(args.lang)
    scope = saved.scope_of(args)
    result = COMMANDS[args.command](args, scope)
    brief = args.command == "list" and args.brief
    cli.warn(result["warnings"])
    if args.json or args.command == "snapshot":
        cli.print_json(cli.bounded(result, REST) if brief else result)
    else:
        out = Terminal.for_stdout()
        status.draw(out, result)
        print(cli.bounded_text(out.text(), REST) if brief else out.text())
    if args.html:
        status.write_page(args.html, result if args.command == "list" else status.document(scope), scope.now)
    return 1 if result.get("damaged_files") else 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())
