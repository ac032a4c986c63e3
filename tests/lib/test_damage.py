"""Ordinary damage loses nothing, any other is named, and the decoding shortcuts equal plain decoding."""

import dataclasses
import json
import os

import pytest
from builders import AGENTS, NOT_FOUND, edit, read, reply, say, sh, write
from hypothesis import given, settings
from hypothesis import strategies as st
from support import RECORDINGS, events, run, run_json

from lib import jsonl
from pixel_retro.friction import collect
from pixel_retro.transcripts import hosts
from pixel_retro.transcripts.events import LogFile

STEPS = (
    say("Fix it."),
    read("a.py"),
    sh("python x.py", NOT_FOUND, 127),
    sh("python3 x.py", "fine"),
    edit("a.py"),
    reply(),
)
RECORDED = sorted(
    (agent, path)
    for agent in AGENTS
    for home in ("claude", "codex-pi", "approvals")
    for path in (RECORDINGS / home / f".{agent}").rglob("*.jsonl")
)


def respelt(data, change=lambda record: record, **options):
    return b"".join(json.dumps(change(json.loads(line)), **options).encode() + b"\n" for line in data.splitlines())


ORDINARY = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank rows": lambda data: data.replace(b"\n", b"\n\n \t\n"),
    "no final newline": lambda data: data.rstrip(),
    "spaced": lambda data: respelt(data, separators=(" , ", " : ")),
    "sorted keys": lambda data: respelt(data, sort_keys=True),
    "line separator": lambda data: data.replace(b"fine", "fi\u2028ne".encode()),
    "lone surrogate": lambda data: data.replace(b"x.py", b"x\\ud83d.py"),
    "invalid utf-8": lambda data: data.replace(b"x.py", b"x\xff\xc3.py"),
    "offset times": lambda data: data.replace(b'Z"', b'+00:00"'),
    "windows paths": lambda data: data.replace(b"/work/shop", b"C:\\\\work\\\\shop"),
}


def summary(home, **options):
    report = run_json("retro.py", "all", "--home", home, **options)
    counts = {
        agent: (read["calls"], read["human_turns"], read["skipped_lines"])
        for agent, read in report["coverage"].items()
        if agent in AGENTS
    }
    return (
        counts,
        [
            (i["fingerprint"], i["occurrences"], i["repos"], i["recovery"]["count"])
            for i in report["findings"] + report["also_seen"]
        ],
        report["warnings"],
    )


