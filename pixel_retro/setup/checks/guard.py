"""A hook for Claude Code and Codex that holds the agent to the rules in the JSON files beside it.

A step that would break a rule is stopped once, with the rule's words; the second try goes through.
It runs nothing, and notes what the agent has done in one small temporary file for each session.
If it fails, or is deleted, work goes on. pixel-retro wrote it, and counts past sessions with the same code.
"""

from __future__ import annotations

import json
import os
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

ADVICE = "Follow the rule first. If it does not apply here, try again: you are stopped only once."
MAX_LINE_CHARS = 20_000  # of a longer command line, heredocs aside, only the start is read
HEREDOC = r"""(?s)(?<!<)<<-?[ \t]*['"\\]?(\w+)['"]?([^\n]*)\n(?:.*?\n)??[ \t]*\1\b"""
INNER = r"\$\((?:[^()]|\([^()]*\))*\)"  # $(a command)
QUOTED = rf"""\$'(?:\\.|[^'\\])*'?|'[^']*'?|"(?:\\.|{INNER}|[^"\\])*"?"""
TOKEN = rf"""(?s)#[^\n]*|(\d?[<>]+[&|]?|&>+)|([;&|()`\n])|((?:{QUOTED}|{INNER}|\\.|[^\s;&|()`<>'"\\])+)"""
# What may stand before a program: a variable, a keyword of the shell, a wrapper, and the wrapper's options.
PREFIX = r"\w+=.*|[$=-].*|\d[\d.]*[smh]?|[!{]|if|then|elif|else|while|until|do"
PROJECT = r"^\$(?:\{?CLAUDE_PROJECT_DIR\}?|\(git rev-parse --show-toplevel\))"
WRAPPERS = {"env", "time", "timeout", "gtimeout", "nice", "nohup", "sudo", "exec", "xargs", "stdbuf", "rtk"}
SHELLS = {"sh", "bash", "zsh", "dash", "pwsh", "powershell"}
READERS = {"cat", "head", "tail", "sed", "nl", "less", "bat", "get-content", "gc"}
WRITERS = {"tee", "touch", "rm", "mv", "set-content", "add-content", "out-file"}


class Step(NamedTuple):
    kind: str  # run, edit, read, skill or stop
    spellings: tuple[str, ...] = ("",)  # a command as typed, and without its wrappers; a path; a name
    inside: bool = True  # it happened in the repository


class Place(NamedTuple):
    folder: str
    roots: tuple[str, ...]  # the repository's checkouts

    def at(self, path: str) -> Place:
        path = re.sub(PROJECT, lambda _: self.roots[0], path.replace("\\", "/"))
        if self.folder[1:2] == ":":
            path = re.sub(r"^/(\w)(?=/)", r"\1:", path)  # as Git Bash spells a drive
        whole = path[1:2] == ":" or path.startswith(("~", "$", "%"))
        return Place(posixpath.normpath(path if whole else posixpath.join(self.folder, path)), self.roots)

    def in_repository(self) -> str | None:
        for root in self.roots:
            from_home = re.sub(r"^(?:\w:)?/(?:home|Users)/[^/]+|^/root\b", "~", root)
            for start in (root, from_home):
                if f"{self.folder}/".lower().startswith(f"{start}/".lower()):
                    return re.sub(r"^\.(?:claude/)?worktrees/[^/]+/", "", self.folder[len(start) + 1 :])
        return None


def file_steps(kind: str, path: str, place: Place) -> Iterator[Step]:
    file = place.at(path)
    relative = file.in_repository()
    yield Step(kind, (relative or file.folder,), relative is not None)
    if kind == "read" and file.folder.endswith("/SKILL.md"):  # how Codex takes up a skill
        yield Step("skill", (file.folder.split("/")[-2],))


