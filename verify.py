"""Check, apply or undo a fix, draft a mechanical one, see whether a finding still happens, or try a guard.

Only --apply and --undo write. Of past commands, only pixel's reads are ever run again in your repository.

Examples:
  python3 verify.py proposal a.md b.md --report report.json
  python3 verify.py proposal a.md --report report.json --apply
  python3 verify.py proposal --draft b09b4b4c --report report.json > b.md
  python3 verify.py guard fmt --checks checks.json > c.md
  python3 verify.py replay b09b4b4c --since 7d
  python3 verify.py hook --fires 'python x.py' --passes 'python3 x.py' --backtest 7d -- python3 guard.py
"""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from lib import Refused, UsageError, cli, redact, shell
from pixel_retro.fixes import applied, changes, guard, hook, place, proposal, rules
from pixel_retro.fixes.diffs import Patch
from pixel_retro.followup import answered, ledger
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding
from pixel_retro.pixel import pixel_cli, replay
from pixel_retro.pixel.recorded import Past
from pixel_retro.report import coverage, draft, guards, language, pixel, saved
from pixel_retro.report import proposal as verdicts
from pixel_retro.report.language import tr
from pixel_retro.report.terminal import Terminal, print_report
from pixel_retro.setup.checks import files
from pixel_retro.setup.hosts import HOOKS
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scan import Scan, scan
from pixel_retro.transcripts.scope import Scope, add_common, scope_from, subcommand

GUARD_SECONDS = 10
MAX_BACKTEST_CALLS = 5000


def find_finding(name: str, args: argparse.Namespace, windows: Sequence[str]) -> tuple[Finding, Analysis]:
    """Return the finding with this id or fingerprint, from --report or else the first window that has it."""
    name = name.strip().strip("[]")
    if args.report:
        report = saved.report_of(args)
        return report.finding(name), saved.analyse(report.scope, report.options)[0]
    options = saved.options_from(args, scope_from(args), [])
    for window in windows:
        analysis = saved.analyse(scope_from(args, window), options)[0]
        if finding := answered.named(name, sorted(analysis.findings, key=lambda finding: bool(finding.reason))):
            return finding, analysis
    raise Refused(
        f"no finding {redact.mask(name)[:120]!r} in the window {windows[-1]} ({len(analysis.scan.results)} transcripts "
        "read); give its id with --report, or with the report's window as --since and its --home, --themes and --tool"
    )


def run_replay(args: argparse.Namespace) -> int:
    source = cli.existing_folder(args.source, "--source") if args.source else ""
    finding, analysis = find_finding(args.finding, args, ["24h", "all"] if args.since is None else [args.since])
    typed = (mark for mark in finding.fingerprints if args.finding.strip() in (mark, ledger.clean(mark)))
    chosen = replay.Options(args.timeout, args.try_install, source, args.fix)
    past = [Past(*(getattr(item, field) for field in Past._fields)) for item in finding.occurrences]
    case = replay.Case(finding.id, finding.kind, next(typed, finding.fingerprints[0]), past)
    print_report(replay.replay(case, analysis.scan, analysis.logs, chosen), pixel.replay, args.json)
    return 0


def repository(args: argparse.Namespace, scope: Scope) -> str:
    """Return the checkout that a proposal is about; a worktree is its own."""
    named = args.repo and ("/" in args.repo or os.path.isdir(args.repo))
    folder = cli.existing_folder(args.repo, "--repo") if named else scope.cwd
    root = repos.checkout_of(folder)
    return root if root and not place.is_home(root, scope.user_home) else folder


def run_proposal(args: argparse.Namespace) -> int:
    if bool(args.files) == bool(args.draft):
        raise UsageError("give either each proposal's FILE, or --draft ID to print one")
    if not args.draft and (args.line or args.section or args.personal):
        raise UsageError("--line, --section and --personal go with --draft ID")
    scope = saved.scope_of(args, args.since)
    root = repository(args, scope)
    if args.draft:
        return _print_draft(args, scope, root)
    if args.undo:
        names = [name for given in args.files for name in _undo(given, args, scope, root)]
        return say(args, {"undone": names}, tr("Undone: {files}", files=redact.printable(", ".join(names)) or "-"))
    offers = [proposal.read(file, place.skill_folder(root)) for file in args.files]
    report = saved.report_of(args, args.since) if any("finding" in one.labels for one in offers) else None
    scanned = scan(scope, bool)
    grounds = rules.grounds_for(offers, scanned, root, args.session_fix)
    results = [_check(file, offered, args, report, scanned, grounds) for file, offered in zip(args.files, offers)]
    ok = all(result["ok"] for result in results)
    out = Terminal.for_stdout()
    for result in results:
        verdicts.draw(out, result)
    if ok and not args.apply and any(offered.patches for offered in offers):
        out.heading(tr("Nothing was changed. Show these to the user; for those that they pick, add --apply."))
    say(args, results[0] if len(results) == 1 else {"ok": ok, "proposals": results}, out.text())
    return 0 if ok else 1


