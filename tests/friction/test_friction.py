"""Signals, noise rules, grouping, recovery and cost, through the whole retro."""

import pytest
from builders import AGENTS, NOT_FOUND, START, edit, read, say, sh, write
from support import run_json

RED = "FAILED tests/test_cart.py::test_total - assert 9.999 == 10"


@pytest.fixture
def retro(tmp_path):
    def analyse(*sessions, agent="claude", options=(), cwd="/work/shop"):
        for number, steps in enumerate(sessions):
            write(tmp_path, agent, say("Go."), *steps, start=START + 5000 * number, cwd=cwd)
        report = run_json("retro.py", "all", "--all", "--home", tmp_path, *options)
        return report["findings"] + report["also_seen"], report["dropped"]

    return analyse


def test_the_same_failure_is_one_finding_across_agents(tmp_path):
    for agent, cwd in zip(AGENTS, ("/work/shop", "/work/shop/.claude/worktrees/fix", "/work/dash")):
        write(tmp_path, agent, sh("python x.py", NOT_FOUND, 127), sh("ls"), sh("python3 x.py"), cwd=cwd)
    [item] = run_json("retro.py", "all", "--home", tmp_path)["findings"]
    assert item["fingerprints"] == ["python|command not found: python"]
    assert (item["occurrences"], item["sessions"], item["repos"], item["agents"]) == (3, 3, 2, sorted(AGENTS))
    assert item["cost"]["per_occurrence"] == 2
    assert item["score"] == 3 * 2 * 2 * 3
    assert (item["kind"], item["confidence"], item["rule"]) == ("rule_gap", "high", "Use `python3`, not `python`.")


@pytest.mark.parametrize(
    ("steps", "how"),
    [
        ([sh("pixel impact a --max 1", "error: unexpected argument '--max' found", 2), sh("pixel impact a --limit 1")], "`--max → --limit`"),
        ([sh("pixel lookup Cart", "error: unrecognized subcommand 'lookup'", 2), sh("pixel find-symbol Cart")], "`lookup → find-symbol`"),
        ([sh("pixel find-symbol Cart", "pixel: index is corrupt", 1), sh("rg -n Cart")], "fell back to `rg`"),
        ([sh("pixel impact Cart", "pixel: graph is stale", 1), sh("pixel rebuild-graph"), sh("pixel impact Cart")], "after `pixel rebuild-graph`"),
        ([read("cart.py", fails=True), read("src/cart.py")], "in `src/`"),
        ([sh("cat cart.py", "cat: cart.py: No such file or directory", 1), sh("cat src/cart.py")], "in `src/`"),
        ([sh("go test ./...", "zsh:1: command not found: go", 127), sh("mise exec -- go test ./...")], "`mise exec --`"),
        ([sh("python3 a.py", "ModuleNotFoundError: No module named 'yaml'", 1), sh("uv run python3 a.py")], "`uv run`"),
        ([sh("buf lint", "zsh:1: command not found: buf", 127), sh("mise x buf -- buf lint")], "`mise x buf --`"),
        ([sh("yarn build", "bash: yarn: command not found", 127), sh("pnpm build")], "`pnpm`"),
        ([sh("git push", "! [rejected] main -> main (fetch first)", 1), sh("git pull --rebase"), sh("git push")], "after `git pull`"),
        ([sh("npm run e2e", "Error: CI must be set", 1), sh("CI=1 npm run e2e")], "setting CI"),
        ([sh("terraform plan", "Error: Backend initialization required", 1), sh("terraform init"), sh("terraform plan")], "after `terraform init`"),
        ([sh("./gradlew test", "FAILURE: Build failed", 1), sh("export JAVA_HOME=/jdk && ./gradlew test")], "setting JAVA_HOME"),
        ([sh("timeout 60 npm test", "zsh:1: command not found: timeout", 127), sh("npm test")], "dropping `timeout`"),
        ([sh("docker-compose up", "bash: docker-compose: command not found", 127), sh("docker compose up")], "`docker compose`"),
        ([sh("npm install zod", "npm error Unsupported URL Type", 1), sh("pnpm add zod")], "`pnpm`"),
        ([edit("a.py", fails=True), read("a.py"), edit("a.py")], "reading the file"),
        ([sh("deploy app", "Error: no region is set", 1), sh("REGION=eu deploy app --yes")], "another form"),
    ],
)  # fmt: skip
def test_recoveries(retro, steps, how):
    [item], _ = retro(steps)
    assert how in item["recovery"]["how"]


