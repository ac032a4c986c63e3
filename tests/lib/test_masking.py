"""Each form of secret, through every output and stored file."""

import json

import pytest
from builders import AGENTS, START, edit, reply, say, sh, write
from hypothesis import given
from hypothesis import strategies as st
from support import run, run_json

from lib import redact

# Token shapes are assembled here so that no scanner mistakes this file for a leak.
TAIL = "Zq7" + "x9Kp" * 9
FORMS = {
    "env": ("API_TOKEN={} ./notify", "tok-71c0ffee"),
    "export": ('export DB_PASSWORD="{}" && ./notify', "correct horse 9"),
    "env-letters": ("PGPASSWORD={} psql", "swordfishes"),
    "aws": ("AWS_SECRET_ACCESS_KEY={} aws s3 ls", "wJa1rXUtn/K7MDENG+bPxRfi"),
    "flag": ("./notify --api-key {}", "k3y-of-the-door"),
    "flag-equals": ("./notify --password={}", "hunter2hunter"),
    "bearer": ("curl -H 'Authorization: Bearer {}' x", "b3ar3r.t0k3n-value"),
    "basic": ('curl -H "authorization: Basic {}" x', "dXNlcjpwYXNzd29yZA=="),
    "header": ("curl -H 'X-Api-Key: {}' x", "h3ad3r-key-value"),
    "cookie": ("curl -H 'Cookie: sid={}' x", "c00kie-value-1"),
    "curl-user": ("curl -u ann:{} x", "curl-pa55word"),
    "mysql": ("mysql -uroot -p{} shop", "my5ql-word"),
    "stdin": ("echo {} | docker login --password-stdin -u ann", "p1ped-word"),
    "literal": ("kubectl create secret generic db --from-literal=pw={}", "l1teral-word"),
    "sqlcmd": ("sqlcmd -U sa -P {}", "5qlcmd-word"),
    "keystore": ("keytool -list -storepass {}", "st0re-word"),
    "connection": ('dotnet run --conn "Server=db;Pwd={};"', "c0nnection-word"),
    "login": ("vault login {}", "v4ult-word"),
    "url": ("psql postgres://ann:{}@db.internal/shop", "url-pa55word"),
    "url-at": ("psql postgres://ann:{}@db.internal/shop", "p@ssw0rd-with-at"),
    "query": ("curl 'https://x.test/a?access_token={}&b=1'", "qu3ry-t0ken"),
    "json": ("""curl -d '{{"client_secret": "{}"}}' x""", "json-s3cret"),
    "github": ("./notify {}", "ghp" + "_" + TAIL),
    "github-fine": ("./notify {}", "github" + "_pat_" + TAIL),
    "openai": ("./notify {}", "sk" + "-proj-" + TAIL),
    "slack": ("./notify {}", "xox" + "b-" + TAIL),
    "stripe": ("./notify {}", "sk" + "_live_" + TAIL),
    "aws-id": ("./notify {}", "AKIA" + "ZQ7X9KP2ZQ7X9KP2"),
    "google": ("./notify {}", "AIza" + TAIL),
    "jwt": ("./notify {}", f"eyJ{TAIL}.eyJ{TAIL}.{TAIL}"),
    "key-block": ("./notify '-----BEGIN RSA PRIVATE " + "KEY-----\n{}\n-----END RSA PRIVATE KEY-----'", "MIIE" + TAIL),
    **{
        form: (form, "Zq7f3Kx9Lm2Pw8Rt" + f"{number:02}end4Vb6")
        for number, form in enumerate(
            [
                "helm install x --set store.secretKey={}",
                "az storage ls --connection-string 'AccountName=x;AccountKey={}'",
                "SSHPASS={} sshpass -e ssh host",
                "DB_PASSWORD=ab,{} deploy",
                """curl -d '{{"pass" : "{}"}}' x""",
                "curl -fsSLu ann:{} x",
                "curl -u {}: x",
                "curl -b 'sessionid={}' x",
                "curl 'https://x.test/api?a=b&key={}'",
                "gh secret set NAME -b {}",
                "docker login -u ann --password-stdin <<< {}",
                "aws secretsmanager put-secret-value --secret-string {}",
                "echo 'DB_PASSWORD:      {}'",
                "echo \"'password' => '{}'\"",
                "echo '<password>{}</password>'",
                """echo 'os.environ["API_KEY"] = "{}"'""",
                """echo 'apiKey := "{}"'""",
                "echo the api key for staging is {}",
            ]
        )
    },
    "url-slash": ("psql postgres://ann:{}@db/shop", "with/a-5lash-in"),
    "slack-app": ("./notify {}", "xap" + "p-1-" + TAIL),
    "email": ("./notify {}", "ann.lee@corp.example"),
}
PROSE = {
    "commit": ("git commit -am '{}'", "Invoice Acme twice"),
    "commit-long": ('git -C x commit --message="{}"', "Refund Globex"),
    "commit-heredoc": ("git commit -m \"$(cat <<'EOF'\n{}\nEOF\n)\"", 'Drop "Initech"'),
    "pull-request": ("gh pr create --title '{}' --fill", "Merge Umbrella"),
    "pixel-commit": ("pixel commit -m '{}'", "Bill Hooli"),
    "heredoc": ("./notify <<EOF\n{}\nEOF", "Salary of staff"),
}