def _check(
    file: str,
    offered: proposal.Proposal,
    args: argparse.Namespace,
    report: saved.Report | None,
    scanned: Scan[Any],
    grounds: rules.Grounds,
) -> verdicts.ProposalReport:
    """Check one proposal, and apply it if asked."""
    scope, notes, broken = scanned.scope, list[str](), list[proposal.Broken]()
    root = _root_of(offered, args, scope, scanned)
    findings = []
    named = re.findall(r"^\W*(\w+)|\b([0-9a-f]{8})\b", offered.labels.get("finding", ""))  # the first may be a prefix
    try:
        findings = [report.finding(first or other) for first, other in named] if report else []
    except Refused as why:  # without a saved report, an id depends on options that may have been left out
        broken, notes = ([proposal.Broken("finding", str(why))], []) if args.report else ([], [str(why)])
    finding = next(iter(findings), None)
    with changes.alone_in(root, scope.state) if args.apply else nullcontext():
        fix_id, patches = applied.id_of(offered.patches, root), applied.remaining(offered.patches, root, scope.state)
        if offered.patches and not patches:
            broken.append(proposal.Broken("applies", f"it is applied already; `--undo {fix_id}` takes it out"))
        checked = rules.check(offered, patches, root, scanned, grounds._replace(finding=finding))
        result = verdicts.describe(file, offered, checked._replace(broken=broken + checked.broken), root, notes)
        if args.apply and result["ok"] and checked.planned:
            subject = applied.subject_of(findings, offered.labels.get("check", ""), checked.agents)
            title = redact.mask(result["title"], scanned.secrets)
            fix = applied.Applied(
                fix_id, title, scope.now, root, subject, (), not args.no_experiment, repos.root_of(root)
            )
            undo = [fix_id, "--state", scope.state] if args.state or args.report else [fix_id]
            if applied.apply(fix, checked.planned, scope.state):
                result["id"] = fix_id
            else:
                undo = [file if file == "-" else os.path.abspath(file), "--repo", root, "--force"]
                result["warnings"].append(f"cannot write to {scope.state}, so later retros will not know of this fix")
            program = cli.launcher_words("verify.py") or [shell.PYTHON, os.path.abspath(__file__)]
            result["applied"], result["undo"] = True, shell.spell([*program, "proposal", "--undo", *undo])
    return result


def _root_of(offered: proposal.Proposal, args: argparse.Namespace, scope: Scope, scanned: Scan[Any] | None) -> str:
    """Return the repository that a proposal names, which must be one where sessions ran; else the current one."""
    named = "" if args.repo else offered.labels.get("repository", "")
    root = named if os.path.isabs(named) else repository(args, scope)
    ran_in = {one.repo for one in scanned.summaries} if scanned else {repos.root_of(root)}
    if root == named and (repos.checkout_of(root) != root or repos.root_of(root) not in ran_in):
        raise Refused(f"the proposal is for {root}, but no session ran there; run this inside that repository")
    if (args.apply or args.undo) and offered.patches and place.is_home(root, scope.user_home):
        raise Refused(f"{root} is not a project; run this inside the repository, or pass --repo PATH")
    return root


def _print_draft(args: argparse.Namespace, scope: Scope, root: str) -> int:
    if args.draft == draft.APPROVALS and not args.line:
        analysis = saved.analyse(scope, saved.Options())[0]
        cli.warn(analysis.scan.warnings)
        name, text = args.draft, draft.draft_approvals(analysis.time.approvals, scope, root, args.here)
    else:
        report = saved.report_of(args, args.since)
        cli.warn(report.warnings)
        finding = report.finding(args.draft.strip().strip("[]"))
        asked = draft.Asked(args.line.strip(), args.section.strip(), args.personal, args.here)
        name, text = finding.id, draft.draft(finding, scope, root, asked)
    return say(args, {"id": name, "proposal": text}, text)


def _undo(given: str, args: argparse.Namespace, scope: Scope, root: str) -> list[str]:
    """Undo the fix that has this id, or whose proposal this is."""
    fix, patches = applied.find(scope.state, given), tuple[Patch, ...]()
    if not fix and re.fullmatch(r"[0-9a-f]+", given) and not os.path.exists(given):
        known = [f"{one.id} ({one.title})" for one in applied.read_all(scope.state, [])[-10:]]
        raise Refused(
            f"no applied fix {given} is recorded in {scope.state}; the last are: {', '.join(known) or 'none'}"
        )
    if not fix:
        offered = proposal.read(given, place.skill_folder(root))
        root, patches = _root_of(offered, args, scope, None), offered.patches
        fix = applied.find(scope.state, applied.id_of(patches, root))
    if fix and not os.path.isdir(fix.repo):
        raise Refused(f"cannot undo: {fix.repo}, where it was applied, is gone")
    with changes.alone_in(fix.repo if fix else root, scope.state):
        if fix:
            return applied.undo(fix, scope.state, args.force)
        return applied.undo_unrecorded(patches, root, scope.state, args.force)


