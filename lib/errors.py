"""Error shapes: find the line of an output that states why a command failed, and its family.

Families with a shape of their own: missing_program, missing_module, not_installed, permission, network, no_glob_match,
shell_syntax, usage, lock, port_in_use, wrong_platform, auth, missing_file, and for edit tools edit_mismatch, edit_ambiguous,
edit_unread. Otherwise: test, diagnostic, exception, error, or silent when nothing was printed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from operator import itemgetter
from typing import NamedTuple

from lib.pixel import NOT_ERRORS
from lib.redact import strip_escapes

MAX_OUTPUT_CHARS = 200_000  # of a longer output, the two ends are searched
MAX_LINE_CHARS = 600  # patterns see no more than this, which bounds their backtracking
_MAX_LINES = 600
_MAX_HITS = 30  # lines tried per hint


class Cause(NamedTuple):
    family: str
    line: str
    subject: str = ""


# How a shell, or a wrapper that stands in for one, starts its own messages.
_SHELL = r"(?:\S*/)?(?:(?:ba|z|da|k|fi)?sh|\(eval\)|env|xargs|timeout|\S+\.sh|\S+(?=: line \d))(?:: ?(?:eval|-c|line \d+|ligne \d+|\d+))*: ?"
# (family, hints, pattern), in order of precedence. The first group that matches is the subject.
_SHAPES = (
    ("not_installed", ("no such file",), r"(?:node_modules|venv)/\.?bin/\S+: No such file|no such file or directory: \S*(?:node_modules|venv)/"),
    ("missing_program", ("not found", "introuvable", "unknown command"),
     "^" + _SHELL + r"(?:(?:command not found|Unknown command): (\S+)|(?:exec: )?(\S+?) ?: (?:command not found|not found|commande introuvable))"),
    ("missing_program", ("not found",), r"""exec: "([^"]+)": executable file not found|^(?:pyenv: |make\S*: )?([\w.+-]+): [Cc]ommand not found$"""),
    ("missing_program", ("not recognized",), r"'([^']+)' is not recognized as (?:an internal|the name of|a name of)"),
    ("missing_program", ("no such file",), r"^(?:\S*/)?(?:env|timeout|make(?:\[\d+\])?): (?:failed to run command )?['‘]?([\w+-]+)['’]?: No such file"),
    ("missing_program", ("failed to spawn",), r"Failed to spawn: `([^`]+)`"),
    ("no_glob_match", ("no matches found: ",), "^" + _SHELL + "no matches found: "),
    ("shell_syntax", ("unexpected eof", "syntax error near", "parse error near", "unmatched "), "^" + _SHELL + "(?:unexpected EOF|syntax error near|parse error near|unmatched )"),
    ("permission", ("not permitted", "read-only file", "permission denied"), r"(?i)operation not permitted|read-only file system|permission denied(?! \(publickey|, please| for (?:table|schema|relation|database))"),
    ("network", ("no such host", "resol", "getaddrinfo", "error connecting", "unreachable", "not known"),
     r"(?i)no such host|could(?: not|n't) resolve host|failure in name resolution|getaddrinfo (?:ENOTFOUND|EAI_AGAIN)|error connecting to [\w-]+\.[\w.-]+|network is unreachable|(?:name or service|servname provided, or) not known"),
    ("not_installed", ("node_modules missing", "bundle install"), r"node_modules missing|Run `bundle install`"),
    ("missing_module", ("no module named", "cannot find", "cannot load such"),
     r"No module named '?([\w.]+)|Error.{0,30}: Cannot find (?:module|package) '([^'./][^':]*)'|cannot load such file -- (\S+)|(?:cannot find|no required) module provid\w+ package ([^\s;]+)"),
    ("usage", ("unexpected arg", "unrecognized", "unknown ", "invalid ", "illegal option", "no such option", "not defined: -"),
     r"""(?i)(?:unexpected argument|unrecognized (?:arguments?|option|flag|subcommand)|unknown (?:option|flag|switch|(?:sub)?command|shorthand flag|json field)|(?:invalid|illegal) (?:option|choice)|no such option|flag provided but not defined|invalid value '[^']*' for):? (?:-- )?['"`‘]?([\w-]+)"""),
    ("usage", ("required argument", "missing script", "no rule to make"), r"""required arguments were not provided|(?i:missing script): "?([\w:-]+)|No rule to make target ['`]([\w-]+)'"""),
    ("lock", (".lock'", "lock held", "is locked", "get lock", "acquire"), r"(?i)\.lock': File exists|lock held|(?:database|index|repository) is locked|could not get lock|(?:not|to) acquire (?:the |a )?lock"),
    ("port_in_use", ("already in use",), r"(?i)(?:address|port \d+ is) already in use"),
    ("wrong_platform", ("exec format error",), r"(?i)exec format error"),
    ("auth", ("auth", "credentials", "(publickey"), r"(?i)\b401\b.{0,20}unauthorized|bad credentials|authentication failed|auth login|permission denied \(publickey"),
)  # fmt: skip
_TOOL_SHAPES = (
    ("edit_unread", r"has not been read yet|has been (?:unexpectedly )?modified since"),
    ("edit_ambiguous", r"Found \d+ (?:matches|occurrences) of the|not_unique"),
    ("edit_mismatch", r"String to replace not found|Failed to find (?:expected lines|context)|Could not find (?:the exact text|edits)|^no_match"),
    ("missing_file", r"(?:File|Path|Directory) does not exist|ENOENT|No such file or directory|(?:File|Path) not found|^not_found"),
    ("usage", r"InputValidationError|No such tool available|failed to parse function arguments|Validation failed for tool|^invalid_args"),
)  # fmt: skip
# Tried on each line; the earliest tier with a match gives the cause.
_TIERS = (
    ("test", r"(?:FAILED|ERROR) \S+::|(?:FAIL|ERROR): test|\w+_test\.go:\d+: |● (?!Console)\S|FAIL +\S+ > |not ok \d|test \S+ \.\.\. FAILED|rspec \./|\d+\) (?:test|Failure)|Tests run:.*Failures: [1-9]|Failed \S+ \[\d"),
    ("diagnostic", r"\S+\.\w{1,6}(?::\d+:\d+:? (?!warning|note|- warning)|:\d+: (?:fatal )?error|\(\d+,\d+\): error|:\[\d+,\d+\] )|error(?:\[[\w-]+\]| TS\d+):|\d+:\d+ +error |[A-Z]{1,4}\d{3,4} (?:\[\*\] )?[A-Z`]|e: file:"),
    ("summary", r"--- FAIL: |FAIL\b|=* ?\d+ (?:failed|failing)\b|Tests?: +\d+ failed|Would reformat|✖ \d+ problem"),
    ("exception", r"(?:E +)?[\w.]*[a-z](?:Error|Exception)(?: \[\w+\])?(?::|$)|panic: |thread '.*' panicked"),
    ("error", r"(?i:fatal|error|aborted)(?::| -)|pixel: |ERROR\b|! \[(?:remote )?rejected\]|CONFLICT \(|npm (?:error|ERR!) |.{0,50}level=(?:error|fatal)|\"[Ee]rror\": ?\""),
    ("vague", r".*?(?i:\b(?:error|failed|failure|cannot|can't|could not|unable to|invalid|denied|refused|not found|no such|unbound|timed out|unauthorized|forbidden|missing|must|nothing to commit)\b)"),
    ("other", ""),
)  # fmt: skip
_NOTHING = len(_TIERS)
_FAMILY_OF_TIER = {"summary": "test", "vague": "error"}
# Lines that announce or decorate a failure without saying why it happened.
_BOILERPLATE = (
    r"(?i)(?:ERROR task failed|error: failed to push some refs|error: could not compile|error: script |error Command failed"
    r"|npm (?:error|ERR!) (?:code|errno|syscall|path|workspace|location|command|Lifecycle|A complete log)|ELIFECYCLE"
    r"|make(?:\[\d+\])?: \*\*\* \[|error: recipe |warn(?:ing)?\b|npm warn|hint:|note:|tip:|usage:|For more information|Traceback \(|at \S"
    r"|File \"|exit (?:status|code) \d|Debugger attached|Waiting for the debugger|Node\.js v\d|Total output lines|[>$] |🟩|\W*$)"
)
_TASK_PREFIX = re.compile(r"(?:\[[\w:./ -]{1,40}\]|[a-z]\S* +\||@?[\w/-]+:[a-z][\w:-]*:)\s+(?:\| )?")
_QUOTED_SOURCE = r"[+>]|-[^-]|\d+[\t:|-]|\d+ +\||(?:\./|/)?[\w./-]+[:-]\d+[:-](?!\d| \w)|(?:E +)?(?:assert|raise|Assertion|[Ee]xpect|return|#|//)"
_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


