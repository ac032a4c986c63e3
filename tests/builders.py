"""Write small transcripts in each host's format, from the same steps.

write(home, "codex", say("Run it."), sh("python x.py", "bash: python: command not found", 127), sh("python3 x.py"))
"""

import hashlib
import json
import re
import uuid
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

START = datetime(2026, 3, 2, 9, tzinfo=timezone.utc).timestamp()
AGENTS = ("claude", "codex", "pi")
NOT_FOUND = "bash: line 1: python: command not found"


class Step(NamedTuple):
    kind: str
    text: str = ""
    output: str = ""
    code: int = 0
    seconds: float = 0.2
    change: tuple = ("a", "b")
    escalated: bool = False


def say(text, after=0.0):
    return Step("say", text, seconds=after)


def reply(text="Done."):
    """The model ends its turn."""
    return Step("reply", text)


def sh(command, output="", code=0, seconds=0.2, escalated=False):
    return Step("sh", command, output, code, seconds, escalated=escalated)


def edit(path, old="a", new="b", fails=False):
    return Step("edit", path, code=int(fails), change=(old, new))


def read(path, fails=False):
    return Step("read", path, code=int(fails))


def stamp(time):
    return datetime.fromtimestamp(time, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def write(home, agent, *steps, cwd="/work/shop", start=START, session=None, branch=None):
    """Write one session and return its file. Ids follow from the arguments, so the bytes do too."""
    seed = hashlib.sha256(repr((agent, steps, str(cwd), start)).encode(errors="replace")).digest()
    session = session or str(uuid.UUID(bytes=seed[:16], version=4))
    host = {"claude": _Claude, "codex": _Codex, "pi": _Pi}[agent](session, str(cwd), start, branch)
    for number, step in enumerate(steps):
        host.time += 2
        if step.kind == "say":
            host.time += step.seconds
        getattr(host, step.kind if step.kind in ("say", "reply") else "call")(
            step, f"call_{seed.hex()[:16]}{number:04}"
        )
    path = Path(home) / host.path()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in host.records).encode())
    return path


def rewrite(path, change):
    """Pass a written session's records through a function."""
    records = change([json.loads(line) for line in path.read_text().splitlines()])
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


class _Host:
    def __init__(self, session, cwd, start, branch):
        self.session, self.cwd, self.start, self.time, self.records = session, cwd, start, start, []
        self.branch = branch
        self.slug = re.sub(r"\W", "-", cwd)[-100:]
        self.begin()

    def begin(self):
        pass


class _Claude(_Host):
    def path(self):
        return f".claude/projects/{self.slug}/{self.session}.jsonl"

    def add(self, role, content, **more):
        message = {"role": role, "content": content, **more.pop("message", {})}
        place = {"cwd": self.cwd, "sessionId": self.session, "uuid": f"{self.session[:8]}-{len(self.records)}"}
        place.update({"gitBranch": self.branch} if self.branch else {})
        self.records.append({"type": role, "message": message, "timestamp": stamp(self.time), **more, **place})

    def say(self, step, _):
        self.add("user", step.text)

    def reply(self, step, _):
        self.add("assistant", [{"type": "text", "text": step.text}], message={"stop_reason": "end_turn"})

    def call(self, step, call_id):
        old, new = step.change
        name, arguments, error = {
            "sh": ("Bash", {"command": step.text}, f"Exit code {step.code}\n{step.output}"),
            "read": ("Read", {"file_path": step.text}, "File does not exist."),
            "edit": (
                "Edit",
                {"file_path": step.text, "old_string": old, "new_string": new},
                f"<tool_use_error>String to replace not found in file.\nString: {old}</tool_use_error>",
            ),
        }[step.kind]
        self.add("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}])
        self.time += step.seconds
        result = {"tool_use_id": call_id, "content": error if step.code else step.output, "is_error": bool(step.code)}
        self.add("user", [{"type": "tool_result", **result}], permissionDecision={"source": "config"})


class _Codex(_Host):
    def path(self):
        begun = stamp(self.start)[:19].replace(":", "-")
        return f".codex/sessions/{begun[:10].replace('-', '/')}/rollout-{begun}-{self.session}.jsonl"

    def add(self, kind, **payload):
        self.records.append({"timestamp": stamp(self.time), "type": kind, "payload": payload})

    def begin(self):
        git = {"git": {"branch": self.branch}} if self.branch else {}
        self.add("session_meta", id=self.session, cwd=self.cwd, source="cli", **git)
        self.add("turn_context", cwd=self.cwd, sandbox_policy={"type": "workspace-write"})

    def say(self, step, _):
        self.add("event_msg", type="user_message", message=step.text)

    def reply(self, step, _):
        self.add(
            "response_item", type="message", role="assistant", content=[{"type": "output_text", "text": step.text}]
        )
        self.add("event_msg", type="task_complete")

    def call(self, step, call_id):
        if step.kind == "edit":
            patch = "*** Begin Patch\n*** Update File: {}\n@@\n-{}\n+{}\n*** End Patch\n".format(
                step.text, *step.change
            )
            self.add("response_item", type="custom_tool_call", call_id=call_id, name="apply_patch", input=patch)
            failure = (
                f"apply_patch verification failed: Failed to find expected lines in {step.text}:\n{step.change[0]}"
            )
            output = failure if step.code else "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess."
        else:
            if step.kind == "read":
                step = sh(f"cat {step.text}", f"cat: {step.text}: No such file or directory" * step.code, step.code)
            arguments = {"cmd": step.text, **({"sandbox_permissions": "require_escalated"} if step.escalated else {})}
            self.add(
                "response_item",
                type="function_call",
                name="exec_command",
                arguments=json.dumps(arguments),
                call_id=call_id,
            )
            header = f"Chunk ID: 1a\nWall time: {step.seconds:.4f} seconds\nProcess exited with code {step.code}"
            output = f"{header}\nOriginal token count: 9\nOutput:\n{step.output}"
        self.time += step.seconds
        self.add("response_item", type="function_call_output", call_id=call_id, output=output)


class _Pi(_Host):
    def path(self):
        return f".pi/agent/sessions/-{self.slug}--/{re.sub('[:.]', '-', stamp(self.start))}_{self.session}.jsonl"

    def add(self, role, content, **more):
        ids = {key: more.pop(key) for key in ("toolCallId", "toolName") if key in more}
        message = {"role": role, **ids, "content": [content], **more, "timestamp": int(self.time * 1000)}
        self.records.append({"type": "message", "timestamp": stamp(self.time), "message": message})

    def begin(self):
        header = {"type": "session", "version": 3, "id": self.session, "timestamp": stamp(self.time), "cwd": self.cwd}
        self.records.append(header)

    def say(self, step, _):
        self.add("user", {"type": "text", "text": step.text})

    def reply(self, step, _):
        self.add("assistant", {"type": "text", "text": step.text}, stopReason="stop")

    def call(self, step, call_id):
        old, new = step.change
        name, arguments, error = {
            "sh": ("bash", {"command": step.text}, f"{step.output}\n\nCommand exited with code {step.code}"),
            "read": ("read", {"path": step.text}, f"ENOENT: no such file or directory, access '{step.text}'"),
            "edit": (
                "edit",
                {"path": step.text, "edits": [{"oldText": old, "newText": new}]},
                f"Could not find the exact text in {step.text}.",
            ),
        }[step.kind]
        self.add(
            "assistant", {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments}, stopReason="toolUse"
        )
        self.time += step.seconds
        result = {"type": "text", "text": error if step.code else step.output}
        self.add("toolResult", result, toolCallId=call_id, toolName=name, isError=bool(step.code))
