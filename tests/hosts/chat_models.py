"""The scripted model over two more APIs: Chat Completions, which OpenCode speaks, and Gemini's.

In these clients the model loads a skill by calling a tool, so a step may be a `Skill` as well as a command.
"""

import json
from typing import NamedTuple

from scripted_model import Conversation, Handler, Model, flatten, new_id


class Skill(NamedTuple):
    name: str


class Completions:
    @staticmethod
    def read(request):
        def said(*roles):
            return [flatten(message["content"]) for message in request["messages"] if message["role"] in roles]

        return Conversation(said("system", "user"), said("tool"))

    @staticmethod
    def reply(step):
        delta = {"role": "assistant", "content": "" if step else "Done."}
        if step:
            tool, arguments = ("skill", step._asdict()) if isinstance(step, Skill) else ("bash", {"command": step})
            function = {"name": tool, "arguments": json.dumps({**arguments, "description": "A step"})}
            delta["tool_calls"] = [{"index": 0, "id": new_id("call"), "type": "function", "function": function}]
        ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if step else "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1}
        return [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [ending], "usage": usage}]


class GenerateContent:
    @staticmethod
    def read(request):
        contents = [request["systemInstruction"], *(one for one in request["contents"] if one["role"] == "user")]
        parts = [part for content in contents for part in content["parts"]]
        responses = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
        texts = [part["text"] for part in parts if "text" in part]
        return Conversation(texts, [response.get("output") or response["error"] for response in responses])

    @staticmethod
    def reply(step):
        part = {"text": "Done."}
        if isinstance(step, Skill):
            part = {"functionCall": {"id": new_id("call"), "name": "activate_skill", "args": step._asdict()}}
        elif step:
            part = {"functionCall": {"id": new_id("call"), "name": "run_shell_command", "args": {"command": step}}}
        candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1}}]


class ChatHandler(Handler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        api = Completions if self.path.endswith("/chat/completions") else GenerateContent
        step = self.server.next_command(api.read(request)) if request.get("tools") else None  # else a title
        chunks = [json.dumps(chunk) for chunk in api.reply(step)]
        streams = api is Completions or ":stream" in self.path
        body = "".join(f"data: {chunk}\n\n" for chunk in chunks) if streams else chunks[0]
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if streams else "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


class ChatModel(Model):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = ChatHandler
