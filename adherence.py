"""Count how each agent uses pixel, a code search tool, beside its own searches and reads.

Does it search with pixel, trust the answer, read only the lines it needs, and look up callers before it edits?
Each agent is counted apart, in the repositories where pixel is set up. Subagents are left out.

Examples:
  python3 adherence.py 7d
  python3 adherence.py --compare 2026-03-01     before and after a change of prompt
  python3 adherence.py 2w --tool ast-grep       the same for another search program or MCP server
"""

from __future__ import annotations

import argparse
import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from lib import UsageError, cli
from pixel_retro.report import Document, adherence, language, measures
from pixel_retro.report.language import tr
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import pixel
from pixel_retro.transcripts.scan import Scan, Summary, scan
from pixel_retro.transcripts.scope import Scope, add_common
from pixel_retro.workflow import compare, options
from pixel_retro.workflow.compare import Compared
from pixel_retro.workflow.habits import PIXEL, Event, Habits, Use, habits_of, keeps_calls

WIDE_LINES = 150
COUNTS = """sessions pixel_calls native_searches sessions_with_search sessions_with_pixel first_search_pixel
    pixel_then_native reads unbounded_reads wide_reads reads_after_pixel unbounded_after_pixel wide_after_pixel
    edit_sessions impact_before_edit briefs""".split()
# Each count that is a part of another.
OUT_OF = {
    "sessions_with_pixel": "sessions_with_search",
    "first_search_pixel": "sessions_with_search",
    "pixel_then_native": "pixel_calls",
    "unbounded_reads": "reads",
    "wide_reads": "reads",
    "unbounded_after_pixel": "reads_after_pixel",
    "wide_after_pixel": "reads_after_pixel",
    "impact_before_edit": "edit_sessions",
}


class Session(NamedTuple):
    began: float
    counts: Counter[str]
    widths: list[int]  # of the bounded reads right after the tool


def count_session(began: float, events: Sequence[Event]) -> Session:
    kinds = [event.kind for event in events]
    searches = [kind for kind in kinds if kind in (Use.TOOL, Use.SEARCH, Use.BRIEF)]  # a brief is pixel's search
    own = [event for event in events if event.kind != Use.BRIEF]
    following = [after for before, after in zip(own, own[1:]) if before.kind == Use.TOOL]
    reads, reads_after = ([event for event in some if event.kind == Use.READ] for some in (events, following))
    before_editing = events[: kinds.index(Use.EDIT)] if Use.EDIT in kinds else []
    counts = Counter(
        sessions=1,
        pixel_calls=kinds.count(Use.TOOL),
        briefs=kinds.count(Use.BRIEF),
        native_searches=kinds.count(Use.SEARCH),
        sessions_with_search=int(bool(searches)),
        sessions_with_pixel=int(any(kind != Use.SEARCH for kind in searches)),
        first_search_pixel=int(searches[:1] in ([Use.TOOL], [Use.BRIEF])),
        pixel_then_native=sum(event.kind == Use.SEARCH for event in following),
        reads=len(reads),
        unbounded_reads=sum(not read.bounded for read in reads),
        wide_reads=sum((read.width or 0) > WIDE_LINES for read in reads),
        reads_after_pixel=len(reads_after),
        unbounded_after_pixel=sum(not read.bounded for read in reads_after),
        wide_after_pixel=sum((read.width or 0) > WIDE_LINES for read in reads_after),
        edit_sessions=int(Use.EDIT in kinds),
        impact_before_edit=int(any(event.callers for event in before_editing)),
    )
    return Session(began, counts, [read.width for read in reads_after if read.width is not None])


def totals(sessions: Sequence[Session]) -> Document:
    counts = {key: sum(session.counts[key] for session in sessions) for key in COUNTS}
    searches = counts["pixel_calls"] + counts["native_searches"]
    widths = [width for session in sessions for width in session.widths]
    return {
        **counts,
        "pixel_share": counts["pixel_calls"] / searches if searches else None,
        "median_read_width_after_pixel": median(widths) if widths else None,
    }


def before_and_after(sessions: Sequence[Session], date: float) -> dict[str, Compared]:
    """A session stays whole, on the side where it began: that is when it read its instructions."""
    sides = [s for s in sessions if s.began < date], [s for s in sessions if s.began >= date]

    def share(part: str, *wholes: str) -> Compared:
        before, after = ([(s.counts[part], sum(s.counts[key] for key in wholes)) for s in side] for side in sides)
        return compare.shares(before, after)

    before, after = ([session.widths for session in side] for side in sides)
    return {
        "pixel_share": share("pixel_calls", "pixel_calls", "native_searches"),
        **{part: share(part, whole) for part, whole in OUT_OF.items()},
        "median_read_width_after_pixel": compare.medians(before, after),
    }


