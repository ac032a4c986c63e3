"""Every moment has exactly one owner."""

import tempfile
from collections import Counter

import pytest
from builders import AGENTS, edit, reply, say, sh, write
from hypothesis import given, settings
from hypothesis import strategies as st
from test_lead_time import create, report, rewrite

from lib.jsonl import Damage
from pixel_retro.transcripts.events import Call, Human, LogFile, Mark, Transcript
from pixel_retro.workflow import timeline
from pixel_retro.workflow.timeline import Owner

TIMES = st.integers(0, 60).map(float) | st.floats(0, 60)
MARKS = "turn_end reply notification interrupt command compaction pull_request".split()


def call(time, ended, seconds=None, action="shell", tool="Bash", command="make", **more):
    seconds = ended - time if seconds is None and ended is not None else seconds
    return Call(1, time, "id", tool, action, "/", command, ended=ended, seconds=seconds, **more)


def activity(*events):
    transcript = Transcript(LogFile("claude", "", "id"), Damage(""), "id")
    for event in events:
        {Call: transcript.calls, Human: transcript.humans, Mark: transcript.marks}[type(event)].append(event)
    return timeline.activity_of(transcript)


def split(*events, start=0, end=60_000, subagents=()):
    stretches = timeline.stretches([activity(*events)], [activity(*own) for own in subagents])
    return stretches, timeline.split(stretches, start, end)


def seconds(parts):
    return {owner: length / 1000 for owner, length in parts.owners.items() if length}


EVENTS = st.lists(
    st.builds(
        call,
        TIMES,
        st.none() | TIMES,
        st.none() | TIMES,
        st.sampled_from(["shell", "wait", "agent"]),
        st.sampled_from(["Bash", "AskUserQuestion"]),
        waited=st.just(0.0) | TIMES,
        background=st.booleans(),
    )
    | st.builds(Human, st.just(1), TIMES, st.just("hi"), mid_turn=st.booleans())
    | st.builds(Mark, st.just(1), TIMES, st.sampled_from(MARKS)),
    max_size=12,
)


@given(EVENTS, st.integers(0, 60_000), st.integers(0, 60_000), st.randoms(use_true_random=False))
def test_any_events_in_any_order_tile_the_span(events, start, length, random):
    stretches, parts = split(*events, start=start, end=start + length)
    assert all(left.end == right.start for left, right in zip(stretches, stretches[1:]))
    assert all(stretch.start < stretch.end and stretch.owner in set(Owner) for stretch in stretches)
    assert sum(parts.owners.values()) == length and min(parts.owners.values()) >= 0
    assert sum(parts.commands.values()) <= parts.owners["tool"] and parts.approval <= parts.owners["human"]
    random.shuffle(events)
    assert split(*events, start=start, end=start + length) == (stretches, parts)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=8))
def test_parallel_calls_count_once(runs):
    _, parts = split(*(call(start, start + length) for start, length in runs))
    busy = {second for start, length in runs for second in range(start, start + length)}
    assert parts.owners["tool"] == 1000 * len(busy)


STEPS = [edit("a.py"), sh("make", seconds=30), sh("git push"), reply(), say("Go on.", after=100), create(2), create(3)]


@settings(max_examples=60)
@given(st.sampled_from(AGENTS), st.lists(st.sampled_from(STEPS), max_size=10), st.randoms(use_true_random=False))
def test_the_parts_add_up_when_a_transcripts_lines_are_out_of_order(agent, steps, random):
    def disorder(records):
        stamps = [record["timestamp"] for record in records]
        random.shuffle(stamps)
        return [{**record, "timestamp": stamp} for record, stamp in zip(records, stamps)]

    with tempfile.TemporaryDirectory() as home:
        rewrite(write(home, agent, *steps, create(1)), disorder)
        units = report(home)["units"]
    assert {unit["pr"] for unit in units} == {1} | {number for number in (2, 3) if create(number) in steps}
    for unit in units:
        parts = [unit[f"{owner}_s"] for owner in Owner]
        assert sum(parts) == pytest.approx(unit["span_s"], abs=1e-6)
        assert min(*parts, unit["edit_to_open_s"] or 0, *unit["until_open_s"].values()) >= 0


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([call(0, 60, 10, waited=50)], {"human": 50, "tool": 10}),
        ([call(0, 60, action="wait", tool="AskUserQuestion")], {"human": 60}),
        ([call(0, 60, action="wait", tool="question")], {"human": 60}),
        ([call(0, 60, action="wait", tool="wait_agent")], {"idle": 60}),
        ([call(0, 60, background=True), Mark(1, 5, "turn_end"), Mark(1, 60, "notification")], {"model": 5, "idle": 55}),
        ([call(0, 60, background=True), Mark(1, 5, "turn_end"), Human(1, 60, "hi")], {"model": 5, "human": 55}),
        ([call(0, 10), Human(1, 30, "also", mid_turn=True), Mark(1, 60, "reply")], {"tool": 10, "model": 50}),
        ([call(0, None), Human(1, 60, "resumed")], {"human": 60}),
    ],
)
def test_who_owns_what(events, expected):
    assert seconds(split(*events)[1]) == expected


