"""Gather the facts of an evidence sheet. All come from the refs, so a finding and a few refs are treated alike."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from lib import Refused, redact
from lib.shell import Stage
from lib.window import Window
from pixel_retro.fixes.evidence import episodes, written
from pixel_retro.fixes.evidence.episodes import Episode, Moment, Wanted
from pixel_retro.fixes.evidence.written import Passage, Terms
from pixel_retro.friction.model import Finding, describe
from pixel_retro.friction.said.wording import NEGATION, clauses, words_of
from pixel_retro.setup.inventory import Setup
from pixel_retro.transcripts import excerpts, lookup
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Call, HookRun, Human, LogFile, Told, Transcript
from pixel_retro.transcripts.scan import Scan, scan
from pixel_retro.transcripts.vocabulary import Family, Outcome

EPISODES = 3
WAYS = 2
WHOLE_CHARS = 300
_USUAL_SHARE = 0.25  # of the refs: a word or a command that so many share belongs to the problem
_OF_THE_WORDS = 2 / 3  # a clause that holds so much of a problem's words is about it
_COMPARED_CHARS = 400
_OF_THE_SHELL = (Family.NO_GLOB_MATCH, Family.SHELL_SETTING)
_LINK = re.compile(r"https?://\S+")
_RETRIES = 6  # calls after a failure in which another try counts as its sequel


class Said(NamedTuple):
    ref: str
    time: float
    text: str


class Trace(NamedTuple):
    """What is kept of every session, to tell whether a problem is over."""

    ran: dict[str, float]  # when each command last ran
    said: tuple[Said, ...]
    told: tuple[Told, ...]


class Hit(NamedTuple):
    passage: Passage
    written: float | None
    since: int  # how many of the refs came after that


class Cause(NamedTuple):
    times: int
    examples: tuple[Moment, ...]  # the latest of each wording


class Way(NamedTuple):
    """A command that followed the refs, by the call in which it last went well."""

    name: str
    times: int
    call: Call
    moment: Moment  # the ref that it followed
    seconds: float | None  # usually
    already: int  # refs before which the agent had run it too
    place: float  # where it usually came among the calls that followed, from 0 to 1
    printed: str = ""

    @property
    def ref(self) -> str:
        return self.moment.file.ref(self.call.turn)


class Sheet(NamedTuple):
    finding: Finding | None
    moments: tuple[Moment, ...]  # oldest first
    gone: int  # refs whose transcript is no longer there
    hits: tuple[Hit, ...]
    unnamed: tuple[str, ...]  # commands and paths of the problem that no line of the setup names
    later_sessions: int  # in the same repositories, since the last time
    tried_again: int | None  # of those, how many ran the command concerned
    command: str
    last_said: Said | None
    episodes: tuple[Episode, ...]
    causes: tuple[Cause, ...]
    ways: tuple[Way, ...]
    skills: tuple[tuple[str, int], ...]
    elsewhere: frozenset[str]  # its repositories other than this one


def trace(transcript: Transcript) -> Trace:
    ran = {commands.name(stage): call.time for call in transcript.calls for stage in call.stages}
    typed = (human for human in transcript.humans if not human.left_out)
    said = tuple(Said(transcript.file.ref(one.turn), one.time, one.text[:_COMPARED_CHARS]) for one in typed)
    return Trace(ran, said, tuple(transcript.told))


class Gatherer:
    """`scanned` is a scan with the job `trace`; `is_here` says whether a repository is the one whose setup this is."""

    def __init__(self, scanned: Scan[Trace], setup: Setup, is_here: Callable[[str], bool]) -> None:
        self.scanned, self.setup, self.is_here = scanned, setup, is_here
        told = (
            (summary.first or summary.created, scanned.repo_of(summary.repo), one)
            for summary, traced in scanned.results
            for one in traced.told
        )
        self.lines = written.passages(setup, told, is_here)

    def of_finding(self, finding: Finding) -> Sheet:
        by_name = {f"{file.agent}:{file.short_id}": file for file in self.scanned.files}
        seen = [one for one in finding.occurrences if one.ref]
        places = []
        for one in seen:
            name, turn = lookup.parse_ref(one.ref)
            # A short id grows when a session with a like id appears.
            longer = (file for known, file in by_name.items() if known.startswith(name))
            if file := by_name.get(name) or min(longer, key=lambda file: file.mtime, default=None):
                places.append((file, Wanted(turn or 1, one.command, one.error, one.fingerprint * bool(one.error))))
        moments = self._moments(places)
        return self._sheet(moments, finding, len(seen) - len(moments))

    def of_refs(self, refs: Sequence[tuple[str, int | None]]) -> Sheet:
        scanned = self.scanned
        places = {(lookup.find_file(name, scanned.scope, scanned.files), Wanted(turn or 1)) for name, turn in refs}
        moments = self._moments(places)
        found = {(one.file.path, one.turn) for one in moments}
        if missing := sorted(file.ref(one.turn) for file, one in places if (file.path, one.turn) not in found):
            raise Refused(f"{missing[0]}: the transcript has no such line, or no call and no turn of yours")
        return self._sheet(moments, None, 0)

    def _sheet(self, moments: Sequence[Moment], finding: Finding | None, gone: int) -> Sheet:
        calls = [one.event for one in moments if isinstance(one.event, Call)]
        command = _of_most([_name_of(call) * _is_known(call) for call in calls])
        spoken = [one for one in moments if isinstance(one.event, Human)]
        ways = _what_followed(spoken) if spoken else _what_worked(moments, finding)
        if spoken:  # `git add` follows any request; what sets this one apart comes first
            ways = tuple(sorted(ways, key=lambda way: (way.already - way.times) * self._rarity(way.name)))
        else:
            best = (
                one._replace(printed=excerpts.printed(self.scanned.scope, one.moment.file, one.call.turn))
                for one in ways[:WAYS]
            )
            ways = tuple(best)
        terms = _terms(moments, ways, finding)
        roots = {one.repo for one in moments}
        skills = Counter(name for one in moments for name in one.skills)
        skills = Counter({name: count for name, count in skills.items() if count >= _usual(moments)})
        later = self._later(moments[-1].time, roots, {one.session for one in moments}) if moments else {}
        lines = written.search(self.lines, terms, _places(finding), skills)
        return Sheet(
            finding=finding,
            moments=tuple(moments),
            gone=gone,
            hits=tuple(self._hit(line, moments) for line in lines),
            unnamed=written.unnamed(self.lines, terms),
            later_sessions=len(later),
            tried_again=sum(command in ran for ran in later.values()) if command else None,
            command=command,
            last_said=self._last_said(terms, roots, moments),
            episodes=tuple(
                episodes.episode(one, self.scanned, not at) for at, one in enumerate(self._telling(moments))
            ),
            causes=_causes(moments),
            ways=ways,
            skills=tuple(skills.most_common(3)),
            elsewhere=frozenset(root for root in roots if not self.is_here(root)),
        )

    def _rarity(self, command: str) -> float:
        results = self.scanned.results
        return math.log((len(results) + 1) / max(sum(command in traced.ran for _, traced in results), 1))

    def _moments(self, places: Iterable[tuple[LogFile, Wanted]]) -> list[Moment]:
        scanned = self.scanned
        wanted: dict[str, list[Wanted]] = {}
        for file, line in places:
            wanted.setdefault(file.path, []).append(line)
        # Whole sessions: what followed a ref may lie past the window's end.
        whole = scanned.scope._replace(window=Window(None, None), repo="", exclude=())
        files = [file for file in scanned.files if file.path in wanted]
        read = scan(whole, partial(episodes.moments, wanted), files=files)
        found = (one for _, some in read.results for one in some)
        placed = (one._replace(session=scanned.top_of(one.session), repo=scanned.repo_of(one.repo)) for one in found)
        return sorted(placed, key=lambda one: (one.time, one.ref))

    def _hit(self, line: Passage, moments: Sequence[Moment]) -> Hit:
        when = self.setup.written(line.document, line.number) if line.document else None
        start = line.seen[0] if line.seen else when
        masked = line._replace(text=redact.mask(line.text, self.scanned.secrets), heading=redact.mask(line.heading))
        return Hit(masked, when, sum(start is not None and one.time >= start for one in moments))

    def _later(self, last: float, roots: set[str], own: set[str]) -> dict[str, set[str]]:
        """Return the commands of each session that went on after the last time, in the same repositories."""
        later: dict[str, set[str]] = {}
        for summary, traced in self.scanned.results:
            session = self.scanned.top_of(summary.session)
            if session not in own and (summary.last or 0) > last and self.scanned.repo_of(summary.repo) in roots:
                later.setdefault(session, set()).update(name for name, time in traced.ran.items() if time > last)
        return later

    def _last_said(self, terms: Terms, roots: set[str], moments: Sequence[Moment]) -> Said | None:
        """Return the person's latest turn that names the same things and is not one of the refs."""
        own = {one.ref for one in moments}
        spoken = any(isinstance(one.event, Human) for one in moments)
        since = moments[-1].time if spoken else 0  # of words, the last ref is the last word unless more followed
        near = (traced for summary, traced in self.scanned.results if self.scanned.repo_of(summary.repo) in roots)
        turns = [one for traced in near for one in traced.said if one.time > since and one.ref not in own]
        needed = max(sum(terms.words.values()) * _OF_THE_WORDS, 1.5)
        for turn in sorted(turns, key=lambda one: -one.time):
            named = any(terms.phrases[phrase] >= 1 for phrase in terms.phrases_in(_LINK.sub("", turn.text)))
            weights = (sum(terms.words.get(word, 0) for word in clause.words) for clause in clauses(turn.text))
            if named or any(weight >= needed for weight in weights):
                return turn
        return None

    def _telling(self, moments: Sequence[Moment]) -> list[Moment]:
        """Pick the latest ref, then those least like it: from another session, with another error or wording."""
        pool = [one for one in moments if self.is_here(one.repo)]
        pool = list(moments) if len(pool) < EPISODES else pool
        picked = pool[-1:]

        def news(one: Moment) -> tuple[bool, bool, bool, float]:
            other_session = all(one.session != each.session for each in picked)
            other_gist = all(_gist(one) != _gist(each) for each in picked)
            return self.is_here(one.repo), other_session, other_gist, min(abs(one.time - each.time) for each in picked)

        recent = pool[-max(len(pool) // 2, 3 * EPISODES) :]
        while len(picked) < min(EPISODES, len(pool)):
            picked.append(max((one for one in recent if all(one is not each for each in picked)), key=news))
        return sorted(picked, key=lambda one: -one.time)


def _gist(moment: Moment) -> object:
    event = moment.event
    if isinstance(event, Call):
        return moment.cause or _name_of(event)
    return words_of(event.text[:_COMPARED_CHARS]) if isinstance(event, Human) else None


def _stage_of(call: Call) -> Stage | None:
    blamed = call.faults[0].stage if call.faults else -1
    index = blamed if 0 <= blamed < len(call.stages) else commands.main_stage(call.stages)
    return call.stages[index] if index >= 0 else None


def _name_of(call: Call) -> str:
    return commands.name(stage) if (stage := _stage_of(call)) else ""


def _is_known(call: Call) -> bool:
    """Whether it is clear which of a line's commands is meant. The shell's own errors name none."""
    return len(call.stages) == 1 or not call.faults or call.faults[0].family not in _OF_THE_SHELL


def _of_most(names: Sequence[str]) -> str:
    """Return the command of at least half the calls, if there is one."""
    usual = (name for name, times in Counter(names).most_common(1) if 2 * times >= len(names))
    return next((name for name in usual if name not in commands.SCAFFOLDING), "")


def _causes(moments: Sequence[Moment]) -> tuple[Cause, ...]:
    groups: dict[str, list[Moment]] = {}
    for one in moments:
        if one.error:  # one error is one cause, whichever command met it
            groups.setdefault(one.cause.partition("|")[2], []).append(one)
    causes = (Cause(len(alike), tuple({one.error: one for one in alike}.values())) for alike in groups.values())
    return tuple(sorted(causes, key=lambda cause: -cause.times))


def _what_worked(moments: Sequence[Moment], finding: Finding | None) -> tuple[Way, ...]:
    """Return the calls that did a failed call's job: the recovery that was found, else the likest that went well."""
    recoveries = {one.ref: one.recovery for one in finding.occurrences if one.recovery} if finding else {}
    groups: dict[str, list[tuple[Moment, Call]]] = {}
    for moment in moments:
        if not isinstance(moment.event, Call) or not moment.error:
            continue
        way = recoveries.get(moment.ref)
        good = [call for call in moment.after if _went_well(call, moment.error)]
        found = next((call for call in good if way and way.command[:200] in describe(call)), None)
        if call := found or _likest(moment.event, good[:_RETRIES]):
            groups.setdefault(_name_like(moment.event, call), []).append((moment, call))
    # One call that merely shares a word with the failed one is chance.
    sure = {name for name, runs in groups.items() if runs[1:] or runs[0][0].ref in recoveries or not moments[2:]}
    return _ways({name: runs for name, runs in groups.items() if name in sure})


def _went_well(call: Call, error: str) -> bool:
    return call.outcome == Outcome.OK or (call.outcome == Outcome.UNKNOWN and error[-30:] not in call.last_line)


def _values(stage: Stage | None) -> set[str]:
    return set(re.findall(r"[\w.:-]{4,}", " ".join(commands.operands(stage)))) if stage else set()


def _likest(failed: Call, later: Sequence[Call]) -> Call | None:
    """Return the first of the calls that run the same program on most of the same things, such as a job's number."""
    stage = _stage_of(failed)
    values = _values(stage) - set(commands.subcommands(stage) if stage else ())
    alike = ([one for one in call.stages if stage and one.program == stage.program] for call in later)
    shared = [max((len(values & _values(one)) for one in stages), default=0) for stages in alike]
    return later[shared.index(max(shared))] if any(shared) else None


def _name_like(failed: Call, call: Call) -> str:
    values = _values(_stage_of(failed))
    likest = max(call.stages, key=lambda stage: len(values & _values(stage)), default=None)
    return commands.name(likest) if likest else call.tool


def _what_followed(moments: Sequence[Moment]) -> tuple[Way, ...]:
    """Return the commands that the agent usually ran once the person had spoken."""
    groups: dict[str, list[tuple[Moment, Call]]] = {}
    for moment in moments:
        in_order = sorted(moment.after, key=lambda call: call.outcome == Outcome.OK)
        best = {name: call for call in in_order for name in sorted(episodes.names([call]))}
        for name, call in best.items():
            groups.setdefault(name, []).append((moment, call))
    return _ways({name: runs for name, runs in groups.items() if len(runs) >= _usual(moments)})


def _ways(groups: Mapping[str, list[tuple[Moment, Call]]]) -> tuple[Way, ...]:
    ways = []
    for name, runs in groups.items():
        moment, call = max(runs, key=lambda run: _fitness(run[1]))
        times = [call.seconds for _, call in runs if call.seconds is not None and call.exact]
        already = sum(name in episodes.names(one.before) for one, _ in runs if isinstance(one.event, Human))
        place = median(one.after.index(run) / len(one.after) for one, run in runs)
        seconds = median(times) if times else None
        ways.append(Way(name, len(runs), call, moment, seconds, already, place))
    return tuple(sorted(ways, key=lambda way: (way.already - way.times, -way.call.time)))


def _fitness(call: Call) -> tuple[bool, bool, float]:
    """The latest good run that is short enough to show whole."""
    return call.outcome == Outcome.OK, len(call.command) <= WHOLE_CHARS, call.time


def _usual(moments: Sequence[Moment]) -> float:
    return max(min(2, len(moments)), _USUAL_SHARE * len(moments))


def _terms(moments: Sequence[Moment], ways: Sequence[Way], finding: Finding | None) -> Terms:
    """Weigh each word and command by the share of the refs that have it."""
    phrases, words = Counter[str](), Counter[int]()
    for event in (one.event for one in moments):
        if isinstance(event, Human):
            words.update(words_of(event.text[:_COMPARED_CHARS]))
        elif isinstance(event, HookRun):
            phrases.update(re.findall(r"[\w.-]+", event.command)[-1:])
        elif event:
            subjects = (fault.subject for fault in event.faults[:1] if event.command)
            phrases.update({_name_of(event), *subjects} - {"", *commands.SCAFFOLDING})
    usual = _usual(moments)
    named = {phrase: min(1, 2 * count / len(moments)) for phrase, count in phrases.items() if count >= usual}
    followed = {way.name: way.times / len(moments) / 3 for way in ways[:WAYS] if way.call.command}
    weights = {word: count / len(moments) for word, count in words.items() if count >= usual and word != NEGATION}
    weights = {**dict.fromkeys(words_of(" ".join(named)), 0.3), **weights}
    if finding and finding.theme:  # the agent's words for it, which are often in the language of the instructions
        weights = {**dict.fromkeys(words_of(f"{finding.theme.title} {finding.theme.proposal or ''}"), 0.4), **weights}
    return Terms({**followed, **named}, weights)


def _places(finding: Finding | None) -> list[str]:
    """Return the lines that a finding is known to be about, as FILE:LINE."""
    if finding and finding.fault:
        return [finding.fault.where, *finding.fault.also]
    if finding and finding.rule:
        return [re.sub(r"-\d+$", "", finding.rule.check.place)]
    return []
