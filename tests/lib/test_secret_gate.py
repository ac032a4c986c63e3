"""A secret is named in one session and comes back bare in others, on any host: no command may show or store it."""

import json
import os
import random
import re
import shutil
import string
import unicodedata
from types import SimpleNamespace

import pytest
from builders import AGENTS, START, Step, edit, reply, say, sh, stamp, write
from support import ROOT, call, events, run

from lib import redact
from pixel_retro.transcripts import cache, hosts
from pixel_retro.transcripts.hosts.table import HOSTS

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
    "sentence": lambda secret: say(f"Le mot de passe de la base est {secret}, connecte-toi."),
    "address": lambda secret: sh(f"psql postgres://shop:{secret}@db.internal/shop"),
    "reply": lambda secret: reply(f"I set API_KEY={secret} for you."),
}
SHAPES = [  # `#` is drawn from the letters beside it
    ("Zq7##########x9K", string.ascii_letters + string.digits),
    ("e3f##############################9", "0123456789abcdef"),
    ("k3y#####-7###-4###-a###-###########1", "0123456789abcdef"),
    ("Wn4######+Lr8######_Qp2", string.ascii_letters),
    ("tr0ut#####2024x", string.ascii_lowercase),
    ("Gl4cier!#####77", string.ascii_lowercase),
]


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


def on_the_other_hosts(home, repo, said):
    """Write one prompt and one command for each host that `builders` lacks."""
    time, run = START + 3000, {"command": f"echo {said}"}
    storage, made = ".local/share/opencode/storage", {"time": {"created": time * 1000}}
    files = {
        ".gemini/tmp/shop/chats/session-a.jsonl": [
            {"sessionId": "gem00001", "startTime": time},
            {"id": "m1", "timestamp": time, "type": "user", "content": said},
        ],
        ".copilot/session-state/cop00001.jsonl": [
            {"type": "user.message", "data": {"content": said}, "id": "e1", "timestamp": time},
            {
                "type": "assistant.message",
                "data": {"toolRequests": [{"toolCallId": "c", "name": "bash", "arguments": run}]},
                "id": "e2",
                "timestamp": time,
            },
        ],
        ".cursor/projects/shop/agent-transcripts/cur00001.jsonl": [
            {"role": "user", "message": {"content": [{"type": "text", "text": said}]}}
        ],
        f"{storage}/session/p/ses_1.json": [{"directory": str(repo), **made}],
        f"{storage}/message/ses_1/msg_1.json": [{"role": "user", **made}],
        f"{storage}/part/msg_1/prt_1.json": [{"type": "text", "text": said}],
        repo / ".pixir/sessions/pix00001.ndjson": [
            {"type": "user_message", "ts": stamp(time - 5), "data": {"text": said}},
            {"type": "tool_call", "ts": stamp(time), "data": {"call_id": "c", "name": "bash", "args": run}},
        ],
    }
    for name, records in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        os.utime(home / name, (time, time))


