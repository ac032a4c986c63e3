"""A model on loopback that runs the shell commands it is given, over Anthropic's and OpenAI's streaming APIs.

It keeps no state: the results already in a request say which step is next, so a client's retry does no harm.
"""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Conversation(NamedTuple):
    """What the client has sent the model."""

    texts: list  # of the user's role, where clients put a skill's text
    results: list  # of the tools, in order

    @property
    def text(self):
        return "\n".join(self.texts)


def flatten(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


class Messages:
    """Claude Code's API."""

    @staticmethod
    def read(request):
        seen = Conversation([], [])
        for message in request["messages"]:
            content = message["content"] if message["role"] == "user" else []
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if block["type"] == "text":
                    seen.texts.append(block["text"])
                elif block["type"] == "tool_result":
                    seen.results.append(flatten(block.get("content", "")))
        return seen

    @staticmethod
    def reply(request, command):
        if command:
            block = {"type": "tool_use", "id": new_id("toolu"), "name": "Bash", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command, "timeout": 300_000})}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": request["model"]}
        return [
            {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if command else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]


class Responses:
    """Codex's API, which pi speaks too."""

    STILL_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)

    @classmethod
    def read(cls, request):
        seen, output = Conversation([], []), ""
        for item in request["input"]:
            if item.get("role") == "user":
                seen.texts.append(flatten(item["content"]))
            elif item.get("type") == "function_call_output":
                header, body = cls.split(item)
                output += body
                if not cls.STILL_RUNNING.search(header):
                    seen.results.append(output)
                    output = ""
        return seen

    @staticmethod
    def split(item):
        """Part Codex's header from the output; pi sends none."""
        text = flatten(item["output"])
        header, marker, body = text.partition("\nOutput:\n")
        return (header, body) if marker else ("", text)

    @classmethod
    def reply(cls, request, command):
        outputs = [item for item in request["input"] if item.get("type") == "function_call_output"]
        running = outputs and cls.STILL_RUNNING.search(cls.split(outputs[-1])[0])
        if running:  # on a busy machine, Codex hands a command back before it ends
            item = cls.call("write_stdin", session_id=int(running[1]), chars="", yield_time_ms=30_000)
        elif not command:
            content = [{"type": "output_text", "text": "Done.", "annotations": []}]
            item = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}
        elif any(tool.get("name") == "bash" for tool in request["tools"]):
            item = cls.call("bash", command=command)
        else:
            item = cls.call("exec_command", cmd=command, login=False, yield_time_ms=30_000)
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        response = {"id": new_id("resp"), "status": "completed", "usage": usage}
        return [
            {"type": "response.created", "response": {"id": response["id"]}},
            {"type": "response.output_item.added", "output_index": 0, "item": item},
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": response},
        ]

    @staticmethod
    def call(name, **arguments):
        ids = {"id": new_id("fc"), "call_id": new_id("call")}
        return {"type": "function_call", **ids, "name": name, "arguments": json.dumps(arguments)}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        api = {"/v1/messages": Messages, "/v1/responses": Responses}.get(self.path.partition("?")[0])
        if not api:
            self.send_error(404)
            return
        command = None
        if request.get("tools"):  # else it asks for a title
            self.server.request = json.dumps(request, ensure_ascii=False)
            command = self.server.next_command(api.read(request))
        events = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in api.reply(request, command))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(events)))
        self.end_headers()
        self.wfile.write(events.encode())

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.expect([])
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def expect(self, steps):
        """Script the next conversation. A step is a command, or a function from the conversation so far to one."""
        self.steps, self.seen, self.error = steps, None, None
        self.request = ""  # the last one, whole

    def next_command(self, seen):
        self.seen = seen
        if len(seen.results) >= len(self.steps):
            return None
        step = self.steps[len(seen.results)]
        try:
            return step(seen) if callable(step) else step
        except Exception as error:  # end the turn; the test's thread raises it
            self.error = error
            return None
