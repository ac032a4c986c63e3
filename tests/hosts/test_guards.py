"""A guard, proposed and applied by verify.py, at work in the real clients."""

import json

import pytest
from builders import START, edit, reply, say, sh, write
from clients import Claude, Codex
from test_hosts import machine, source  # noqa: F401 (fixtures)

WORDS = "Run `make check` first."
CHECKS = [
    {"id": "commit", "rule": WORDS, "when": "run git commit", "needs": "run make check", "after": r"edit \.py$"},
    {"id": "done", "rule": "Lint before you finish.", "when": "stop", "needs": "run lint", "after": r"edit \.js$"},
]
EDIT, COMMIT = "echo $RANDOM >> a.py", "git add -A && git commit -m Change"
EACH = pytest.mark.parametrize("host", [Claude, Codex], ids=lambda host: host.name)


class Guarded:
    def __init__(self, machine, source, host, *options):  # noqa: F811
        self.machine, self.source, self.client = machine, source, host(machine)
        history, checks, proposal = (machine.home / name for name in ("history", "checks.json", "proposal.md"))
        for day in range(3):
            steps = (say("Go."), edit("a.py"), edit("a.js"), sh(COMMIT), reply())
            write(history, host.name, *steps, cwd=machine.project, start=START + day * 86400)
        checks.write_text(json.dumps(CHECKS))
        for check in CHECKS:
            proposal.write_text(
                self.script("verify.py", "guard", check["id"], "--checks", checks, "--home", history, *options)
            )
            self.script("verify.py", "proposal", proposal, "--apply", "--home", history)
        machine.write(machine.home / ".gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n")
        machine.write(machine.project / "README.md", "Shop\n")
        machine.run("git", "add", "-A")
        machine.run("git", "commit", "-m", "Start")
        self.client.trust_hooks()

    def script(self, name, *arguments):
        return self.machine.run("python3", self.source / name, *arguments)

    def ask(self, *steps, **options):
        """Return, for each step, whether the guard stopped it."""
        if self.client.name == "codex":
            options["sandbox"] = "danger-full-access"  # its sandbox allows no commit
        return [WORDS in result for result in self.client.ask("Change it", *steps, **options).results]

    def commits(self):
        return self.machine.run("git", "log", "--all", "--format=%s").count("Change")

    def counted(self, name):
        return next(one for one in json.loads(self.script("audit.py", "--json"))["checks"] if one["id"] == name)


@EACH
def test_a_commit_is_stopped_once_and_the_stop_is_counted(machine, source, host):  # noqa: F811
    guarded = Guarded(machine, source, host)
    steps = (EDIT, COMMIT, COMMIT, EDIT, "make check", COMMIT)  # there is no Makefile: a check counts even if it fails
    assert guarded.ask(*steps) == [False, True, False, False, False, False]
    assert guarded.commits() == 2
    counted = guarded.counted("commit")
    assert (counted["guard_stops"], counted["after"]) == (1, {"kept": 1, "broken": 1, "unclear": 0})


@EACH
def test_the_agent_is_sent_back_once_before_it_finishes(machine, source, host):  # noqa: F811
    guarded = Guarded(machine, source, host)
    guarded.ask("touch a.js")
    assert machine.model.request.count("Rule guard (done): Lint before you finish.") in (1, 2)  # Claude Code repeats it
    counted = guarded.counted("done")
    assert (counted["guard_stops"], counted["after"]["broken"]) == (1, 1)


@EACH
def test_work_goes_on_once_the_script_is_deleted(machine, source, host):  # noqa: F811
    guarded = Guarded(machine, source, host)
    assert not any(guarded.ask(EDIT, "touch a.js; rm .agents/guard.local/guard.py", COMMIT))
    assert guarded.commits() == 1 and "Rule guard" not in machine.model.request


@EACH
@pytest.mark.parametrize("options", [(), ("--shared",)], ids=("personal", "shared"))
def test_it_holds_in_a_linked_worktree(machine, source, host, options):  # noqa: F811
    guarded = Guarded(machine, source, host, *options)
    if host is Claude:
        stopped = guarded.ask(EDIT, COMMIT, COMMIT, more=("--worktree", "side"))
    else:
        side = machine.project.parent / "side"
        machine.run("git", "worktree", "add", side)
        (side / ".codex").mkdir(exist_ok=True)  # with this folder, it gets the main checkout's hooks
        machine.project = side
        stopped = guarded.ask(EDIT, COMMIT, COMMIT)
    assert (stopped, guarded.commits()) == ([False, True, False], 1)