def everything_shown_and_stored(folder, patch, chance, secrets):
    home, repo, state = folder / "home", folder / "shop", folder / "state"
    for made in (".git", ".pixel"):
        (repo / made).mkdir(parents=True)
    (repo / "CLAUDE.md").write_text("# Rules\n")
    patch.chdir(repo)
    patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    patch.setattr(cache, "MIN_BYTES", 0)
    options = ("--home", home, "--state", state, "--now", stamp(START + 5 * 86400))
    shown = {}

    def do(*words, code=0):
        ended, shown[words] = call(*words, *options)
        assert code in (None, ended), shown[words]
        return shown[words]

    def as_json(*words):
        text = do(*words, "--json")
        return json.JSONDecoder().raw_decode(text[text.index("{") :])[0]

    secret, every = secrets[0], " ".join(secrets)
    for day in range(4):
        steps = [*bare_uses(secret), sh(f"./notify {every}", f"error: {every}", 1), reply(every), say(f"try {every}")]
        write(home, chance.choice(AGENTS), *steps, cwd=repo, start=START + 86400 * day)
    on_the_other_hosts(home, repo, f"try {every}")
    logged = {"command": "impact", "args": f"impact {secret}", "cwd": str(repo), "duration_ms": 9000}
    log = [{**logged, "ts_ms": (START + 5000 + n) * 1000, "outcome": "error", "error": f"bad {secret}"} for n in (1, 2)]
    (repo / ".pixel" / "actions.jsonl").write_text("".join(json.dumps(line) + "\n" for line in log))
    assert call("retro", "all", *options)[0] == call("recall", "said", "all", *options)[0] == 0  # cached while unnamed
    for number, (one, place) in enumerate(zip(secrets, chance.sample(sorted(PLACES), len(PLACES)))):
        agent = chance.choice(("claude", "pi") if place == "file read" else AGENTS)  # Codex has no tool to read
        write(home, agent, PLACES[place](one), cwd="/work/other", start=START + 86400 * chance.randrange(4) + number)

    turns = as_json("recall", "said", "all")["turns"]
    refs = [turn["ref"] for turn in turns if "deploy staging" in turn["text"]]
    theme = {"title": f"Deploy with {secret}", "kind": "request", "refs": refs, "pattern": "deploy staging"}
    (folder / "themes.json").write_text(json.dumps([{**theme, "proposal": f"Use {secret}"}]))
    (folder / "note.json").write_text(json.dumps({"tried": f"deploying with {every}"}))
    planted = {path for path in folder.rglob("*") if folder / "cache" not in path.parents}
    themes = ("--themes", folder / "themes.json")
    report = as_json("retro", "all", "--all", *themes)
    findings = report["findings"] + report["also_seen"]
    assert {"failure", "theme"} <= {finding["signal"] for finding in findings}
    sessions = as_json("recall", "sessions", "all")["sessions"]
    assert {one["agent"] for one in sessions} == set(HOSTS)
    for line in [
        f"retro all --all --top 99 --html {folder}/retro.html",
        "retro all --json --brief",
        "retro all --public --top 99",
        "retro all --tool pixel --all --json",
        f"retro --session {refs[0].split()[0]} --all --json --html {folder}/session.html",
        "recall events all",
        f"recall events --session {refs[0].split()[0]}",
        "recall search . --limit 999",
        f"recall search {secret[:3]}",
        "audit all --all",
        "slow all --json",
        f"lead_time all --no-gh --json --html {folder}/lead.html",
        "adherence all --json",
        f"experiments note {folder}/note.json",
    ]:
        do(*line.split())
    for number, session in enumerate(one["ref"] for one in sessions):
        do("recall", "show", session, "--turn", "1..200", *["--no-cache"] * (number == 0))
        do("diagnose", session, "--json", "--bundle", folder / f"bundle{number}", code=None)
    do("recall", "evidence", *(finding["id"] for finding in findings), "--ref", *refs, *themes)
    for number, name in enumerate(finding["id"] for finding in findings):
        do("recall", "events", "all", "--finding", name, *themes)
        do("verify", "proposal", "--draft", name, "--since", "all", *themes, code=None)
        words = ("--form", "guidance", "--title", f"Use {secret}", "--hypothesis", secret, "--approved")
        do("experiments", "plan", "--finding", name, "--slug", f"fix{number}", *words, *themes, code=None)
    do("ledger", "all", *themes, "--suggested", ",".join(finding["id"] for finding in findings))
    do("experiments", "list", "--html", folder / "experiments.html")
    do("experiments", "snapshot", "all", "--all")
    stored = [path for path in folder.rglob("*") if path.is_file() and path not in planted]
    assert any(path.name == "events" for path in stored)
    return {**shown, **{path: path.read_bytes().decode("latin-1") for path in stored}}