def test_what_ended_an_error_is_read_from_the_try_that_got_past_it(retro):
    items, _ = retro(
        [
            sh("deploy app", "Error: no region is set", 1),
            sh("REGION=eu deploy app", "error: the following required arguments were not provided:\n  --yes", 2),
            sh("REGION=eu deploy app --yes"),
        ]
    )
    assert sorted(item["recovery"]["how"].partition(" by ")[2] for item in items) == [
        "adding `--yes`",
        "setting REGION",
    ]


def test_rereading_the_file_that_a_patch_failed_on_is_a_reread(tmp_path):
    path = write(tmp_path, "codex", edit("src/a.py", fails=True), read("src/b.py"), edit("src/a.py"))
    path.write_text(path.read_text().replace("lines in src/a.py", "lines in src/b.py"))
    [item] = run_json("retro.py", "all", "--home", tmp_path)["also_seen"]
    assert "reading the file" in item["recovery"]["how"]


@pytest.mark.parametrize(("task", "ruled"), [("lint", False), ("typecheck:all", True)])
def test_the_task_that_follows_a_missing_one_is_shown_and_is_a_rule_only_if_named_alike(retro, task, ruled):
    steps = [sh("npm run typecheck", 'npm error Missing script: "typecheck"', 1), sh(f"npm run {task}")]
    [item], _ = retro(steps, steps)
    assert (item["recovery"]["command"], bool(item["rule"])) == (f"npm run {task}", ruled)


@pytest.mark.parametrize(
    ("runner", "error"),
    [
        ("bun run", 'error: Script not found "lint"'),
        ("yarn", 'error Command "lint" not found.'),
        ("yarn", 'Usage Error: Couldn\'t find a script named "lint".'),
        ("rake", "rake aborted!\nDon't know how to build task 'lint'"),
    ],
)
def test_each_runner_s_word_for_a_missing_task_is_known(retro, runner, error):
    steps = [sh(f"{runner} lint", error, 1), sh(f"{runner} test")]
    [item], _ = retro(steps, steps)
    assert item["recovery"]["command"] == f"{runner} test"


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("make verify", "make: *** No rule to make target 'verify'.  Stop."),
        ("python3 -m yaml", "/usr/bin/python3: No module named yaml"),
        ("gh pr view 4", "GraphQL: Projects (classic) is being deprecated"),
    ],
)
def test_an_error_behind_a_pipe_counts_with_its_plain_twin_and_one_read_from_a_log_does_not(retro, command, error):
    steps = [sh(command, error, 1), sh(f"{command} 2>&1 | tail", error), sh("tail old.log", error)]
    [item], _ = retro(steps, steps)
    assert item["occurrences"] == 4


def test_a_binary_for_another_platform_gets_no_rule(retro):
    failing = sh("GOOS=plan9 go test ./a", "fork/exec /tmp/a.test: exec format error", 1)
    [item], _ = retro([failing], [failing])
    assert item["rule"] is None and "another platform" in item["title"]


@pytest.mark.parametrize("following", [sh("ls"), sh("git status"), sh("cat x.py"), sh("rg -n x.py"), read("x.py")])
def test_an_unrelated_next_call_is_no_recovery(retro, following):
    [item], _ = retro([sh("python x.py", NOT_FOUND, 127), following])
    assert item["recovery"] is None
    assert item["cost"]["turns"] == 1


