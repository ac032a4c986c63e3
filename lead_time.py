"""Show where the time goes between a first edit and a green pull request.

For each pull request opened in the window: the time from the first edit to its opening, and from then until its checks
passed ("green"). Then how its session's time was shared between tools, the model, background tasks and you, with
long silences apart as time away. Only the checks need the network: they come from `gh`.

Examples:
  python3 lead_time.py 7d                       this repository and its worktrees
  python3 lead_time.py 2w --all-repos --no-gh   every repository, offline
  python3 lead_time.py --compare 2026-03-01     before and after a change of workflow
"""

from __future__ import annotations

import argparse
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from statistics import median
from typing import Any

from lib import UsageError, cli, redact
from lib.window import iso, parse_iso
from pixel_retro.report import Document, language, lead_time, measures
from pixel_retro.report.language import tr
from pixel_retro.report.lead_time import GAPS
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scan import Summary
from pixel_retro.transcripts.scope import Scope, add_common
from pixel_retro.workflow import compare, gh, options, pulls
from pixel_retro.workflow.compare import Compared, Quantity
from pixel_retro.workflow.pulls import Share
from pixel_retro.workflow.steps import PULL_URL, Step
from pixel_retro.workflow.timeline import PRESENT, Owner, Split

CLOCK_SLACK_SECONDS = 600  # between this machine and GitHub


def is_wanted(repo: str, exempt: tuple[str, ...], summary: Summary, creation: Step) -> bool:
    """Whether a pull request is the repository's, by where it was opened or by its URL."""
    if not repo or summary.file.path.startswith(exempt):
        return True
    named = (match["repo"].lower() for match in map(PULL_URL.fullmatch, creation.urls) if match)
    return any(repos.is_wanted(repo, creation.repo, remote) for remote in (creation.remote, *named))


def existed_before(share: Share, answer: gh.Answer) -> bool:
    """Whether the URL was that of an old pull request, in a command line that hid gh's complaint."""
    creation = share.pull.creation
    return creation.doubtful and answer.created is not None and answer.created < creation.time - CLOCK_SLACK_SECONDS


def unit_of(share: Share, answer: gh.Answer) -> Document:
    pull, edit, opened = share.pull, share.pull.first_edit, share.pull.creation.done
    place, _, number = redact.mask(pull.url).removeprefix("https://").rpartition("/pull/")
    to_open = None if edit is None else round(max(opened - edit.time, 0.0), 3)
    # Both ends by GitHub's clock. Checks can finish before the opening, when the branch was pushed first.
    to_green = None if answer.green is None else round(max(answer.green - (answer.created or opened), 0.0), 3)
    return {
        "pr": int(number),
        "url": redact.mask(pull.url),
        "repo": place,
        "agent": share.agent,
        "session": share.session,
        "ref": pull.creation.ref,
        "first_edit_ref": edit.ref if edit else None,
        "start": iso(edit.time) if edit else None,
        "opened": str(iso(opened)),
        "green": iso(answer.green),
        "checks": answer.checks,
        "state": answer.state,
        "edit_to_open_s": to_open,
        "open_to_green_s": to_green,
        "lead_time_s": None if to_open is None or to_green is None else round(to_open + to_green, 3),
        "pushes_in_session": len(pull.pushes),
        "span_start": iso(share.start / 1000),
        "span_end": iso(share.end / 1000),
        "span_s": (share.end - share.start) / 1000,
        **{f"{owner}_s": seconds for owner, seconds in by_owner([share.split]).items()},
        **parts_of([share.split]),
        "until_open_s": by_owner([share.until_open]),
    }


def by_owner(splits: Sequence[Split]) -> dict[Owner, float]:
    return {owner: sum(split.owners[owner] for split in splits) / 1000 for owner in Owner}


def parts_of(splits: Sequence[Split]) -> dict[str, float]:
    return {
        "delegated_s": sum(split.delegated for split in splits) / 1000,
        "approval_s": sum(split.approval for split in splits) / 1000,
        "unclear_s": sum(sum(split.unclear.values()) for split in splits) / 1000,
        "silent_s": sum(split.silent for split in splits) / 1000,
    }


def longest_first(milliseconds: Iterable[Mapping[str, int]]) -> dict[str, float]:
    total = sum(map(Counter, milliseconds), Counter[str]())
    return {command: total[command] / 1000 for command in sorted(total, key=lambda name: (-total[name], name))}


def known(units: Iterable[Document], key: str) -> list[float]:
    return [value for unit in units if (value := unit[key]) is not None]


