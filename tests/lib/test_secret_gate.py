"""A secret is revealed in one place and comes back bare in all the others: no command may show or store it."""

import contextlib
import importlib
import io
import json
import shutil
import string
import unicodedata
from types import SimpleNamespace

import pytest
from builders import AGENTS, START, Step, edit, reply, say, sh, stamp, write
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import ROOT, events, run

from lib import redact
from pixel_retro.transcripts import hosts

V = "Zq7f3Kx9Lm2Pw8Rt4Vb6"
KEY_HEAD, KEY_FOOT = "-----BEGIN PRIVATE " + "KEY-----", "-----END PRIVATE KEY-----"
PLACES = {
    "prompt": lambda secret: say(f"use the token {secret} for staging"),
    "prompt, further on": lambda secret: say(f"the password for staging, if you need it: PASSWORD={secret}"),
    "command": lambda secret: sh(f"export API_TOKEN={secret}"),
    "heredoc": lambda secret: sh(f"cat > .env <<EOF\nDB_PASSWORD={secret}\nEOF"),
    "output": lambda secret: sh("./setup", "line\n" * 3000 + f'{{"client_secret": "{secret}"}}\n' + "line\n" * 3000),
    "failed output": lambda secret: sh("./login", f"sent Authorization: Bearer {secret}\nerror: forbidden", 1),
    "file read": lambda secret: Step("read", ".env", f"     1\tAPI_KEY={secret}\n"),
    "reply": lambda secret: reply(f"I set API_KEY={secret} for you."),
}
secrets = st.text(string.ascii_letters + string.digits, min_size=10, max_size=30).map(lambda tail: f"Zq7{tail}x9K")


def call(script, *args):
    """Run a script in this process, which is far quicker, and return all that it printed."""
    out = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(out):
        code = importlib.import_module(script).main([str(word) for word in args])
    assert code in (0, 1) and "internal error" not in out.getvalue(), out.getvalue()
    return code, out.getvalue()


def bare_uses(secret):
    failing = sh(f"shipit deploy {secret}", f"error: {secret} was refused", 1, seconds=70)
    return [
        say(f"always deploy staging with {secret}"),
        edit("a.py"),
        failing,
        sh(f"shipit-auth add {secret}"),
        sh(f"shipit deploy {secret}", f"deployed with {secret}"),
        sh(f"{secret} run", f"bash: {secret}: command not found", 127),
        sh("./long", "error: " + "word " * 56 + secret, 1),  # the line is cut inside the secret
        sh(f"pixel impact {secret}", f"pixel: no symbol {secret}", 1),
        sh("gh pr create --fill", "https://github.com/acme/shop/pull/1"),
        reply(f"Deployed with {secret}."),
        say(f"No, that's wrong: {secret} is for production"),
    ]


def everything_shown_and_stored(folder, secret, reveal, agent, reveal_first):
    home, repo, state = folder / "home", folder / "shop", folder / "state"
    for made in (".git", ".pixel"):
        (repo / made).mkdir(parents=True)
    (repo / "CLAUDE.md").write_text("# Rules\n")
    if agent == "codex" and reveal.kind == "read":  # it has no tool for that
        reveal = sh("cat .env", reveal.output)
    steps = [reveal, *bare_uses(secret)] if reveal_first else [*bare_uses(secret), reveal]
    planted = [write(home, agent, *steps, cwd=repo, start=START + 86400 * day) for day in range(4)]
    logged = {"command": "impact", "args": f"impact {secret}", "cwd": str(repo), "duration_ms": 9000}
    log = [{**logged, "ts_ms": (START + 5000 + n) * 1000, "outcome": "error", "error": f"bad {secret}"} for n in (1, 2)]
    planted.append(repo / ".pixel" / "actions.jsonl")
    planted[-1].write_text("".join(json.dumps(line) + "\n" for line in log))
    options = ("--home", home, "--state", state, "--now", stamp(START + 5 * 86400))
    shown = {}

    def do(*words, code=0):
        ended, shown[words] = call(*words, *options)
        assert code in (None, ended), shown[words]
        return shown[words]

    def as_json(*words):
        text = do(*words, "--json")
        return json.JSONDecoder().raw_decode(text[text.index("{") :])[0]

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(repo)
        refs = [turn["ref"] for turn in as_json("recall", "said", "all")["turns"]]
        theme = {"title": f"Deploy with {secret}", "kind": "request", "refs": refs, "pattern": "deploy staging"}
        planted += [folder / "themes.json", folder / "note.json"]
        planted[-2].write_text(json.dumps([{**theme, "proposal": f"Use {secret}"}]))
        planted[-1].write_text(json.dumps({"tried": f"deploying with {secret}"}))
        themes = ("--themes", planted[-2])
        report = as_json("retro", "all", "--all", *themes)
        findings = report["findings"] + report["also_seen"]
        assert {"failure", "theme"} <= {finding["signal"] for finding in findings}
        session = refs[0].split()[0]
        for line in [
            f"retro all --all --top 99 --html {folder}/retro.html",
            "retro all --json --brief",
            "retro all --public --top 99",
            "retro all --tool pixel --all --json",
            f"retro --session {session} --all --json --html {folder}/session.html",
            "recall said all",
            "recall events all",
            "recall search . --limit 999",
            f"recall search {secret[2:9]}",
            f"recall show {session} --turn 1..200",
            "slow all --json",
            f"lead_time all --no-gh --json --html {folder}/lead.html",
            "adherence all --json",
            f"diagnose {session} --json --bundle {folder}/bundle",
            f"experiments note {folder}/note.json",
        ]:
            do(*line.split())
        for number, finding in enumerate(findings):
            name = finding["id"]
            do("recall", "events", "all", "--finding", name, *themes)
            _, draft = call("verify", "proposal", "--draft", name, "--since", "all", *themes, *options)
            shown["draft", name] = draft
            (folder / "draft.md").write_text(draft)
            do("verify", "proposal", folder / "draft.md", "--apply", code=None)
            words = ("--form", "guidance", "--title", f"Use {secret}", "--hypothesis", secret, "--approved")
            do("experiments", "plan", "--finding", name, "--slug", f"fix{number}", *words, *themes, code=None)
        do("ledger", "all", *themes, "--suggested", ",".join(finding["id"] for finding in findings))
        do("experiments", "scaffold", "fix0")
        do("experiments", "list", "--html", folder / "experiments.html")
        do("experiments", "snapshot", "all", "--all")
    stored = (path for path in folder.rglob("*") if path.is_file() and path not in planted)
    return {**shown, **{path: path.read_text("utf-8") for path in stored}}


