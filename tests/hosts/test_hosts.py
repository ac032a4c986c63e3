"""Every documented install, in the real clients. `make test-hosts` installs them and runs this with no network."""

import json
import os
import re
import shlex
import shutil
import time
from pathlib import Path

import pytest
from checkout import clean_copy
from clients import Claude, Codex, Machine, Pi
from scripted_model import Model

BOTH = ("pixel-retro", "retro")
SKILL_IN_PROJECT = ".agents/skills/pixel-retro"


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    assert os.environ.get("PIXEL_RETRO_CLIENTS"), "run these with `make test-hosts`"
    assert Path("/proc/net/route").read_text().count("\n") <= 1, "the clients must have no route out: see offline.sh"
    return clean_copy(tmp_path_factory.mktemp("source"))


@pytest.fixture
def machine(source, tmp_path):
    with Model() as model:
        yield Machine(tmp_path, model, shutil.which("node"))
        model.shutdown()


def by_installer(*flags):
    return lambda client, source: client.machine.run("python3", source / "install.py", *flags)


def by_hand(client, source):
    """A plain copy of the whole repository; its own installer then only adds Claude Code's links."""
    client.machine.run("mkdir", "-p", ".agents/skills")
    client.machine.run("cp", "-r", source, SKILL_IN_PROJECT)
    if isinstance(client, Claude):
        client.machine.run("python3", f"{SKILL_IN_PROJECT}/install.py", ".")


def by_hand_for_claude(client, source):
    client.machine.run("mkdir", "-p", ".claude/skills")
    client.machine.run("cp", "-r", source, ".claude/skills/pixel-retro")


def into_one_folder(client, source):
    """Many projects link one host's skills folder to the other's."""
    client.machine.run("mkdir", "-p", ".agents/skills", ".claude")
    client.machine.run("ln", "-s", "../.agents/skills", ".claude/skills")
    by_installer(".")(client, source)


def by_skills_add(client, source):
    hosts = ("-a", "claude-code", "-a", "codex", "-a", "pi")
    client.machine.run(client.machine.modules / ".bin" / "skills", "add", source, "-y", *hosts)


def by_skills_add_and_links(client, source):
    by_skills_add(client, source)
    client.machine.run("python3", f"{SKILL_IN_PROJECT}/install.py", ".")


def as_plugin(client, source):
    client.add_plugin(source)


INSTALLS = {  # how, and the skills that each host then offers
    "project": (by_installer("."), {Claude: BOTH, Codex: BOTH, Pi: BOTH[:1]}),
    "user": (by_installer("--user"), {Claude: BOTH, Codex: BOTH, Pi: BOTH[:1]}),
    "no-links": (by_installer(".", "--copy"), {Claude: BOTH}),
    "one-folder": (into_one_folder, {Claude: BOTH, Codex: BOTH}),
    "cp": (by_hand, {Claude: BOTH, Codex: BOTH, Pi: BOTH[:1]}),
    "cp-to-claude": (by_hand_for_claude, {Claude: BOTH[:1]}),
    "skills-add": (by_skills_add, {Claude: BOTH[:1], Codex: BOTH, Pi: BOTH[:1]}),
    "skills-add-and-links": (by_skills_add_and_links, {Claude: BOTH}),
    "plugin": (as_plugin, {Claude: BOTH, Codex: BOTH, Pi: BOTH}),
}


def first_command(client, seen):
    """Do as a model would: take the skill's first retro command, and fill in its folder and a window."""
    command = re.search(r'python3 "DIR(/retro\.py)"( WINDOW| --session current)', seen.text)
    folder = re.search(r"`DIR` is `(.+?)`", seen.text)
    assert command and folder, f"the skill names no script, or no folder: {seen.text[-5000:]}"
    script = folder[1].replace("${CLAUDE_SKILL_DIR}", client.skill_folder(seen)) + command[1]
    return f"python3 {shlex.quote(script)}{command[2].replace('WINDOW', '24h')} --json"


def json_in(output):
    assert "{" in output, output
    return json.JSONDecoder().raw_decode(output[output.index("{") :])[0]


@pytest.mark.parametrize(
    ("way", "host"),
    [pytest.param(way, host, id=f"{way}-{host.name}") for way, (_, hosts) in INSTALLS.items() for host in hosts],
)
def test_the_skills_load_and_their_scripts_run(machine, source, way, host):
    client = host(machine)
    install, offered = INSTALLS[way]
    install(client, source)

    prompt = client.invocation("pixel-retro", way == "plugin") + " 24h"
    seen = client.ask(prompt, lambda seen: first_command(client, seen))
    assert "\n# pixel-retro\n" in seen.text
    coverage = json_in(seen.results[0])["coverage"][host.name]
    assert (coverage["state"], coverage["sessions"]) == ("fresh", 1)

    if "retro" in offered[host]:
        prompt = client.invocation("retro", way == "plugin") + " the slow tests"
        seen = client.ask(prompt, lambda seen: first_command(client, seen))
        assert "\n# retro\n" in seen.text and "the slow tests" in seen.text
        report = json_in(seen.results[0])
        assert (report["session"]["agent"], report["session"]["id"]) == (host.name, client.session)
        assert Path(report["skill_folder"], "recall.py").is_file()


def test_the_marketplace_passes_strict_validation(machine, source):
    assert "Validation passed" in Claude(machine).command("plugin", "validate", "--strict", source)


@pytest.mark.parametrize("host", [Claude, Codex], ids=lambda host: host.name)
def test_current_is_the_running_session_even_when_another_is_newer(machine, source, host):
    client = host(machine)
    by_installer(".")(client, source)
    client.ask("Another window on the same project")
    [other] = client.transcripts()
    next_year = re.sub(r'("timestamp":")(\d{4})', lambda year: f"{year[1]}{int(year[2]) + 1}", other.read_text())
    assert next_year != other.read_text()
    other.write_text(next_year)
    os.utime(other, (time.time() + 3600,) * 2)

    seen = client.ask("This one", f"python3 {SKILL_IN_PROJECT}/retro.py --session current --json")
    assert json_in(seen.results[0])["session"]["id"] == client.session


def test_in_codexs_read_only_sandbox_reports_print_and_a_write_gives_the_way_out(machine, source):
    codex = Codex(machine)
    by_installer(".")(codex, source)
    item = {"fingerprint": "python|command not found: python", "verdict": "picked", "ref": "codex:01234567 #1"}
    machine.write(machine.project / "items.json", json.dumps([item]))
    write = f"python3 {SKILL_IN_PROJECT}/ledger.py items.json"
    retro = f"python3 {SKILL_IN_PROJECT}/retro.py"
    steps = ("touch probe", f"{retro} --demo --jobs 2", f"{retro} --json", f"{retro} --session current --json", write)

    seen = codex.ask("A retro, please", *(f'{step} 2>&1; echo "exit $?"' for step in steps), sandbox="read-only")
    probe, demo, window, session, refusal = (result.strip() for result in seen.results)
    assert probe.endswith("exit 1") and not (machine.project / "probe").exists()
    assert all(result.endswith("exit 0") for result in (demo, window, session))
    assert "command not found" in demo
    assert json_in(window)["coverage"]["codex"]["sessions"] == 1
    assert json_in(session)["session"]["id"] == codex.session
    assert re.fullmatch(r"error: cannot write .*seen\.tsv .*outside the sandbox.*--state.*\nexit 1", refusal)
    assert not list(machine.home.rglob("seen.tsv"))

    codex.ask("Take the way out", f"{write} --state state")
    assert "\tpicked\t" in (machine.project / "state" / "seen.tsv").read_text()
