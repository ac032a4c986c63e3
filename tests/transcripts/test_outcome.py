"""How a command ended, from its exit code and output, across toolchains."""

import pytest

from lib.shell import Shell
from pixel_retro.transcripts.calls import commands, outcome
from pixel_retro.transcripts.events import Call


def settled(command, output, code, sandboxed=False):
    call = Call(1, 0.0, "id", "Bash", "shell", "/work/shop", command)
    outcome.settle(call, output, bool(code), code, sandboxed)
    return call


@pytest.mark.parametrize(
    "said",
    [
        "bash: python: command not found",
        "/bin/bash: line 1: python: command not found",
        "/usr/bin/bash: eval: line 3: python: command not found",
        "zsh:1: command not found: python",
        "(eval):1: command not found: python",
        "zsh: command not found: python",
        "/bin/sh: 1: python: not found",
        "fish: Unknown command: python",
        "pyenv: python: command not found",
        "env: ‘python’: No such file or directory",
        "timeout: failed to run command 'python': No such file or directory",
        "'python' is not recognized as an internal or external command,",
        "python : The term 'python' is not recognized as the name of a cmdlet, function, script file",
        "bash: python : commande introuvable",
        "\x1b[31mbash: python: command not found\x1b[0m",
    ],
)
def test_every_shell_gives_one_fingerprint_for_a_missing_program(said):
    call = settled("cd app && python -m pytest -x", said, 127)
    assert call.faults[0].fingerprint == "python|command not found: python"