def commands(line: str, powershell: bool) -> Iterator[tuple[list[str], list[str], str]]:
    """Split a line. Yield the words of each command, the files that it writes to, and the sign that ends it."""
    if powershell:
        line = re.sub(r"""(?s)@(['"])\r?\n.*?\n\1@""", "''", line).translate(str.maketrans("\\`{}", "/\\;;"))
    line = re.sub(HEREDOC, r"\2", line)[:MAX_LINE_CHARS].replace("\\\n", " ")
    words: list[str] = []
    written: list[str] = []
    pending = ""
    for redirect, sign, word in [*re.findall(TOKEN, line), ("", "\n", "")]:
        if sign:
            yield words, written, sign
            words, written = [], []
        elif word:
            for inner in filter(None, re.findall(rf"(?s)'[^']*'|\\.|({INNER})", word)):
                yield from commands(inner[1:], powershell=False)
            word = re.sub(rf"(?s){QUOTED}|\\(.)", lambda part: part[1] or part[0].lstrip("$")[1:-1], word)
            if not pending:
                words.append(word)
            elif pending.endswith((">", "|")):
                written.append(word)
        pending = redirect


def shell_steps(line: str, place: Place, powershell: bool = False) -> Iterator[Step]:
    """Yield what a command line does, in order."""
    outer: list[Place] = []
    previous = place
    for words, written, sign in commands(line, powershell):
        spellings = []
        while words and (words[0] in WRAPPERS or re.fullmatch(PREFIX, words[0], re.DOTALL)):
            spellings += [spelt(words)] if words[0] in WRAPPERS else []
            words = words[2 if words[0] == "-u" else 1 :]
        for path in written:
            yield from file_steps("edit", path, place)
        if words:
            name = re.sub(r"(?i)\.(?:exe|cmd|bat)$", "", words[0].rpartition("/")[2])
            program, arguments, there = name.lower(), words[1:], place
            script = [at for at, word in enumerate(arguments) if re.fullmatch(r"-[a-z]?c|-[cC]ommand", word)]
            if program in SHELLS and script:
                yield from shell_steps(" ".join(arguments[script[0] + 1 :]), place, program[0] == "p")
            while program == "git" and arguments[1:] and arguments[0].startswith("-"):
                there = there.at(arguments[1]) if arguments[0] == "-C" else there
                arguments = arguments[2 if arguments[0] in ("-C", "-c") else 1 :]
            if program == "popd" or (program, arguments) == ("cd", ["-"]):
                previous, place = place, previous
            elif program in ("cd", "pushd", "set-location") and arguments:
                previous, place = place, place.at(arguments[-1])
            for kind, path in files_of(program, arguments, line):
                yield from file_steps(kind, path, place)
            spellings += [spelt(words), spelt([name, *arguments])]
            yield Step("run", tuple(dict.fromkeys(spellings)), there.in_repository() is not None)
        if sign == "(":
            outer.append(place)
        elif sign == ")" and outer:
            place = outer.pop()


def spelt(words: list[str]) -> str:
    """Join a command's words. Quoted text, such as a commit's message, is not part of what was run."""
    return " ".join(word if len(word.split()) == 1 else "''" for word in words)


def files_of(program: str, arguments: list[str], line: str) -> list[tuple[str, str]]:
    paths = [word for word in arguments if word and word[0] != "-" and not word.isdigit()]
    if program in ("sed", "perl"):
        paths = paths[1:]  # after the script
        if any(re.match(r"-[0pnE]*i|--in-place", word) for word in arguments):
            return [("edit", path) for path in paths]
    if program in READERS:
        return [("read", path) for path in paths]
    edited = patched(line) if program == "apply_patch" else paths[-1:] if program == "cp" else []
    return [("edit", path) for path in (paths if program in WRITERS else edited)]


def patched(patch: str) -> list[str]:
    return re.findall(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.*\S)", patch)


class Rule:
    """One check, followed through one session."""

    def __init__(self, check: Mapping[str, Any], state: Sequence[bool] = ()) -> None:
        self.check = check
        # due: the next `when` is an opportunity; met: `needs` has run; spoke: the agent was stopped for this one
        self.due, self.met, self.spoke = state or ("after" not in check, False, False)

    def match(self, field: str, step: Step) -> int:
        """Return 0 if a step does not fit a field of the check; else more, the more of it fits."""
        wanted = self.check.get(field, ())
        best = 0
        for kind, _, pattern in (one.partition(" ") for one in ([wanted] if isinstance(wanted, str) else wanted)):
            if kind == step.kind and (step.inside or field == "needs"):
                found = (re.match(pattern, one) if kind == "run" else re.search(pattern, one) for one in step.spellings)
                best = max([best, *(1 + len(one[0]) for one in found if one)])
        return best

    def take(self, step: Step) -> str:
        """Follow a step. Return "kept" or "broken" if it was an opportunity, else ""."""
        never, instead = self.match("never", step), self.match("instead", step)
        verdict = "kept" if instead > never else "broken" if never else ""
        needed = self.match("needs", step) > 0
        self.met = self.met or needed
        if self.due and self.match("when", step):
            self.due, verdict = False, "kept" if self.met else "broken"
        if not needed and self.match("after", step):
            self.due, self.met = True, False
        self.spoke = self.spoke and not verdict
        return verdict