@pytest.mark.parametrize(("form", "secret"), [*FORMS.values(), *PROSE.values()], ids=[*FORMS, *PROSE])
def test_each_form_is_masked(form, secret):
    masked = redact.mask_command(form.format(secret))
    assert secret[:6] not in masked and secret[-6:] not in masked


@pytest.mark.parametrize(
    "text",
    [
        "git clone git@github.com:acme/shop.git",
        "npm install react@18.2.0 @types/node",
        "python3 -m pytest -k token",
        "git checkout -b fix-token-refresh",
        'curl -H "Authorization: Bearer $API_TOKEN" x',
        "error: token expired",
        "SyntaxError: Unexpected token '}'",
        "git commit --amend && python3 -m pytest",
        "show the token count, then the key points of the password reset flow",
        "token: 1200 of them, with max_tokens=4096 and token_count: 12",
        "the bearer authentication is a secret sauce",
        "token:这个数量不对，请重新计算一下每个请求的数量",
        "--- PASS: TestV2FetchPack12345 (0.01s)",
        'jq \'{"key": "SHOP-1234"}\' && TOKEN_FILE=/run/token ./app --pwd /work',
        "curl http://localhost:3000/@scope/pkg",
        r"token: ***\n2026-03-01T10:00:00.1234567Z done",
        '{"agent_path": "019a7c01-b449-7aa1-8c3e-1f2e3d4c5b6a", "author": "a1b2c3d4e5f6a7"}',
        'grep "token=" a.txt | grep "b"',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact.mask_command(text) == text


@pytest.mark.parametrize(
    "code", ["token = read_token()", "token=access_token", "secret_key=/etc/app/v2", "password: settings.database"]
)
def test_code_after_the_name_of_a_secret_is_not_hunted_elsewhere(code):
    assert redact.secrets_in(code) == set()


@given(
    st.text("abcXYZ0189-_./+", min_size=8, max_size=40),
    st.sampled_from(["TOKEN", "MY_SECRET", "db_password"]),
    st.text(max_size=30),
)
def test_an_assigned_secret_is_masked_wherever_it_recurs(tail, name, noise):
    secret = "s3" + tail
    masked = redact.mask(f"{noise} {name}={secret} ./run\nrejected {secret}")
    assert secret not in masked


@given(st.text())
def test_printable_text_holds_no_control_character(text):
    shown = redact.printable(text)
    assert not [
        character
        for character in shown
        if (character < " " and character not in "\n\t") or "\x7f" <= character <= "\x9f"
    ]
    assert redact.printable(shown) == shown


def test_no_form_reaches_any_output_or_stored_file(tmp_path):
    home, repo, state = tmp_path / "home", tmp_path / "shop", tmp_path / "state"
    (repo / ".git").mkdir(parents=True)
    failing = [
        sh(form.format(secret), f"error: case {name} refused {secret}", 1) for name, (form, secret) in FORMS.items()
    ]
    failing += [sh(form.format(words), "error: the server said no", 1, seconds=40) for form, words in PROSE.values()]
    told = [say("No, that's wrong. Run " + form.format(secret)) for form, secret in FORMS.values()]
    opened = sh("gh pr create --fill", "https://github.com/acme/shop/pull/1")
    files = [
        write(home, agent, say("Go."), edit("a.py"), *failing, opened, reply(), *told, cwd=repo, start=START + number)
        for number, agent in enumerate(AGENTS)
    ]
    options = ("--home", home, "--state", state, "--now", "2026-03-03")
    report = run_json("retro.py", "all", "--all", *options, cwd=repo)
    items = report["findings"] + report["also_seen"]
    session = items[0]["refs"][0].split()[0]
    run("ledger.py", "-", *options, stdin=json.dumps([item["ledger_item"] for item in items]))
    outputs = [json.dumps(report), (state / "seen.tsv").read_text()]
    (state / "seen.tsv").unlink()
    for command in [
        "retro.py all --all --top 99",
        "retro.py all --public --top 99",
        f"retro.py all --all --top 99 --html {tmp_path}/retro.html",
        f"retro.py --session {session} --all",
        f"retro.py --session {session} --all --json",
        "recall.py events all",
        "recall.py search . --limit 999",
        f"recall.py show {session} --turn 1..200",
        f"lead_time.py all --no-gh --html {tmp_path}/lead.html",
        "experiments.py snapshot all",
        f"diagnose.py {session} --bundle {tmp_path}/bundle",
    ]:
        done = run(*command.split(), *options, cwd=repo)
        outputs.append(done.stdout + done.stderr)
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path not in files]
    everything = "\n".join(outputs + [path.read_text("utf-8") for path in written])
    assert [name for name, (_, secret) in {**FORMS, **PROSE}.items() if secret[-9:] in everything] == []


def test_a_secret_exported_earlier_is_masked_where_it_comes_back_bare(tmp_path):
    write(tmp_path, "pi", sh("export API_KEY=opensesame"), sh("./notify opensesame", "error: who is opensesame?", 1))
    for command in ("retro.py all --json", "recall.py events all"):
        shown = run(*command.split(), "--home", tmp_path).stdout
        assert "who is [secret]" in shown and "opensesame" not in shown
