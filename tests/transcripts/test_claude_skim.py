"""Each shortcut through Claude Code's lines is taken, and gives what decoding gives."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.hosts.claude import ClaudeReader

START = {"parentUuid": "p", "isSidechain": False}
PLACE = {"cwd": "/w2", "sessionId": "s", "version": "2.1.50"}
THINKING = {"type": "thinking", "thinking": "Hm {x}.", "signature": "abc"}
TEXT = {"type": "text", "text": 'So "é".'}


def at(second):
    return f"2026-01-01T00:00:{second:02}.000Z"


def message(block, second, key="m1", output=5, stop=None):
    usage = {"input_tokens": 1, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300}
    usage |= {"output_tokens": output, "cache_creation": {"ephemeral_5m_input_tokens": 20}}
    said = {"model": "m", "id": key, "type": "message", "role": "assistant", "content": [block]}
    said |= {"stop_reason": stop, "stop_sequence": None, "usage": usage}
    ending = {"apiBlockIndex": 0, "requestId": "r", "type": "assistant", "uuid": f"u{second}", "timestamp": at(second)}
    return {**START, "message": said, **ending, **PLACE}


def use(call, tool, **arguments):
    return {"type": "tool_use", "id": call, "name": tool, "input": arguments}


def result(call, issuer, second, content, copy, **more):
    block = {"tool_use_id": call, "type": "tool_result", "content": content, **more}
    record = {**START, "type": "user", "message": {"role": "user", "content": [block]}}
    record |= {"uuid": f"u{second}", "timestamp": at(second), "toolUseResult": copy}
    return {**record, "sourceToolAssistantUUID": issuer, **PLACE}


def progress(data, second):
    ending = {"toolUseID": "t", "parentToolUseID": "c2", "uuid": f"u{second}", "timestamp": at(second)}
    return {**START, "type": "progress", "data": data, **ending}


def session():
    lost = "bash: jq: command not found"
    return [
        {**START, "type": "user", "message": {"role": "user", "content": "Go."}, "timestamp": at(0), "cwd": "/w1"},
        message(THINKING, 1),
        message(TEXT, 2, output=9),
        message(use("c1", "Read", file_path="a.py"), 3, output=7),
        result("c1", "u3", 4, "1\tx = {", {"file": {"content": "x = {"}}),
        message(use("c2", "Bash", command="jq . a | head"), 5, "m2"),
        progress({"type": "hook_progress"}, 6),
        progress({"type": "bash_progress", "elapsedTimeSeconds": 3}, 20),
        progress({"type": "bash_progress", "elapsedTimeSeconds": 4}, 21),
        progress({"message": {"text": "{"}, "type": "agent_progress"}, 22),
        result("c2", "u5", 23, lost, {"stdout": lost, "stderr": "", "interrupted": False}, is_error=False),
        message(TEXT, 24, "m3", stop="end_turn"),
    ]


def spelt(records):
    return [json.dumps(record, separators=(",", ":"), ensure_ascii=False).encode() + b"\n" for record in records]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("skim") / "s.jsonl"


def facts(path, skim, listen):
    said = []
    sink = (lambda *text: said.append(text)) if listen else None
    transcript = ClaudeReader(LogFile("claude", str(path), "s"), sink=sink).read(skim)
    return {**vars(transcript), "damage": transcript.damage.places, "sink": said}


def assert_skimming_equals_decoding(path, lines):
    path.write_bytes(b"".join(lines))
    for listen in (False, True):
        assert facts(path, True, listen) == facts(path, False, listen)


@pytest.mark.parametrize("listen", [False, True])
def test_only_the_prompt_and_a_command_s_first_progress_are_decoded(path, monkeypatch, listen):
    assert_skimming_equals_decoding(path, spelt(session()))
    decoded, handle = [], ClaudeReader.handle
    monkeypatch.setattr(ClaudeReader, "handle", lambda self, record: (decoded.append(self.turn), handle(self, record)))
    found = facts(path, True, listen)
    assert decoded == [1, 8]
    assert [(call.outcome, call.tokens, call.cwd) for call in found["calls"]] == [
        ("ok", 30, "/w2"),
        ("failed", 26, "/w2"),
    ]


@pytest.mark.parametrize("index", range(1, len(session())))
def test_a_line_cut_anywhere_is_named_and_one_glued_on_is_read(path, index):
    lines = spelt(session())
    for length in range(1, len(lines[index])):
        for end in (b"", b"\n"):
            if (
                b'"toolUseResult":{"file"' in lines[index][:length]
                and lines[index][length - 1 : length] == b"}"
                and end
            ):
                continue  # cut after a brace of the unused copy: the result counts, and nothing is lost
            path.write_bytes(b"".join([*lines[:index], lines[index][:length], end, *lines[index + 1 :]]))
            assert facts(path, True, False) == facts(path, False, False), lines[index][:length]


MEANINGFUL = {
    "isApiErrorMessage": True,
    "requestSessionId": "other",
    "forkedFrom": {"sessionId": "other"},
    "cwd": "/elsewhere",
    "version": "2.1.99",
    "timestamp": "soon",
    "model": "<synthetic>",
    "id": 7,
    "output_tokens": -3,
    "text": 7,
    "interrupted": True,
    "backgroundTaskId": "b1",
    "stdout": "another text",
    "is_error": True,
}


def objects(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects(inner)


@settings(max_examples=500)
@given(st.randoms(use_true_random=True))
def test_a_field_counts_wherever_it_stands(path, random):
    records = json.loads(json.dumps(session()))
    holder = random.choice([one for record in records[1:] if record["type"] != "progress" for one in objects(record)])
    name = random.choice([*MEANINGFUL, *holder])
    value = holder.pop(name, None)
    fields = list(holder.items())
    fields.insert(random.randint(0, len(fields)), (name, MEANINGFUL.get(name, value)))
    holder.clear()
    holder.update(fields)
    assert_skimming_equals_decoding(path, spelt(records))


@pytest.mark.parametrize("first", [THINKING, TEXT, use("c0", "Read", file_path="b.py")])
def test_a_second_block_is_not_lost(path, first):
    records = session()
    records[3]["message"]["content"].insert(0, first)
    assert_skimming_equals_decoding(path, spelt(records))
    assert "c1" in [call.id for call in facts(path, True, False)["calls"]]
