"""Put a finding into words: its title, its symptom, how it was mended, and why it does not lead."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache

from lib import redact
from lib.shell import parse
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding, Occurrence, Recovery, Saying
from pixel_retro.friction.vocabulary import UNNOTICED, Remedy, Signal, Why
from pixel_retro.report import Document
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.report.retro import waits
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.vocabulary import Family

TITLES: Sentences = {
    "missing_program": "`{subject}` is not found in the agent's shell",
    "missing_module": "The module `{subject}` is missing",
    "missing_programs": "Programs are not found in the agent's shell: `{subjects}`",
    "missing_modules": "`{tool}` runs without the project's modules: `{subjects}`",
    "signer": "Git stops because the key that it signs with is locked",
    "shell_setting": "A setting or alias of your shell stops the agent from overwriting files",
    "same_path": "The agent keeps looking for `{subject}`, which does not exist",
    "wrong_folder": "Commands are run from the wrong folder in {repo}",
    "git_bash_path": "Git Bash paths such as /tmp are given to Windows programs, which cannot find them",
    "mangled_script": "Scripts passed inline to `{tool}` keep failing to parse: {error}",
    "always_red": "`{name}` fails in session after session: {error}",
    "conflict": "Git stops at merge conflicts",
    "outage": "Calls fail while a service is down",
    "hook_crash": "Your `{subject}` hook crashes: {error}",
    "hook_slow": "Your `{subject}` hook is slow",
    "hook_noisy": "Your `{subject}` hook repeats the same message on unrelated commands",
    "not_installed": "The agent starts in a new worktree or clone, with no dependencies installed",
    "sandbox": "The agent's sandbox blocks access that the work needs",
    "sandbox_network": "The sandbox has no network",
    "service_down": "`{name}` cannot reach a service that should be running",
    "network": "The network cannot be reached",
    "no_glob_match": "zsh refuses unquoted patterns that match no file",
    "wrong_platform": "`{name}` runs a binary built for another platform",
    "missing_file": "`{name}` is given a path that does not exist",
    "edit_mismatch": "Edits fail because the old text is not in the file",
    "edit_ambiguous": "Edits fail because the old text matches several places",
    "edit_unread": "Files are edited before being read",
    "hidden_red": "A pipe hides the exit code of failing checks",
    "stuck": "`{name}` is rerun with the same failure",
    "search_loop": "`{subject}` is searched for again and again",
    "call_loop": "`{subject}` is repeated with no edit between",
    "rework": "Edits to `{subject}` are undone or made twice",
    "timeout": "`{name}` times out",
    "slow_read": "`{name}` takes over 5 s",
    "refused_by_user": "You refuse `{name}`",
    "refused_by_rule": "A permission rule refuses `{name}`",
    "refused_by_hook": "A hook blocks `{name}`",
    "needs_approval": "`{name}` needs an approval that nobody is there to give",
    "interrupted": "You interrupt `{name}`",
    "interrupt": "You interrupt a reply",
    "correction": "You correct the agent in the repository {repo}",
    "complaint": "You complain of `{tool}`",
    "capped": "`{name}` cuts its answer short",
    "unresolved": "`{name}` leaves names unresolved",
    "empty": "`{name}` finds nothing",
    "old_name": "pixel is called by an old command name",
    "stale_prompt": "pixel's installed prompt is stale",
    "no_daemon": "pixel's daemon is not running",
    "side_build": "`pixel-dev` took over the install",
    "searched_again": "A pixel search is redone at once with a native one",
    "passed_over": "A native command is used where `pixel {subject}` exists",
    "test_suite": "pixel's tests write to a real action log",
    "answer": "`{name}` answers “no” or “not yet”",
    "work": "`{name}` fails, then the code is edited",
    "sibling": "`{name}` is cancelled",
    "throwaway": "A script passed to `{name}` raises an error",
    "shell_syntax": "The shell cannot parse a command: {error}",
    "any_failure": "`{name}` fails: {error}",
    "whole_sandbox": "The sandbox blocks writes, sockets and the network that the work needs",
    "unnoticed": "A pipe hides a failing check, and the agent goes on as if it had passed",
    "any missing_file": "The agent guesses paths that do not exist",
    "any refused_by_hook": "Different commands are {error}",
}

FAULTS: Sentences = {
    "not_loaded": "`{what}` is not loaded by {agents}",
    "cut": "{where} is too far down: {agents} loads nothing from there on",
    "stale_path": "{where} names `{what}`, which no longer exists",
    "moved": "{where} names `{what}`, which is now `{instead}`",
    "broken_hook": "A hook in {where} runs `{what}`, which is not there",
}
RECOVERIES: Sentences = {
    "program": "recovered with `{detail}`",
    "runner": "recovered by running it through `{detail}`",
    "flag": "recovered with `{detail}`",
    "no_flag": "recovered by dropping `{detail}`",
    "env": "recovered by setting {detail}",
    "escalated": "recovered by running outside the sandbox",
    "fallback": "fell back to `{detail}`",
    "path": "found the file in `{detail}`",
    "folder": "recovered by running it from `{detail}`",
    "setup": "recovered after `{detail}`",
    "retry": "passed when run again unchanged",
    "added": "recovered by adding `{detail}`",
    "changed": "recovered with another form of the command",
    "edited": "passed after an edit",
    "reread": "recovered by reading the file, then editing again",
    "reworded": "recovered with a reworded edit",
    "named": "recovered with the command that you named, `{detail}`",
}


WHY_SET_ASIDE: Sentences = {
    "one_task": "seen in one task only",
    "rare": "seen in too few sessions to call it a habit",
    "varied": "a different file or value each time, so no single change would stop it",
    "slip": "a slip with one of the agent's own tools, which the tool catches at once",
    "ordinary_work": "ordinary work, such as a failing test, a merge conflict or a second thought",
    "reviewing": "you were reviewing or redirecting the agent's work",
    "noticed": "no sign that the agent missed the failure",
    "states_remedy": "the guard does its job, and says what to do instead",
    "status": "an exit code with no error message, probably a status",
    "outage": "a service was down for a while; nothing on your side would prevent it",
    "stopped": "it has stopped: many later sessions did not meet it",
    "ungrouped": "corrections in different words; `recall.py said` lists them, for your agent to group",
    "chore": "a few words that start a job when you choose, or that name its subject",
    "mixed": "the same words in another order or with other numbers, so they may ask for different things",
    "named_fix": "counted with the failure that it mends",
    "declined": "you declined it; it leads again if it happens twice as often",
}


REASONS: Sentences = {
    "answer": "not an error, though the command's exit code says so: a search that found nothing, for example",
    "work": "ordinary debugging, part of the work: a test, build or lint run failed, and the agent edited the code",
    "by_design": "a tool refused as it is meant to, such as git with nothing to commit",
    "sibling": "cancelled because a parallel call failed or was refused",
    "stopped": "stopped by the agent itself",
    "killed": "cut off when the client was stopped",
    "own_command": "the retro's own command",
    "throwaway": "a slip in a script written on the spot",
    "decision": "refused once, by you or a rule: a decision, not a pattern",
    "bare_interrupt": "you stopped a reply; no call shows what was wrong",
    "rarely_slow": "long only once or twice, perhaps while awaiting approval",
    "fast_in_log": "pixel's own log shows a fast answer",
    "test_suite": "pixel's own tests, not an agent's work",
    "environment": "caused by the machine's set-up, not by this tool",
    "ledger": "you saw it less than 7 days ago, and it has not grown since (`--all` shows it)",
}
_MAX_TITLE_CHARS = 120
_MAX_QUOTED_CHARS = 90
_MAX_WORDINGS = 3
_VALUE = re.compile(r"[\w/\\@-]+(?:[.:]+[\w/\\@-]+)*")
_PLACE = re.compile(r"(?<=[a-z])(?::\d+){1,2}(?=: )")  # the line and column after a file's name
# The folders between a temp root and a file are made up anew for each run.
_TEMP_PATH = re.compile(r"(?<![\w./~-])((?:/private)?/(?:tmp|var/folders|var/tmp))(?:/[\w.+-]+){2,}(?=/[\w.])")


def titles_of(findings: Iterable[Finding]) -> dict[str, str]:
    """Return the titles by id. Where findings would share one, add the first thing that differs between them."""
    namesakes: dict[str, list[Finding]] = {}
    for finding in findings:
        namesakes.setdefault(title(finding), []).append(finding)
    titles = {alike[0].id: shared for shared, alike in namesakes.items()}
    for shared, alike in namesakes.items():
        if len(alike) > 1:
            agents = [", ".join(finding.agents) for finding in alike]
            ids, places = [finding.id for finding in alike], list(map(_repos, alike))
            marks = next((marks for marks in (agents, places) if all(marks) and len(set(marks)) == len(marks)), ids)
            titles.update((one, f"{shared} ({mark})") for one, mark in zip(ids, marks))
    return titles


def title(finding: Finding) -> str:
    if finding.theme:
        return finding.theme.title
    if finding.example.signal in (Signal.SETUP, Signal.BROKEN_RULE, Signal.APPROVAL):
        return _setup_title(finding)
    if finding.saying:
        return _request_title(finding.saying, finding.example.family, finding.leads)
    key = _title_key(finding)
    values = {name: _fit(value(finding)) for name, value in _VALUES.items() if f"{{{name}}}" in TITLES[key]}
    return redact.one_line(tr(TITLES[key], **values), _MAX_TITLE_CHARS)


def _title_key(finding: Finding) -> str:
    family = finding.example.family
    # A dropped item gathers a command's different errors, so its title names none of them.
    if finding.reason in TITLES:
        return finding.reason
    if {item.family for item in finding.occurrences} == {Family.SANDBOX, Family.SANDBOX_NETWORK}:
        return "whole_sandbox"
    if finding.example.cause == UNNOTICED:
        return "unnoticed"
    if f"any {family}" in TITLES and len({one.partition("|")[0] for one in finding.fingerprints}) > 1:
        return f"any {family}"
    if family in (Family.MISSING_PROGRAM, Family.MISSING_MODULE) and len(_subjects(finding)) > 1:
        return f"{family}s"
    return family if family in TITLES else "any_failure"


def _setup_title(finding: Finding) -> str:
    if fault := finding.fault:
        agents = ", ".join(HOSTS[agent].title for agent in fault.agents)
        key = "cut" if fault.what == fault.where and fault.line else "moved" if fault.instead else fault.kind
        values = {"where": fault.where, "what": fault.written or fault.what, "instead": fault.instead}
        return tr(FAULTS[key], agents=agents, **{name: redact.one_line(text, 80) for name, text in values.items()})
    if finding.rule:
        return tr("A written rule is not followed: {rule}", rule=_quoted([finding.rule.check.rule]))
    costliest = list(dict.fromkeys(row.command for row in finding.approvals if row.asked > row.refused))
    return tr("The agent waits for your approval, most of all for `{commands}`", commands="`, `".join(costliest[:3]))


def _request_title(saying: Saying, family: Family, leads: bool) -> str:
    said = _quoted(list(saying.parts))
    if family == Family.RED_CHECK and saying.checks:
        check = _fit("` / `".join(saying.checks))
        return tr("You find `{check}` failing after the agent has finished", check=check)
    if family == Family.RED_CHECK:
        return tr("You bring back a failing check after the agent has finished")
    if family == Family.REVIEW and said:
        return tr("You keep sending the agent to review comments: {said}", said=said)
    if family == Family.REVIEW:
        return tr("You pass review comments to the agent by hand")
    if saying.is_loose and not leads:
        return tr("Several of your messages share words with: {said}", said=said)
    if saying.is_answer:
        return tr("The agent keeps asking what you answer the same way: {said}", said=said)
    return tr("You keep asking: {said}" if family == Family.REQUEST else "You keep having to say: {said}", said=said)


def _quoted(parts: list[str]) -> str:
    """Quote as many parts as fit a title."""
    shown = [redact.one_line(part, _MAX_QUOTED_CHARS) for part in parts]
    while len(shown) > _MAX_WORDINGS or (len(shown) > 1 and sum(map(len, shown)) > _MAX_QUOTED_CHARS):
        shown.remove(max(shown, key=len))
    return ", ".join(tr("“{text}”", text=text) for text in shown) + ", …" * (len(shown) < len(parts))


def why(finding: Finding) -> str:
    """Say why a finding does not lead; "" if it may."""
    if finding.reason:
        return tr(REASONS[finding.reason])
    return tr(WHY_SET_ASIDE[finding.set_aside]) if finding.set_aside else ""


def remarks(finding: Finding) -> list[str]:
    lines = []
    if typed := finding.typed_fix:
        sessions = count(typed.sessions, "session/sessions")
        lines.append(
            tr("You typed this fix yourself in {sessions}, for example at {ref}.", sessions=sessions, ref=typed.ref)
        )
    if finding.fault and finding.fault.also:
        lines.append(tr("Also at {places}.", places=redact.one_line(", ".join(finding.fault.also))))
    if rule := finding.rule:
        lines.append(
            tr(
                "Check `{id}`{place}: broken {broken} times and kept {kept}. Read three breaches, then enforce it "
                "(`verify.py guard {id}`), reword it or delete it.",
                id=rule.check.id,
                place=f" ({rule.check.place})" if rule.check.place else "",
                broken=rule.tally.broken,
                kept=rule.tally.kept,
            )
        )
    if refused := sum(row.refused for row in finding.approvals):
        lines.append(tr("Not counted: {prompts} that you refused.", prompts=count(refused, "prompt/prompts")))
    lines += [waits.note(row) for row in finding.approvals[:1] if row.why == Why.EDITS]
    if finding.theme:
        lines.append(tr("The agent grouped these turns; the script counted them."))
    if finding.theme and (matches := finding.theme.matches):
        lines.append(
            tr(
                "Its pattern matches {refs} of its {total} turns, and {others} outside it{examples}.",
                refs=matches.refs,
                total=len(finding.occurrences),
                others=matches.others,
                examples=f" ({', '.join(matches.other_refs[-3:])})" if matches.others else "",
            )
        )
    return lines


def theme_json(finding: Finding) -> Document | None:
    if not (theme := finding.theme):
        return None
    return {
        "title": theme.title,
        "kind": theme.kind,
        "proposal": theme.proposal or None,
        "pattern": theme.pattern or None,
        "pattern_matches": theme.matches and {**theme.matches._asdict(), "other_refs": list(theme.matches.other_refs)},
        "replaces": list(theme.replaces),
    }


def notes(analysis: Analysis) -> list[str]:
    """Say what could not be looked for, or was not found."""
    lines = []
    if foreign := analysis.foreign:
        lines.append(
            tr(
                "{count} of your {total} longer messages are not in English or French, so single corrections in "
                "them are not detected. Repeated requests are found in any language, and `recall.py said` lists "
                "every message.",
                count=foreign.turns,
                total=foreign.among,
            )
        )
    if analysis.topic and not analysis.successes and all(finding.reason for finding in analysis.findings):
        lines.append(
            tr(
                "No finding in this window mentions {topic}. `recall.py said --topic` lists single messages that do.",
                topic=repr(redact.one_line(analysis.topic, 80)),
            )
        )
    return lines


def symptom(finding: Finding) -> str:
    """Return the error line, or a person's words where they may be quoted."""
    example = finding.example
    if example.said and not example.said.shown:
        return tr("(said in another repository, so not quoted)")
    return error_of(example)