CAUSES = [
    ("git push origin main", "To host:a/b.git\n ! [rejected]        main -> main (fetch first)\nerror: failed to push some refs to 'host:a/b.git'\nhint: Updates were rejected", "error", "git push|! [rejected] _ (fetch first)"),
    ("git add -A && git commit -m x && git push", "fatal: The current branch fix has no upstream branch.\nTo push the current branch, use\n\n    git push --set-upstream origin fix", "error", "git push|The current branch _ has no upstream branch."),
    ("git add gone.txt && git commit -m x", "fatal: pathspec 'gone.txt' did not match any files", "error", "git add|pathspec _ did not match any files"),
    ("git commit -m x", "fatal: Unable to create '/w/.git/index.lock': File exists.\n\nAnother git process seems to be running", "lock", "git commit|Unable to create _: File exists."),
    ("cd web && npm test", "bash: line 1: cd: web: No such file or directory", "missing_file", "cd|cd: _: No such file or directory"),
    ("cd web && npm test", "(eval):cd:1: no such file or directory: web", "missing_file", "cd|cd: _: No such file or directory"),
    ("cat Makefile", "cat: Makefile: No such file or directory", "missing_file", "cat|cat: _: No such file or directory"),
    ("python3 gen.py", "Traceback (most recent call last):\n  File \"gen.py\", line 1, in <module>\n    import yaml\nModuleNotFoundError: No module named 'yaml'", "missing_module", "python3|ModuleNotFoundError: No module named 'yaml'"),
    ("node a.js", "node:internal/modules/cjs/loader:1228\n  throw err;\n\nError: Cannot find module 'express'\nRequire stack:\n- /w/a.js", "missing_module", "node|Cannot find module 'express'"),
    ("npm run tset", "npm error Missing script: \"tset\"\nnpm error\nnpm error Did you mean this?", "usage", 'npm run tset|Missing script: "tset"'),
    ("pixel search-content a --max 3", "error: unexpected argument '--max' found\n\n  tip: use '-- --max'\n\nUsage: pixel", "usage", "search-content|unexpected argument '--max' found"),
    ("pixel --metrics off symbol Cart", "note: 'symbol' is now 'find-symbol'; the old name stays accepted until 1.0\npixel: built graph.db on first use (9 ms)\npixel: bad path /a/b: No such file or directory (os error 2)", "missing_file", "find-symbol|bad path _: No such file or directory (os error _)"),
    ("pixel commit", "error: the following required arguments were not provided:\n  --request-id <ID>\n", "usage", "commit|the following required arguments were not provided: --request-id"),
    ("grep -P 'a' f", "grep: invalid option -- P\nusage: grep [-abc]", "usage", "grep|grep: invalid option -- P"),
    ("rg 'a(' src", "rg: regex parse error:\n    (?:a()\n    ^\nerror: unclosed group", "error", "rg|unclosed group"),
    ("gh pr view 3 --json checks", 'Unknown JSON field: "checks"\nAvailable fields:', "usage", 'gh pr view|Unknown JSON field: "checks"'),
    ("cargo test", "   Compiling a v0.1.0\nwarning: unused import\nerror[E0425]: cannot find value `x` in this scope\n --> src/a.rs:2:5\nerror: could not compile `a`", "diagnostic", "cargo test|error[E0425]: cannot find value _ in this scope"),
    ("./gradlew build", "> Task :compileJava FAILED\n/w/A.java:3: error: cannot find symbol\n\nFAILURE: Build failed with an exception.", "diagnostic", "gradlew build|_: error: cannot find symbol"),
    ("pytest", "    def test_denied():\n>       raise PermissionError('Permission denied')\nE       AssertionError: assert 'command not found' == 1\nFAILED tests/a.py::test_denied - AssertionError", "test", "pytest|FAILED _::test_denied - AssertionError"),
    ("npx jest", "FAIL src/a.test.js\n  ● cart › adds items\n\n    expect(received).toBe(expected)\nTests: 1 failed", "test", "npx jest|● cart › adds items"),
    ("bundle exec rspec", "Failures:\n\n1 example, 1 failure\n\nrspec ./spec/a_spec.rb:4 # Cart adds", "test", "bundle exec rspec|rspec _ # Cart adds"),
    ("docker ps", "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?", "service_down", "docker ps|Cannot connect to the Docker daemon at _. Is the docker daemon running?"),
    ("npm run dev", "Error: listen EADDRINUSE: address already in use :::3000\n    at Server.listen", "port_in_use", "npm run dev|listen EADDRINUSE: address already in use :::_"),
    ("pip install x", "error: externally-managed-environment\n\n× This environment is externally managed", "error", "pip install|externally-managed-environment"),
    (".venv/bin/pytest", "bash: .venv/bin/pytest: No such file or directory", "not_installed", "pytest|_: No such file or directory"),
    ("./run.sh", "bash: line 1: ./run.sh: Permission denied", "permission", "run.sh|_: Permission denied"),
    ("curl -f x", "curl: (22) The requested URL returned error: 404", "error", "curl|curl: (_) The requested URL returned error: 404"),
    ("make deploy", "make: *** No rule to make target 'deploy'.  Stop.", "usage", "make deploy|make: *** No rule to make target 'deploy'. Stop."),
    ("echo \"a", "bash: -c: line 1: unexpected EOF while looking for matching `\"'", "shell_syntax", "echo|unexpected EOF while looking for matching `\"'"),
    ("git push -u origin x && gh pr create --fill", "git@github.com: Permission denied (publickey).\nfatal: Could not read from remote repository.", "auth", "git push|_: Permission denied (publickey)."),
    ("cargo fmt && cargo clippy && cargo test", "error: 'cargo-clippy' is not installed for the toolchain '1.80'.", "error", "cargo clippy|_ is not installed for the toolchain _."),
    ("go build && go vet && go test | tail", "a.go:3:1: unreachable code", "diagnostic", "go vet|_: unreachable code"),
    ("./sync.sh", "usage: sync.sh FOLDER", "usage", "sync.sh|usage: _ FOLDER"),
    ("./sync.sh", "", "silent", "sync.sh|no error message"),
]  # fmt: skip


@pytest.mark.parametrize(("command", "output", "family", "fingerprint"), CAUSES)
def test_the_cause_line_and_the_failing_stage(command, output, family, fingerprint):
    call = settled(command, output, 1)
    assert (call.outcome, call.faults[0].family, call.faults[0].fingerprint) == ("failed", family, fingerprint)