@pytest.mark.parametrize("damage", ORDINARY)
def test_an_ordinary_variant_gives_the_clean_result(tmp_path, damage):
    for agent in AGENTS:
        path = write(tmp_path, agent, *STEPS)
        path.write_bytes(ORDINARY[damage](path.read_bytes()))
    assert summary(tmp_path) == (dict.fromkeys(AGENTS, (4, 1, 0)), [("python|command not found: python", 3, 1, 3)], [])
    assert "python3" in run("retro.py", "all", "--home", tmp_path, env={"PYTHONIOENCODING": "cp1252"}).stdout


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (b'{"type":"user","mess', "not JSON (cut short?)"),
        (b"\0\0\0\0", "not JSON"),
        (b'{"type":"tag"}\r{"type":"tag"}', "records end in a bare CR"),
        (b"[1, 2]", "not a JSON object"),
        (b'{"type":"user","message":7}', "a field has the wrong type"),
        (b'{"type":"user"}', "the field 'message' is missing"),
        (b'{"type":"user","timestamp":"soon"}', "a time or number cannot be read"),
        (b'{"a":' + b"[" * 200_000 + b"]" * 200_000 + b"}", "nested deeper than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_line_is_skipped_counted_and_located(tmp_path, line, why):
    path = write(tmp_path, "claude", *STEPS)
    first, rest = path.read_bytes().split(b"\n", 1)
    path.write_bytes(b"\n".join([first, line, rest]))
    counts, findings, [warning] = summary(tmp_path)
    assert (counts["claude"], len(findings)) == ((4, 1, 1), 1)
    assert warning.startswith(f"{path}:2: {why}")


@pytest.mark.parametrize("agent", AGENTS)
def test_records_glued_on_one_line_are_all_read(tmp_path, agent):
    lines = write(tmp_path, agent, *STEPS).read_bytes().splitlines(keepends=True)
    for index in range(len(lines) - 1):
        data = b"".join([*lines[:index], lines[index].rstrip(), *lines[index + 1 :]])
        transcript = read_bytes(tmp_path, agent, "a.jsonl", data)
        assert [call.outcome for call in transcript.calls] == ["ok", "failed", "ok", "ok"]
        assert (len(transcript.humans), transcript.damage.count) == (1, 0)


def test_a_whole_record_is_kept_when_the_one_glued_to_it_is_cut(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"a":1}{"b":')
    damage = jsonl.Damage("a")
    assert list(jsonl.records(str(tmp_path / "a.jsonl"), damage)) == [(1, {"a": 1})]
    assert damage.places == [(1, "not JSON (cut short?)")]


def test_a_line_past_the_limit_is_refused_and_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE_BYTES", 1 << 20)
    path = write(tmp_path, "pi", sh("cat big", "x" * 3_000_000), *STEPS)
    transcript = hosts.read(LogFile("pi", str(path), "a"))
    assert transcript.damage.places == [(3, "longer than the limit of 1 MiB")]
    assert [call.outcome for call in transcript.calls] == ["unanswered", "ok", "failed", "ok", "ok"]


def test_links_that_loop_or_lead_nowhere_are_named(tmp_path):
    folder = write(tmp_path, "claude", *STEPS).parent
    (folder / "back").symlink_to(folder.parent)
    (folder / "self.jsonl").symlink_to("self.jsonl")
    (folder / "gone.jsonl").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.jsonl")
    counts, _, warnings = summary(tmp_path)
    assert counts["claude"] == (4, 1, 0)
    assert [os.path.basename(warning.partition(":")[0]) for warning in warnings] == [
        "gone.jsonl",
        "pipe.jsonl",
        "self.jsonl",
    ]


def test_a_file_that_is_not_utf_8_is_named(tmp_path):
    path = write(tmp_path, "claude", *STEPS)
    path.write_bytes(path.read_text().encode("utf-16"))
    assert summary(tmp_path)[2] == [f"{path}: not read: not UTF-8 text; save it as UTF-8"]


def test_a_file_that_vanishes_is_named(tmp_path):
    [message] = hosts.read(LogFile("codex", str(tmp_path / "gone.jsonl"), "a")).damage.messages()
    assert "gone.jsonl: not read: No such file" in message


def test_a_format_that_moved_is_not_a_quiet_session(tmp_path):
    path = write(tmp_path, "claude", *STEPS)
    path.write_bytes(respelt(path.read_bytes(), lambda record: {**record, "type": "entry"}))
    path.with_name("empty.jsonl").touch()
    path.with_name("summary.jsonl").write_text('{"type":"summary","summary":"x"}\n')
    [warning] = summary(tmp_path)[2]
    assert str(path) in warning and "format" in warning
    assert events("all", "--home", tmp_path) == []


def test_a_workflow_s_journal_is_no_transcript(tmp_path):
    path = write(tmp_path, "claude", *STEPS)
    journal = path.with_suffix("") / "subagents" / "workflows" / "wf_1" / "journal.jsonl"
    journal.parent.mkdir(parents=True)
    journal.write_text('{"type":"started","agentId":"a1"}\n{"type":"result","agentId":"a1"}\n')
    counts, _, warnings = summary(tmp_path)
    assert (counts["claude"], warnings) == ((4, 1, 0), [])


def facts(transcript):
    return (
        [dataclasses.asdict(event) for event in transcript.calls + transcript.humans],
        transcript.marks,
        (transcript.cwd, transcript.remote, transcript.scripted),
        (transcript.usage, transcript.hooks, transcript.told),
    )


def read_bytes(folder, agent, name, data):
    (folder / name).write_bytes(data)
    return hosts.read(LogFile(agent, str(folder / name), "a"))


def shuffled(value, random):
    if isinstance(value, list):
        return [shuffled(item, random) for item in value]
    if not isinstance(value, dict):
        return value
    keys = random.sample(list(value), len(value)) if random.random() < 0.3 else value
    return {key: shuffled(value[key], random) for key in keys}


@given(
    st.sampled_from(RECORDED),
    st.randoms(use_true_random=True),
    st.sampled_from([(",", ":"), (", ", ": "), (",", " :")]),
)
def test_key_order_and_spacing_change_no_event(tmp_path_factory, recorded, random, separators):
    agent, path = recorded
    data = path.read_bytes()
    mixed = respelt(data, lambda record: shuffled(record, random), separators=separators)
    one, other = (read_bytes(tmp_path_factory.getbasetemp(), agent, path.name, text) for text in (data, mixed))
    assert facts(one) == facts(other)


@given(st.sampled_from(RECORDED), st.data())
def test_a_cut_line_is_named(tmp_path_factory, recorded, data):
    agent, path = recorded
    lines = path.read_bytes().splitlines(keepends=True)
    index = data.draw(st.integers(0, len(lines) - 1))
    lines[index] = lines[index][: data.draw(st.integers(1, len(lines[index]) - 2))] + b"\n"
    transcript = read_bytes(tmp_path_factory.getbasetemp(), agent, path.name, b"".join(lines))
    assert transcript.damage.places == [(index + 1, "not JSON (cut short?)")]


def test_two_results_in_one_line_are_both_read(tmp_path):
    path = write(tmp_path, "claude", read("a.py"), sh("python x", NOT_FOUND, 127))
    ask_read, got_read, ask_run, got_run = map(json.loads, path.read_bytes().splitlines())
    got_read["message"]["content"] += got_run["message"]["content"]
    got_read["toolUseResult"] = {"file": "text"}
    data = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in (ask_read, ask_run, got_read))
    transcript = read_bytes(tmp_path, "claude", "a.jsonl", data.encode())
    assert [call.outcome for call in transcript.calls] == ["ok", "failed"]


def places(value, path=()):
    yield path
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from places(value[key], (*path, key))


@settings(max_examples=300)
@given(st.sampled_from(RECORDED), st.randoms(use_true_random=True))
def test_a_wrong_value_anywhere_is_never_a_crash(tmp_path_factory, recorded, random):
    agent, path = recorded
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    for record in random.sample(records, len(records) // 3):
        *above, last = random.choice(list(places(record))[1:])
        for key in above:
            record = record[key]
        record[last] = random.choice([None, 7, -1e308, True, "", "\0", [], [1], {}, {"type": "x"}, 10**30])
    data = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()
    transcript = read_bytes(tmp_path_factory.getbasetemp(), agent, path.name, data)
    assert all(isinstance(call.command + call.id + call.tool + call.cwd + call.child, str) for call in transcript.calls)
    assert all(0 <= (call.seconds or 0) < 1e10 for call in transcript.calls)
    assert all(item.fingerprint for item in collect.detect(transcript, "pixel").occurrences)