def test_of_parallel_commands_the_slowest_blocks():
    assert split(call(0, 60, command="npm test"), call(0, 20, command="ls"))[1].commands == {"npm test": 60_000}


def test_waiting_running_and_what_the_host_cannot_tell_are_kept_apart():
    _, parts = split(
        call(0, 20, 3, command="git push", waited=17),
        call(20, 45, command="go test", exact=False),
        Call(1, 45, "id", "Bash", "shell", "/", "npm ci", ended=60, waited=5),
    )
    assert (parts.commands, parts.approval) == ({"git push": 3000}, 22_000)
    assert parts.unclear == {"go test": 25_000, "npm ci": 10_000}


HOUR = 3600


@pytest.mark.parametrize(
    "events",
    [
        [call(0, 18 * HOUR)],
        [call(0, 18 * HOUR, exact=False)],
        [call(0, 18 * HOUR, 0)],
        [call(0, 18 * HOUR, action="agent", tool="Task", command="")],
        [call(0, 18 * HOUR, action="wait", tool="wait_agent")],
        [Mark(1, 0, "reply"), Mark(1, 18 * HOUR, "reply")],
    ],
)
def test_a_night_with_no_record_is_a_break(events):
    _, parts = split(*events, end=18 * HOUR * 1000)
    assert parts.owners["away"] == parts.silent == 18 * HOUR * 1000
    assert not (parts.commands or parts.unclear or parts.approval)


def test_two_silent_hours_are_a_tools_only_if_the_host_timed_them():
    timed, untimed = (split(call(0, 2 * HOUR, exact=exact), end=2 * HOUR * 1000)[1] for exact in (True, False))
    assert (timed.commands, timed.silent) == ({"make": 2 * HOUR * 1000}, 0)
    assert (untimed.owners["tool"], untimed.silent) == (0, 2 * HOUR * 1000)


@pytest.mark.parametrize(("minutes", "owner"), [(15, "human"), (16, "away"), (900, "away")])
def test_a_long_wait_for_the_person_is_time_away(minutes, owner):
    end = minutes * 60
    for events in (
        [Mark(1, 0, "turn_end"), Human(1, end, "Back.")],
        [call(0, end, 0, waited=end)],
        [call(0, end, action="wait", tool="AskUserQuestion")],
    ):
        parts = split(*events, end=end * 1000)[1]
        assert seconds(parts) == {owner: end} and not parts.silent
        assert parts.approval <= parts.owners["human"]


@pytest.mark.parametrize(
    ("parent", "rest"),
    [
        ([call(0, 60, action="agent", tool="Task", command="")], "tool"),
        ([call(0, 60, action="wait", tool="wait_agent")], "idle"),
        ([Mark(1, 0, "turn_end"), Human(1, 60, "Well?")], "human"),
    ],
)
def test_while_the_session_waits_its_time_is_its_subagents_work(parent, rest):
    one, two = [Mark(1, 10, "reply"), call(20, 50, command="go test")], [Mark(1, 10, "reply"), call(25, 30)]
    parts = split(*parent, subagents=[one, two])[1]
    assert Counter(seconds(parts)) == Counter(model=10, tool=30) + Counter({rest: 20})
    assert (parts.delegated, parts.commands["go test"]) == (40_000, 30_000)


def test_a_subagent_takes_no_time_from_the_sessions_own_work():
    parts = split(call(0, 60), subagents=[[call(10, 50, command="go test")]])[1]
    assert (parts.commands, parts.delegated) == ({"make": 60_000}, 0)


@given(EVENTS, st.lists(EVENTS, max_size=3))
def test_with_subagents_the_parts_still_add_up(events, subagents):
    parts = split(*events, subagents=subagents)[1]
    assert sum(parts.owners.values()) == 60_000 and min(parts.owners.values()) >= 0
    assert parts.delegated <= parts.owners["tool"] + parts.owners["model"]


@pytest.mark.parametrize("agent", AGENTS)
def test_the_report_books_no_night_as_a_tools(tmp_path, agent):
    write(tmp_path, agent, edit("a.py"), sh("make", seconds=18 * HOUR), create(1))
    found = report(tmp_path)
    assert found["totals_s"]["tool"] < 10 and "make" not in found["blocking_s"]
    assert found["totals_s"]["away"] >= 18 * HOUR - 10
