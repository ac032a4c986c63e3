"""Draft and apply the fix for a finding, see whether a finding still happens, or try a guard.

Only --apply and --undo write. Of past commands, only pixel's reads are ever run again in your repository.

Examples:
  python3 verify.py proposal --draft b09b4b4c --since 7d > ../proposal.md
  python3 verify.py proposal ../proposal.md --apply
  python3 verify.py replay b09b4b4c --since 7d
  python3 verify.py hook --fires 'python x.py' --passes 'python3 x.py' --backtest 7d -- python3 guard.py
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

from lib import Refused, UsageError, cli, redact, shell
from pixel_retro.fixes import hook, text
from pixel_retro.fixes.drafts.place import is_home
from pixel_retro.fixes.proposal import applied, changes, draft, evidence, proposal
from pixel_retro.fixes.proposal.check import check_proposal
from pixel_retro.followup import answered, ledger
from pixel_retro.friction import collect
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding
from pixel_retro.friction.said import options
from pixel_retro.pixel import pixel_cli, replay
from pixel_retro.pixel.recorded import Past
from pixel_retro.report import coverage, guards, language, pixel
from pixel_retro.report.terminal import print_report
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS, SHARED_SKILLS
from pixel_retro.transcripts.scope import Scope, add_common, scope_from, subcommand

GUARD_SECONDS = 10
MAX_BACKTEST_CALLS = 5000


def analyse(args: argparse.Namespace, window: str) -> Analysis:
    themes = options.themes_from(args) if getattr(args, "themes", None) else ()
    return collect.analyse(scope_from(args, window), args.tool, themes=themes, topic=getattr(args, "topic", None) or "")


def find_finding(name: str, args: argparse.Namespace, windows: Sequence[str]) -> tuple[Finding, str, Analysis]:
    """Return the finding with this id or fingerprint, from the first window that has it, and the fingerprint meant."""
    name = name.strip().strip("[]")
    for window in windows:
        analysis = analyse(args, window)
        if finding := answered.named(name, sorted(analysis.findings, key=lambda finding: bool(finding.reason))):
            typed = (mark for mark in finding.fingerprints if name in (mark, ledger.clean(mark)))
            return finding, next(typed, finding.fingerprints[0]), analysis
    raise Refused(
        f"no finding {redact.mask(name)[:120]!r} in the window {windows[-1]} ({len(analysis.scan.results)} transcripts "
        "read); give its id, with the report's window as --since and the report's --home, --themes and --tool"
    )


def run_replay(args: argparse.Namespace) -> int:
    source = cli.existing_folder(args.source, "--source") if args.source else ""
    windows = ["24h", "all"] if args.since is None else [args.since]
    finding, fingerprint, analysis = find_finding(args.finding, args, windows)
    chosen = replay.Options(args.timeout, args.try_install, source, args.fix)
    past = [Past(*(getattr(item, field) for field in Past._fields)) for item in finding.occurrences]
    case = replay.Case(finding.id, finding.kind, fingerprint, past)
    print_report(replay.replay(case, analysis.scan, analysis.logs, chosen), pixel.replay, args.json)
    return 0


def repository(args: argparse.Namespace, scope: Scope) -> str:
    """Return the checkout that a proposal is about; a worktree is its own."""
    named = args.repo and ("/" in args.repo or os.path.isdir(args.repo))
    folder = cli.existing_folder(args.repo, "--repo") if named else scope.cwd
    root = repos.checkout_of(folder)
    return root if root and not is_home(root) else folder


def run_proposal(args: argparse.Namespace) -> int:
    scope = scope_from(args)
    root = repository(args, scope)
    if bool(args.file) == bool(args.draft):
        raise UsageError("give either a proposal's FILE, or --draft ID to print one")
    if args.draft:
        return _print_draft(args, root)
    offered = proposal.read(args.file, _skill_folder(root))
    if offered.repository and not args.repo:
        root = evidence.named_repository(offered, scope)
    if (args.apply or args.undo) and is_home(root) and offered.patches:
        raise Refused(f"{root} is not a project; run this inside the repository, or pass --repo PATH")
    record = applied.Record(offered.patches, root, scope.state)
    with applied.alone_in(root, scope.state) if args.apply or args.undo else nullcontext():
        if args.undo:
            return _undo(offered, record, args, root)
        result, planned = check_proposal(offered, args, scope, root)
        if args.apply and result["ok"] and planned:
            changes.write(planned, root)
            recorded = record.save([change.name for change in planned if change.before is None])
            result["applied"], result["undo"] = True, _undo_command(args, root, recorded)
            result["notes"] += ["the undo reads the proposal again, so keep it as it is"]
            if not all(change.is_instructions for change in planned) and "plan" in offered.sections:
                result["notes"] += ["tell the user the later steps of its Plan; a hook may not run until they are done"]
    print_report(result, text.proposal, args.json)
    return 0 if result["ok"] else 1


def _print_draft(args: argparse.Namespace, root: str) -> int:
    if args.draft == draft.APPROVALS:
        name, analysis = args.draft, analyse(args, args.since)
        drafted = draft.draft_approvals(analysis, root, args.here)
    else:
        finding, _, analysis = find_finding(args.draft, args, [args.since])
        line = redact.one_line(redact.mask(args.line), 1000).removeprefix("- ")
        name, drafted = finding.id, draft.draft(finding, analysis, root, args.here, line, not args.no_experiment)
    cli.warn(analysis.scan.warnings)
    return say(args, {"id": name, "proposal": drafted}, drafted)


def _skill_folder(root: str) -> str:
    """Return where a skill goes if the proposal does not say: with the host whose folder the repository has."""
    folders = [SHARED_SKILLS, *(host.skills[0] for host in HOSTS.values() if host.skills)]
    return next((name for name in folders if os.path.isdir(os.path.join(root, os.path.dirname(name)))), SHARED_SKILLS)


def _undo(offered: proposal.Proposal, record: applied.Record, args: argparse.Namespace, root: str) -> int:
    if offered.unreadable or not offered.patches:
        raise Refused(f"{args.file}: it holds no readable diff to undo")
    created = record.created()
    if created is None and not args.force:
        raise Refused(
            "cannot undo, and nothing was changed: there is no record that this was applied here, so the lines may be "
            "the user's own. If the user is sure that it was, add --force"
        )
    undone = changes.plan_undo(offered.patches, root, created)
    changes.write(undone, root)
    record.forget()
    names = [change.name for change in undone]
    return say(args, {"undone": names}, f"Undone: {', '.join(names)}")


def _undo_command(args: argparse.Namespace, root: str, recorded: bool) -> str:
    file = args.file if args.file == "-" else os.path.abspath(args.file)
    program = cli.launcher_words("verify.py") or ["python3", os.path.abspath(__file__)]
    state = ["--state", os.path.abspath(args.state)] if args.state else []
    return shell.spell([*program, "proposal", file, "--undo", "--repo", root, *(state if recorded else ["--force"])])


def say(args: argparse.Namespace, result: dict[str, Any], message: str) -> int:
    if args.json:
        cli.print_json(result)
    else:
        print(redact.printable(message))
    return 0


def run_hook(args: argparse.Namespace) -> int:
    scope = scope_from(args, args.backtest)
    if args.finding and args.backtest is None:
        raise UsageError("--finding goes with --backtest WINDOW")
    strict = hook.STRICT_HOSTS.issuperset(scope.agents)
    tried = hook.Guard(hook.command_from(args.guard), scope.cwd, os.environ, args.timeout, strict)
    fires, passes = ([hook.read_sample(one, scope.cwd) for one in given] for given in (args.fires, args.passes))
    samples = [(hook.STOPPED, call, tried.ask(call)) for call in fires]
    samples += [(hook.PASSED, call, tried.ask(call)) for call in passes]
    past, warnings = None, []
    if args.backtest is not None and all(answer.verdict == expected for expected, _, answer in samples):
        finding = find_finding(args.finding, args, [args.backtest])[0] if args.finding else None
        scanned = hook.calls_like(fires, scope)
        past, warnings = hook.backtest(tried, fires, scanned, finding, args.max_calls), coverage.warnings(scanned)
    result = guards.hook_report(samples, past, args.backtest is not None, warnings)
    print_report(result, guards.draw_hook, args.json)
    return 0 if result["ok"] else 1


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = cli.parser(__doc__)
    add_common(parser)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, action: Callable[[argparse.Namespace], int], summary: str, example: str) -> cli.Parser:
        made = subcommand(commands, name, summary, f"python3 verify.py {name} {example}")
        made.set_defaults(action=action)
        made.add_argument("--tool", default="", metavar="NAME", help="the --tool of the report that gave the finding")
        options.add_themes(made)
        options.add_topic(made)
        options.add_exclude(made)
        cli.add_roots(made)
        return made

    def add_timeout(to: cli.Parser, seconds: int) -> None:
        to.add_argument(
            "--timeout", type=cli.positive, default=seconds, metavar="S", help=f"per run; default {seconds}"
        )

    one = command("replay", run_replay, "does a finding still happen?", "b09b4b4c --since 7d")
    one.add_argument("finding", metavar="ID", help="a finding's id, from the report; its fingerprint works too")
    one.add_argument("--since", metavar="WINDOW", help=f"{cli.WINDOW_HELP}; default 24h, then all")
    one.add_argument("--try-install", action="store_true", help="for drift: run `pixel install` in a scratch home")
    one.add_argument("--source", metavar="DIR", help="a checkout of pixel, to look for the fixing commit")
    one.add_argument("--fix", default="", metavar="COMMIT", help="the fixing commit, if you know it")
    add_timeout(one, pixel_cli.TIME_LIMIT_SECONDS)

    two = command("proposal", run_proposal, "draft a fix, check it, apply it or undo it", "proposal.md --apply")
    two.add_argument("file", nargs="?", metavar="FILE", help="Markdown, as in references/changes.md; - is stdin")
    mode = two.add_mutually_exclusive_group()
    mode.add_argument("--draft", metavar="ID", help="print a proposal for this finding; `approvals` for allow rules")
    mode.add_argument("--apply", action="store_true", help="the user has approved: apply it, all or nothing")
    mode.add_argument("--undo", action="store_true", help="take an applied proposal out again")
    two.add_argument("--since", default="all", metavar="WINDOW", help="with --draft: the report's window; default all")
    two.add_argument(
        "--here", action="store_true", help="with --draft: this is a copy of a repository that is not here"
    )
    two.add_argument("--line", default="", metavar="TEXT", help="with --draft: add this instruction, as you word it")
    two.add_argument("--force", action="store_true", help="with --undo: go on without a record that it was applied")
    two.add_argument("--session-fix", action="store_true", help="a fix from one session's retro: one ref, no sections")
    two.add_argument(
        "--no-experiment", action="store_true", help="do not measure the fix; give it to --draft and --apply"
    )

    example = "--fires 'python x.py' --passes 'python3 x.py' --backtest 7d -- python3 guard.py"
    three = command("hook", run_hook, "try a guard on samples, then on past calls", example)
    sample = "a command, a hook's JSON input, or a file with either; repeatable"
    three.add_argument("--fires", action="append", required=True, metavar="SAMPLE", help=f"to stop: {sample}")
    three.add_argument("--passes", action="append", required=True, metavar="SAMPLE", help="to let through; likewise")
    three.add_argument("--backtest", metavar="WINDOW", help=cli.WINDOW_HELP)
    three.add_argument("--finding", metavar="ID", help="the failures it is meant for; default: those like --fires")
    limit = f"distinct calls to try, failures first, then the newest; default {MAX_BACKTEST_CALLS}"
    three.add_argument("--max-calls", type=cli.positive, default=MAX_BACKTEST_CALLS, metavar="N", help=limit)
    add_timeout(three, GUARD_SECONDS)
    three.add_argument("guard", nargs="*", metavar="COMMAND", help="the guard, after `--`")

    # Split by hand: some versions of argparse would drop a second `--`, which belongs to the guard.
    cut = list(argv).index("--") if "--" in argv and "hook" in argv else len(argv)
    args = parser.parse_args(argv[:cut])
    if args.command == "hook":
        args.guard += argv[cut + 1 :]
    return args


def run(argv: Sequence[str]) -> int:
    args = parse(argv)
    language.choose(args.lang)
    return int(args.action(args))


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())
