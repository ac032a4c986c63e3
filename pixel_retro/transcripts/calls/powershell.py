"""Split a PowerShell command line into the same stages as `lib.shell` gives, without running any of it."""

from __future__ import annotations

import re
from functools import lru_cache

from lib.shell import MAX_COMMAND_CHARS, MAX_NESTING, SHELLS, Shell, Stage, parse, program_name

POWERSHELLS = frozenset({"powershell", "pwsh"})
# Short names for cmdlets, and the POSIX name of those that do exactly the same job.
_SAME_AS = {
    alias: name
    for name, aliases in {
        "cd": "set-location sl chdir",
        "pushd": "push-location",
        "popd": "pop-location",
        "pwd": "get-location",
        "echo": "write-output write-host",
        "sleep": "start-sleep",
        "Get-Content": "gc type",
        "Get-Childitem": "gci dir",
        "Get-Command": "gcm",
        "Select-String": "sls",
        "Select-Object": "select",
        "Foreach-Object": "% foreach",
        "Where-Object": "? where",
    }.items()
    for alias in aliases.split()
}
_CMDLET = re.compile(
    r"(?:add|clear|compare|convert(?:from|to)?|copy|expand|export|foreach|format|get|group|import|invoke|join|measure"
    r"|move|new|out|remove|rename|resolve|select|set|sort|split|start|stop|tee|test|wait|where|write)-[a-z]+"
)
_GAP = r"(?:[ \t\r]|`\r?\n|<#.*?(?:#>|\Z)|#[^\n]*)"
_SPACE = re.compile(f"{_GAP}+", re.DOTALL)
_BLANK = re.compile(rf"(?:\n|{_GAP})+", re.DOTALL)
_ASSIGNMENT = re.compile(
    r"(?i)(?:\[[\w.\[\]]{1,80}\] *)?\$(?:env:(?P<env>\w+)|[\w:.$'\"\[\]{}]{1,200})(?: *(?:[-+*/]|\?\?)?=| +in\b)"
)
_KEY = re.compile(r"""(?:[\w.-]{1,200}|'[^'\n]{0,200}'|"[^"\n]{0,200}") *=""")
_CALL = re.compile(r"&|\.(?=[ \t])")
_RESULT = re.compile(r"(?i)(?:return|throw)(?![\w.-])")
_VALUE = re.compile(r"""[$'"@(\[{!,+-]|0x|\d[\d.]*(?:[kmgKMG][bB])?(?![\w\\/])""")
_KEYWORD = re.compile(
    r"(?i)(?:if|elseif|else|for|foreach|while|until|do|switch|default|try|catch|finally|trap|function|filter|param"
    r"|begin|process|end|break|continue|class|enum|using)(?![\w.\\/-])"
)
_OPERATOR = re.compile(r"\|\||&&|[|;&\n)}]")
_EQUALS = re.compile(r"\+?= ")
_REDIRECT = re.compile(r"[1-6*]?>[>&]?")
_PIECE = re.compile(
    r"""@(?P<quote>['"])[ \t]*\r?\n(?P<here>.*?)(?:\r?\n(?P=quote)@|\Z)
      | '(?P<single>(?:[^']+|'')*)'?
      | (?P<double>")
      | (?P<group>[$@]?\(|@?\{)
      | `(?!\r?\n)(?P<escaped>.?)
      | (?P<plain>\$\{[^}\n]{0,200}\}|[^ \t\r\n'"`|&;(){}$@]+|[$@])""",
    re.VERBOSE | re.DOTALL,
)
_IN_QUOTES = re.compile(r"""(?P<plain>[^"`$]+|\$(?!\())|`(?P<escaped>.?)|"(?P<quote>")|(?P<group>\$\()""", re.DOTALL)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_BLOCK, _OUTPUT = "{…}", "$(…)"


def shell_for(name: str, cwd: str) -> Shell:
    r"""Tell which shell ran a call, from the name of its tool or of its shell program, else from its folder.

    >>> [shell_for(name, "C:\\shop").value for name in ("Bash", "pwsh.exe", "exec_command")]
    ['posix', 'powershell', 'powershell']
    """
    program = program_name(name).lower()
    on_windows = cwd[1:2] == ":" or cwd.startswith("\\\\")
    return Shell.POWERSHELL if program in POWERSHELLS or (on_windows and program not in SHELLS) else Shell.POSIX


def stages_of(command: str, shell: Shell = Shell.POSIX) -> tuple[Stage, ...]:
    r"""Return the stages of a line for either shell, looking through a call of the other one. Any text is accepted.

    >>> [stage.argv for stage in stages_of(r"$env:CI=1; & '.\my env\python.exe' a\b.py", Shell.POWERSHELL)]
    [('.\\my env\\python.exe', 'a\\b.py')]
    """
    return (_short_stages if len(command) < 500 else _long_stages)(command, shell)


def _stages(command: str, shell: Shell, depth: int = 0) -> tuple[Stage, ...]:
    if shell == Shell.POSIX:
        stages = parse(command)
        if not any(stage.program.lower() in POWERSHELLS for stage in stages):
            return stages
    else:
        parser = _Parser(command[:MAX_COMMAND_CHARS], depth)
        parser.statements(captured=False)
        stages = tuple(parser.stages)
    return tuple(inner for stage in stages for inner in _look_through(stage, depth))


