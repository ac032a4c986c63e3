"""A PreToolUse guard for Claude Code and Codex: it stops one command, and tells the agent what to run instead.

The host sends the call as JSON on standard input. Exit 2 blocks it and shows standard error to the agent;
exit 0 lets it through. The three constants say what is stopped.
"""

from __future__ import annotations

import json
import re
import sys

PROGRAM = "python"
ARGUMENTS: list[str] = []
ADVICE = "`python` is not installed here. Run the same command with `python3`."

# Heredoc bodies, quoted text, escapes and comments: a program named there is not run.
NOT_CODE = re.compile(
    r"""<<-?[ \t]*['"\\]?(\w+)['"]?(?P<rest>[^\n]*)\n(?:.*?\n)??[ \t]*\1(?=\n|\)|$)"""
    r"""|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|(?<!\S)\#[^\n]*""",
    re.DOTALL,
)
# What may stand before a program: assignments, shell keywords, wrappers and their options.
PREFIX = re.compile(r"\w+=.*|if|then|elif|else|while|until|do|!|\{|env|time|nice|nohup|exec|timeout|-.*|\d[\d.]*[smh]?")


def runs_program(command: str) -> bool:
    code = NOT_CODE.sub(lambda match: match["rest"] or ("" if match[0] == "\\\n" else "_"), command)
    for stage in re.split(r"[;&|()`\n]", code):
        words = [word for word in stage.split() if not PREFIX.fullmatch(word)]
        if "activate" in stage and words[:1] in (["."], ["source"], ["conda"]):
            return False  # a virtual environment brings its own `python`
        if words[:1] == [PROGRAM] and {word.partition("=")[0] for word in stage.split()}.issuperset(ARGUMENTS):
            return True
    return False


def main() -> int:
    call = json.load(sys.stdin)
    if call.get("tool_name") in ("Bash", "PowerShell") and runs_program(call["tool_input"].get("command", "")):
        print(ADVICE, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
