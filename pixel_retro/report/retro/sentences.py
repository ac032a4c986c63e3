"""What the retro says in words, from its JSON. The terminal and the page both use it, so they agree."""

from __future__ import annotations

from collections.abc import Iterable

from pixel_retro.friction.vocabulary import Signal
from pixel_retro.report import AnyReport, language
from pixel_retro.report.coverage import window_text
from pixel_retro.report.language import count, tr
from pixel_retro.report.retro.words import RETRO
from pixel_retro.transcripts.hosts.table import HOSTS

_NAMED_REPOS = 3


def scope_text(report: AnyReport) -> str:
    """Say which period, tool, repository and topic the report covers."""
    return " · ".join([window_text(report["window"]), *_narrowings(report)])


def _narrowings(report: AnyReport) -> list[str]:
    phrases = {"tool": "only {tool}", "repo": "only {repo}", "topic": "only what mentions “{topic}”"}
    said = [tr(phrase, **{key: report[key]}) for key, phrase in phrases.items() if report.get(key)]
    return said + ([tr("without {repos}", repos=", ".join(report["excluded"]))] if report.get("excluded") else [])


def summary(report: AnyReport) -> str:
    """Say what the leading findings cost in all, and where to start."""
    total, findings = report["total"], report["findings"]
    if not findings:
        return empty_outcome(report)
    amounts = _amounts(total, "up to {minutes}" if total["said"] else "about {minutes}")
    joined = tr("{first} and {second}", first=amounts[0], second=amounts[1]) if amounts[1:] else "".join(amounts)
    values = {"count": len(findings), "times": _times(total["occurrences"])}
    parts = [
        tr(
            (
                "The {count} problems below came up {times}{cost}."
                if findings[1:]
                else "The problem below came up {times}{cost}."
            ),
            **values,
            cost=joined and tr(" and in all cost {amounts}", amounts=joined),
        )
    ]
    if total["said"] == total["occurrences"]:
        parts.append(tr("Each time, you had to ask for it yourself."))
    elif total["said"]:
        parts.append(tr("In {count} of these cases you had to repeat yourself.", count=total["said"]))
    if findings[1:]:
        size = findings[0]["fix_size"]
        parts.append(tr("Start with number 1 (fix: {size}).", size=size) if size else tr("Start with number 1."))
    return " ".join(parts)


def empty_outcome(report: AnyReport) -> str:
    """Say why there are no findings: no transcripts, a quiet window and a clean one read differently."""
    agents = report["coverage"].values()
    sessions, calls = (sum(agent[key] for agent in agents) for key in ("sessions", "calls"))
    if sessions:
        known = any("ledger" in item for item in report["dropped"])
        phrase = (
            "Nothing new in {sessions} and {calls}: you have answered the rest already."
            if known
            else "Nothing worth fixing in {sessions} and {calls}: no change warranted."
        )
        read = {"sessions": count(sessions, "session/sessions"), "calls": count(calls, "tool call/tool calls")}
        return tr(phrase, **read)
    if not any(agent["files"] for agent in agents):
        return str(report["warnings"][0])
    if any(report["window"].values()):
        return tr("No activity in this period. Try a longer one, such as 30d or all.")
    return tr(
        "The transcripts that were found hold no activity{narrowed}.",
        narrowed="".join(f" ({part})" for part in _narrowings(report)),
    )


def _amounts(cost: AnyReport, worded: str = "about {minutes}") -> list[str]:
    """Round minutes and tokens, since neither is exact. What the host did not keep is left out."""
    amounts = []
    if minutes := cost["minutes"]:
        whole = count(round(minutes), "minute/minutes")
        amounts.append(tr(worded, minutes=whole) if minutes >= 1 else tr("under a minute"))
    if tokens := cost["tokens"]:
        rounded = f"{int(float(f'{tokens:.2g}')):,}"
        amounts.append(
            tr("{tokens} tokens", tokens=rounded.replace(",", " ") if language.chosen() == "fr" else rounded)
        )
    return amounts


def _times(number: int) -> str:
    return tr("once") if number == 1 else count(number, "time/times")


def how_often(item: AnyReport) -> str:
    times = _times(item["occurrences"])
    if item["occurrences"] == 1 or not item["sessions"]:  # an action log knows no session
        return times
    return tr("{times} in {sessions}", times=times, sessions=count(item["sessions"], "session/sessions"))