def has_tool(summary: Summary, scanned: Scan[Habits], ran_in: set[str], tool: str) -> bool:
    """Whether a session could have used the tool. Only pixel leaves a known mark in a repository."""
    repo = scanned.repo_of(summary.repo)
    ran = repo in ran_in
    if tool != PIXEL:
        return ran
    checkouts = filter(None, map(repos.checkout_of, summary.folders))  # a worktree may have an index of its own
    if any(repos.is_indexed(checkout, False) for checkout in checkouts):
        return True
    return repos.is_indexed(summary.repo if os.path.isdir(summary.repo) else repo, ran)


def sessions_by_agent(
    scanned: Scan[Habits], tool: str, all_repos: bool
) -> tuple[dict[str, list[Session]], Counter[str]]:
    """Return each agent's top-level sessions, and how many were left out for their repository."""
    ran_in = {scanned.repo_of(repo) for _, habits in scanned.results for repo in habits.ran_in}
    files: dict[tuple[str, str], list[tuple[Summary, Habits]]] = {}
    for summary, habits in scanned.results:
        if not summary.subagent and keeps_calls(summary.file.agent):
            files.setdefault((summary.file.agent, summary.session), []).append((summary, habits))
    sessions: dict[str, list[Session]] = {}
    left_out: Counter[str] = Counter()
    for (agent, _), parts in files.items():
        if all_repos or any(has_tool(summary, scanned, ran_in, tool) for summary, _ in parts):
            events = [event for _, habits in parts for event in habits.events]
            sessions.setdefault(agent, []).append(count_session(min(habits.began for _, habits in parts), events))
        else:
            left_out[agent] += 1
    return sessions, left_out


def build_report(args: argparse.Namespace, scope: Scope) -> Document:
    """Return the JSON document, from which every other form is drawn."""
    tool, date = tool_name(args.tool), options.compare_date(args, scope)
    scanned = scan(scope, partial(habits_of, tool=tool))
    report = measures.opening(scanned, adherence.limits(), date)
    sessions, left_out = sessions_by_agent(scanned, tool, args.all_repos)
    if date is not None:
        counted = [agent for agent in scope.agents if agent in sessions]
        report["compare"]["groups"] = {agent: before_and_after(sessions[agent], date) for agent in counted}
    if any(session.counts["briefs"] for own in sessions.values() for session in own):
        report["limits"].append(
            tr("A session that got pixel's automatic brief counts as using it; pixel's share counts only calls.")
        )
    if not sessions:
        report["empty"] = (
            tr("No session ran in a repository where {tool} is set up.", tool=tool)
            if left_out
            else measures.nothing(tr("No session to count."), scanned)
        )
    return dict(
        report,
        tool=tool,
        repo=scope.repo or None,
        repos="all_repos" if args.all_repos else "indexed_repos" if tool == PIXEL else "tool_repos",
        hosts={
            agent: {**totals(sessions.get(agent, [])), "sessions_left_out": left_out[agent]}
            for agent in report["coverage"]
        },
        out_of=OUT_OF,
    )


def tool_name(typed: str) -> str:
    name = typed.strip().lower().removeprefix("mcp__").removesuffix("__")
    if not re.fullmatch(r"\w[\w.+-]{0,79}", name):
        raise UsageError(f"bad --tool {typed[:80]!r}: use the name of a program or an MCP server, such as ast-grep")
    return PIXEL if name in pixel.PROGRAMS else name


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = cli.parser(__doc__)
    options.add_shared(parser)
    parser.add_argument("--all-repos", action="store_true", help="also count repositories where the tool is not set up")
    parser.add_argument(
        "--tool", default=PIXEL, metavar="NAME", help="count another search program or MCP server in place of pixel"
    )
    cli.add_html(parser)
    add_common(parser)
    return parser.parse_args(argv)


def run(argv: Sequence[str]) -> int:
    args = parse(argv)
    language.choose(args.lang)
    report = build_report(args, options.scope_from(args))
    measures.show(report, adherence.draw, args)
    if args.html:
        adherence.write_page(args.html, report)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())