@pytest.mark.parametrize(
    ("command", "output", "code"),
    [
        ("rg -n foo src", "", 1),
        ("cd src && grep -q foo a && echo found", "", 1),
        ("git log --oneline | grep fix", "", 1),
        ("npm test 2>&1 | grep FAIL", "", 1),
        ("diff a b", "1c1\n< error: one\n---\n> error: two", 1),
        ("git diff --exit-code", "-raise Error('Permission denied')\n+pass", 1),
        ("test -f x && cat x", "", 1),
        ("which yarn", "yarn not found", 1),
        ("command -v go", "", 1),
        ("ls .env", "ls: cannot access '.env': No such file or directory", 2),
        ("cat .nvmrc 2>/dev/null", "", 1),
        ("find . -name '*.py' | xargs grep -l foo", "", 123),
        ("git merge-base --is-ancestor a b", "", 1),
        ("gh pr checks 4", "build\tfail\t1m\thttps://example.com", 1),
        ("gh pr checks 4", "build\tpending\t0\thttps://example.com", 8),
        ("./tool --help", "error: usage:\n  tool run", 1),
        ("git status --short; rg TODO", " M error.py", 1),
        ("lsof -i :3000", "", 1),
        ("kubectl diff -f a.yaml", "-  replicas: 1\n+  replicas: 2", 1),
        ("terraform plan -detailed-exitcode", "Plan: 1 to add, 0 to change, 0 to destroy.", 2),
        ("systemctl is-active nginx", "inactive", 3),
    ],
)
def test_an_exit_code_that_is_an_answer(command, output, code):
    assert settled(command, output, code).outcome == "benign"


@pytest.mark.parametrize(
    ("command", "output", "code"),
    [
        ("rg foo gone", "rg: gone: No such file or directory (os error 2)", 2),
        ("rg foo src/*.zig", "zsh:1: no matches found: src/*.zig", 1),
        ("rg foo", "bash: rg: command not found", 127),
        ("grep -R foo . && go test ./...", "./a.go:1:foo\n--- FAIL: TestA (0.00s)\nFAIL", 1),
        ("git diff nope", "fatal: ambiguous argument 'nope': unknown revision", 128),
    ],
)
def test_a_search_can_still_be_a_real_mistake(command, output, code):
    assert settled(command, output, code).outcome == "failed"


@pytest.mark.parametrize(
    ("command", "output", "fingerprint"),
    [
        ("python x.py 2>&1 | tail -5", "bash: python: command not found", "python|command not found: python"),
        ("python x.py || true", "bash: python: command not found", "python|command not found: python"),
        ("cat a; jq . b | head", "{}\nbash: jq: command not found", "jq|command not found: jq"),
        ("pixel impact a 2>&1 | head", "pixel: index is corrupt", "impact|index is corrupt"),
        ("git push 2>&1 | tail -1", "fatal: not a git repository", "git push|not a git repository"),
        ("cat gone.txt | head", "cat: gone.txt: No such file or directory", "cat|cat: _: No such file or directory"),
        ("bundle exec rspec | tail", "3 examples, 1 failure", "bundle exec rspec|_ examples, _ failure"),
        ("terraform plan 2>&1 | tail", "│ Error: No credentials found", "terraform plan|No credentials found"),
        ("pytest -q | tail -2", "FAILED a.py::test_b\n1 failed in 2s", "pytest|FAILED _::test_b"),
    ],
)
def test_a_failure_that_a_pipe_hid(command, output, fingerprint):
    call = settled(command, output, 0)
    assert (call.outcome, call.masked, call.faults[0].fingerprint) == ("failed", True, fingerprint)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cat ci.log | tail", "bash: python: command not found\nerror: build failed\nFAILED a.py::test_b"),
        ("gh run view 1 --log-failed | tail", "error: could not compile\nFAILED a.py::test_b"),
        ("git diff | head", "+fatal: not a git repository\n+error: x"),
        ("git show HEAD:ci.log | head", "error: boom"),
        ("docker logs web | tail", "error: connection lost"),
        ("pixel search-content error | head", "src/a.py:1:error: boom"),
        ("pixel find-symbol a | head", "pixel: built graph.db on first use (12 ms)\nsrc/a.py:1"),
        ("pytest -q | tail -1", "12 passed, 0 failed, no errors"),
        ("echo 'bash: foo: command not found' | tee notes", "bash: foo: command not found"),
        ("python --version || python3 --version", "bash: python: command not found\nPython 3.12"),
        ("go test ./... | tail", "a_test.go:12: error path taken as expected\nok  \tshop\t0.1s"),
        ("./deploy.sh", "error: retrying\ndone"),
    ],
)
def test_error_text_in_a_success_is_not_a_failure(command, output):
    assert settled(command, output, 0).outcome == "ok"


