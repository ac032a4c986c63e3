"""Check before suggesting: replay a finding, hold a proposal to the rules, or try a guard.

Only pixel's reads ever run in your repository. Past calls reach a guard as data. Only --apply and --undo write.

Examples:
  python3 verify.py replay 'python|command not found: python' --since 7d
  python3 verify.py proposal --draft b09b4b4c --since 7d > proposal.md
  python3 verify.py proposal proposal.md
  python3 verify.py hook --fires 'python x.py' --passes 'python3 x.py' --backtest 7d -- python3 guard.py
"""

from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Callable, Sequence
from typing import Any

from lib import Refused, UsageError, cli, redact
from pixel_retro.fixes import instructions, text
from pixel_retro.fixes.hook import backtest, guard
from pixel_retro.fixes.proposal import changes, draft, evidence, proposal, rules
from pixel_retro.fixes.replay import replay
from pixel_retro.fixes.reports import HookReport, ProposalReport, Sample
from pixel_retro.followup import ledger
from pixel_retro.friction import collect
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding, shown
from pixel_retro.friction.pixel import pixel_cli
from pixel_retro.report.terminal import print_report
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scope import Scope, add_common, scope_from, subcommand

GUARD_SECONDS = 10
MAX_BACKTEST_CALLS = 5000


def find_finding(name: str, args: argparse.Namespace, windows: Sequence[str]) -> tuple[Finding, str, Analysis]:
    """Return the finding with this id or fingerprint, from the first window that has it, and the fingerprint meant."""
    name = name.strip()
    for window in windows:
        analysis = collect.analyse(scope_from(args, window), args.tool)
        for finding in sorted(analysis.findings, key=lambda finding: bool(finding.reason)):
            named = [mark for mark in finding.fingerprints if name in (finding.id, mark, ledger.clean(mark))]
            if named:
                return finding, named[0], analysis
    raise Refused(
        f"no finding {redact.mask(name)[:120]!r} in the window {windows[-1]} ({len(analysis.scan.results)} transcripts "
        "read); use its id or fingerprint, with the window, --home and --tool of the report"
    )


def run_replay(args: argparse.Namespace) -> int:
    source = cli.existing_folder(args.source, "--source") if args.source else ""
    windows = ["24h", "all"] if args.since is None else [args.since]
    finding, fingerprint, analysis = find_finding(args.finding, args, windows)
    options = replay.Options(args.timeout, args.try_install, source, args.fix)
    print_report(replay.replay(finding, fingerprint, analysis, options), text.replay, args.json)
    return 0


def repository(args: argparse.Namespace, scope: Scope) -> str:
    """Return the checkout that a proposal is about; a worktree is its own."""
    named = args.repo and ("/" in args.repo or os.path.isdir(args.repo))
    folder = cli.existing_folder(args.repo, "--repo") if named else scope.cwd
    root = repos.checkout_of(folder)
    return root if root and not is_home(root) else folder


def is_home(folder: str) -> bool:
    """Whether a folder is the user's home or lies above it, and so holds every project's settings."""
    home, top = (os.path.join(os.path.realpath(path), "") for path in (os.path.expanduser("~"), folder))
    return home.startswith(top)


def run_proposal(args: argparse.Namespace) -> int:
    scope = scope_from(args)
    root = repository(args, scope)
    if bool(args.file) == bool(args.draft):
        raise UsageError("give either a proposal's FILE, or --draft FINDING to print one")
    if (args.apply or args.undo) and is_home(root):
        raise Refused(f"{root} is not a project; run this inside the repository, or pass --repo PATH")
    if args.draft:
        finding, _, analysis = find_finding(args.draft, args, [args.since])
        drafted = draft.draft(finding, analysis, root)
        cli.warn(analysis.scan.warnings)
        return say(args, {"id": finding.id, "proposal": drafted}, drafted)
    only_claude = os.path.isdir(os.path.join(root, ".claude")) and not os.path.isdir(os.path.join(root, ".agents"))
    offered = proposal.read(args.file, ".claude/skills" if only_claude else ".agents/skills")
    if args.undo:
        if offered.unreadable or not offered.patches:
            raise Refused(f"{args.file}: it holds no readable diff to undo")
        undone = changes.plan_undo(offered.patches, root)
        changes.write(undone, root)
        names = [change.name for change in undone]
        return say(args, {"undone": names}, f"Undone: {', '.join(names)}")
    result, planned = check_proposal(offered, args, scope, root)
    if args.apply and result["ok"] and planned:
        changes.write(planned, root)
        file = args.file if args.file == "-" else os.path.abspath(args.file)
        program = cli.launcher_words("verify.py") or ["python3", os.path.abspath(__file__)]
        undo = [*program, "proposal", file, "--undo", "--repo", root]
        result["applied"], result["undo"] = True, shlex.join(undo)
        result["notes"] += ["the undo reads the proposal again, so keep it as it is"]
    print_report(result, text.proposal, args.json)
    return 0 if result["ok"] else 1


def say(args: argparse.Namespace, result: dict[str, Any], message: str) -> int:
    if args.json:
        cli.print_json(result)
    else:
        print(redact.printable(message))
    return 0


