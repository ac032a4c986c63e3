"""Read your coding agents' transcripts, and report what keeps wasting your time.

Each finding has exact counts, refs, what finally worked and, where it is mechanical, a fix. Once you have applied
fixes, the report opens with what became of them. Nothing is sent, and none of your files is changed.

Examples:
  python3 retro.py                    the last 24 hours
  python3 retro.py 7d --json          a week, for a program
  python3 retro.py 7d --save r.json   keep the findings, for --report in later commands
  python3 retro.py 2w --tool pixel    only pixel's friction
  python3 retro.py 30d --topic test   only what mentions tests
  python3 retro.py 7d --themes t.json with the themes found in `recall.py said 7d`
  python3 retro.py 7d --checks c.json with rules to count
  python3 retro.py --session current  this session, moment by moment
  python3 retro.py 7d --public        drafts for a public tracker
  python3 retro.py 7d --html r.html   also as a page
  python3 retro.py --demo             a bundled sample
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

from lib import Refused, cli, store
from pixel_retro.followup import answered
from pixel_retro.followup.items import Item, joined
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding
from pixel_retro.pixel import pixel_cli
from pixel_retro.report import Document, language, saved
from pixel_retro.report.language import tr
from pixel_retro.report.retro import document, text
from pixel_retro.report.terminal import Terminal
from pixel_retro.setup.checks.files import from_item
from pixel_retro.transcripts.scope import Scope, add_common, scope_from
from pixel_retro.transcripts.vocabulary import Family

DEMO_HOME = os.path.join(cli.SKILL_FOLDER, "demo")
MAX_BRIEF_WARNINGS = 3
UNWRAPPED = 10_000  # columns: an agent reads long lines best


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = cli.parser(__doc__)
    parser.add_argument("window", nargs="?", metavar="WINDOW", help=f"{cli.WINDOW_HELP}; default 24h")
    saved.add_narrowing(parser)
    parser.add_argument("--save", type=saved.file_name, metavar="REPORT", help="keep the findings, for --report")
    parser.add_argument(
        "--session",
        metavar="ID|current",
        help="review one session, against the earlier ones in WINDOW or all",
    )
    parser.add_argument("--finding", metavar="ID", help="keep one finding, by the start of its id or by a fingerprint")
    parser.add_argument("--public", action="store_true", help="drafts without paths, hosts, ids, names or values")
    parser.add_argument("--top", type=cli.positive, default=5, metavar="N", help="how many findings lead; default 5")
    parser.add_argument("--all", action="store_true", help="lift the caps on lists and refs")
    parser.add_argument("--brief", action="store_true", help="for an agent: short, and ending with the next command")
    parser.add_argument("--demo", action="store_true", help="analyse a small bundled sample instead")
    cli.add_html(parser)
    cli.add_roots(parser)
    add_common(parser)
    args = parser.parse_args(argv)
    if args.session is not None and (args.themes or args.topic or args.checks):
        parser.error("--themes, --topic and --checks apply to a window, not to one --session")
    if args.themes and args.tool:
        parser.error("--tool keeps one tool's failures, and so would drop every theme; use --topic with --themes")
    return args


def asked_for(wanted: str, findings: Sequence[Finding]) -> Finding:
    finding = answered.named(wanted, findings)
    if finding is None:
        raise Refused(f"no finding {wanted[:80]!r} here; use the window and options of the report")
    return finding


def asked(args: argparse.Namespace, scope: Scope) -> document.Asked:
    files = {"--themes": args.themes, "--checks": args.checks}
    options = {"--tool": args.tool, "--topic": args.topic} | {
        flag: "FILE" if path == "-" else path for flag, path in files.items()
    }
    again = ["--report", args.save] if args.save else [word for pair in options.items() if pair[1] for word in pair]
    short = not (args.all or args.html or args.public) and (args.brief or not args.json)
    return document.Asked(0 if args.finding else args.top, args.all, short and not args.finding, args.tool, again)


def window_retro(args: argparse.Namespace, scope: Scope) -> tuple[Analysis, Document]:
    noted: list[str] = []
    options = saved.options_from(args, scope, noted)
    if args.demo:
        rules = store.read_json(os.path.join(DEMO_HOME, "checks.json"))
        options = options._replace(checks=tuple(map(from_item, rules)))
    analysis, counted = saved.analyse(scope, options, compare=True, sample=args.demo)
    options = options._replace(checks=tuple(one.check for one in counted))
    warnings = analysis.scan.warnings
    warnings += noted
    if args.save:
        saved.save(args.save, saved.report_from(analysis, options), keep_now=args.now is not None)
    if args.finding is not None:
        finding = asked_for(args.finding, [*analysis.findings, *analysis.successes])
        went_well = finding.example.family == Family.SUCCESS
        analysis = analysis._replace(findings=[] if went_well else [finding], successes=[finding] * went_well)
    items, extra = list(map(Item, analysis.findings)), Document()
    if not args.demo:
        # What is asked for by name is not hidden.
        answers = {} if args.finding else answered.answers_to(analysis.findings, scope, warnings)
        items = joined(analysis.findings, answers, {}, {})
        if any(os.path.lexists(os.path.join(scope.state, name)) for name in ("applied", "experiments")):
            from pixel_retro.followup import outcomes  # a first retro never gets this far
            from pixel_retro.report import experiments

            fixes = outcomes.of_fixes(scope, options.checks, warnings)
            trials, due = outcomes.of_experiments(analysis.findings, scope, warnings)
            mended = {} if args.finding else outcomes.mended(analysis.findings, fixes)
            items = joined(analysis.findings, answers, trials, mended)
            extra |= experiments.followed(fixes, due, scope)
        if pixel_cli.on_path(scope.environ):
            extra["pixel"] = pixel_cli.describe(scope, warnings)
    return analysis, document.build(analysis, items, asked(args, scope)) | extra


def session_retro(args: argparse.Namespace, scope: Scope) -> tuple[Analysis, Document]:
    from pixel_retro.followup.session import review
    from pixel_retro.report.retro import session

    done = review(args.session, scope, args.tool)
    items = done.items
    if args.save:  # with the earlier sessions' occurrences, since those are what justifies a fix
        report = saved.report_from(done.analysis, saved.Options(args.tool))
        whole = tuple(item.whole or item.finding for item in items)
        saved.save(args.save, report._replace(findings=whole), keep_now=args.now is not None)
    if args.finding is not None:
        finding = asked_for(args.finding, done.analysis.findings)
        items = [item for item in items if item.finding is finding]
    described = session.describe(done, document.build(done.analysis, items, asked(args, scope)))
    if args.brief and not args.public:
        described = session.brief(described, None if args.json else lambda short: as_text(short, args))
    return done.analysis, described


def as_text(report: Document, args: argparse.Namespace) -> str:
    out = Terminal(UNWRAPPED) if args.brief else Terminal.for_stdout()
    if "session" in report:
        from pixel_retro.report.retro import session

        session.draw(out, report, args.all)
        return out.text()
    text.draw(out, report, args.all, args.brief)
    rest = tr("run it again with --finding ID, or without --brief")
    return cli.bounded_text(out.text(), rest) if args.brief else out.text()


def run(argv: Sequence[str]) -> int:
    args = parse(argv)
    language.choose(args.lang)
    if args.demo:
        args.home = [DEMO_HOME]
    default_window = "all" if args.demo or args.session is not None else "24h"
    scope = scope_from(args, default_window if args.window is None else args.window)
    if args.demo:
        scope = scope._replace(folders=tuple(pair for pair in scope.folders if pair[1].startswith(DEMO_HOME)))
    analysis, report = (window_retro if args.session is None else session_retro)(args, scope)
    if args.demo:
        report["sample"] = True
    if args.public:
        from pixel_retro.report.retro import public

        report = public.build(analysis, report)
    if args.json:
        cli.print_json(document.brief(report) if args.brief and not (args.public or args.session) else report)
    else:
        said_already = "" if analysis.scan.files or args.public or report["findings"] else report["warnings"][0]
        most = None if args.all else MAX_BRIEF_WARNINGS if args.brief else cli.MAX_WARNINGS_SHOWN
        cli.warn((line for line in report["warnings"] if line != said_already), most)
        print(public.markdown(report) if args.public else as_text(report, args))
    if args.html:
        from pixel_retro.report.retro import page

        if args.public:
            page.write_draft(args.html, public.markdown(report))
        else:
            page.write(args.html, report)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())