def test_a_permission_error_is_the_sandbox_only_inside_one():
    said = "mkdir: cannot create directory '/home/a/.cache/x': Read-only file system"
    assert settled("mkdir ~/.cache/x", said, 1, sandboxed=True).outcome == "denied"
    assert settled("mkdir ~/.cache/x", said, 1).outcome == "failed"
    assert settled("./run.sh", "bash: ./run.sh: Permission denied", 126, sandboxed=True).outcome == "failed"


@pytest.mark.parametrize(
    ("output", "urls"),
    [
        ("Warning: 1 uncommitted change\nhttps://github.com/a/b/pull/7\n", ("https://github.com/a/b/pull/7",)),
        ('a pull request for branch "x" into branch "main" already exists:\nhttps://github.com/a/b/pull/7', ()),
        ("already exists:\nhttps://github.com/a/b/pull/7\nhttps://github.com/a/b/pull/7", ()),
        ("remote: https://github.com/a/b/pull/new/x", ()),
    ],
)
def test_only_a_created_pull_request_keeps_its_url(output, urls):
    assert settled("gh pr create --fill 2>&1 | tail -3", output, 0).pull_urls == urls


def in_powershell(command, output, code):
    call = Call(1, 0.0, "id", "PowerShell", "shell", "D:\\shop", command, shell=Shell.POWERSHELL)
    outcome.settle(call, output, bool(code), code)
    return call


@pytest.mark.parametrize(
    ("command", "output", "code", "family", "subject"),
    [
        ("python3 a.py", "Python was not found; run without arguments to install from the Microsoft Store", 9009, "missing_program", "python3"),
        ("tox -q; echo done", "tox: The term 'tox' is not recognized as a name of a cmdlet, function\r\ndone", 0, "missing_program", "tox"),
        ("gc a.txt; echo done", "Get-Content: Cannot find path 'D:\\shop\\a.txt' because it does not exist.\r\ndone", 0, "missing_file", ""),
        ("ls -la", "Get-ChildItem : A parameter cannot be found that matches parameter name 'la'.", 1, "usage", "la"),
    ],
)  # fmt: skip
def test_windows_errors(command, output, code, family, subject):
    [fault] = in_powershell(command, output, code).faults
    assert (fault.family, fault.subject) == (family, subject)


@pytest.mark.parametrize("command", ["Select-String -Path a.cs -Pattern heat", "sls heat a.cs | select -First 5"])
def test_powershell_s_search_is_a_search(command):
    stages = in_powershell(command, "", 0).stages
    main = stages[commands.main_stage(stages)]
    assert (commands.is_search(main), commands.search_term(main)) == (True, "heat")


@pytest.mark.parametrize("reader", ["Get-Content", "gc", "type", "cat"])
def test_an_error_in_a_file_that_powershell_prints_is_not_a_failure(reader):
    assert in_powershell(f"{reader} ci.log | Select-Object -Last 9", "error: too cold", 0).outcome == "ok"


def test_with_no_exit_code_a_refused_argument_is_still_seen():
    call = Call(1, 0.0, "id", "exec", "shell", "/work/shop", "git status -s && cargo test heat glaze")
    outcome.settle(call, " M a.rs\nerror: unexpected argument 'glaze' found\n\nUsage: cargo test", None)
    assert (call.outcome, call.faults[0].command, call.faults[0].family) == ("failed", "cargo test", "usage")