def check_proposal(
    offered: proposal.Proposal, args: argparse.Namespace, scope: Scope, root: str
) -> tuple[ProposalReport, list[changes.Change]]:
    cited = evidence.gather(offered.prose, scope, root)
    planned, unplanned = changes.plan(offered.patches, root)
    inventory = instructions.find(scope, root, [os.path.dirname(change.path) for change in planned])
    broken = [
        *([] if args.session_fix else rules.of_form(offered)),
        *rules.of_evidence(offered, cited, args.session_fix),
        *offered.unreadable,
        *unplanned,
        *rules.of_size(planned),
        *rules.of_removals(offered, planned),
        *rules.of_wording(planned, inventory),
        *rules.of_skills(planned),
    ]
    at_apply = list(rules.of_applying(offered, planned, tracked=not (args.no_experiment or args.session_fix)))
    broken += at_apply if args.apply else []
    notes = cited.notes + ([] if args.apply else [f"before --apply, {rule}: {why}" for rule, why in at_apply])

    def masked(message: str) -> str:
        return redact.one_line(redact.mask(message.replace(root + os.sep, "")), 600)

    result: ProposalReport = {
        "ok": not broken,
        "broken": [{"rule": rule, "message": masked(why)} for rule, why in dict.fromkeys(broken)],
        "refs": cited.refs,
        "sessions": cited.sessions,
        "changes": [
            {"path": c.name, "created": c.before is None, "added": len(c.marked("+")), "removed": len(c.marked("-"))}
            for c in planned
        ],
        "applied": False,
        "undo": None,
        "notes": list(map(masked, notes)),
        "warnings": list(dict.fromkeys(inventory.warnings)),
    }
    return result, planned


def run_hook(args: argparse.Namespace) -> int:
    scope = scope_from(args, args.backtest)
    if args.finding and args.backtest is None:
        raise UsageError("--finding goes with --backtest WINDOW")
    tried = guard.Guard(guard.command_from(args.guard), scope.cwd, args.timeout)
    fires, passes = ([guard.read_sample(one, scope.cwd) for one in given] for given in (args.fires, args.passes))
    samples: list[Sample] = []
    for expected, calls in ((guard.STOPPED, fires), (guard.PASSED, passes)):
        for call in calls:
            command, (verdict, message) = shown(guard.text_of(call)), tried.ask(call)
            right = verdict == expected
            samples.append(Sample(command=command, expected=expected, verdict=verdict, message=message, ok=right))
    sound = all(sample["ok"] for sample in samples)
    notes = []
    if any(sample["verdict"] == guard.STOPPED and not sample["message"] for sample in samples):
        notes.append("it blocks without a word; tell the agent what to run instead")
    past = None
    if args.backtest is not None and sound:
        finding = find_finding(args.finding, args, [args.backtest])[0] if args.finding else None
        past = backtest.backtest(tried, fires, scope, finding, args.max_calls)
    elif args.backtest is not None:
        notes.append("the back-test was not run; mend the guard first")
    ok = sound and not (past and past["crashed"])
    warnings = past["warnings"] if past else []
    result = HookReport(ok=ok, samples_ok=sound, samples=samples, backtest=past, notes=notes, warnings=warnings)
    print_report(result, text.hook, args.json)
    return 0 if ok else 1


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = cli.parser(__doc__)
    add_common(parser)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, action: Callable[[argparse.Namespace], int], summary: str, example: str) -> cli.Parser:
        made = subcommand(commands, name, summary, f"python3 verify.py {name} {example}")
        made.set_defaults(action=action)
        made.add_argument("--tool", default="", metavar="NAME", help="the --tool of the report that gave the finding")
        cli.add_roots(made)
        return made

    def add_timeout(to: cli.Parser, seconds: int) -> None:
        to.add_argument(
            "--timeout", type=cli.positive, default=seconds, metavar="S", help=f"per run; default {seconds}"
        )

    one = command("replay", run_replay, "does a finding still happen?", "b09b4b4c --since 7d")
    one.add_argument("finding", metavar="FINGERPRINT", help="a finding's fingerprint, in quotes, or its id")
    one.add_argument("--since", metavar="WINDOW", help=f"{cli.WINDOW_HELP}; default 24h, then all")
    one.add_argument("--try-install", action="store_true", help="for drift: run `pixel install` in a scratch home")
    one.add_argument("--source", metavar="DIR", help="a checkout of pixel, to look for the fixing commit")
    one.add_argument("--fix", default="", metavar="COMMIT", help="the fixing commit, if you know it")
    add_timeout(one, pixel_cli.TIME_LIMIT_SECONDS)

    two = command("proposal", run_proposal, "hold a change to instructions to the rules", "proposal.md --apply")
    two.add_argument("file", nargs="?", metavar="FILE", help="Markdown, as in references/changes.md; - is stdin")
    mode = two.add_mutually_exclusive_group()
    mode.add_argument("--draft", metavar="FINDING", help="print a proposal for this id or fingerprint")
    mode.add_argument("--apply", action="store_true", help="the user has approved: apply it, all or nothing")
    mode.add_argument("--undo", action="store_true", help="take an applied proposal out again")
    two.add_argument("--since", default="all", metavar="WINDOW", help="with --draft: the report's window; default all")
    two.add_argument("--session-fix", action="store_true", help="a fix from one session's retro: one ref, no sections")
    two.add_argument("--no-experiment", action="store_true", help="the user declined to track the rule")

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
    return int(args.action(args))


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())
