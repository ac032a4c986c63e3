"""A home and a state folder in which to run experiments.py, with days counted from the change."""

import contextlib
import io
import json
import sys
from itertools import count

from builders import NOT_FOUND, START, say, sh, stamp, write

import experiments

DAY = 86400
PYTHON = "python|command not found: python"
FAILS = (say("Run it."), sh("python x.py", NOT_FOUND, 127), sh("python3 x.py"))
WORKS = (say("Run it."), sh("python3 x.py"))
UNRELATED = (say("Look around."), sh("ls"), sh("git status"))


class Lab:
    def __init__(self, folder):
        self.home, self.state = folder / "home", folder / "state"
        self.home.mkdir()
        self.minutes = count(1)

    def sessions(self, number, steps, day, agent="claude", **options):
        starts = [START + day * DAY + 60 * next(self.minutes) for _ in range(number)]
        return [write(self.home, agent, *steps, start=start, **options) for start in starts]

    def flags(self, day):
        return ["--home", str(self.home), "--state", str(self.state), "--now", stamp(START + day * DAY)]

    def call(self, *args, day=35, code=0, stdin=""):
        """Run the script in this process, which is far quicker. Returns (stdout, stderr)."""
        out, err, real_stdin = io.StringIO(), io.StringIO(), sys.stdin
        sys.stdin = io.TextIOWrapper(io.BytesIO(stdin.encode()))
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                ended = experiments.main([*map(str, args), *self.flags(day)])
        finally:
            sys.stdin = real_stdin
        assert ended == code and "internal error" not in err.getvalue(), err.getvalue()
        return out.getvalue(), err.getvalue()

    def json(self, *args, **options):
        return json.loads(self.call(*args, "--json", **options)[0])

    def plan(self, fingerprint=PYTHON, *more, slug="fix", **options):
        return self.call(*plan_words(slug, fingerprint), *more, **options)

    def status(self, *more, day=35):
        [item] = self.json("list", *more, day=day)["experiment_status"]
        return item

    def counts(self, *more, day=35):
        """Return (friction, opportunities) before and after."""
        item = self.status(*more, day=day)
        return [(item[side]["friction"], item[side]["opportunities"]) for side in ("before", "after")]

    def stored(self):
        return {path.name: path.read_bytes() for path in self.state.rglob("*") if path.is_file()}


def plan_words(slug, fingerprint):
    described = ["--form", "guidance", "--title", "Run python3", "--hypothesis", "A rule ends the retries"]
    return ["plan", "--slug", slug, *described, "--fingerprint", fingerprint, "--start", stamp(START), "--approved"]
