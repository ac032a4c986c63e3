"""What the retro says in words, from its JSON. The terminal and the page both use it, so they agree."""

from __future__ import annotations

from collections.abc import Iterable

from pixel_retro.friction.vocabulary import Signal
from pixel_retro.report import AnyReport, language
from pixel_retro.report.coverage import window_text
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.transcripts.hosts.table import HOSTS

_NAMED_REPOS = 3
_NARROWINGS: Sentences = {"tool": "only {tool}", "repo": "only {repo}", "topic": "only what mentions “{topic}”"}
_EXCERPT: Sentences = {"said": "you: “{text}”", "error": "result: {text}", "then": "next: {text}"}
_FIX_STATES: Sentences = {"in_place": "in place", "removed": "removed since", "not_loaded": "there, but not loaded"}
_UNCOUNTED: Sentences = {
    "no_pattern": "not counted",
    "no_check": "not counted, since its check is not kept (`audit.py --checks FILE --keep`)",
    "no_problem": "it changed the setup, so there is nothing to count",
    "not_seen": "no transcript shows its problem, before or since",
}
_RULE_LINES: Sentences = {
    "changed": "The line of the rule `{id}` has changed ({place}): make sure that its check still says the same.",
    "gone": "The line of the rule `{id}` is gone from {place}. If you meant that: `audit.py --forget {id}`.",
}


def scope_text(report: AnyReport) -> str:
    """Say which period, tool, repository and topic the report covers."""
    return " · ".join([window_text(report["window"]), *_narrowings(report)])


def _narrowings(report: AnyReport) -> list[str]:
    said = [tr(_NARROWINGS[key], **{key: report[key]}) for key in _NARROWINGS if report.get(key)]
    return said + ([tr("without {repos}", repos=", ".join(report["excluded"]))] if report.get("excluded") else [])


def summary(report: AnyReport) -> str:
    """Say what the leading findings come to. A cost is given only for what a fix would remove."""
    total, findings = report["total"], report["findings"]
    if not findings:
        return empty_outcome(report)
    parts = []
    if total["said"]:
        messages = count(total["said"], "message/messages")
        parts.append(tr("you sent {messages} to remind, brief or correct the agent", messages=messages))
    if total["failed"]:
        cost = tr(" and ").join(_amounts(total))
        parts.append(
            tr(
                "a command or a tool went wrong {times}, which cost {cost}"
                if cost
                else "a command or a tool went wrong {times}",
                times=_times(total["failed"]),
                cost=cost,
            )
        )
    if total["hook_runs"]:
        parts.append(tr("a hook was slow or spoke needlessly {times}", times=_times(total["hook_runs"])))
    if waited := _amounts({"minutes": total["approval_minutes"], "tokens": None}):
        parts.append(tr("the agent waited {minutes} for approvals that you gave", minutes=waited[0]))
    if total["broken"]:
        parts.append(tr("a written rule was broken {times}", times=_times(total["broken"])))
    if total["faults"]:
        parts.append(tr("they include {faults} of your setup", faults=count(total["faults"], "fault/faults")))
    opening = tr(
        "{count} things are worth a look: {parts}." if findings[1:] else "One thing is worth a look: {parts}.",
        count=len(findings),
        parts="; ".join(parts),
    )
    return " ".join([opening, *_news(report)])


def _news(report: AnyReport) -> list[str]:
    """For someone who has had a retro before, say which findings are new, and which came back."""
    numbered = [(str(number), item) for number, item in enumerate(report["findings"], 1)]
    back = [number for number, item in numbered if item["regression"]]
    unanswered = [(number, item) for number, item in numbered if not {"ledger", "fix"} & item.keys()]
    new = [number for number, item in unanswered if item["previous"] and not item["previous"]["occurrences"]]
    said = (
        [tr("New, compared with the period before: {numbers}.", numbers=", ".join(new))]
        if new and is_returning(report)
        else []
    )
    return said + ([tr("Back after a fix: {numbers}.", numbers=", ".join(back))] if back else [])


def is_returning(report: AnyReport) -> bool:
    return bool(report["fixes"] or report["answered"])


def empty_outcome(report: AnyReport) -> str:
    """Say why there are no findings: no transcripts, a quiet window and a clean one read differently."""
    agents = report["coverage"].values()
    sessions, calls = (sum(agent[key] for agent in agents) for key in ("sessions", "calls"))
    if sessions:
        read = {"sessions": count(sessions, "session/sessions"), "calls": count(calls, "tool call/tool calls")}
        return tr(
            "Nothing new in {sessions} and {calls}: you have answered the rest already."
            if report["answered"]
            else "Nothing worth fixing in {sessions} and {calls}: no change warranted.",
            **read,
        )
    if not any(agent["files"] for agent in agents):
        return str(report["warnings"][0])
    if any(report["window"].values()):
        return tr("No activity in this period. Try a longer one, such as 30d or all.")
    return tr(
        "The transcripts that were found hold no activity{narrowed}.",
        narrowed="".join(f" ({part})" for part in _narrowings(report)),
    )


def _amounts(cost: AnyReport) -> list[str]:
    """Round minutes and tokens, since neither is exact. What the host did not keep is left out."""
    amounts = []
    if minutes := cost["minutes"]:
        whole = count(round(minutes), "minute/minutes")
        amounts.append(tr("about {minutes}", minutes=whole) if minutes >= 1 else tr("under a minute"))
    if tokens := cost["tokens"]:
        rounded = f"{int(float(f'{tokens:.2g}')):,}"
        amounts.append(
            tr("{tokens} tokens", tokens=rounded.replace(",", " ") if language.chosen() == "fr" else rounded)
        )
    return amounts