_short_stages = lru_cache(maxsize=2048)(_stages)
_long_stages = lru_cache(maxsize=32)(_stages)


def _look_through(stage: Stage, depth: int) -> tuple[Stage, ...]:
    """Replace `pwsh -Command SCRIPT` or `bash -c SCRIPT` with the stages of the script."""
    program, argv = stage.program.lower(), stage.argv
    script, shell = "", Shell.POWERSHELL
    if program in POWERSHELLS:
        flags = (at for at, word in enumerate(argv) if len(word) > 1 and "-command".startswith(word.lower()))
        script = " ".join(argv[next(flags, len(argv)) + 1 :])
    elif program in SHELLS and len(argv) > 2 and argv[1] in ("-c", "-lc"):
        script, shell = argv[2], Shell.POSIX
    if script == _BLOCK:
        return ()  # its stages are listed already
    inner = _stages(script, shell, depth + 1) if script and depth < MAX_NESTING else ()
    if not inner:
        return (stage,)
    inner = tuple(one._replace(captured=True) for one in inner) if stage.captured else inner
    return (*inner[:-1], inner[-1]._replace(then=stage.then))


def _name(word: str) -> str:
    """PowerShell ignores case, so a cmdlet gets one spelling. `where.exe` is not the alias `where`."""
    typed = word.lower()
    return _SAME_AS.get(typed) or (typed.title() if _CMDLET.fullmatch(typed) else program_name(word))


class _Parser:
    def __init__(self, text: str, depth: int) -> None:
        self.text = text
        self.position = 0
        self.depth = depth
        self.top = depth
        self.env: tuple[str, ...] = ()
        self.stages: list[Stage] = []

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def statements(self, captured: bool, in_table: bool = False) -> None:
        """Parse to the end, or past the bracket that closes a group."""
        piped = assigned = False
        while self.position < len(self.text):
            self.take(_BLANK)
            target = None if piped else self.take(_KEY if in_table else _ASSIGNMENT) or self.take(_EQUALS)
            assigned = bool(target) or (piped and assigned)
            self.take(_RESULT)
            self.take(_SPACE)
            is_command = self._starts_command(piped)
            words, redirects = self._words(captured or assigned, is_command)
            operator = end[0] if (end := self.take(_OPERATOR)) else ""
            then = {"\n": ";", ")": "", "}": ""}.get(operator, operator)
            if is_command and words and words[0] != _BLOCK:
                stage = Stage(_name(words[0]), words, then, piped, captured or assigned, self.env, redirects)
                self.stages.append(stage)
            elif self.stages and not self.stages[-1].then:  # the operator belongs to the group's last stage
                self.stages[-1] = self.stages[-1]._replace(then=then)
            if target and (variable := target.groupdict().get("env")) and len(self.env) < 100:
                self.env += (f"{variable}={_OUTPUT if is_command else ' '.join(words)}",)
            piped = then == "|"
            if operator in (")", "}") and self.depth > self.top:
                return

    def _starts_command(self, piped: bool) -> bool:
        """Anything else is a value or a keyword, and runs only the commands in its brackets."""
        if self.take(_CALL):
            return True
        return not (_VALUE.match(self.text, self.position) or (not piped and _KEYWORD.match(self.text, self.position)))

    def _words(self, captured: bool, is_command: bool) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
        words: list[str] = []
        redirects = []
        while True:
            self.take(_SPACE)
            if redirect := self.take(_REDIRECT):
                self.take(_SPACE)
                target = self._word(captured) or ""
                redirects.append((redirect[0].replace("*", "&"), "/dev/null" if target.lower() == "$null" else target))
                continue
            assigns = words and not is_command and _EQUALS.match(self.text, self.position)  # as in `(…).Name = cmd`
            if assigns or (word := self._word(captured)) is None:
                return tuple(words), tuple(redirects)
            words.append(word)

    def _word(self, captured: bool) -> str | None:
        parts = []
        while piece := self.take(_PIECE):
            kind = piece.lastgroup or "plain"
            if kind == "double":
                parts.append(self._quoted())
            elif kind == "group":
                parts.append(self._group(piece[0], captured))
            else:
                parts.append(piece[kind].replace("''", "'") if kind == "single" else piece[kind])
        return "".join(parts) if parts else None

    def _quoted(self) -> str:
        parts = []
        while piece := self.take(_IN_QUOTES):
            kind = piece.lastgroup or "plain"
            text = self._group("$(", True) if kind == "group" else piece[kind]
            parts.append(_ESCAPES.get(text, text) if kind == "escaped" else text)
        self.position += 1
        return "".join(parts)

    def _group(self, opener: str, captured: bool) -> str:
        if self.depth < MAX_NESTING:
            self.depth += 1
            self.statements(captured or opener != "{", in_table=opener == "@{")
            self.depth -= 1
        return _BLOCK if opener == "{" else _OUTPUT