def error_of(item: Occurrence) -> str:
    """Return an occurrence's error line, or what was said, short."""
    return _short(redact.mask(item.said.shown if item.said else item.error), item)


def _short(error: str, item: Occurrence) -> str:
    if item.family == Family.GIT_BASH_PATH:  # how its path is spelled is the point
        return redact.one_line(error)
    return _without_folders(error, item.repo)


@lru_cache(maxsize=1024)
def _without_folders(error: str, repo: str) -> str:
    line = redact.one_line(repos.relative(error, repo))
    return (_TEMP_PATH.sub(r"\1/…", line) if "/tmp" in line or "/var/" in line else line).removesuffix(":")


def recovery(finding: Finding) -> str | None:
    total = len(finding.occurrences)
    told = [
        tr("{count} of {total} {how}", count=times, total=total, how=how(way)) for way, times in finding.recoveries[:3]
    ]
    return "; ".join(told) or None


def how(way: Recovery) -> str:
    if way.kind in (Remedy.FOLDER, Remedy.PATH) and way.detail == "./":
        return tr("worked from the repository's root")
    return tr(RECOVERIES[way.kind], detail=way.detail)


def _fit(value: str) -> str:
    return redact.one_line(redact.mask(value))


def _repos(finding: Finding) -> str:
    return ", ".join(map(repos.name_of, finding.repos[:3])) + (", …" if len(finding.repos) > 3 else "")


