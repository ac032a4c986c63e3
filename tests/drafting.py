"""Made-up histories that call for each kind of fix, and the two commands that draft and apply one."""

import json
from pathlib import Path

from builders import NOT_FOUND, START, say, sh, write
from support import run, run_json

PYTHON = (say("Go."), sh("python x.py", NOT_FOUND, 127), sh("python3 x.py"))
BARE = (say("Go."), sh("npm test", "sh: 1: vitest: not found", 127), sh("npm ci"), sh("npm test"))


class Project:
    """A repository, and a home of transcripts beside it."""

    def __init__(self, root, home):
        self.root, self.home, self.sessions = Path(root), Path(home), 0
        self.file = self.home / "proposal.md"
        self.home.mkdir(exist_ok=True)

    def put(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def history(self, steps, agents=("claude",), cwd=None):
        """Write three sessions or more, a day apart, and return their files."""
        paths = []
        for agent in (agents * 3)[: max(3, len(agents))]:
            self.sessions += 1
            paths.append(write(self.home, agent, *steps, cwd=cwd or self.root, start=START + 90_000 * self.sessions))
        return paths

    def approved(self, command, sessions=3):
        for path in self.history((say("Go."), *[sh(command, seconds=30)] * 3))[:sessions]:
            path.write_text(path.read_text().replace('"source":"config"', '"source":"user_temporary"'))

    def finding(self, title="", *options):
        report = run_json("retro.py", "all", "--all", "--home", self.home, *options, cwd=self.root)
        return next(item for item in report["findings"] + report["also_seen"] if title in item["title"])

    def verify(self, *arguments, code=0):
        return run("verify.py", "proposal", *arguments, "--home", self.home, cwd=self.root, code=code)

    def draft(self, name, *options):
        self.file.write_text(self.verify("--draft", name, *options).stdout, encoding="utf-8")
        return self.file.read_text(encoding="utf-8")

    def check(self, *options, code=0):
        return json.loads(self.verify(self.file, "--json", *options, code=code).stdout)

    def fix(self, title="", *options):
        """Go from a finding to its applied fix, and return the files changed."""
        self.draft("approvals" if title == "approvals" else self.finding(title, *options)["id"], *options)
        return [change["path"] for change in self.check("--apply")["changes"]]
