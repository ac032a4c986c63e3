"""The real clients, each run with a scratch home, a dummy key and the scripted model."""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path

DUMMY_KEY = "dummy-key-for-the-scripted-model"
WAIT_SECONDS = 600


class Machine:
    """A new user's home and an empty repository, far from the skill's source."""

    def __init__(self, folder, model, node):
        self.model = model
        self.modules = Path(os.environ["PIXEL_RETRO_CLIENTS"]) / "node_modules"
        self.home, self.project, self.programs = folder / "home", folder / "my project", folder / "bin"
        for made in (self.home, self.project, self.programs, folder / "tmp"):
            made.mkdir()
        (self.programs / "node").symlink_to(node)
        (self.programs / "python3").symlink_to(
            os.path.realpath(sys.executable)
        )  # bare, outside the virtual environment
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": f"{self.programs}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "DISABLE_TELEMETRY": "1",
            "DO_NOT_TRACK": "1",
        }
        self.run("git", "init", "--quiet")

    def run(self, *command, env=None):
        """Run a program in the project, which must succeed, and return its standard output."""
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.project,
            env={**self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=WAIT_SECONDS,
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


class Client:
    """A subclass has `command`, which runs the client, and `converse`, which returns the new session's id."""

    def __init__(self, machine):
        self.machine = machine

    def ask(self, prompt, *steps, **options):
        """Type a prompt in a new session, have the model run `steps`, and return what the model was sent."""
        model, marker = self.machine.model, uuid.uuid4().hex

        def once_logged(_):
            """Clients write their transcript in the background, and no real model answers as fast as this one."""
            deadline = time.monotonic() + WAIT_SECONDS / 4
            while not any(marker.encode() in path.read_bytes() for path in self.transcripts()):
                assert time.monotonic() < deadline, "the client wrote no transcript"
                time.sleep(0.05)
            return "true"

        opening = [f"echo {marker}", once_logged]
        model.expect([*opening, *steps])
        self.session = self.converse(prompt, **options)
        if model.error:
            raise model.error
        assert model.seen and len(model.seen.results) == len(opening) + len(steps), model.seen
        return model.seen._replace(results=model.seen.results[len(opening) :])

    def trust_hooks(self):
        """Do what the user must before a project's hooks run."""

    def transcripts(self):
        return list((self.machine.home / self.TRANSCRIPTS).rglob("*.jsonl"))

    def skill_folder(self, seen):
        """Return the invoked skill's folder, from what this client tells a model."""
        found = re.search(self.SKILL_FOLDER, seen.text)
        assert found, f"no skill was loaded: {seen.text[-1000:]}"
        return found[1]


class Claude(Client):
    name = "claude"
    TRANSCRIPTS = ".claude/projects"
    HOOKS = ".claude/settings.json"
    SKILL_FOLDER = r"Base directory for this skill: (.+)"

    def command(self, *arguments):
        # The platform's own package, which the wrapper's install script would link to.
        program = min(self.machine.modules.glob("@anthropic-ai/claude-code-*/claude"))
        env = {
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "ANTHROPIC_BASE_URL": self.machine.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        return self.machine.run(program, *arguments, env=env)

    def converse(self, prompt, allowed="Bash", more=()):
        """What is not allowed would prompt, which with nobody there is a refusal."""
        options = ("--output-format", "json", "--permission-mode", "manual", *more)
        options += ("--allowedTools", allowed) if allowed else ()
        return json.loads(self.command("-p", prompt, *options))["session_id"]

    def add_plugin(self, source):
        self.command("plugin", "marketplace", "add", source)
        self.command("plugin", "install", "pixel-retro@pixel-retro")

    def invocation(self, skill, plugin=False):
        return f"/{skill}"


class Codex(Client):
    name = "codex"
    TRANSCRIPTS = ".codex/sessions"
    HOOKS = ".codex/hooks.json"
    SKILL_FOLDER = r"<skill>\n<name>.*</name>\n<path>(.+)/SKILL\.md</path>"
    CONFIG = """
        model = "gpt-5.5"
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        features = {{ remote_plugin = false, apps = false, daemon_updates = false }}
        [model_providers.scripted]
        name = "scripted"
        base_url = "{url}/v1"
        wire_api = "responses"
        env_key = "SCRIPTED_KEY"
    """

    def __init__(self, machine):
        super().__init__(machine)
        machine.write(machine.home / ".codex" / "config.toml", self.CONFIG.format(url=machine.model.url))

    def command(self, *arguments):
        return self.machine.run(self.machine.modules / ".bin" / "codex", *arguments, env={"SCRIPTED_KEY": DUMMY_KEY})

    def converse(self, prompt, sandbox="workspace-write"):
        # Where it may write, its sandbox can leave an empty .git behind, which would make all of /tmp a repository.
        not_in_tmp = ("-c", "sandbox_workspace_write.exclude_slash_tmp=true")
        events = self.command("exec", "--json", *not_in_tmp, "--sandbox", sandbox, prompt)
        return json.loads(events.splitlines()[0])["thread_id"]

    def trust_hooks(self):
        """Trust the project, then each hook that the client lists for it, as `/hooks` does."""
        config = self.machine.home / ".codex" / "config.toml"
        config.write_text(f'{config.read_text()}\n[projects."{self.machine.project}"]\ntrust_level = "trusted"\n')
        listed = self.request("hooks/list", {"cwds": [str(self.machine.project)]})["data"][0]["hooks"]
        assert listed, "Codex found no hook"
        for hook in listed:
            trust = f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
            config.write_text(config.read_text() + trust)

    def request(self, method, params):
        """Ask the app server one thing."""
        hello = {"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "0"}}}
        messages = (hello, {"method": "initialized"}, {"id": 1, "method": method, "params": params})
        command, pipe = [self.machine.modules / ".bin" / "codex", "app-server"], subprocess.PIPE
        env = {**self.machine.env, "SCRIPTED_KEY": DUMMY_KEY}
        with subprocess.Popen(command, cwd=self.machine.project, env=env, stdin=pipe, stdout=pipe, text=True) as server:
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            answer = next(answer for answer in map(json.loads, server.stdout) if answer.get("id") == 1)
            server.communicate(timeout=WAIT_SECONDS)
        return answer["result"]

    def add_plugin(self, source):
        self.command("plugin", "marketplace", "add", source)
        self.command("plugin", "add", "pixel-retro@pixel-retro")

    def invocation(self, skill, plugin=False):
        return f"$pixel-retro:{skill}" if plugin else f"${skill}"


class Pi(Client):
    name = "pi"
    TRANSCRIPTS = ".pi/agent/sessions"
    SKILL_FOLDER = r'<skill name=".*" location="(.+)/SKILL\.md">'

    def __init__(self, machine):
        super().__init__(machine)
        provider = {"baseUrl": f"{machine.model.url}/v1", "api": "openai-responses", "apiKey": DUMMY_KEY}
        models = {"providers": {"scripted": {**provider, "models": [{"id": "scripted"}]}}}
        machine.write(machine.home / ".pi" / "agent" / "models.json", json.dumps(models))

    def command(self, *arguments):
        env = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        return self.machine.run(self.machine.modules / ".bin" / "pi", *arguments, env=env)

    def converse(self, prompt):
        events = self.command("--provider", "scripted", "--model", "scripted", "--mode", "json", "-p", prompt)
        return json.loads(events.splitlines()[0])["id"]

    def add_plugin(self, source):
        self.command("install", source)

    def invocation(self, skill, plugin=False):
        return f"/skill:{skill}"
