"""What the retro says in words, from its JSON. The terminal and the page both use it, so they agree."""

from __future__ import annotations

from collections.abc import Iterable

from pixel_retro.friction.vocabulary import Signal
from pixel_retro.report import AnyReport
from pixel_retro.report.coverage import window_text
from pixel_retro.report.phrases import Phrase, Report, count
from pixel_retro.report.retro.words import Retro
from pixel_retro.transcripts.hosts.table import HOSTS

_NAMED_REPOS = 3


def scope_text(report: AnyReport) -> str:
    """Say which period, tool, repository and topic the report covers."""
    return " · ".join([window_text(report["window"], report["lang"]), *_narrowings(report)])


def _narrowings(report: AnyReport) -> list[str]:
    lang = report["lang"]
    phrases = {"tool": Report.only_tool, "repo": Report.only_repo, "topic": Retro.only_topic}
    said = [phrase(lang, **{key: report[key]}) for key, phrase in phrases.items() if report.get(key)]
    return said + ([Retro.without(lang, repos=", ".join(report["excluded"]))] if report.get("excluded") else [])


def summary(report: AnyReport) -> str:
    """Say what the leading findings cost in all, and where to start."""
    lang, total, findings = report["lang"], report["total"], report["findings"]
    if not findings:
        return empty_outcome(report)
    amounts = _amounts(total, lang, Retro.up_to if total["said"] else Retro.minutes)
    joined = Retro.both(lang, first=amounts[0], second=amounts[1]) if amounts[1:] else "".join(amounts)
    values = {"count": len(findings), "times": _times(lang, total["occurrences"])}
    parts = [
        (Retro.lost_several if findings[1:] else Retro.lost_one)(
            lang, **values, cost=joined and Retro.cost(lang, amounts=joined)
        )
    ]
    if total["said"] == total["occurrences"]:
        parts.append(Retro.all_retyped(lang))
    elif total["said"]:
        parts.append(Retro.retyped(lang, count=total["said"]))
    if findings[1:]:
        size = findings[0]["fix_size"]
        parts.append(Retro.start_with(lang, size=size) if size else Retro.start(lang))
    return " ".join(parts)


def empty_outcome(report: AnyReport) -> str:
    """Say why there are no findings: no transcripts, a quiet window and a clean one read differently."""
    lang, agents = report["lang"], report["coverage"].values()
    sessions, calls = (sum(agent[key] for agent in agents) for key in ("sessions", "calls"))
    if sessions:
        known = any("ledger" in item for item in report["dropped"])
        phrase = Retro.nothing_new if known else Retro.nothing
        read = {"sessions": count(lang, sessions, "session"), "calls": count(lang, calls, "call")}
        return phrase(lang, **read)
    if not any(agent["files"] for agent in agents):
        return str(report["warnings"][0])
    if any(report["window"].values()):
        return Retro.quiet(lang)
    return Retro.quiet_ever(lang, narrowed="".join(f" ({part})" for part in _narrowings(report)))


def _amounts(cost: AnyReport, lang: str, worded: Phrase = Retro.minutes) -> list[str]:
    """Round minutes and tokens, since neither is exact. What the host did not keep is left out."""
    amounts = []
    if minutes := cost["minutes"]:
        whole = count(lang, round(minutes), "minute")
        amounts.append(worded(lang, minutes=whole) if minutes >= 1 else Retro.under_a_minute(lang))
    if tokens := cost["tokens"]:
        rounded = f"{int(float(f'{tokens:.2g}')):,}"
        amounts.append(Retro.tokens(lang, tokens=rounded.replace(",", " ") if lang == "fr" else rounded))
    return amounts


def _times(lang: str, number: int) -> str:
    return Retro.once(lang) if number == 1 else count(lang, number, "time")


def how_often(item: AnyReport, lang: str) -> str:
    times = _times(lang, item["occurrences"])
    if item["occurrences"] == 1 or not item["sessions"]:  # an action log knows no session
        return times
    return Retro.counts(lang, times=times, sessions=count(lang, item["sessions"], "session"))