def before_and_after(units: Sequence[Document], date: float) -> dict[str, Compared]:
    """A pull request falls on the side where it was opened; those of one session are resampled together."""
    sessions: tuple[dict[str, list[Document]], ...] = ({}, {})
    for unit in units:
        sessions[parse_iso(unit["opened"]) >= date].setdefault(unit["session"], []).append(unit)

    def sides(measure: Callable[[list[Document]], Any]) -> tuple[list[Any], list[Any]]:
        return list(map(measure, sessions[0].values())), list(map(measure, sessions[1].values()))

    def part(owner: Owner, own: list[Document]) -> tuple[float, float]:
        return sum(unit[f"{owner}_s"] for unit in own), sum(unit["span_s"] - unit["away_s"] for unit in own)

    return {
        **{gap: compare.medians(*sides(partial(known, key=gap)), Quantity.SECONDS) for gap in GAPS},
        "pushes_in_session": compare.medians(*sides(lambda own: [unit["pushes_in_session"] for unit in own])),
        **{f"{owner}_share": compare.shares(*sides(partial(part, owner))) for owner in PRESENT},
    }


def build_report(args: argparse.Namespace, scope: Scope) -> Document:
    """Return the JSON document, from which every other form is drawn."""
    date = options.compare_date(args, scope)
    hosts = {gh.DEFAULT_HOST, *map(host_name, args.gh_host or ())}
    repo = scope.repo or ("" if args.all_repos else repos.root_of(scope.cwd))
    exempt = () if scope.repo else tuple(os.path.join(folder, "") for _, folder in options.named_folders(args))
    found = pulls.find(scope, partial(is_wanted, repo, exempt))
    report = measures.opening(found.scan, lead_time.limits(), date)

    urls = [share.pull.url for share in found.shares]
    answers = (
        dict.fromkeys(urls, gh.Answer()) if args.no_gh else gh.ask_all(urls, hosts, scope.environ, args.gh_timeout)
    )
    notes = list(lead_time.gh_warnings([answers[url] for url in urls]))
    notes += [
        tr("{ref}: a pull request may have been opened here, but no URL was recorded; not counted", ref=step.ref)
        for step in found.silent
    ]
    kept = []
    for share in found.shares:
        if existed_before(share, answers[share.pull.url]):
            ref, url = share.pull.creation.ref, redact.mask(share.pull.url)
            notes.append(tr("{ref}: {url} existed before this call, says gh; not counted", ref=ref, url=url))
        else:
            kept.append(share)

    units = [unit_of(share, answers[share.pull.url]) for share in kept]
    report["warnings"][:0] = notes
    if not units:
        report["empty"] = (
            tr("No pull request was opened in this repository.")
            if found.elsewhere
            else measures.nothing(tr("No pull request was opened in the sessions read."), found.scan)
        )
    if date is not None:
        report["compare"]["groups"] = {"all": before_and_after(units, date)}
    return dict(
        report,
        repo=repo or None,
        other_repos_prs=found.elsewhere,
        gh={"asked": not args.no_gh, "problems": sorted({one.problem for one in answers.values() if one.problem})},
        units=units,
        **{f"median_{gap}": round(median(values), 3) if (values := known(units, gap)) else None for gap in GAPS},
        totals_s=by_owner([share.split for share in kept]),
        totals_until_open_s=by_owner([share.until_open for share in kept]),
        **parts_of([share.split for share in kept]),
        blocking_s=longest_first(share.split.commands for share in kept),
        unclear_by_command_s=longest_first(share.split.unclear for share in kept),
    )


def host_name(typed: str) -> str:
    host = typed.strip().lower().removeprefix("https://").rstrip("/")
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*(?::\d+)?", host):
        raise UsageError(f"bad --gh-host {typed[:80]!r}: use a host name, such as github.example.com")
    return host


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = cli.parser(__doc__)
    options.add_shared(parser)
    parser.add_argument("--all-repos", action="store_true", help="every repository, not only this one")
    parser.add_argument("--no-gh", action="store_true", help="stay offline; nothing is then known of the checks")
    host_help = "let gh contact this server too, besides github.com; repeatable"
    parser.add_argument("--gh-host", action="append", metavar="HOST", help=host_help)
    timeout_help = f"seconds to wait for each answer of gh; default {gh.SECONDS}"
    parser.add_argument("--gh-timeout", type=cli.positive, default=gh.SECONDS, metavar="S", help=timeout_help)
    cli.add_html(parser)
    add_common(parser)
    return parser.parse_args(argv)


def run(argv: Sequence[str]) -> int:
    args = parse(argv)
    language.choose(args.lang)
    report = build_report(args, options.scope_from(args))
    measures.show(report, partial(lead_time.draw, most=lead_time.BRIEF_PULLS if args.brief else None), args)
    if args.html:
        lead_time.write_page(args.html, report)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())