def _times(number: int) -> str:
    return tr("once") if number == 1 else count(number, "time/times")


def how_often(item: AnyReport) -> str:
    if item["signal"] == Signal.SETUP and not item["sessions"]:
        return tr("in your setup today")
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
    if "fault" in item:
        return " · ".join([how_often(item), *([tr("fix: {size}", size=item["fix_size"])] if item["fix_size"] else [])])
    facts = [evidence_text(item), *_amounts(item["cost"])]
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
    return lines + [tr(_EXCERPT[key], text=excerpt[key]) for key in _EXCERPT if excerpt[key]]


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
            agent=HOSTS[row["agent"]].title,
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


def is_single(item: AnyReport) -> bool:
    return item["occurrences"] == 1 and item["signal"] not in (Signal.SETUP, Signal.THEME)


def by_reason(items: Iterable[AnyReport]) -> dict[str, list[AnyReport]]:
    """Group what is also seen under the sentence that says why it does not lead."""
    groups: dict[str, list[AnyReport]] = {}
    for item in sorted(items, key=lambda item: "reason" in item):
        reason = tr("it happened only once") if is_single(item) else item.get("reason")
        why = (
            tr("Probably no need to act ({reason}):", reason=reason)
            if "reason" in item
            else tr("Ranked below those above:")
        )
        groups.setdefault(why, []).append(item)
    return groups


def show_command(report: AnyReport) -> str:
    return str(report["commands"]["show"]).replace(" REF", ' "REF"', 1)


def story(item: AnyReport) -> list[tuple[str, list[str]]]:
    """Return what there is to say of a finding besides its examples, as a label and its lines."""
    fields = [(tr("Fix"), [item["proposal"]])]
    fields += [(tr("Workaround"), [item["recovery"] and item["recovery"]["how"]]), (tr("Why slow"), [item["route"]])]
    return [(label, lines) for label, lines in [*fields, (tr("Note"), item["remarks"])] if any(lines)]


def came_back(item: AnyReport) -> str:
    if fix := item.get("fix"):
        return tr("It came back after your fix “{title}” of {day}.", title=fix["title"], day=fix["applied"][:10])
    return tr("It came back after you marked it fixed.")


def check_line(check: AnyReport) -> str:
    tally = check["after"]
    said = tr("kept {kept}, broken {broken}", **tally) if any(tally.values()) else tr("no occasion to follow it")
    unclear = tr(", unclear {count}", count=tally["unclear"]) if tally["unclear"] else ""
    return f"`{check['id']}`{f' ({place})' if (place := check['place']) else ''}: {said}{unclear}"


def rule_alerts(report: AnyReport) -> list[str]:
    """Name the kept rules whose line has changed or gone."""
    changed = (check for check in report["checks"] if check["line"] in _RULE_LINES)
    return [tr(_RULE_LINES[check["line"]], id=check["id"], place=check["place"]) for check in changed]


def other_checks(report: AnyReport) -> list[str]:
    """Give the counts of the rules that no leading finding shows."""
    leading = {item["check"]["id"] for item in report["findings"] if "check" in item}
    return [check_line(check) for check in report["checks"] if check["id"] not in leading]


def fix_line(fix: AnyReport) -> str:
    line = tr("Your fix “{title}” ({day}, id {id}):", title=fix["title"], day=fix["applied"][:10], id=fix["id"])
    return f"{line} {fix_facts(fix)}."


def fix_facts(fix: AnyReport) -> str:
    """Say what became of a fix. These are plain counts: only an experiment claims an effect."""
    parts = [tr(_FIX_STATES[fix["state"]])]
    if fix["uncommitted"]:
        parts.append(tr("not committed, so a new worktree lacks it"))
    if fix["uses"] is not None:
        parts.append(tr("used {times}", times=_times(fix["uses"])) if fix["uses"] else tr("never used"))
    if fix["uncounted"]:
        return "; ".join([*parts, tr(_UNCOUNTED[fix["uncounted"]])])
    before, since = _side(fix["before"]), _side(fix["since"])
    what = tr("its pattern matched your messages") if fix["pattern"] else tr("the problem came up")
    if fix["since"]["of_sessions"]:
        parts.append(tr("{what} {before} before, and {since} since", what=what, before=before, since=since))
    else:
        parts.append(tr("{what} {before} before; no session could have met it since", what=what, before=before))
    parts += [tr("last at {ref}", ref=ref) for ref in fix["refs"][:1]]
    return "; ".join([*parts, *[tr("too few sessions yet to tell")] * fix["too_early"]])


def _side(side: AnyReport) -> str:
    read = count(side["of_sessions"], "session/sessions")
    if not side["occurrences"]:
        return tr("never in {all}", all=read)
    return tr("{times} in {sessions} of {all}", times=_times(side["occurrences"]), sessions=side["sessions"], all=read)


def how_to_count(report: AnyReport) -> list[str]:
    """A fix for a theme or for a few refs has no counts until someone says how to recognise its problem."""
    how = tr(
        "To count a fix's problem, run `experiments.py count ID` with `--pattern REGEX`, which finds it in your "
        "messages, or with `--check ID`."
    )
    return [how] * any(fix["uncounted"] == "no_pattern" for fix in report["fixes"])


def experiment_lines(report: AnyReport) -> list[str]:
    return [
        due["line"] + (tr(". To undo its change: `{command}`", command=due["undo"]) if due["undo"] else "")
        for due in report["experiments"]
    ]