def say(args: argparse.Namespace, result: Mapping[str, object], message: str) -> int:
    if args.json:
        cli.print_json(result)
    else:
        print(message)
    return 0


def run_guard(args: argparse.Namespace) -> int:
    scope = saved.scope_of(args, args.since)
    known = saved.report_of(args).options.checks if args.report else ()
    check = files.pick(args.check, list({one.id: one for one in (*known, *files.chosen(args.rules, scope))}.values()))
    analysis, [counted] = saved.analyse(scope, saved.Options(checks=(check,)))
    cli.warn(analysis.scan.warnings)
    if not counted.breaches:
        raise Refused(f"the rule `{check.id}` was never broken in this window, so a guard would have spared nothing")
    met = {one.agent for one in counted.chances}
    agents = [agent for agent in HOOKS if agent in (scope.agents if args.agent else met)]
    if not agents:
        raise Refused("a guard works in Claude Code and Codex, and neither met this rule; --agent names one of them")
    plan = guard.plan(check, agents, repository(args, scope), args.shared)
    if not plan.blocks:
        raise Refused(f"{plan.check_file} guards this rule already")
    text = guards.proposal(counted, guard.sequel(counted, analysis), plan)
    return say(args, {"id": check.id, "check": counted.as_json(), "proposal": text}, text)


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
        saved.add_options(made)
        cli.add_roots(made)
        return made

    def add_timeout(to: cli.Parser, seconds: int) -> None:
        to.add_argument(
            "--timeout", type=cli.positive, default=seconds, metavar="S", help=f"per run; default {seconds}"
        )

    one = command("replay", run_replay, "does a finding still happen?", "b09b4b4c --since 7d")
    one.add_argument("finding", metavar="ID", help="a finding's id, from the report; its fingerprint works too")
    one.add_argument("--since", metavar="WINDOW", help=f"{cli.WINDOW_HELP}; default 24h, then all")
    one.add_argument("--try-install", action="store_true", help="for drift: set pixel up in a scratch home")
    one.add_argument("--source", metavar="DIR", help="a checkout of pixel, to look for the fixing commit")
    one.add_argument("--fix", default="", metavar="COMMIT", help="the fixing commit, if you know it")
    add_timeout(one, pixel_cli.TIME_LIMIT_SECONDS)

    two = command("proposal", run_proposal, "check fixes, apply or undo them, or draft one", "a.md b.md --report R")
    two.add_argument("files", nargs="*", metavar="FILE", help="Markdown, as in references/writing.md; - is stdin")
    mode = two.add_mutually_exclusive_group()
    mode.add_argument("--draft", metavar="ID", help="print a proposal for this finding; `approvals` for allow rules")
    mode.add_argument("--apply", action="store_true", help="the user has approved: apply each, whole or not at all")
    mode.add_argument("--undo", action="store_true", help="take a fix out again; give its id, or its FILE")
    two.add_argument("--since", metavar="WINDOW", help="without --report: the report's window; default all")
    two.add_argument("--line", default="", metavar="TEXT", help="with --draft: add this instruction, word for word")
    two.add_argument("--section", default="", metavar="HEADING", help="with --draft: put the line under this heading")
    two.add_argument("--personal", action="store_true", help="with --draft: put the line in the user's own file")
    two.add_argument("--here", action="store_true", help="with --draft: this is a copy of an absent repository")
    two.add_argument("--force", action="store_true", help="with --undo: go on without a record, or past edited files")
    two.add_argument("--session-fix", action="store_true", help="a fix from one session's retro: one ref is enough")
    two.add_argument("--no-experiment", action="store_true", help="with --apply: later retros do not report on it")

    summary = "print a proposal that enforces a check, with what it would have done"
    enforcing = subcommand(commands, "guard", summary, "python3 verify.py guard fmt --checks checks.json > guard.md")
    enforcing.set_defaults(action=run_guard)
    enforcing.add_argument("check", metavar="CHECK_ID", help="a check of --checks or --report, or a kept one")
    enforcing.add_argument("--checks", dest="rules", metavar="FILE", help="a JSON list of checks; - is standard input")
    enforcing.add_argument("--since", metavar="WINDOW", help=f"{cli.WINDOW_HELP}; default all")
    enforcing.add_argument("--shared", action="store_true", help="for the team to commit; else it is yours alone")
    saved.add_report(enforcing)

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
    args, rest = parser.parse_known_args(argv[:cut])
    if args.command == "proposal" and not any(word.startswith("-") for word in rest):
        args.files += rest  # argparse takes only the first run of names
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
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