KEY = "Zm9yIGEgdGVzdCBvbmx5IGFuZCBub3QgYSBrZXkgYXQgYWxsMDEyMzQ1Njc4OQ"


@pytest.mark.parametrize(
    "output",
    [
        f"-----BEGIN EC PRIVATE KEY-----\n{KEY}\n{KEY}",
        f"-----BEGIN PRIVATE KEY-----\n{(KEY + chr(10)) * 4000}",
        *(f"{'. ' * 99}API_TOKEN={KEY} {'. ' * gap}: connection refused" for gap in range(200, 250, 7)),
    ],
)
def test_a_secret_is_masked_before_a_line_is_picked_or_cut(output):
    [fault] = settled("./deploy.sh", output, 1).faults[:1]
    assert KEY[-12:] not in fault.line


BUN = "a.test.ts:\n# Unhandled error between tests\n-----\n{}\n-----\n\n 0 pass\n 1 fail\n 1 error"
NO_DAYJS = "error: Cannot find package 'dayjs' from 'a.ts'"


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("Error: push failed: " + "| wait\b\b\b\b\b\b" * 80 + "host is down", "Error: push failed: host is down"),
        ("".join(f"fetching {n}%\r" for n in range(99)) + "fatal: early EOF", "fatal: early EOF"),
        ("\x1b[1G⠋ wait\x1b[2K" * 90 + "\x1b[1G⠙ error: quota spent", "error: quota spent"),
        (BUN.format(NO_DAYJS), NO_DAYJS),
        ("\n".join(f"@shop/cart test: {row}" for row in BUN.format(NO_DAYJS).split("\n")), NO_DAYJS),
        (BUN.format("TypeError: env is not a function"), "TypeError: env is not a function"),
        ("FAIL a.test.js\n  ● Test suite failed to run\n\n    SyntaxError: bad token\nTests: 1 failed", "SyntaxError: bad token"),
        ("# .\nno Go files in /shop\nFAIL\t. [setup failed]\nok  \tshop/a\t1s\nFAIL", "no Go files in /shop"),
        ("FAIL\tshop [setup failed]\nok  \tshop/a\t1s", "FAIL shop [setup failed]"),
        ("Error: push failed: " + "| wait\x1b[6D" * 80 + "host is down", "Error: push failed: host is down"),
        ("ERROR: test_a (unittest.loader._FailedTest.test_a)\nTraceback (most recent call last):\nKeyError: 'URL'", "KeyError: 'URL'"),
        ("# shop\nld: cannot find -lkafka\nFAIL\tshop [build failed]\nFAIL", "ld: cannot find -lkafka"),
        ("FAIL\tshop [build failed]\n--- FAIL: TestA (0.3s)\nstep 7 is fine", "FAIL shop [build failed]"),
        ("panic: URL is not set\nFAIL\tshop\t0.1s\nFAIL", "panic: URL is not set"),
        ("--- FAIL: TestA (0.00s)\npanic: nil map\nFAIL\tshop\t0.1s", "--- FAIL: TestA (0.00s)"),
        ("Error: logged on purpose by a passing test\n 8 pass\n 1 fail", "1 fail"),
    ],
)  # fmt: skip
def test_a_spinner_or_a_tally_does_not_hide_the_cause(output, line):
    assert settled("make test", output, 1).faults[0].line == line
    if "setup failed" in output:
        assert settled("go test ./... 2>&1 | tail", output, 0).faults[0].line == line


def test_a_piped_pixel_error_counts_but_a_hit_that_quotes_one_does_not():
    error = "Error: cache segment 7 is unreadable\nhint: see pixel doctor"
    assert (
        settled("pixel find-symbol a 2>&1 | tail -5", error, 0).faults
        == settled("pixel find-symbol a", error, 3).faults
    )
    assert not settled("pixel search-content Error | tail -5", f"a.log:3\n{error}", 0).faults
    assert not settled("tail -2 old.log | cat", error, 0).faults