def evidence_text(item: AnyReport, lang: str) -> str:
    names = item.get("repo_names", ())  # a public draft has none
    few = 0 < len(names) <= _NAMED_REPOS
    where = Retro.in_repos(lang, names=", ".join(names)) if few else count(lang, item["repos"], "repo")
    agents = ", ".join(HOSTS[agent].title for agent in item["agents"])
    parts = [how_often(item, lang), where, agents and Retro.by_agents(lang, agents=agents)]
    return " · ".join(filter(None, parts))


def facts_text(item: AnyReport, lang: str) -> str:
    """Say how often, at what cost, how that compares, and how large the fix is."""
    # The person may have been reading or thinking meanwhile, so that time is a ceiling.
    idle = item["signal"] in (Signal.REPEATED, Signal.THEME)
    facts = [evidence_text(item, lang), *_amounts(item["cost"], lang, Retro.idle if idle else Retro.minutes)]
    if before := item["previous"]:
        times = _times(lang, before["occurrences"])
        facts.append(Retro.previous(lang, times=times) if before["occurrences"] else Retro.new(lang))
    if item["confidence"] == "low":
        facts.append(Retro.weak(lang))
    return " · ".join([*facts, Retro.size(lang, size=item["fix_size"])] if item["fix_size"] else facts)


def is_quoted(excerpt: AnyReport) -> bool:
    return bool(excerpt["said"] or excerpt["error"] or excerpt["command"])


def excerpt_lines(excerpt: AnyReport, lang: str) -> list[str]:
    if not is_quoted(excerpt):
        return [Report.not_quoted(lang)]
    lines = [f"$ {excerpt['command']}"] if excerpt["command"] and not excerpt["said"] else []
    return lines + [Retro[key](lang, text=excerpt[key]) for key in ("said", "error", "then") if excerpt[key]]


def _is_worth_a_line(approval: AnyReport) -> bool:
    return bool(approval["rule"]) or (
        approval["count"] > 1 and (approval["minutes"] is None or approval["minutes"] >= 1)
    )


def time_lines(time: AnyReport, lang: str, everything: bool = False) -> list[str]:
    """Say what the agent waited for: the person's approval, and slow commands."""
    lines = []
    approvals = [row for row in time["approvals"] if everything or _is_worth_a_line(row)]
    for row in approvals:
        facts = [_times(lang, row["count"]), *_amounts({"minutes": row["minutes"], "tokens": None}, lang)]
        facts += [Retro.refused(lang, count=row["refused"])] * bool(row["refused"])
        line = Retro.approval(lang, agent=row["agent"], command=row["command"], facts=", ".join(facts))
        if row["rule"]:
            line += " " + Retro.allow(
                lang, rule=row["rule"], file=row["rule_file"], spared=row["spared"], note=row["note"]
            )
        lines.append(line)
    if approvals and not any(row["rule"] for row in approvals):
        lines.append(Retro.no_rule(lang))
    for row in time["slow_commands"]:
        minutes = "".join(_amounts({"minutes": row["minutes"], "tokens": None}, lang))
        lines.append(
            Retro.slow(
                lang,
                command=row["command"],
                runs=row["count"],
                seconds=row["median_seconds"],
                minutes=minutes or Retro.under_a_minute(lang),
            )
        )
    if left := lines and sum(time["omitted"].values()) + len(time["approvals"]) - len(approvals):
        lines.append(Retro.omitted(lang, count=left))
    return lines + ([" ".join(time["notes"])] if time["notes"] else [])


def by_reason(items: Iterable[AnyReport], lang: str) -> dict[str, list[AnyReport]]:
    """Group what is also seen under the sentence that says why it does not lead."""
    groups: dict[str, list[AnyReport]] = {}
    for item in sorted(items, key=lambda item: "reason" in item):
        reason = Retro.only_once(lang) if item["occurrences"] == 1 else item.get("reason")
        why = Retro.set_aside(lang, reason=reason) if "reason" in item else Retro.next_in_line(lang)
        groups.setdefault(why, []).append(item)
    return groups


def show_command(report: AnyReport) -> str:
    return str(report["commands"]["show"]).replace(" REF", ' "REF"', 1)


def recovery_command(item: AnyReport) -> str:
    """Return the call that worked, unless it reads the same as the one that failed."""
    worked = item["recovery"]["command"] if item["recovery"] else ""
    return f"$ {worked}" if worked not in ("", item["symptom"]["command"]) else ""