def tidy(output: str) -> str:
    """Bound an output and strip its colours."""
    if len(output) > MAX_OUTPUT_CHARS:
        output = output[: MAX_OUTPUT_CHARS // 2] + "\n" + output[-MAX_OUTPUT_CHARS // 2 :]
    return strip_escapes(output)


def known_causes(output: str, only: tuple[str, ...] = ()) -> list[Cause]:
    """Return one cause for each family whose own shape is in the output, by precedence.

    >>> known_causes("zsh:1: command not found: go")
    [Cause(family='missing_program', line='command not found: go', subject='go')]
    """
    return list((_remembered_causes if len(output) < 50_000 else _known_causes)(output, only))


def _known_causes(output: str, only: tuple[str, ...]) -> tuple[Cause, ...]:
    lowered = output.lower()
    if len(lowered) != len(output):  # a few letters grow when lowered, which would shift every position
        lowered = output.encode("ascii", "replace").decode().lower()
    found: dict[str, Cause] = {}
    for family, hints, pattern in _SHAPES:
        for hint in hints if not only or family in only else ():
            if family not in found and hint in lowered:
                for line in _lines_with(hint, lowered, output):
                    match = _compiled(pattern).search(line)
                    if match and not _compiled(_QUOTED_SOURCE).match(line):
                        found[family] = _cause(family, line, match, output)
                        break
    return tuple(found.values())


_remembered_causes = lru_cache(maxsize=256)(_known_causes)  # a retry fails with the same output


def _cause(family: str, line: str, match: re.Match[str], output: str) -> Cause:
    subject = match[match.lastindex] if match.lastindex else ""
    if family == "missing_program":
        return Cause(family, f"command not found: {subject}", subject)  # the same in every shell
    if family == "no_glob_match":
        return Cause(family, "no matches found: " + line[match.end() :])
    if line.endswith("not provided:"):  # the names follow on the next line
        names = output.partition("not provided:")[2][:200].split()
        return Cause(family, f"{line} {names[0] if names else ''}".strip())
    return Cause(family, _message(line), subject)


def stated_cause(output: str) -> Cause:
    r"""Return the line most likely to state the cause, whatever the tool.

    >>> stated_cause("building\nerror: disk is full\nERROR task failed")
    Cause(family='error', line='error: disk is full', subject='')
    """
    lines = output.split("\n")
    if len(lines) > _MAX_LINES:
        lines = lines[: _MAX_LINES // 2] + lines[-_MAX_LINES // 2 :]
    ranked = list(map(_ranked, [line[:MAX_LINE_CHARS] for line in lines if line]))
    rank, line = min(ranked, key=itemgetter(0), default=(_NOTHING, ""))
    if rank == _NOTHING:
        return Cause("silent", "")
    tier = _TIERS[rank][0]
    # With no error in sight the last line says most; of chained Python exceptions, the last ended the program.
    if tier == "other" or (tier == "exception" and "Traceback (" in output):
        line = next(line for other, line in reversed(ranked) if other == rank)
    missing = tier in ("error", "vague") and "no such file or directory" in line.lower()
    return Cause("missing_file" if missing else _FAMILY_OF_TIER.get(tier, tier), _message(line))


@lru_cache(maxsize=8192)  # reruns print the same banners and the same errors
def _ranked(line: str) -> tuple[int, str]:
    """Return the first tier that a line fits, and the bare line."""
    line = _bare(line)
    if _compiled(_BOILERPLATE).match(line) or line.startswith(NOT_ERRORS):
        return _NOTHING, line
    return next(rank for rank, (_, pattern) in enumerate(_TIERS) if _compiled(pattern).match(line)), line


def tool_cause(output: str) -> Cause:
    """Return the cause that a host's own tool (an edit, a read) gave. Later lines quote the user's file."""
    text = output[:2000].replace("<tool_use_error>", "").replace("</tool_use_error>", "").strip()
    line = text.partition("\n")[0][:MAX_LINE_CHARS]
    for family, pattern in _TOOL_SHAPES:
        if _compiled(pattern).search(line):
            line = re.split(r"(?<=\w\.) |(?<=Failed to find context) ", line, maxsplit=1)[0]
            return Cause(family, " ".join(text.split("\n")[:2]) if family == "usage" else line)
    return Cause("error", line) if line else Cause("silent", "")


def _lines_with(hint: str, lowered: str, output: str) -> Iterator[str]:
    position = lowered.find(hint)
    for _ in range(_MAX_HITS):
        if position < 0:
            return
        start = lowered.rfind("\n", 0, position) + 1
        end = lowered.find("\n", position)
        end = len(output) if end < 0 else end
        yield _bare(output[max(start, position - MAX_LINE_CHARS + 100) : end])
        position = lowered.find(hint, end)


def _bare(line: str) -> str:
    """Strip a line of its indentation and of a task runner's prefix."""
    line = line[:MAX_LINE_CHARS].strip()
    prefix = _TASK_PREFIX.match(line)
    if prefix is None:
        return line
    return "ERROR" + line[7:] if line.startswith("[ERROR]") else line[prefix.end() :]


def _message(line: str) -> str:
    """Return a line's message as any shell would word it, or that of a structured log line.

    >>> _message("(eval):cd:1: no such file or directory: web"), _message("bash: line 1: cd: web: No such file or directory")
    ('cd: web: No such file or directory', 'cd: web: No such file or directory')
    """
    if wrapped := _compiled(r'(?:\bmsg=|^"[Ee]rror": ?)"(.*)"').search(line):
        return wrapped[1]
    prefix = _compiled(_SHELL).match(line)
    line = line[prefix.end() :] if prefix and not line.startswith(("env", "xargs", "timeout")) else line
    if (
        zsh := _compiled(r"(?:(cd):\d+: )?(no such file or directory|permission denied): (.+)").match(line)
        if prefix
        else None
    ):
        return ": ".join(filter(None, (zsh[1], zsh[3], zsh[2].capitalize())))
    return line