@pytest.mark.parametrize(
    "steps",
    [
        [sh("cargo test", "bash: cargo: command not found", 127), sh("npm test")],
        [sh("go version", "bash: go: command not found", 127), sh("docker version")],
    ],
)
def test_a_call_that_only_looks_alike_is_no_recovery(retro, steps):
    [item], _ = retro(steps, steps)
    assert (item["recovery"], item["rule"]) == (None, None)


@pytest.mark.parametrize(
    "steps",
    [
        [sh("npm i -g pnpm", "npm error Error: EACCES: permission denied", 1), sh("sudo npm i -g pnpm")],
        [sh("git push", "! [rejected] a -> a (fetch first)", 1), sh("git push --force")],
        [sh("pnpm dev", "Error: listen EADDRINUSE :::3000", 1), sh("pkill node"), sh("pnpm dev")],
    ],
)
def test_a_drastic_recovery_is_reported_but_never_made_a_rule(retro, steps):
    [item], _ = retro(steps, steps)
    assert (item["recovery"]["count"], item["rule"]) == (2, None)


def test_tests_that_find_no_database_are_not_the_work(retro):
    down = "E   OperationalError: connection to server, port 5432 failed: Connection refused\nERROR a.py::test_b"
    steps = [sh("pytest", down, 1), sh("docker compose up -d db"), edit("a.py"), sh("pytest")]
    [item], _ = retro(steps, steps)
    assert item["rule"] == "Run `docker compose up -d db` before `pytest`."


def test_cost_is_capped_and_counts_tool_time(retro):
    between = [sh(f"echo {number}") for number in range(14)]
    [item], _ = retro([sh("./sync.sh", "error: no lease", 1, seconds=65), *between, sh("./sync.sh")])
    assert [item["cost"][key] for key in ("per_occurrence", "turns", "seconds", "minutes")] == [12, 12, 65, 1.4]


def test_one_lock_under_three_subcommands_is_one_finding(retro):
    lock = "error: daemon lock held by pid {} (/w/.pixel/daemon.lock)"
    [item], _ = retro(
        [sh(f"pixel {op} a", lock.format(pid), 1) for pid, op in enumerate(["impact", "status", "symbol"])]
    )
    assert (item["occurrences"], len(item["fingerprints"]), item["cost"]["turns"]) == (3, 3, 3)


def test_different_causes_never_merge(retro):
    found, _ = retro(
        [sh(f"{program} x", f"bash: {program}: command not found", 127) for program in ("jq", "yq")],
        [sh("python3 a.py", f"ModuleNotFoundError: No module named '{module}'", 1) for module in ("yaml", "toml")],
        [sh(f"pixel impact a {flag}", f"error: unexpected argument '{flag}' found", 2) for flag in ("--max", "--deep")],
        [sh("node a.js", f"Error: connect ECONNREFUSED 127.0.0.1:{port}", 1) for port in (5432, 6379)],
        [
            sh("./gradlew build", f"FAILURE: Build failed with an exception.\n\n* What went wrong:\n{why}", 1)
            for why in ("> SDK location not found.", "> The plugin requires Java 17 to run.")
        ],
    )
    assert [item["occurrences"] for item in found] == [1] * 10


def test_a_sandbox_that_blocks_several_programs_is_one_finding(retro):
    blocked = [
        sh("cargo build", "error: failed to create directory `/home/a/.cargo/registry`: Read-only file system", 101),
        sh("uv sync", "error: failed to open file `/home/a/.cache/uv/x`: Operation not permitted (os error 1)", 2),
        sh("npm ci", "npm error Error: EPERM: operation not permitted, mkdir '/home/a/.npm/_cacache'", 1),
    ]
    [item], _ = retro(blocked, agent="codex")
    assert (item["signal"], item["kind"], item["occurrences"]) == ("denial", "environment", 3)
    assert '["~/.cache/uv", "~/.cargo/registry", "~/.npm"]' in item["proposal"]