@pytest.mark.parametrize("place", PLACES)
@settings(max_examples=2, phases=[Phase.generate])  # an example runs 50 commands: too slow to shrink
@given(secrets, st.sampled_from(AGENTS), st.booleans())
def test_a_secret_revealed_anywhere_is_shown_and_stored_nowhere(tmp_path_factory, place, secret, agent, reveal_first):
    outputs = everything_shown_and_stored(
        tmp_path_factory.mktemp("gate"), secret, PLACES[place](secret), agent, reveal_first
    )
    assert sum("[secret]" in text for text in outputs.values()) > 10
    assert [where for where, text in outputs.items() if secret[:8].lower() in text.lower() or secret[-9:] in text] == []


@pytest.mark.parametrize("agent", AGENTS)
def test_a_large_file_is_looked_up_too(tmp_path, agent):
    padding = [sh(f"cat part{number}", "text\n" * 20_000) for number in range(25)]
    write(tmp_path, agent, *padding, sh("cat .env", f"API_KEY={V}"), *padding, sh(f"./notify {V}"))
    assert events("all", "--home", tmp_path)[-1]["command"] == "./notify [secret]"


def test_a_password_of_plain_letters_is_masked_in_an_error_that_repeats_it(tmp_path):
    write(tmp_path, "pi", sh("cat .env", "PASSWORD=swordfishes"), sh("./in swordfishes", "error: swordfishes?", 1))
    assert events("all", "--home", tmp_path)[-1]["error"] == "error: [secret]?"


def test_a_subagent_is_masked_with_what_its_parent_was_told(tmp_path):
    parent = write(tmp_path, "claude", say(f"the token is {V}"))
    child = write(tmp_path, "claude", sh(f"./notify {V}"), session=parent.stem, cwd="/work/other")
    (parent.with_suffix("") / "subagents").mkdir(parents=True)
    child.rename(parent.with_suffix("") / "subagents" / "agent-a1.jsonl")
    assert [row["command"] for row in events("all", "--home", tmp_path) if "command" in row] == ["./notify [secret]"]


@pytest.mark.parametrize("agent", ["opencode", "opencode-v2", "gemini", "copilot", "claude", "codex-pi"])
def test_every_host_passes_the_gate(tmp_path, monkeypatch, agent):
    home = shutil.copytree(ROOT / "tests" / "recordings" / agent, tmp_path / "home")
    files = hosts.find_files(
        [(name, path) for name, one in hosts.HOSTS.items() for path in one.folders(str(home), {})], []
    )
    # The gate gets a stand-in: a change to `redact` itself would stay in its cache for later tests.
    stand_in = SimpleNamespace(**{**vars(redact), "mask_named": lambda texts: (["gone"] * len(texts), set())})
    monkeypatch.setattr("pixel_retro.transcripts.secrets.redact", stand_in)
    assert {call.command for file in files for call in hosts.read(file).calls} - {""} == {"gone"}


@pytest.mark.parametrize(
    "printed",
    ["{head}\n{body}\n{body}", "{head}\n{body}\n{foot}", "{body}\n{body}\n{foot}", "  1\t{head}\n  2\t{body}"],
)
def test_no_line_of_a_private_key_is_picked_as_the_error(tmp_path, printed):
    body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCMadeUpMadeUp0123456789MadeUpUs8c"
    write(tmp_path, "claude", sh("./show-key", printed.format(head=KEY_HEAD, body=body, foot=KEY_FOOT), 1))
    for command in ("retro.py all --all --json", "recall.py events all", "recall.py search ."):
        assert body[8:30] not in run(*command.split(), "--home", tmp_path).stdout


def test_a_search_cannot_spell_out_a_secret_and_fills_its_limit_from_older_hits(tmp_path):
    write(tmp_path, "pi", say("ticket Zq7f is open"), *[sh("./env", f"API_KEY={V}")] * 5)
    found = json.loads(run("recall.py", "search", "Zq7f", "--limit", 2, "--json", "--home", tmp_path).stdout)
    assert ([hit["text"] for hit in found["hits"]], found["total"]) == (["ticket Zq7f is open"], 1)


def test_no_invisible_character_passes():
    marks = "\u0600\u0601\u0602\u0603\u0604\u0605\u06dd\u070f\u0890\u0891\u08e2\U000110bd\U000110cd"  # these are drawn
    formats = [one for one in map(chr, range(0x110000)) if unicodedata.category(one) == "Cf" and one not in marks]
    hidden = "".join(formats) + "\u034f\u3164\ufe0f\U000e0100"
    for clean in (redact.printable, redact.mask, redact.one_line):
        assert set(clean(f"a{hidden}b")) == set("ab\ufffd")
    assert redact.mask(f"API_TO\u200bKEN={V}") == "API_TOKEN=[secret]"
