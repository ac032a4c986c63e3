"""Split a shell command line into its stages, without running any of it; and spell one for the user's shell."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from lib import Word

WINDOWS = os.name == "nt"
PYTHON = "python" if WINDOWS else "python3"
MAX_COMMAND_CHARS = 256_000  # of a longer command line, heredoc bodies aside, only the start is parsed
MAX_NESTING = 16
SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish"})
# Each wrapper, with its flags that take a value.
_WRAPPERS = {
    "env": ("-u", "-C", "--unset", "--chdir"),
    "time": ("-f", "-o"),
    "nice": ("-n",),
    "timeout": ("-s", "-k", "--signal", "--kill-after"),
    "gtimeout": ("-s", "-k"),
    "sudo": ("-u", "-g"),
    "rtk": (),
    "nohup": (),
    "exec": (),
    "command": (),
    "stdbuf": (),
    "caffeinate": (),
}
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{", "}", "fi", "done", "esac"})
_NOT_COMMANDS = frozenset({"for", "case", "select", "function"})
_SPECIAL = re.compile(r"""['"\\$`|&;()<>#\n]""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*(\\|['"]?)([A-Za-z_][\w.-]{0,80})['"]?""")
_PIECE = re.compile(
    r"""(?P<space>[ \t\r]+|\\\r?\n)
      | (?P<redirect>&>>?|[0-9]?(?:>>|>&|<&|<<<|<<-?|>\||[<>](?!\()))
      | (?P<plain>[^ \t\r\n'"\\$`|&;()<>]+|\$(?![(']))
      | (?P<operator>\|\||&&|\|&|;;|[|;&\n()])
      | \$?'(?P<single>[^']*)'?
      | (?P<double>")
      | (?P<substitution>[$<>]\()
      | (?P<backticks>`[^`]*`?)
      | \\?(?P<escaped>.)""",
    re.VERBOSE | re.DOTALL,
)
_PLAIN_WORDS = re.compile(r"[\w ./=:,@%+*~-]* ")  # several words at a stroke
_IN_QUOTES = re.compile(r"""([^"\\$]+|\$(?!\()|\\(?![$`"\\\n]))|\\(.)|(\$\()""", re.DOTALL)


class Shell(Word):
    POSIX = "posix"  # Git Bash too
    POWERSHELL = "powershell"


class Stage(NamedTuple):
    """One simple command, with its wrappers (env, timeout, …) looked through."""

    program: str  # argv[0] without its folder
    argv: tuple[str, ...]
    then: str = ""  # the operator that follows: |, &&, ||, ; or &
    piped: bool = False  # it reads the previous stage's output
    captured: bool = False  # it runs inside $(…)
    env: tuple[str, ...] = ()
    redirects: tuple[tuple[str, str], ...] = ()  # (operator, target)


def parse(command: str) -> tuple[Stage, ...]:
    """Return the stages in the order they start. Any text is accepted.

    >>> [(stage.program, stage.then) for stage in parse("cd x && A=1 timeout 5 rg 'a|b' | head")]
    [('cd', '&&'), ('rg', '|'), ('head', '')]
    """
    return (_parse_short if len(command) < 500 else _parse_long)(command)


def _parse(command: str) -> tuple[Stage, ...]:
    parser = _Parser(strip_heredocs(command)[:MAX_COMMAND_CHARS], 0)
    if _SPECIAL.search(command):
        parser.commands(0, inner=False)
    else:
        parser.add(parser.text.split(), [], "", piped=False, inner=False)
    return tuple(parser.stages)


# Agents repeat their short commands all day; a long one is asked about by a few detectors in a row.
_parse_short = lru_cache(maxsize=2048)(_parse)
_parse_long = lru_cache(maxsize=32)(_parse)


def strip_heredocs(command: str, placeholder: str = "") -> str:
    r"""Remove heredoc bodies, which are data.

    >>> strip_heredocs("cat <<EOF\nrg x\nEOF\nls")
    'cat <<EOF\nls'
    """
    if "<<" not in command:
        return command
    lines = command.split("\n")
    last_seen = {line.strip().rstrip(")\"'"): index for index, line in enumerate(lines)}
    kept: list[str] = []
    open_words: list[str] = []
    for index, line in enumerate(lines):
        if open_words:
            if line.strip().rstrip(")\"'") == open_words[0]:
                word = open_words.pop(0)
                closers = line.strip()[len(word) :]
                kept += [placeholder, line] if placeholder else [closers] * bool(closers)
            continue
        kept.append(line)
        if "<<" in line:
            # `a << b` inside quotes opens nothing, so the word must close, or look like a delimiter.
            open_words = [
                word
                for quote, word in _HEREDOC.findall(line)
                if last_seen.get(word, 0) > index or ((quote or word.isupper()) and line.count('"') % 2 == 0)
            ]
    if open_words and placeholder and len(kept) < len(lines):
        kept.append(placeholder)
    return "\n".join(kept)


def base_name(path: str) -> str:
    r"""Return the last part of a POSIX or Windows path.

    >>> base_name("C:\\tools\\rg.exe"), base_name("/usr/bin/rg")
    ('rg.exe', 'rg')
    """
    return path.rstrip("/\\").rpartition("/")[2].rpartition("\\")[2]


def program_name(path: str) -> str:
    name = base_name(path)
    return name[:-4] if name[-4:].lower() in (".exe", ".cmd", ".bat") else name


def spell(words: Iterable[str], windows: bool = WINDOWS) -> str:
    r"""Write a command for the user to paste. On Windows, the same line serves PowerShell, cmd and Git Bash.

    >>> print(spell(["python3", r"C:\my skills\recall.py", "show", "pi:1a #3"], windows=True))
    python "C:\my skills\recall.py" show "pi:1a #3"
    """
    if not windows:
        return shlex.join(words)
    program, *arguments = map(_quote_on_windows, words)
    start = "python" if program == "python3" else f"& {program}" if program[0] in "'\"" else program
    return " ".join([start, *arguments])


def _quote_on_windows(word: str) -> str:
    if re.fullmatch(r"-[\w-]*|\w[\w./:=+-]*|[./][\w./:=+-]*", word):
        return word
    if not re.search(r'[$`"“”„]|\\\\|\\$', word):
        return f'"{word}"'
    # No quoting of these suits all three shells. Git Bash sets MSYSTEM; PowerShell takes curly quotes for straight.
    return shlex.quote(word) if "MSYSTEM" in os.environ else "'" + re.sub("(['‘’‚‛])", r"\1\1", word) + "'"


class _Parser:
    def __init__(self, text: str, depth: int) -> None:
        self.text = text
        self.depth = depth
        self.stages: list[Stage] = []

    def commands(self, position: int, inner: bool) -> int:
        """Parse to the end, or to the `)` that closes a substitution; return where it stopped."""
        text = self.text
        words: list[str] = []
        redirects: list[tuple[str, str]] = []
        word: str | None = None
        redirect, piped, groups = "", False, 0
        while True:
            if word is None and not redirect and (run := _PLAIN_WORDS.match(text, position)):
                words += run[0].split()
                position = run.end()
            match = _PIECE.match(text, position)
            kind = match.lastgroup if match else "operator"
            piece = match[kind or 0] if match else ""
            position = match.end() if match else position
            if kind == "plain" and word is None and piece[0] == "#":
                newline = text.find("\n", position)
                position = newline if newline >= 0 else len(text)
            elif kind not in ("space", "redirect", "operator"):
                if kind == "double":
                    piece, position = self._quoted(position)
                elif kind == "substitution":
                    piece, position = self._substitution(position)
                word = piece if word is None else word + piece
            else:
                if word is not None:
                    if redirect:
                        redirects.append((redirect, word))
                    else:
                        words.append(word)
                    word, redirect = None, ""
                if kind == "redirect":
                    redirect = piece
                elif kind == "operator":
                    groups += (piece == "(") - (piece == ")")
                    then = {"\n": ";", ";;": ";", "|&": "|", "(": "", ")": ""}.get(piece, piece)
                    if self.add(words, redirects, then, piped, inner) or then == "|":
                        piped = then == "|"
                    words, redirects = [], []
                    if not match or (inner and groups < 0):
                        return position

    def add(self, words: list[str], redirects: list[tuple[str, str]], then: str, piped: bool, inner: bool) -> bool:
        """Record a stage; return whether there was one."""
        argv, env = _unwrap(words)
        if not argv:
            # After `)` or `done`, the operator belongs to the group's last stage.
            if then and self.stages and (not self.stages[-1].then or (words and then != ";")):
                self.stages[-1] = self.stages[-1]._replace(then=then)
            return False
        program = program_name(argv[0])
        if program in SHELLS and len(argv) > 2 and argv[1] in ("-c", "-lc", "-ec", "-ic") and self.depth < MAX_NESTING:
            script = _Parser(strip_heredocs(argv[2]), self.depth + 1)
            script.commands(0, inner=False)
            if script.stages:
                self.stages += [*script.stages[:-1], script.stages[-1]._replace(then=then)]
                return True
        self.stages.append(Stage(program, tuple(argv), then, piped, inner, env, tuple(redirects)))
        return True

    def _quoted(self, position: int) -> tuple[str, int]:
        parts = []
        while match := _IN_QUOTES.match(self.text, position):
            position = match.end()
            if match[3]:
                piece, position = self._substitution(position)
                parts.append(piece)
            else:
                parts.append(match[1] or match[2])
        return "".join(parts), position + 1

    def _substitution(self, position: int) -> tuple[str, int]:
        if self.depth >= MAX_NESTING or self.text.startswith("(", position):  # $((…)) is arithmetic
            close = self.text.find("))", position)
            return "$(…)", close + 2 if close >= 0 else len(self.text)
        self.depth += 1
        position = self.commands(position, inner=True)
        self.depth -= 1
        return "$(…)", position


def _unwrap(words: list[str]) -> tuple[list[str], tuple[str, ...]]:
    """Return the command proper, and the assignments before it."""
    env: tuple[str, ...] = ()
    index = 0
    while index < len(words):
        word = words[index]
        wrapper = word.rpartition("/")[2]
        if word in _NOT_COMMANDS:
            return [], env
        if word in _KEYWORDS:
            index += 1
        elif "=" in word and _ASSIGNMENT.match(word):
            env += (word,) if len(env) < 100 else ()
            index += 1
        elif wrapper in _WRAPPERS and index + 1 < len(words) and words[index + 1] not in ("-v", "-V", "--version"):
            index += 1
            while index < len(words) and words[index].startswith("-"):
                index += 2 if words[index] in _WRAPPERS[wrapper] else 1
            index += wrapper.endswith("timeout") or (wrapper == "rtk" and words[index : index + 1] == ["proxy"])
        else:
            break
    return words[index:], env