def _name(finding: Finding) -> str:
    example = finding.example
    name = example.fingerprint.partition("|")[0]
    if example.family == Family.ALWAYS_RED:  # of several checks on one line, the one that is there each time
        lines = (filter(commands.is_check, parse(item.command)) for item in finding.occurrences[-50:])
        checks = Counter(check for stages in lines for check in dict.fromkeys(map(commands.name, stages)))
        return checks.most_common(1)[0][0] if checks else example.tool
    if example.tool == "pixel" and name != "pixel":
        several = len({fingerprint.partition("|")[0] for fingerprint in finding.fingerprints}) > 1
        return "pixel" if several else f"pixel {name}"
    return " ".join(name.split("__")[1:]) if name.startswith("mcp__") else name


def _subjects(finding: Finding) -> list[str]:
    return [one for one, _ in Counter(item.subject for item in finding.occurrences).most_common(4) if one]


def _common_error(finding: Finding) -> str:
    """Return the error, with `…` for the words that differ from one time to the next."""
    example = finding.example
    alike = [item for item in finding.occurrences if item.fingerprint == example.fingerprint][:9]
    text = _PLACE.sub("", _short(example.error, example))
    if any(item.error != example.error for item in alike):
        lines = (_PLACE.sub("", _short(item.error, item)) for item in alike)
        counts = Counter(word for line in lines for word in set(_VALUE.findall(line)))
        common = _VALUE.sub(lambda word: word[0] if 2 * counts[word[0]] > len(alike) else "…", text)
        text = common if _VALUE.search(common) else text
    return _without_varying_parts(text)


@lru_cache(maxsize=1024)
def _without_varying_parts(text: str) -> str:
    text = re.sub(r"(?<![\w.-])(?:~|[A-Z]:|[\w.-]+)?(?:[/\\][\w.@+-]+){2,}(?=[/\\][\w.])|(?<!\w)_(?!\w)", "…", text)
    return re.sub(r"…(?: ?…)+", "…", re.sub(r"^(?i:pixel|error|fatal): |^npm (?:error|ERR!) ", "", text))


_VALUES: dict[str, Callable[[Finding], str]] = {
    "name": _name,
    "subject": lambda finding: finding.example.subject,
    "subjects": lambda finding: "`, `".join(_subjects(finding)),
    "tool": lambda finding: finding.example.tool,
    "repo": _repos,
    "error": _common_error,
}