def steps_of(event: dict[str, Any], place: Place) -> list[Step]:
    """Return the steps in what the host tells a hook."""
    moment, tool, given = event["hook_event_name"], event.get("tool_name", ""), event.get("tool_input") or {}
    if moment == "Stop":
        return [Step("stop")]
    if moment == "UserPromptSubmit":
        return [Step("skill", (name,)) for name in re.findall(r"^[/$]([\w:-]+)", event["prompt"])]
    if tool in ("Bash", "PowerShell"):
        codex_on_windows = os.name == "nt" and "turn_id" in event
        return list(shell_steps(given["command"], place, tool == "PowerShell" or codex_on_windows))
    if tool.startswith("mcp__"):
        return [Step("run", (tool, tool.rpartition("__")[2]))]
    if moment == "PostToolUseFailure":  # nothing was read or changed
        return []
    if tool == "Skill":
        return [Step("skill", (given["skill"],))]
    paths = patched(given["command"]) if tool == "apply_patch" else [given.get("file_path") or given["notebook_path"]]
    return [step for path in paths for step in file_steps("read" if tool == "Read" else "edit", path, place)]


def place_of(folder: str, project: str) -> Place:
    checkout = folder
    while not os.path.exists(os.path.join(checkout, ".git")) and checkout != os.path.dirname(checkout):
        checkout = os.path.dirname(checkout)
    worktrees = [checkout] if os.path.isfile(os.path.join(checkout, ".git")) else []
    roots = (*worktrees, project, os.path.realpath(project))
    return Place(folder.replace("\\", "/"), tuple(root.replace("\\", "/") for root in roots))


def read_json(path: str) -> Any:
    with open(path, "rb") as file:
        return json.load(file)


def answer(event: dict[str, Any], own_folder: str, temporary: str) -> dict[str, Any] | None:
    """Note an event, and return what the host must be told if the step is to be stopped."""
    names = sorted(name[:-5] for name in os.listdir(own_folder) if name.endswith(".json"))
    checks = {name: read_json(os.path.join(own_folder, f"{name}.json")) for name in names}
    notes = os.path.join(temporary, f"{os.path.basename(own_folder)}-{os.path.basename(event['session_id'])}.json")
    noted = read_json(notes) if os.path.exists(notes) else {}
    before, after = ({name: Rule(checks[name], noted.get(name, ())) for name in names} for _ in range(2))
    moment = event["hook_event_name"]
    steps = steps_of(event, place_of(event["cwd"], os.path.dirname(os.path.dirname(own_folder))))
    broken = [name for name in names if "broken" in list(map(after[name].take, steps))]
    can_stop = moment in ("PreToolUse", "Stop") and not event.get("stop_hook_active")
    due = [name for name in broken if can_stop and not before[name].spoke]
    for name in due:
        before[name].spoke = True
    rules = before if due or moment == "PreToolUse" else after  # a step counts once it has happened
    state = {name: [rule.due, rule.met, rule.spoke] for name, rule in rules.items()}
    if state != noted:  # before it speaks: a guard that cannot remember would stop the second try too
        with open(f"{notes}.{os.getpid()}", "x", encoding="utf-8") as file:
            json.dump(state, file)
        os.replace(file.name, notes)
    if not due:
        return None
    reason = f"Rule guard ({', '.join(due)}): {' '.join(checks[name]['rule'] for name in due)}\n{ADVICE}"
    denial = {"hookEventName": moment, "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"decision": "block", "reason": reason} if moment == "Stop" else {"hookSpecificOutput": denial}


if __name__ == "__main__":
    temporary = os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp"
    if told := answer(json.load(sys.stdin.buffer), os.path.dirname(os.path.abspath(__file__)), temporary):
        print(json.dumps(told))
