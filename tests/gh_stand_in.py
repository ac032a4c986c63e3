"""A `gh` that answers `pr view` from a table, in the real program's shapes and words."""

import json

from builders import START, stamp
from support import stand_in

ZERO_DATE = "0001-01-01T00:00:00Z"
FAILURES = {
    "logged_out": (4, "To get started with GitHub CLI, please run:  gh auth login"),
    "bad_token": (1, "HTTP 401: Bad credentials\nTry authenticating with:  gh auth login"),
    "rate_limited": (1, "GraphQL: API rate limit exceeded for user ID 1"),
    "offline": (1, "error connecting to api.github.com"),
    "not_found": (1, "GraphQL: Could not resolve to a PullRequest with the number of 2. (repository.pullRequest)"),
}  # fmt: skip
_PROGRAM = """
import json, os, sys, time
folder = os.path.dirname(os.path.abspath(__file__))
assert sys.argv[1:3] == ["pr", "view"] and sys.argv[4] == "--json" and "GH_FORCE_TTY" not in os.environ
with open(folder + "/asked", "a") as asked:
    asked.write(sys.argv[3] + "\\n")
with open(folder + "/replies.json") as file:
    replies = json.load(file)
reply = replies.get(sys.argv[3], replies.get("*"))
if reply == "hang":
    time.sleep(60)
elif isinstance(reply, list):
    print(reply[1], file=sys.stderr if reply[0] else sys.stdout)
    sys.exit(reply[0])
else:
    print(json.dumps({field: reply[field] for field in sys.argv[5].split(",")}))
"""


def at(seconds):
    return ZERO_DATE if seconds is None else stamp(START + seconds)[:19] + "Z"


def check(name, conclusion, started, completed, workflow="CI"):
    status = "COMPLETED" if conclusion else "QUEUED" if started is None else "IN_PROGRESS"
    run = {"__typename": "CheckRun", "name": name, "workflowName": workflow, "status": status}
    return {**run, "conclusion": conclusion, "startedAt": at(started), "completedAt": at(completed), "detailsUrl": ""}


def status(context, state, posted):
    return {"__typename": "StatusContext", "context": context, "state": state, "targetUrl": "", "startedAt": at(posted)}


def pull(checks, created=10):
    return {"state": "OPEN", "createdAt": at(created), "statusCheckRollup": checks}


def install(folder, replies):
    """Return an environment that finds it. `replies` maps a URL, or "*", to a pull, (exit code, text) or "hang"."""
    path = stand_in(folder, "gh", _PROGRAM)
    (folder / "replies.json").write_text(json.dumps(replies))
    (folder / "asked").write_text("")
    return {"PATH": path, "GH_FORCE_TTY": "1"}


def asked(folder):
    return (folder / "asked").read_text().split()
