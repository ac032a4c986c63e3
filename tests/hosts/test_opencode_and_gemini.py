"""The installed skill in the real OpenCode and Gemini CLI. `make test-hosts` runs this with no network."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from chat_models import ChatModel, Skill
from checkout import clean_copy
from clients import DUMMY_KEY, Machine

from pixel_retro.setup.hosts import LOADERS

RULE = "Sign every note with a heron."


class OpenCode:
    name = "opencode"
    SKILL_FOLDER = r"Base directory for this skill: (.+)"
    SWITCHED_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE", "FREE_MODELS")

    @classmethod
    def converse(cls, machine, prompt):
        options = {"baseURL": f"{machine.model.url}/v1", "apiKey": DUMMY_KEY}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}
        config = {
            "model": "scripted/scripted",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": provider},
            "permission": "allow",
        }
        machine.write(machine.home / ".config" / "opencode" / "opencode.json", json.dumps(config))
        env = {f"OPENCODE_DISABLE_{name}": "1" for name in cls.SWITCHED_OFF}
        env |= {"npm_config_offline": "true", "npm_config_registry": machine.model.url}
        # It would download ripgrep to list a skill's files; Codex's package holds one.
        (machine.programs / "rg").symlink_to(min(machine.modules.glob("@openai/codex-*/vendor/*/*/rg")))
        # The platform's own package, which the wrapper's install script would link to.
        programs = sorted(machine.modules.glob("opencode-linux-*/bin/opencode"))
        program = next((one for one in programs if one.parts[-3].endswith("baseline")), programs[0])
        machine.run(program, "run", prompt, env=env)


class Gemini:
    name = "gemini"
    SKILL_FOLDER = r"(?m)^\s*(/.+/pixel-retro)/$"

    @staticmethod
    def converse(machine, prompt):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "tools": {"useRipgrep": False},
        }
        machine.write(machine.home / ".gemini" / "settings.json", json.dumps(settings))
        trusted = {str(machine.project): "TRUST_FOLDER"}
        machine.write(machine.home / ".gemini" / "trustedFolders.json", json.dumps(trusted))
        env = {
            "GEMINI_API_KEY": DUMMY_KEY,
            "GOOGLE_GEMINI_BASE_URL": machine.model.url,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        machine.run(machine.modules / ".bin" / "gemini", "--approval-mode", "yolo", "-p", prompt, env=env)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    assert os.environ.get("PIXEL_RETRO_CLIENTS"), "run these with `make test-hosts`"
    assert Path("/proc/net/route").read_text().count("\n") <= 1, "the clients must have no route out: see offline.sh"
    return clean_copy(tmp_path_factory.mktemp("source"))


@pytest.fixture
def machine(source, tmp_path):
    with ChatModel() as model:
        yield Machine(tmp_path, model, shutil.which("node"))
        model.shutdown()


@pytest.mark.parametrize("where", [".", "--user"])
@pytest.mark.parametrize("client", [OpenCode, Gemini], ids=lambda client: client.name)
def test_the_skill_loads_and_reads_the_running_session(machine, source, client, where):
    machine.run("python3", source / "install.py", where)
    machine.write(machine.project / LOADERS[client.name].new_instructions, RULE)

    def script(arguments):
        """Do as a model would: run a script from the folder that the client gave with the skill."""
        return lambda seen: f"python3 {shlex.quote(re.search(client.SKILL_FOLDER, seen.results[0])[1])}/{arguments}"

    steps = [
        Skill("pixel-retro"),
        "no-such-program",
        script("recall.py events 24h"),
        script("retro.py 24h --json 2>/dev/null"),
    ]
    machine.model.expect(steps)
    client.converse(machine, "Look back over my day")
    seen = machine.model.seen
    assert not machine.model.error, seen.results

    assert "<name>pixel-retro</name>" in seen.text and RULE in seen.text
    skill, _, events, report = seen.results
    assert "# pixel-retro\n" in skill
    found = [json.loads(line) for line in re.findall(r'\{"type".*', events)]
    assert {event["agent"] for event in found} == {client.name}
    assert [event.get("outcome") for event in found[:3]] == [None, "ok", "failed"]
    coverage = json.JSONDecoder().raw_decode(report, report.index("{"))[0]["coverage"][client.name]
    assert (coverage["state"], coverage["sessions"]) == ("fresh", 1)
