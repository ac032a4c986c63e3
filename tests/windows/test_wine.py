"""The skill on Windows' Python, under Wine. `make test-windows` fetches that Python and runs these."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from builders import NOT_FOUND, START, say, sh, write
from support import ROOT

from pixel_retro.transcripts import cache

REPO = "C:\\code\\my café"
SKILL = ".claude\\skills\\pixel-retro\\"
RULES = "# Café\r\n\r\n- Keep commits small.\r\n".encode()
RULE = "- Use `py`, not `python3`: Windows has no “python3”."


class Windows:
    """A new Wine prefix, whose user has three sessions in one repository."""

    def __init__(self, top):
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(top),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(top / "wine"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=",  # or Wine offers to download them
            "PIXEL_RETRO_DEBUG": "1",
        }
        self.repo = top
        self.home = self.here(self.python("-c", "import os; print(os.path.expanduser('~'))").strip())
        self.repo = self.here(REPO)
        subprocess.run(["git", "init", "--quiet", self.repo], env=self.env, check=True)
        long = sh("cat notes.txt", "a line\n" * (cache.MIN_BYTES // 20))  # a smaller history is not cached
        steps = (say("Go."), long, sh("python3 x.py", NOT_FOUND.replace("python", "python3"), 127), sh("py x.py"))
        for day, agent in enumerate(("claude", "claude", "codex")):
            write(self.home, agent, *steps, cwd=REPO, start=START + day * 90_000)

    def here(self, path):
        return Path(self.env["WINEPREFIX"], "drive_c", *path.split("\\")[1:])

    def python(self, *arguments):
        """Output is piped, since Wine's Python cannot write to a redirected file."""
        command = ["wine", os.environ["PIXEL_RETRO_WINDOWS_PYTHON"], "-B", *map(str, arguments)]
        done = subprocess.run(command, env=self.env, cwd=self.repo, input=b"", capture_output=True, timeout=600)
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
        return done.stdout.decode()

    def script(self, name, *arguments):
        return json.loads(self.python(SKILL + name, *arguments, "--json"))


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    made = Windows(tmp_path_factory.mktemp("windows"))
    made.python(ROOT / "install.py", ".")
    yield made
    subprocess.run(["wineserver", "--wait"], env=made.env, timeout=120, check=True)


def test_the_skill_is_installed_and_a_second_install_changes_nothing(windows):
    assert windows.python("-c", "import sys; print(sys.platform)").strip() == "win32"
    for skill in (".agents/skills/pixel-retro", ".claude/skills/pixel-retro", ".claude/skills/retro"):
        assert (windows.repo / skill / "SKILL.md").is_file()
    assert json.loads(windows.python(ROOT / "install.py", ".", "--json"))["changes"] == []


def test_a_retro_reads_the_user_s_home_alike_with_workers_and_from_the_cache(windows):
    workers, cached = (windows.script("retro.py", "all", "--jobs", 2)["findings"] for _ in range(2))
    assert [(one["occurrences"], one["recovery"]["command"]) for one in workers] == [(3, "py x.py")]
    assert cached == workers
    assert list(windows.home.glob(".cache/pixel-retro/*/head"))
    assert "python3" in windows.python(SKILL + "retro.py", "all", "--html", "C:\\code\\page.html")
    assert "python3" in windows.here("C:\\code\\page.html").read_text(encoding="utf-8")


def test_an_audit_reads_the_repository_s_instructions(windows):
    (windows.repo / "AGENTS.md").write_bytes(RULES)
    assert "AGENTS.md" in windows.python(SKILL + "audit.py", "all")


def test_a_fix_is_applied_with_the_file_s_line_ends_and_undone_to_the_byte(windows):
    rules = windows.repo / "AGENTS.md"
    rules.write_bytes(RULES)
    [finding] = windows.script("retro.py", "all")["findings"]
    proposal = (
        f"# Use py\n\nThere is no python3.\n\nRefs: {', '.join(finding['refs'])}\n\n```diff AGENTS.md\n+{RULE}\n```\n"
    )
    windows.here("C:\\code\\fix.md").write_bytes(proposal.replace("\n", "\r\n").encode("utf-8-sig"))
    fix = ("verify.py", "proposal", "C:\\code\\fix.md", "--state", "C:\\code\\state")
    windows.script(*fix, "--apply")
    assert rules.read_bytes() == RULES + f"{RULE}\r\n".encode()
    windows.script(*fix, "--undo")
    assert rules.read_bytes() == RULES


def test_an_answer_is_recorded_and_the_next_retro_heeds_it(windows):
    state = ("--state", "C:\\code\\answers")
    [finding] = windows.script("retro.py", "all", *state)["findings"]
    windows.script("ledger.py", "all", "--wontfix", finding["id"], *state)
    assert "\twontfix\t" in windows.here("C:\\code\\answers\\seen.tsv").read_text(encoding="utf-8")
    assert windows.script("retro.py", "all", *state)["findings"] == []