def test_a_host_s_own_worktrees_count_with_the_repository_of_that_name(tmp_path):
    for cwd in ("code/shop", ".codex/worktrees/1a2b/shop", ".claude-worktrees/shop/a", ".claude-worktrees/dash/b"):
        write(tmp_path, "claude", sh("python x.py", NOT_FOUND, 127), cwd=f"/Users/ann/{cwd}")
    [item] = run_json("retro.py", "all", "--home", tmp_path)["findings"]
    assert (item["sessions"], item["repos"]) == (4, 2)


def test_a_worktree_with_nothing_installed_is_one_finding(retro):
    [item], _ = retro(
        [sh("npm test", "sh: 1: vitest: not found", 127), sh("npm ci"), sh("npm test")],
        [sh("node a.js", "Error: Cannot find module 'express'", 1), sh("npm install"), sh("node a.js")],
        [sh("npm run lint", "sh: eslint: command not found", 127)],
        cwd="/work/shop/.claude/worktrees/fix",
    )
    assert item["occurrences"] == 3


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([sh("rg nothing", "", 1)], "not an error"),
        ([sh("pytest", RED, 1), read("a.py"), edit("a.py"), sh("pytest")], "the work"),
        ([sh("pytest | tail", RED), sh("sed -i s/a/b/ a.py")], "the work"),
        ([sh("pytest", "E   ModuleNotFoundError: No module named 'shop.tax'", 2), edit("shop/tax.py"), sh("pytest")], "the work"),
        ([sh("pixel fast-forward", "pixel: NON_FAST_FORWARD: merge-base is abc1234", 1)], "as it is meant to"),
        ([sh("python3 ~/skills/pixel-retro/ledger.py x", "error: x: cannot be read", 1)], "own command"),
        ([sh("python3 -c 'print(d[1])'", "Traceback (most recent call last):\nKeyError: 1", 1)], "on the spot"),
    ],
)  # fmt: skip
def test_noise_is_dropped_with_its_reason(retro, steps, reason):
    found, [dropped] = retro(steps)
    assert found == []
    assert reason in dropped["reason"]


def test_a_red_check_that_passes_with_no_edit_is_friction(retro):
    [item], _ = retro([sh("pytest", RED, 1), sh("pytest"), edit("a.py")])
    assert "unchanged" in item["recovery"]["how"]


def test_the_same_red_result_is_a_loop_when_nothing_is_edited_or_nothing_helps(retro):
    [item], _ = retro([sh("pytest", RED, 1)] * 3 + [edit("a.py")])
    assert (item["signal"], item["occurrences"]) == ("retry_loop", 3)
    found, _ = retro(
        [
            step
            for number in range(5)
            for step in (
                sh("go test", f"a_test.go:{number}: the cart must hold a coupon", 1),
                edit("a.go", f"{number}", f"{number + 1}"),
            )
        ]
    )
    assert sorted(item["occurrences"] for item in found) == [3, 5]


def test_searches_on_one_topic_are_a_loop_unless_an_edit_divides_them(retro):
    searches = [sh("rg applyCoupon src", "", 1), sh("rg -i apply_coupon", "", 1), sh("grep -rn apply-coupon .", "a")]
    assert retro([*searches[:2], edit("a.py"), searches[2]])[0] == []
    assert [item["signal"] for item in retro(searches)[0]] == ["retry_loop"]


def test_polling_is_no_loop(retro):
    assert retro([sh("gh pr checks 4"), sh("sleep 30")] * 4)[0] == []


@pytest.mark.parametrize("agent", AGENTS)
def test_an_edit_undone_is_rework(retro, agent):
    [item], _ = retro(
        [edit("a.py", "x", "y"), edit("a.py", "y", "x"), edit("a.py", "p", "q"), sh("git checkout -- a.py")],
        agent=agent,
    )
    assert (item["signal"], item["occurrences"]) == ("rework", 2)


