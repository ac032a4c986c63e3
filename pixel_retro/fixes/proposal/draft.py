"""Write the proposal that a finding supports: its evidence and its change, or no more than a summary."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lib import Refused, redact
from pixel_retro.fixes.drafts import lines, permissions
from pixel_retro.fixes.drafts.place import Fix, Place, is_home, place_for
from pixel_retro.fixes.proposal import changes, landing, proposal, rules
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding
from pixel_retro.friction.vocabulary import Signal
from pixel_retro.report import advice, language
from pixel_retro.report.language import tr
from pixel_retro.report.retro import titles, waits
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import SHARED_SKILLS
from pixel_retro.transcripts.vocabulary import Family

MAX_LISTED = 8
_NO_CHANGE = "No change is drafted. If the user settles on an instruction, draft again with `--line 'THE INSTRUCTION'`."
APPROVALS = "approvals"  # stands for an id: the allow rules of the report's `time`
# These come from the machine, so any of its repositories can use the line.
_OF_THE_MACHINE = frozenset({Family.MISSING_PROGRAM, Family.NO_GLOB_MATCH, Family.GIT_BASH_PATH, Family.SIGNER})


def draft(
    finding: Finding, analysis: Analysis, root: str, here: bool = False, line: str = "", tracked: bool = True
) -> str:
    """With `here`, `root` stands for a repository that is not on this machine. `line` replaces the drafted fix."""
    named = finding.named_in
    general = finding.example.family in _OF_THE_MACHINE and len(finding.repos) > 1 and bool(repos.checkout_of(root))
    seen_in = [named.repo] if named and named.repo else [item.repo for item in finding.occurrences]
    place = place_for(seen_in, analysis.scan, "" if is_home(root) else root, here or general)._replace(tracked=tracked)
    items = sorted((item for item in reversed(finding.occurrences) if item.ref), key=lambda i: i.repo != place.repo)
    newest: dict[tuple[str, str], str] = {}
    for item in items:
        newest.setdefault((item.agent, item.session), item.ref)
    sessions = language.count(len(finding.sessions), "session")
    recovery = titles.recovery(finding)
    spoken = finding.example.signal in (Signal.REPEATED, Signal.THEME)
    nothing = "What worked was for the user to ask, each time." if spoken else "No next step was seen that worked."
    summary = [
        tr("It happened {occurrences} times, in {sessions}.", occurrences=len(finding.occurrences), sessions=sessions),
        tr("What worked: {recovery}.", recovery=recovery) if recovery else tr(nothing),
    ]
    rule = line or advice.advice(finding).rule
    fix = lines.add(f"- {rule}", finding.agents, place) if rule else Fix(tr(_NO_CHANGE))
    head = _evidence(titles.title(finding), finding.repos, list(newest.values()), analysis, place)
    return _written_out([*head, " ".join(summary)], fix, place)


def draft_approvals(analysis: Analysis, root: str, here: bool = False) -> str:
    rows = [row for row in waits.section(analysis.time, everything=True)["approvals"] if row["rule"]]
    if not rows:
        raise Refused(
            tr(
                "no command here can safely be allowed: one must only read or check, be approved three times or "
                "more, and never be refused"
            )
        )
    seen_in = [row["repos"][0] for row in rows for _ in range(row["spared"])] + [
        r for row in rows for r in row["repos"]
    ]
    place = place_for(seen_in, analysis.scan, "" if is_home(root) else root, here)
    others = sorted({repos.name_of(repo) for row in rows for repo in row["repos"] if repo != place.repo})
    rows = [row for row in rows if place.repo in row["repos"]]
    once = all(row["sessions"] == 1 for row in rows)
    cost = (
        tr(
            " High cost: {count} prompts, though each command was seen in one session only.",
            count=sum(row["count"] for row in rows),
        )
        if once
        else ""
    )
    by_session = {ref.partition(" ")[0]: ref for row in rows for ref in row["refs"]}
    head = _evidence(tr("Commands that you keep approving"), [place.repo], list(by_session.values()), analysis, place)
    return _written_out(
        [
            *head,
            tr(
                "Each of these commands only reads or checks, and was never refused. What worked was to approve "
                "it each time.{cost}",
                cost=cost,
            ),
            *[
                tr(
                    "Other repositories have such commands too: {repos}. Draft theirs with `--repo NAME`.",
                    repos=", ".join(others),
                )
            ]
            * bool(others),
        ],
        permissions.allow(rows, place),
        place,
    )


def _evidence(title: str, seen_in: Sequence[str], refs: list[str], analysis: Analysis, place: Place) -> list[str]:
    inventory, cwd = place.inventory, analysis.scan.scope.cwd

    def listed(names: list[str]) -> str:
        more = f" (+{len(names) - MAX_LISTED})" if len(names) > MAX_LISTED else ""
        return redact.one_line(", ".join(names[:MAX_LISTED]), 1000) + more or tr("none")

    files = [repos.relative(file.path, place.root) for file in inventory.files]
    facts = [
        tr(
            "- Scope: window {window}; seen in {repos}",
            window=analysis.scan.scope.window.pinned(),
            repos=listed(list(map(repos.name_of, seen_in))),
        ),
        *(
            [tr("- Repository: `{root}`", root=place.root)]
            if place.root not in ("", repos.checkout_of(cwd) or cwd)
            else []
        ),
        tr(
            "- Sources checked: {count} transcripts; instruction files: {files}",
            count=len(analysis.scan.results),
            files=listed(files),
        ),
        tr("- Installed skills: {skills}", skills=listed([skill.name for skill in inventory.skills])),
        tr("- Refs: {refs}", refs=listed(refs)),
    ]
    analysis.scan.warnings += inventory.warnings
    return [f"# {title}", tr("## Evidence"), "\n".join(facts), tr("## Summary")]


def _written_out(head: list[str], fix: Fix, place: Place) -> str:
    """Return the whole proposal. A change that would not be accepted is left out, with the reason."""
    blocks = [*fix.changes, *fix.skills]
    offered = proposal.parse("\n\n".join(blocks), SHARED_SKILLS, "the draft")
    planned, unplanned = changes.plan(offered.patches, place.root)
    broken = [*offered.unreadable, *unplanned, *rules.of_changes(offered, planned, place.inventory)]
    if broken or not blocks:
        refusal = [
            tr(
                "No change is drafted, because it would break the rule `{rule}`: {message}.",
                rule=one.rule,
                message=redact.mask(one.message),
            )
            for one in broken[:1]
        ]
        return redact.printable("\n\n".join([*head, *(refusal or [fix.why])]))
    elsewhere = not place.root and any(not re.match(r".*`~/", block) for block in blocks)
    steps = [
        "Get the user's yes, unless they have picked this fix already.",
        *["Apply it with `verify.py proposal FILE --apply{flag}`, where FILE is this file."] * bool(planned),
        *["The user puts each `by-hand` block in place; `--apply` does not."] * bool(offered.by_hand),
    ]
    parts = [
        *head,
        *(
            [
                tr(
                    "The repository {repo} is not on this machine, so the change is given as text. If the current "
                    "repository is the same project, draft again with `--here`.",
                    repo=repos.name_of(place.repo),
                )
            ]
            if elsewhere
            else []
        ),
        *([tr("## Changes"), *fix.changes] if fix.changes else []),
        *([tr("## Skills"), *fix.skills] if fix.skills else []),
        tr("## Rationale"),
        fix.why,
        *(tr("Warning: {message}.", message=message) for message in landing.warnings(planned)),
        tr("## Plan"),
        "\n".join(
            f"{n}. {step}"
            for n, step in enumerate(
                [*(tr(step, flag="" if place.tracked else " --no-experiment") for step in steps), *fix.steps], 1
            )
        ),
    ]
    return redact.printable("\n\n".join(parts))
