"""An evidence sheet as text. The person's words give way last; all else shrinks until the sheet fits."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypedDict

from lib import redact
from lib.shell import strip_heredocs
from lib.window import local_day
from pixel_retro.fixes.evidence import episodes
from pixel_retro.fixes.evidence.episodes import Episode, Moment
from pixel_retro.fixes.evidence.sheet import WHOLE_CHARS, Hit, Sheet, Way
from pixel_retro.friction.model import Finding
from pixel_retro.report import audit
from pixel_retro.report.language import count, tr
from pixel_retro.report.retro import titles, waits
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import Call, HookRun, Human
from pixel_retro.transcripts.vocabulary import Action, Outcome

MAX_CHARS = 4000
MAX_CHARS_IN_ALL, _MIN_CHARS = 15_000, 2500  # many sheets share a page
_ROOM = (1.2, 1.0, 0.85, 0.7, 0.55, 0.4, 0.3, 0.2, 0.1)
_SLOW_SECONDS = 5
_AROUND_CHARS = 100
_APPROVAL_ROWS = 4
_LAST_CALLS = 4  # after more calls than these, the agent's account is about something else


class Described(TypedDict):
    id: str | None
    title: str
    refs: list[str]  # of its episodes
    text: str


def describe_all(sheets: Sequence[Sheet]) -> list[Described]:
    for most in range(MAX_CHARS, _MIN_CHARS - 1, -250):
        described = [describe(sheet, most) for sheet in sheets]
        if sum(len(one["text"]) for one in described) <= MAX_CHARS_IN_ALL:
            break
    return described


def describe(sheet: Sheet, most: int) -> Described:
    finding = sheet.finding
    title = titles.title(finding) if finding else ", ".join(one.ref for one in sheet.moments[-3:])
    text = _fitted(sheet, f"[{finding.id}] {title}" if finding else title, _facts(finding) if finding else [], most)
    refs = [episode.moment.ref for episode in sheet.episodes]
    return Described(id=finding.id if finding else None, title=title, refs=refs, text=text)


def _facts(finding: Finding) -> list[str]:
    """Return what is known of a fault, a rule or approvals besides their episodes."""
    facts = [] if finding.theme or finding.approvals else titles.remarks(finding)
    if finding.fault:
        facts += [audit.fault_sentence(finding.fault), *audit.way_out(finding.fault)]
    if finding.rule:
        facts.append(tr("To enforce it: verify.py guard {id} --report REPORT", id=finding.rule.check.id))
    for row in finding.approvals[:_APPROVAL_ROWS]:
        asked = tr("- `{command}`: {asked} asked, {refused} refused.", **row._asdict())
        facts.append(" ".join(filter(None, [asked, row.rule and f"`{row.rule}`", waits.note(row)])))
    return facts


def _fitted(sheet: Sheet, heading: str, facts: Sequence[str], most: int) -> str:
    for room in _ROOM:
        drawn = redact.printable("\n".join([f"== {heading}", *facts, *_Writer(sheet, room).lines()]))
        if len(drawn) < most:
            break
    return drawn if len(drawn) < MAX_CHARS else drawn[: MAX_CHARS - 2] + "…"


class _Writer:
    def __init__(self, sheet: Sheet, room: float) -> None:
        self.sheet, self.room = sheet, room

    def cut(self, said: str, chars: int, least: int = 40) -> str:
        return redact.one_line(said, max(int(chars * self.room), least))

    def most(self, usual: int, least: int = 2) -> int:
        return max(round(usual * min(self.room + 0.2, 1.4)), least)

    def lines(self) -> Iterator[str]:
        sheet = self.sheet
        if sheet.gone:
            yield tr("Not shown: {refs} whose transcript is gone.", refs=count(sheet.gone, "ref/refs"))
        if sheet.hits:
            yield tr("ALREADY WRITTEN (search hits: judge them)")
            yield from self.hits(sheet.hits[: self.most(6, 4)])
        else:
            yield tr("ALREADY WRITTEN: no line of the setup names these commands or words.")
        if sheet.hits and sheet.unnamed:
            yield tr("- no line names {names}", names=", ".join(f"`{self.cut(name, 60)}`" for name in sheet.unnamed))
        if not sheet.moments:
            return
        yield from self.recency()
        for episode in sheet.episodes:
            yield from self.episode(episode)
        yield from self.causes()
        yield from self.ways()
        yield from self.places()

    def hits(self, hits: Sequence[Hit]) -> Iterator[str]:
        agents = {one.file.agent for one in self.sheet.moments}
        for source in dict.fromkeys(hit.passage.source for hit in hits):
            own = sorted((hit for hit in hits if hit.passage.source == source), key=lambda hit: hit.passage.number)
            first, notes = own[0].passage, []
            if first.seen:
                notes.append(tr("only transcripts show it, last on {day}", day=local_day(first.seen[1])))
            if first.document and (blind := sorted(agents - {*first.document.loaded_by, *first.document.on_demand})):
                notes.append(tr("not loaded by {agents}", agents=", ".join(blind)))
            name = tr("the skill {name}", name=source) if first.seen and first.skill else source
            yield f"- {name}{_bracketed(notes)}"
            for heading, under in groupby(own, key=lambda hit: hit.passage.heading):
                lines = [self.hit(hit) for hit in under]
                if heading and not first.seen and not lines[0].endswith(heading):
                    yield f"    {self.cut(heading, 80, 80)}"
                yield from lines

    def hit(self, hit: Hit) -> str:
        line, total = hit.passage, len(self.sheet.moments)
        notes = [local_day(hit.written)] if hit.written else []
        if hit.written and hit.since < total:
            notes.append(tr("{since} of the {total} came after it", since=hit.since, total=total))
        numbers = f"{line.number}-{line.last}" if line.last > line.number else line.number
        place = f"{numbers}{_bracketed(notes)}: " if line.number and not line.seen else ""
        return f"    {place}{self.cut(line.text, 260, 180)}"

    def recency(self) -> Iterator[str]:
        sheet = self.sheet
        last, later = local_day(sheet.moments[-1].time), count(sheet.later_sessions, "other session/other sessions")
        said = tr("IS IT OVER? Last on {day}; {sessions} there since", day=last, sessions=later)
        if sheet.later_sessions and sheet.tried_again is not None:
            said += tr(", of which {count} ran `{command}`", count=sheet.tried_again, command=sheet.command)
        yield said + "."
        if turn := sheet.last_said:
            words = self.cut(turn.text, 240, 120)
            yield tr(
                "- Their last words near it ({day}, {ref}): “{words}”",
                day=local_day(turn.time),
                ref=turn.ref,
                words=words,
            )

    def episode(self, episode: Episode) -> Iterator[str]:
        moment, event = episode.moment, episode.moment.event
        place = repos.name_of(moment.repo)
        if moment.repo in self.sheet.elsewhere:
            place = tr("{repo}, another repository: copy none of it here", repo=place)
        yield tr("EPISODE {ref} ({day}, {place})", ref=moment.ref, day=local_day(moment.time), place=place)
        spoke, failed = isinstance(event, Human), bool(moment.error)
        hooked = isinstance(event, HookRun) and bool(event.call)
        answer, soon_over = moment.answer, len(moment.after) <= _LAST_CALLS
        rows = [
            (tr("asked"), "" if spoke or not moment.request else f"“{self.cut(moment.request.text, 80)}”"),
            (tr("before"), self.steps(moment.before, 1 if failed else 2 if spoke else 6, from_end=True) * (not hooked)),
            (tr("set off by"), self.cut(_typed(moment.before[-1]), 100) if hooked and moment.before else ""),
            (tr("agent said"), "" if isinstance(event, (Call, HookRun)) else self.prose(episode.claimed, 150)),
            (tr("THEY SAID") if spoke else tr("HERE"), self.event(moment)),
            (tr("its output"), _around(episode.printed, moment.error)),
            (tr("then"), self.steps(moment.after, 4 if spoke else 2)),
            (tr("closing"), self.prose(episode.closing, 260 if spoke else 160) if spoke or soon_over else ""),
            (tr("they answered"), f"“{self.cut(answer.text, 160)}”" if answer and soon_over and not spoke else ""),
        ]
        yield from (f"  {label}: {said}" for label, said in rows if said)

    def prose(self, markdown: str, chars: int) -> str:
        return self.cut(re.sub(r"\[([^]\n]*)\]\([^)\s]*\)|\*\*", r"\1", markdown), chars)

    def event(self, moment: Moment) -> str:
        event = moment.event
        if isinstance(event, Human):
            words = "; ".join(map("{}: {}".format, event.asked, event.text.split("\n"))) or event.text
            is_latest = moment is self.sheet.episodes[0].moment  # a brief is turned into a skill from its last wording
            shown = self.cut(words, 1500, 1000) if is_latest else self.cut(words, 600, 200)
            cut = tr(" (cut; `show` has it all)") if len(shown) < len(" ".join(words.split())) else ""
            pasted = tr(" + pasted: {text}", text=self.cut(event.pasted, 150)) if event.pasted else ""
            return f"“{shown}”{cut}{pasted}"
        if isinstance(event, HookRun):
            return f"{event.event} hook {self.cut(event.command, 120)} → {self.cut(event.error or event.said, 200)}"
        if not event:
            return tr("the agent ended its turn")
        return (
            self.cut(_short_paths(_typed(event)), 200, 120)
            + _bracketed([_folder(event)])
            + self.error(moment.error, event, 160)
        )

    def error(self, line: str, call: Call, chars: int) -> str:
        return f" ✗ {self.cut(repos.relative(line, call.repo), chars, chars // 2)}" if line else ""

    def step(self, call: Call) -> str:
        done = "; ".join(" ".join(stage.argv) for stage in episodes.deeds(replace(call, command=_typed(call, "\n"))))
        failed = call.faults and call.outcome != Outcome.BENIGN
        return self.cut(_short_paths(done or _typed(call)), 70, 55) + self.error(
            call.faults[0].line if failed else "", call, 50
        )

    def steps(self, calls: Sequence[Call], usual: int, from_end: bool = False) -> str:
        """Tell the calls that did something, with each run of edits as one."""
        told = []
        for is_edit, run in groupby(episodes.worth_telling(calls), key=lambda call: call.action == Action.EDIT):
            if is_edit:
                files = dict.fromkeys(repos.name_of(repos.tidy_path(call.target)) for call in run)
                told.append(self.cut(tr("edit {files}", files=", ".join(files)), 70))
            else:
                told += map(self.step, run)
        told, most = list(dict.fromkeys(told)), self.most(usual, 1)
        more = [tr("({count} more)", count=len(told) - most)] if len(told) > most else []
        return " | ".join([*more, *told[-most:]] if from_end else [*told[:most], *more])

    def causes(self) -> Iterator[str]:
        causes = self.sheet.causes
        if causes[1:]:
            yield tr("ERRORS BY CAUSE")
            most = self.most(5, 4)
            for times, examples in causes[:most]:
                errors = (
                    self.cut(repos.relative(one.error, one.repo), 160, 110) for one in examples[-self.most(2, 1) :]
                )
                call = examples[-1].event
                typed = self.cut(_short_paths(_typed(call)), 60) if isinstance(call, Call) else ""
                yield f"- {times}× {' | '.join(errors)}{_bracketed([typed])}"
            if rest := causes[most:]:
                yield tr(
                    "- {count}× in {causes}",
                    count=sum(one.times for one in rest),
                    causes=count(len(rest), "other form/other forms"),
                )

    def ways(self) -> Iterator[str]:
        sheet = self.sheet
        if sheet.finding and sheet.finding.approvals:
            return
        if sheet.causes and isinstance(sheet.moments[-1].event, Call):
            yield tr("WHAT LAST WORKED") if sheet.ways else tr("WHAT LAST WORKED: no later call did the same job.")
        elif sheet.ways:
            in_order = sorted(sorted(sheet.ways, key=lambda way: -way.times)[:10], key=lambda way: way.place)
            steps = ", ".join(f"{way.name} ({way.times})" for way in in_order)
            yield tr("WHAT THE AGENT THEN RAN, in its usual order: {steps}", steps=steps)
        distinct = {way.ref: way for way in reversed(sheet.ways)}
        yield from map(self.way, [way for way in sheet.ways if distinct[way.ref] is way][: self.most(3)])
        if sheet.skills and not isinstance(sheet.moments[-1].event, HookRun):
            skills = ", ".join(f"{name} ({times})" for name, times in sheet.skills)
            yield tr("- skills in use then: {skills}", skills=skills)

    def way(self, way: Way) -> str:
        call = way.call
        notes = [
            tr("`{name}` had run already in {count}", name=way.name, count=way.already) if way.already else "",
            _folder(call),
            tr("outside the sandbox") if call.escalated else "",
            f"{way.seconds:.0f} s" if way.seconds and way.seconds >= _SLOW_SECONDS else "",
            "" if call.outcome == Outcome.OK else tr("outcome: {outcome}", outcome=call.outcome),
            tr("another repository") if way.moment.repo in self.sheet.elsewhere else "",
            way.ref,
        ]
        said = self.cut(_typed(call), 600, WHOLE_CHARS)
        usual = tr(
            "`{name}` in {times} of {total}, such as", name=way.name, times=way.times, total=len(self.sheet.moments)
        )
        printed = "\n  " + tr("it printed: {text}", text=self.cut(way.printed, 160, 110)) if way.printed else ""
        return f"- {usual} `{said}`{_bracketed(notes)}{printed}"

    def places(self) -> Iterator[str]:
        moments = self.sheet.moments
        in_repos = Counter(one.repo for one in moments).most_common(self.most(3))
        names = [
            f"{repos.name_of(root)} {times}" + ("" if root in self.sheet.elsewhere else tr(" (here)"))
            for root, times in in_repos
        ]
        agents = [f"{agent} {times}" for agent, times in Counter(one.file.agent for one in moments).most_common()]
        yield tr(
            "WHERE: {times} in {sessions}, {first} to {last}; {repos}; {agents}",
            times=count(len(moments), "time/times"),
            sessions=count(len({one.session for one in moments}), "session/sessions"),
            first=local_day(moments[0].time),
            last=local_day(moments[-1].time),
            repos=", ".join(names),
            agents=", ".join(agents),
        )
        folders = Counter(one.event.cwd for one in moments if isinstance(one.event, Call)).most_common(2)
        if folders:
            yield tr(
                "- folders: {folders}", folders=", ".join(f"{self.cut(name, 80)} ({times})" for name, times in folders)
            )
        told = {episode.moment.ref for episode in self.sheet.episodes}
        others = list({one.session: one.ref for one in moments if one.ref not in told}.values())
        if others:
            yield tr("- more refs: {refs}", refs=", ".join(others[-self.most(3) :]))


def _around(output: str, error: str) -> str:
    """Return what stands just before and after the error line, if there is more than that line."""
    before, found, after = " ".join(output.split()).partition(" ".join(error.split())[:40] or "\0")
    is_more = found and len(before) + len(after) > len(error)
    return f"{before[-_AROUND_CHARS:]}{found}{after[:_AROUND_CHARS]}" if is_more else ""


def _folder(call: Call) -> str:
    """A call's folder has followed its leading `cd`, even one that failed; there the command speaks for itself."""
    below = repos.relative(call.cwd, call.repo)
    return tr("in {folder}", folder=below) if below != call.cwd and not call.command.startswith("cd ") else ""


def _bracketed(notes: Sequence[str]) -> str:
    return f" ({'; '.join(filter(None, notes))})" if any(notes) else ""


def _short_paths(text: str) -> str:
    return re.sub(r"(?<![\w:/])(?:/[^\s/]+){4,}(?=(?:/[^\s/]+){2})", "…", text)


def _typed(call: Call, line_end: str = " ⏎ ") -> str:
    if not call.command:
        where = call.where if call.action == Action.SEARCH else ""
        return repos.relative(f"{call.tool} {call.target} {where}", call.repo).strip()
    typed = redact.mask_command(strip_heredocs(call.command, redact.HEREDOC)).strip().replace("\\\n", " ")
    return repos.relative(typed.replace("\n", line_end), call.repo)  # a line break may be what went wrong