def test_a_long_command_is_no_finding(retro):
    steps = [sh("cargo build", seconds=90), edit("a.rs", "a", "b"), sh("cargo build", seconds=90)]
    assert retro(steps, steps, agent="codex") == ([], [])


@pytest.mark.parametrize(
    ("step", "signal"),
    [
        (sh("pixel search-content a", "a:1\n⚠ results truncated: returned 50; more matches exist"), "weak_answer"),
        (sh("pixel find-code a", "No matches found."), "weak_answer"),
        (sh("pixel who-calls a", "note: lower bound — 3 same-name call site(s) unresolved"), "weak_answer"),
        (sh("pixel symbol a", "note: 'symbol' is now 'find-symbol'; the old name stays accepted until 1.0"), "drift"),
        (
            sh("pixel status", "note: p.md deployed by `pixel install` differs from the copy in this pixel (0.7)"),
            "drift",
        ),
        (sh("pixel-dev install"), "drift"),
        (sh("pixel impact a", "ok", seconds=6), "slow"),
    ],
)
def test_pixel_s_own_signals(retro, step, signal):
    [item], _ = retro([step], options=("--tool", "pixel"))
    assert (item["signal"], item["kind"], item["tool"]) == (signal, signal, "pixel")


def test_pixel_s_words_inside_a_file_or_a_hit_are_not_a_note(retro):
    quoted = [
        sh("cat notes.md", "No matches found."),
        sh("pixel search-content truncated", "a.rs:1:⚠ results truncated"),
    ]
    assert retro(quoted) == ([], [])


def test_bypass_and_the_tool_filter(retro):
    steps = [
        sh("pixel search-content coupon", "a:1"),
        sh("rg coupon"),
        sh("git blame a.py"),
        sh("python x", NOT_FOUND, 127),
    ]
    assert sorted(item["signal"] for item in retro(steps)[0]) == ["bypass", "failure"]
    found, _ = retro(options=("--tool", "pixel"))
    assert sorted(item["fingerprint"] for item in found) == [
        "git blame|used instead of pixel who-wrote",
        "search-content|searched again natively",
    ]


def test_a_single_session_ranks_below_a_pattern(retro):
    jq = sh("jq . a", "bash: jq: command not found", 127)
    found, _ = retro([sh(f"python {number}.py", NOT_FOUND, 127) for number in range(9)], [jq], [jq])
    assert [(item["tool"], item["confidence"]) for item in found] == [("jq", "high"), ("python", "low")]


@pytest.mark.parametrize(("agreeing", "rule"), [(2, None), (3, "Use `python3`, not `python`.")])
def test_a_rule_needs_more_than_half_of_the_recoveries(retro, agreeing, rule):
    ways = ["python3 x.py"] * agreeing + ["uv run python x.py", "poetry run python x.py"]
    [item], _ = retro(*([sh("python x.py", NOT_FOUND, 127), sh(way)] for way in ways))
    assert (item["recovery"]["count"], item["rule"]) == (agreeing, rule)


def test_a_tie_goes_to_the_smaller_change(retro):
    steps = [sh("./aaa", "", 3), sh("zzz --max 1", "error: unexpected argument '--max' found", 2)]
    found, _ = retro(steps, steps)
    assert found[0]["score"] == found[1]["score"]
    assert [(item["tool"], item["effort"]) for item in found] == [("zzz", "S"), ("aaa", "M")]


@pytest.mark.parametrize("step", ["git config core.hooksPath /dev/null", "pre-commit uninstall"])
def test_a_call_that_passes_once_its_hook_is_off_did_not_pass_unchanged(retro, step):
    steps = [sh("git commit -m x", "error: the commit hook refused this change", 1), sh(step), sh("git commit -m x")]
    [item], _ = retro(steps, steps, steps)
    assert "recovered after" in item["recovery"]["how"] and item["rule"] is None