@pytest.mark.parametrize("seed", range(int(os.environ.get("PIXEL_RETRO_SEEDS", "6"))))
def test_a_secret_named_in_any_session_is_shown_and_stored_nowhere(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    shapes = chance.sample(SHAPES * 2, len(PLACES))
    secrets = ["".join(chance.choice(some) if one == "#" else one for one in shape) for shape, some in shapes]
    outputs = everything_shown_and_stored(tmp_path, monkeypatch, chance, secrets)
    assert sum("[secret]" in text for text in outputs.values()) > 20
    pieces = [piece.lower() for secret in secrets for piece in (secret[:11], secret[-9:])]
    leaks = [(where, piece) for where, text in outputs.items() for piece in pieces if piece in text.lower()]
    assert not leaks, leaks[:5]


def test_only_the_scan_and_the_excerpts_read_a_transcript_for_showing():
    """They know what other sessions named. A diagnosis is told it, and a replay runs the command as it was."""
    reading = {
        path.parent.name
        for path in [*ROOT.glob("*.py"), *ROOT.glob("pixel_retro/**/*.py")]
        if re.search(r"\bhosts\.(?:read|reader_of)\(", path.read_text("utf-8"))
    }
    assert reading <= {"transcripts", "incident", "pixel"}


def test_a_long_word_that_is_named_as_a_secret_takes_no_time():
    assert redact.is_unmistakable("abcdefgh" * 20 + "!x")


@pytest.mark.parametrize("agent", AGENTS)
def test_a_large_file_is_looked_up_too(tmp_path, agent):
    padding = [sh(f"cat part{number}", "text\n" * 20_000) for number in range(25)]
    write(tmp_path, agent, *padding, sh("cat .env", f"API_KEY={V}"), *padding, sh(f"./notify {V}"))
    assert events("all", "--home", tmp_path)[-1]["command"] == "./notify [secret]"


def test_an_error_that_is_cut_inside_another_session_s_secret_keeps_none_of_it(tmp_path):
    write(tmp_path, "claude", sh(f"export API_TOKEN={V}"))
    write(tmp_path, "pi", sh("./long", "error: " + "word " * 56 + V, 1), start=START + 99)
    assert events("all", "--home", tmp_path)[-1]["error"].endswith("word …")


def test_a_password_of_plain_letters_is_masked_in_an_error_that_repeats_it(tmp_path):
    write(tmp_path, "pi", sh("cat .env", "PASSWORD=swordfishes"), sh("./in swordfishes", "error: swordfishes?", 1))
    assert events("all", "--home", tmp_path)[-1]["error"] == "error: [secret]?"


@pytest.mark.parametrize(
    ("sentence", "password"),
    [
        ("the password is {}", "84629173"),
        ("密码是{}", "739182"),
        ("my pw is {}!", "Blu3berry"),
        ("la clave es {}", "Verano2025x"),
        ('the passphrase is "{}", type it', "plum horse battery staple"),
        ("use password '{}' to log in", "purplemonkey"),
        ("the password is\n\n{}\n", "Mango7falls"),
        ("the password is {} and the user is bob", "mapletreehouse"),
        ("the password for db.example.com is {}", "orchidgarden"),
        ("the password on staging2 is {}", "Kiwi7x"),
        ("das Passwort ist {}", "Grüße2024x"),
        ("le mot de passe est {}", "Mango7Falls"),
        ("salasana on {}", "Kesa24"),
    ],
)
def test_a_password_of_any_shape_is_masked_in_a_sentence(sentence, password):
    assert redact.mask(sentence.format(password)) == sentence.format("[secret]")


@pytest.mark.parametrize(
    "said",
    [
        "the password reset page is broken.",
        "the password test fails on python3.12",
        "use argon2id for the password, not PBKDF2-SHA256",
        "the token is base64-encoded",
        "the signing key 1Password holds",
        "Load key id_ed25519: invalid format",
        "Access denied for user 'root' (using password: YES)",
        "cd a && pwd && TAG=abc123x make",
    ],
)
def test_talk_of_passwords_is_left_as_it_was(said):
    assert redact.mask(said, redact.told_in(said)) == said


def test_a_subagent_is_masked_with_what_its_parent_was_told(tmp_path):
    parent = write(tmp_path, "claude", say(f"the token is {V}"))
    child = write(tmp_path, "claude", sh(f"./notify {V}"), session=parent.stem, cwd="/work/other")
    (parent.with_suffix("") / "subagents").mkdir(parents=True)
    child.rename(parent.with_suffix("") / "subagents" / "agent-a1.jsonl")
    assert [row["command"] for row in events("all", "--home", tmp_path) if "command" in row] == ["./notify [secret]"]


@pytest.mark.parametrize("agent", ["opencode", "opencode-v2", "gemini", "copilot", "claude", "codex-pi"])
def test_every_host_passes_the_gate(tmp_path, monkeypatch, agent):
    home = shutil.copytree(ROOT / "tests" / "recordings" / agent, tmp_path / "home")
    files = hosts.find_files([(name, path) for name, one in HOSTS.items() for path in one.folders(str(home), {})], [])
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
