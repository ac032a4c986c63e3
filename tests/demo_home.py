"""The invented sessions behind `retro.py --demo`. `python3 tests/demo_home.py` rewrites demo/."""

import json
import shutil
from pathlib import Path

from builders import NOT_FOUND, START, edit, read, reply, say, sh, write

SHOP, DASH = "/home/demo/code/shop-api", "/home/demo/code/web-dash"
BAD_FLAG = "error: unexpected argument '--max' found\n\nUsage: pixel search-content [OPTIONS] <PATTERN>"


CHECKS = [
    {
        "id": "lint",
        "rule": "Run the linter before you finish.",
        "when": "stop",
        "needs": "run (make|pnpm) lint",
        "after": "edit ^src/",
    }
]
SETTINGS = {"hooks": {"Notification": [{"hooks": [{"type": "command", "command": "~/.claude/hooks/notify.sh"}]}]}}


def python(arguments, shell_says=NOT_FOUND):
    return sh(f"python {arguments}", shell_says, 127), sh(f"python3 {arguments}", "ok", seconds=4)


def search(term):
    return sh(f"pixel search-content {term} --max 20", BAD_FLAG, 2), sh(
        f"pixel search-content {term} --limit 20", "a:1"
    )


def blocked(command, path):
    return sh(command, f"fatal: Unable to create '{path}': Read-only file system", 128), sh(command, escalated=True)


def fresh_worktree():
    return sh("pnpm test", "sh: 1: vitest: not found", 127), sh("pnpm install", seconds=40), sh("pnpm test", seconds=9)


def pull_request(repo, number):
    url = f"https://github.com/example-org/{repo}/pull/{number}"
    return sh("git push -u origin HEAD", seconds=3), sh("gh pr create --fill", url, seconds=2)


def asks_for_changelog(wording, after):
    return say(wording, after=after), edit("CHANGELOG.md")


SESSIONS = [
    ("claude", SHOP, [
        say("Round the cart total."), *search("cart_total"), read("src/cart.py"), edit("src/cart.py"),
        sh("python3 -m pytest", "FAILED tests/test_cart.py::test_total - assert 9.999 == 10", 1, 6),
        edit("tests/test_cart.py"), *python("scripts/seed.py"), reply(),
        *asks_for_changelog("Update the changelog too.", 200), *pull_request("shop-api", 41), reply(),
    ]),
    ("codex", SHOP, [
        say("Add a coupon field."), sh("rg -n coupon_code src", "", 1), edit("src/orders.py", fails=True),
        read("src/orders.py"), edit("src/orders.py"), *python("-m pytest"),
        *blocked("git commit -am 'Add coupons'", f"{SHOP}/.git/index.lock"), reply(),
        *asks_for_changelog("Please update the changelog.", 140), reply(),
    ]),
    ("claude", f"{DASH}/.claude/worktrees/theme", [
        say("Add a dark theme."), *search("THEME"), edit("src/theme.ts"), *fresh_worktree(), sh("npm install colord"),
        reply(), say("No, use pnpm here, not npm.", after=300), sh("pnpm add colord"),
        *pull_request("web-dash", 7), reply(),
    ]),
    ("pi", DASH, [
        say("Regenerate the translations."), *python("tools/i18n.py", "zsh:1: command not found: python"),
        sh("grep -rn TODO locales", "", 1), sh("npm run build", seconds=20), reply(),
        say("I told you to use pnpm.", after=60), sh("pnpm build", seconds=20), reply(),
    ]),
    ("codex", DASH, [
        say("Slow the refresh down."), *search("REFRESH_MS"), edit("src/chart.ts"), sh("pnpm lint"),
        *blocked("git checkout -b slow-refresh", f"{DASH}/.git/refs/heads/slow-refresh.lock"), reply(),
        *asks_for_changelog("Can you update the changelog?", 90), reply(),
    ]),
    ("claude", f"{DASH}/.claude/worktrees/legend", [
        say("Fix the legend."), read("legend.ts", fails=True), read("src/legend.ts"), edit("src/legend.ts"),
        *fresh_worktree(), *python("tools/snapshots.py"), reply(),
        *asks_for_changelog("Update the changelog, please.", 260), reply(),
    ]),
]  # fmt: skip


def with_tokens(agent, records):
    """Give each request of the model made-up token counts, as its host writes them."""
    total = 0
    for number, record in enumerate(records):
        new, cached, output = 700 + 15 * number, 20_000 + 900 * number, 120
        message, payload = record.get("message", {}), record.get("payload", {})
        if message.get("role") == "assistant" and agent == "claude":
            message["id"] = f"msg_{record['uuid']}"
            message["usage"] = {"input_tokens": new, "cache_read_input_tokens": cached, "output_tokens": output}
        elif message.get("role") == "assistant":
            message["usage"] = {"input": new, "cacheRead": cached, "output": output}
        yield record
        if payload.get("type", "").endswith("call_output"):
            total += new + cached
            last = {"input_tokens": new + cached, "cached_input_tokens": cached, "output_tokens": output}
            info = {"last_token_usage": last, "total_token_usage": {"input_tokens": total}}
            yield {**record, "type": "event_msg", "payload": {"type": "token_count", "info": info}}


def build(home):
    for number, (agent, cwd, steps) in enumerate(SESSIONS):
        path = write(home, agent, *steps, cwd=cwd, start=START + number * 70_000)
        records = with_tokens(agent, [json.loads(line) for line in path.read_bytes().splitlines()])
        path.write_bytes("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode())
    for name, value in (("checks.json", CHECKS), (".claude/settings.json", SETTINGS)):
        (home / name).write_bytes(f"{json.dumps(value, indent=2)}\n".encode())


if __name__ == "__main__":
    demo = Path(__file__).resolve().parent.parent / "demo"
    shutil.rmtree(demo, ignore_errors=True)
    build(demo)