def evidence_text(item: AnyReport) -> str:
    names = item.get("repo_names", ())  # a public draft has none
    few = 0 < len(names) <= _NAMED_REPOS
    where = tr("repo: {names}", names=", ".join(names)) if few else count(item["repos"], "repository/repositories")
    agents = ", ".join(HOSTS[agent].title for agent in item["agents"])
    parts = [how_often(item), where, agents and tr("agent: {agents}", agents=agents)]
    return " · ".join(filter(None, parts))


def facts_text(item: AnyReport) -> str:
    """Say how often, at what cost, how that compares, and how large the fix is."""
    # The person may have been reading or thinking meanwhile, so that time is a ceiling.
    idle = item["signal"] in (Signal.REPEATED, Signal.THEME)
    facts = [
        evidence_text(item),
        *_amounts(item["cost"], "up to {minutes} of waiting for you to say it" if idle else "about {minutes}"),
    ]
    if before := item["previous"]:
        times = _times(before["occurrences"])
        facts.append(
            tr("{times} in the period before", times=times)
            if before["occurrences"]
            else tr("not seen in the period before")
        )
    if item["confidence"] == "low":
        facts.append(tr("thin evidence: read the examples first"))
    return " · ".join([*facts, tr("fix: {size}", size=item["fix_size"])] if item["fix_size"] else facts)


def is_quoted(excerpt: AnyReport) -> bool:
    return bool(excerpt["said"] or excerpt["error"] or excerpt["command"])


def excerpt_lines(excerpt: AnyReport) -> list[str]:
    if not is_quoted(excerpt):
        return [tr("(said in another repository, so not quoted)")]
    lines = [f"$ {excerpt['command']}"] if excerpt["command"] and not excerpt["said"] else []
    return lines + [tr(RETRO[key], text=excerpt[key]) for key in ("said", "error", "then") if excerpt[key]]


def _is_worth_a_line(approval: AnyReport) -> bool:
    return bool(approval["rule"]) or (
        approval["count"] > 1 and (approval["minutes"] is None or approval["minutes"] >= 1)
    )


def time_lines(time: AnyReport, everything: bool = False) -> list[str]:
    """Say what the agent waited for: the person's approval, and slow commands."""
    lines = []
    approvals = [row for row in time["approvals"] if everything or _is_worth_a_line(row)]
    for row in approvals:
        facts = [_times(row["count"]), *_amounts({"minutes": row["minutes"], "tokens": None})]
        facts += [tr("{count} refused", count=row["refused"])] * bool(row["refused"])
        line = tr(
            "{agent} asked for your approval of `{command}`: {facts}.",
            agent=row["agent"],
            command=row["command"],
            facts=", ".join(facts),
        )
        if row["rule"]:
            line += " " + tr(
                "The allow rule `{rule}` in {file} would have spared {spared} of these prompts. {note}",
                rule=row["rule"],
                file=row["rule_file"],
                spared=row["spared"],
                note=row["note"],
            )
        lines.append(line)
    if approvals and not any(row["rule"] for row in approvals):
        lines.append(tr("No allow rule is drafted: none that is safe would have spared several of these prompts."))
    for row in time["slow_commands"]:
        minutes = "".join(_amounts({"minutes": row["minutes"], "tokens": None}))
        lines.append(
            tr(
                "`{command}` is slow: {runs} long runs of usually {seconds} s, {minutes} in all.",
                command=row["command"],
                runs=row["count"],
                seconds=row["median_seconds"],
                minutes=minutes or tr("under a minute"),
            )
        )
    if left := lines and sum(time["omitted"].values()) + len(time["approvals"]) - len(approvals):
        lines.append(tr("and {count} more; run the retro with --all to list them", count=left))
    return lines + ([" ".join(time["notes"])] if time["notes"] else [])


def by_reason(items: Iterable[AnyReport]) -> dict[str, list[AnyReport]]:
    """Group what is also seen under the sentence that says why it does not lead."""
    groups: dict[str, list[AnyReport]] = {}
    for item in sorted(items, key=lambda item: "reason" in item):
        reason = tr("it happened only once") if item["occurrences"] == 1 else item.get("reason")
        why = (
            tr("Probably no need to act ({reason}):", reason=reason)
            if "reason" in item
            else tr("Ranked below those above:")
        )
        groups.setdefault(why, []).append(item)
    return groups


def show_command(report: AnyReport) -> str:
    return str(report["commands"]["show"]).replace(" REF", ' "REF"', 1)


def recovery_command(item: AnyReport) -> str:
    """Return the call that worked, unless it reads the same as the one that failed."""
    worked = item["recovery"]["command"] if item["recovery"] else ""
    return f"$ {worked}" if worked not in ("", item["symptom"]["command"]) else ""
