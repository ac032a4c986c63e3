"""What errors look like, as named rows with an example each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from pixel_retro.transcripts.vocabulary import Family

compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


class Pattern(NamedTuple):
    name: str
    regex: str  # the last group that matches is the subject
    example: str
    family: Family = Family.ERROR
    hints: tuple[str, ...] = ()  # it is tried only on lines that hold one of these (for SHAPES, in any case)

    def search(self, text: str) -> re.Match[str] | None:
        return compiled(self.regex).search(text)


def any_of(patterns: Iterable[Pattern]) -> str:
    return "|".join(pattern.regex for pattern in patterns)


# How a shell, or a wrapper that stands in for one, starts its own messages.
SHELL = r"^(?:\S*/)?(?:(?:ba|z|da|k|fi)?sh|\(eval\)|env|xargs|timeout|\S+\.sh|\S+(?=: line \d))(?:: ?(?:eval|-c|line \d+|ligne \d+|\d+))*: ?"

# fmt: off
# Causes that have a shape of their own, in order of precedence.
SHAPES = (
    Pattern("local tool absent", r"(?:node_modules|venv)/\.?bin/\S+: No such file|no such file or directory: \S*(?:node_modules|venv)/", "bash: .venv/bin/tox: No such file or directory", Family.NOT_INSTALLED, ("no such file",)),
    Pattern("shell lookup", SHELL + r"(?:(?:command not found|Unknown command): (\S+)|(?:exec: )?(\S+?) ?: (?:command not found|not found|commande introuvable))", "bash: line 2: tox: command not found", Family.MISSING_PROGRAM, ("not found", "introuvable", "unknown command")),
    Pattern("launcher lookup", r"""exec: "([^"]+)": executable file not found|^(?:pyenv: |make\S*: )?([\w.+-]+): [Cc]ommand not found$""", "make: tox: Command not found", Family.MISSING_PROGRAM, ("not found",)),
    Pattern("Windows lookup", r"'([^']+)' is not recognized as (?:an internal|the name of|a name of)", "'tox' is not recognized as an internal or external command,", Family.MISSING_PROGRAM, ("not recognized",)),
    Pattern("Microsoft Store stub", r"^(Python) was not found; run without arguments", "Python was not found; run without arguments to install from the Microsoft Store", Family.MISSING_PROGRAM, ("was not found; run",)),
    Pattern("wrapper lookup", r"^(?:\S*/)?(?:env|timeout|make(?:\[\d+\])?): (?:failed to run command )?['‘]?([\w+-]+)['’]?: No such file", "env: tox: No such file or directory", Family.MISSING_PROGRAM, ("no such file",)),
    Pattern("uv lookup", r"Failed to spawn: `([^`]+)`", "error: Failed to spawn: `tox`", Family.MISSING_PROGRAM, ("failed to spawn",)),
    Pattern("zsh glob", SHELL + "no matches found: ", "zsh:3: no matches found: *.toml", Family.NO_GLOB_MATCH, ("no matches found: ",)),
    Pattern("shell parser", SHELL + "(?:unexpected EOF|syntax error near|parse error near|unmatched )", "bash: syntax error near unexpected token `)'", Family.SHELL_SYNTAX, ("unexpected eof", "syntax error near", "parse error near", "unmatched ")),
    Pattern("PowerShell 5 chain", r"The token '\S+' is not a valid statement separator", "The token '||' is not a valid statement separator in this version.", Family.SHELL_SYNTAX, ("valid statement separator",)),
    Pattern("noclobber", SHELL + r"(?:file exists: |\S+: cannot overwrite existing file)", "bash: out.txt: cannot overwrite existing file", Family.SHELL_SETTING, ("file exists: ", "cannot overwrite")),
    Pattern("alias that asks", r"^(?:(?:cp|mv): )?overwrite \S+\?", "cp: overwrite 'out.txt'? ", Family.SHELL_SETTING, ("overwrite ",)),
    Pattern("locked key", r"gpg failed to sign|signing failed|agent refused operation|^error: 1Password: ", "error: gpg failed to sign the data", Family.SIGNER, ("sign", "agent refused", "1password")),
    Pattern("no permission", r"(?i)operation not permitted|read-only file system|permission denied(?! \(publickey|, please| for (?:table|schema|relation|database))", "mkdir: /opt/kiln: Permission denied", Family.PERMISSION, ("not permitted", "read-only file", "permission denied")),
    Pattern("no network", r"(?i)no such host|could(?: not|n't) resolve host|failure in name resolution|getaddrinfo (?:ENOTFOUND|EAI_AGAIN)|error connecting to [\w-]+\.[\w.-]+|network is unreachable|(?:name or service|servname provided, or) not known", "curl: (6) Could not resolve host: kiln.example", Family.NETWORK, ("no such host", "resol", "getaddrinfo", "error connecting", "unreachable", "not known")),
    Pattern("packages absent", r"node_modules (?:missing|state file)|Run `bundle install`", "Run `bundle install` to install missing gems.", Family.NOT_INSTALLED, ("node_modules ", "bundle install")),
    Pattern("nobody listens", r"(?i)connection refused|ECONNREFUSED|can't reach database server|cannot connect to the docker daemon", "connect ECONNREFUSED 127.0.0.1:6379", Family.SERVICE_DOWN, ("refused", "reach database", "docker daemon")),
    Pattern("browser absent", r"Executable doesn't exist at", "launch: Executable doesn't exist at /opt/browsers/firefox", Family.ERROR, ("executable doesn't exist",)),
    Pattern("import", r"No module named '?([\w.]+)|(?:[Ee]rror.{0,30}: |^)Cannot find (?:module|package) '([^'./][^':]*)'|cannot load such file -- (\S+)|(?:cannot find|no required) module provid\w+ package ([^\s;]+)", "ModuleNotFoundError: No module named 'glaze'", Family.MISSING_MODULE, ("no module named", "cannot find", "cannot load such")),
    Pattern("refused argument", r"""(?i)(?:unexpected argument|unrecognized (?:arguments?|option|flag|subcommand)|unknown (?:option|flag|switch|(?:sub)?command|shorthand flag|json field)|(?:invalid|illegal) (?:option|choice)|no such option|flag provided but not defined|invalid value '[^']*' for):? (?:-- )?['"`‘]?([\w-]+)""", "kiln: unknown option '--hot'", Family.USAGE, ("unexpected arg", "unrecognized", "unknown ", "invalid ", "illegal option", "no such option", "not defined: -")),
    Pattern("absent argument or target", r"""required arguments were not provided|(?:(?i:missing script):|Script not found|find a script named) "?([\w:-]+)|No rule to make target ['`]([\w-]+)'""", 'npm error Missing script: "fire"', Family.USAGE, ("required argument", "missing script", "script not found", "script named", "no rule to make")),
    Pattern("absent subcommand", r"""Command "([\w:-]+)" not found|no such command: `([\w-]+)""", "error: no such command: `fire`", Family.USAGE, ('" not found', "no such command")),
    Pattern("PowerShell parameter", r"parameter cannot be found that (?:matches parameter name|accepts argument) '([^']+)'", "Get-ChildItem : A parameter cannot be found that matches parameter name 'la'.", Family.USAGE, ("parameter cannot be found",)),
    Pattern("Windows path", r"Cannot find path '[^']+' because|^The system cannot find the (?:path|file) specified", "Get-Content : Cannot find path 'C:\\kiln' because it does not exist.", Family.MISSING_FILE, ("cannot find path", "system cannot find")),
    Pattern("merge conflict", r"^CONFLICT \(|^error: could not (?:apply|revert) [0-9a-f]{7}|because you have unmerged files", "CONFLICT (add/add): Merge conflict in kiln.py", Family.CONFLICT, ("conflict (", "error: could not ", "unmerged files")),
    Pattern("ignored path", r"^[^#/]{4,80} \.gitignore [^/]{2,30}[:：]$", "These paths are ignored by your .gitignore files:", Family.ERROR, (".gitignore ",)),
    Pattern("lock", r"(?i)\.lock': File exists|lock held|(?:database|index|repository) is locked|could not get lock|(?:not|to) acquire (?:the |a )?lock", "Error: database is locked", Family.LOCK, (".lock'", "lock held", "is locked", "get lock", "acquire")),
    Pattern("port taken", r"(?i)(?:address|port \d+ is) already in use|port is already allocated", "bind: address already in use", Family.PORT_IN_USE, ("already in use", "already allocated")),
    Pattern("foreign binary", r"(?i)exec format error", "./kiln: Exec format error", Family.WRONG_PLATFORM, ("exec format error",)),
    Pattern("not logged in", r"(?i)\b401\b.{0,20}unauthorized|bad credentials|authentication failed|auth login|permission denied \(publickey", "HTTP 401: Bad credentials", Family.AUTH, ("auth", "credentials", "(publickey")),
)
# What a host's own tools answer.
TOOL_SHAPES = (
    Pattern("edit before read", r"has not been read yet|has been (?:unexpectedly )?modified since|must read file .+ before", "kiln.py has not been read yet", Family.EDIT_UNREAD),
    Pattern("old text found twice", r"Found \d+ (?:matches|occurrences) of the|not_unique|(?i:multiple matches)|Expected \d+ occurrences? but found", "Found 2 matches of the text", Family.EDIT_AMBIGUOUS),
    Pattern("old text not found", r"String to replace not found|Failed to find (?:expected lines|context)|Could not find (?:the exact text|edits|oldString|an exact match)|oldString not found|0 occurrences found|^No match found$|^no_match", "Failed to find expected lines in kiln.py:", Family.EDIT_MISMATCH),
    Pattern("no such path", r"(?:File|Path|Directory) does not exist|ENOENT|No such file or directory|(?:File|Path) not found|^not_found", "Path not found: kiln/", Family.MISSING_FILE),
    Pattern("bad tool input", r"InputValidationError|failed to parse function arguments|Validation failed for tool|^invalid_args|(?i:invalid arguments)|must have required property|^\"\w+\": Required", "kiln failed to parse function arguments", Family.USAGE),
    Pattern("no such tool", r"No such tool available|unavailable tool|No tool named|Tool ['\"][^'\"]+['\"] (?:not found|does not exist)", "No such tool available: Fire", Family.USAGE),
)

# The tiers below are tried on the start of each line; the earliest tier with a match gives the cause.
FAILED_TESTS = (
    Pattern("pytest", r"(?:FAILED|ERROR) \S+::", "FAILED kiln.py::test_heat"),
    Pattern("unittest", r"(?:FAIL|ERROR): test", "FAIL: test_heat (kiln.Tests)"),
    Pattern("go test", r"\w+_test\.go:\d+: ", "kiln_test.go:9: too cold"),
    Pattern("jest and vitest", r"● (?!Console)\S|FAIL +\S+ > ", "● kiln › heats"),
    Pattern("bun test", r"\(fail\) \S", "(fail) kiln > heats [2ms]"),
    Pattern("Swift Testing", r"✘ Test \S+ (?:failed|recorded)", "✘ Test heats() failed after 0.1 seconds"),
    Pattern("TAP", r"not ok \d", "not ok 2 heats"),
    Pattern("cargo test", r"test \S+ \.\.\. FAILED", "test kiln::heats ... FAILED"),
    Pattern("rspec, minitest and ExUnit", r"rspec \./|\d+\) (?:test|Failure)", "rspec ./kiln_spec.rb:4"),
    Pattern("JUnit", r"Tests run:.*Failures: [1-9]", "Tests run: 4, Failures: 1"),
    Pattern("dotnet test", r"Failed \S+ \[\d", "Failed Kiln.Heats [3 ms]"),
)
DIAGNOSTICS = (
    Pattern("place in a file", r"\S+\.\w{1,6}(?::\d+:\d+:? (?!warning|note|- warning)|:\d+: (?:fatal )?error|\(\d+,\d+\): error|:\[\d+,\d+\] )", "kiln.go:3:7: undefined: heat"),
    Pattern("error code", r"error(?:\[[\w-]+\]| TS\d+):", "error[E0599]: no method named `heat`"),
    Pattern("eslint", r"\d+:\d+ +error ", "3:7  error  'heat' is not defined"),
    Pattern("ruff", r"[A-Z]{1,4}\d{3,4} (?:\[\*\] )?[A-Z`]", "F821 Undefined name `heat`"),
    Pattern("kotlin", r"e: file:", "e: file:///Kiln.kt Unresolved reference"),
)
SUMMARIES = (
    Pattern("go test total", r"--- FAIL: |FAIL\b", "--- FAIL: TestHeat (0.01s)"),
    Pattern("count of failures", r"=* ?\d+ (?:failed|failing|fail$)\b|error: expect\(|Tests?: +\d+ failed|Test Files +\d+ failed", "== 2 failed, 5 passed =="),
    Pattern("rspec and XCTest total", r"\d+ examples?, [1-9]\d* failure|Executed \d+ tests?, with [1-9]", "Executed 7 tests, with 2 failures"),
    Pattern("formatter or linter total", r"Would reformat|✖ \d+ problem", "Would reformat: kiln.py"),
)
CRASHES = (
    Pattern("exception", r"(?:E +)?[\w.:]*[a-z](?:Error|Exception)(?: \[\w+\])?(?::|$)", "ValueError: too cold"),
    Pattern("panic", r"panic: |thread '.*' panicked", "panic: too cold"),
)
ERRORS = (
    Pattern("severity first", r"(?i:fatal|error|aborted)(?::| -)|ERROR\b", "fatal: too cold"),
    Pattern("program first", r"pixel: |[\w-]+: error: ", "kiln: error: too cold"),
    Pattern("npm, pnpm and docker", r"ERR_PNPM_|Error response from|npm (?:error|ERR!) ", "npm error too cold"),
    Pattern("git refusal", r"! \[(?:remote )?rejected\]|CONFLICT \(", "! [rejected] glaze -> glaze (stale info)"),
    Pattern("structured log", r".{0,50}level=(?:error|fatal)|\"[Ee]rror\": ?\"", 'level=error msg="too cold"'),
)
COMPLAINTS = (
    Pattern("word of complaint", r".*?(?i:\b(?:error|failed|failure|cannot|can't|could not|unable to|invalid|denied|refused|not found|no such|unbound|timed out|unauthorized|forbidden|missing|must|nothing to commit)\b)", "the kiln must be warm"),
)
# Errors that only say that something else failed; they are the cause when nothing better is printed.
WRAPPERS = (
    Pattern("failed step", r"(?i:(?:error: )?(?:failed to push some refs|failed to run custom build command|tool call (?:error|failed)))", "error: failed to push some refs to 'kiln'"),
    Pattern("failed task", r"(?i:An error occurred while loading|FAILURE: Build|BUILD FAILED|ERROR task failed)", "BUILD FAILED in 4s"),
)
# Lines that announce or decorate a failure without saying why it happened.
BOILERPLATE = (
    Pattern("echoed command", r"[+>$] ", "+ make fire"),
    Pattern("heading or rule", r"Caused by:$|#+ \w+$|\W*$", "### Error"),
    Pattern("runner's last word", r"error: could not compile|error: script \"|error Command failed|ELIFECYCLE|make(?:\[\d+\])?: \*\*\* \[|error: recipe |exit (?:status|code) \d", "make: *** [fire] Error 2"),
    Pattern("npm detail", r"npm (?:error|ERR!) (?:code|errno|syscall|path|workspace|location|command|Lifecycle|A complete log)", "npm error code 1"),
    Pattern("advice", r"warn(?:ing)?\b|npm warn|hint:|note:|tip:|usage:|For more information", "hint: warm it first"),
    Pattern("a Go package that passed", r"(?:ok|\?) +\t", "ok  \tkiln\t0.2s"),
    Pattern("stack frame", r"Traceback \(|at \S|File \"|Node\.js v\d", "at fire (kiln.js:3:7)"),
    Pattern("footer of a host or of pixel", r"Total output lines|🟩", "Total output lines: 912"),
)
QUOTED_SOURCE = (
    Pattern("diff line", r"[+>]|-[^-]", "-print('permission denied')"),
    Pattern("numbered line", r"\d+[\t:|-]|\d+ +\||(?:\./|/)?[\w./-]+[:-]\d+[:-](?!\d| \w)", "kiln.py:3:print('permission denied')"),
    Pattern("code or comment", r"(?:E +)?(?:assert|raise|Failure/Error|Assertion|[Ee]xpect|return|#|//)", "raise OSError('permission denied')"),
)

# Parts of a line, or of a whole output.
TASK_PREFIX = Pattern("task runner's prefix", r"^(?:\[[\w:./ -]{1,40}\]|│|[a-z]\S* +\||@?[\w/-]+:[a-z][\w:-]*:|@?[\w-]+/[\w/-]+ (?!error|fatal|warn)[a-z][\w:-]*:|[\u2801-\u28ff]+)(?:\s+|$)(?:\| )?", "[fire] too cold")
NOT_RUN = Pattern("a runner's heading over tests that could not start", r"\[(?:setup|build) failed\]$|\.loader\._FailedTest|^# Unhandled error between tests|^● Test suite failed to run|Failed Suites \d|\d+ errors? during collection", "FAIL kiln [setup failed]")
SERVICE_PORTS = Pattern("port that names a service", r"(?<!\d)(3306|5432|5672|6379|9200|27017)(?!\d)", "localhost:5432")
UNSET_VARIABLE = Pattern("unset variable", r"KeyError: '([A-Z][A-Z\d_]+)'", "KeyError: 'KILN_URL'")
LOG_MESSAGE = Pattern("message of a log line", r'(?:\bmsg=|^"[Ee]rror": ?)"(.*)"', 'level=error msg="too cold"')
JSON_MESSAGE = Pattern("message of a JSON answer", r'"(?:message|text)": ?"((?:[^"\\]|\\.){1,500})"', '{"message": "too cold"}')
MAVEN_FRAME = Pattern("Maven's words around a reason", r"^.*? on project \S+: | -> \[Help \d\]", "ERROR Failed to execute goal fire on project kiln: too cold")
ZSH_PATH_ERROR = Pattern("zsh names the path last", r"^(?:(cd):\d+: )?(no such file or directory|permission denied): (.+)", "cd:1: no such file or directory: kiln")
FIRST_SENTENCE_END = Pattern("end of a tool's first sentence", r"(?<=\w\.) |(?<=Failed to find context) ", "No such file. Try another.")
USAGE_LINE = Pattern("usage text", r"(?im)^usage: .{1,200}", "Usage: fire KILN")
FAILED_CD = Pattern("cd failed", r"(?m)^.{0,40}\bcd:", "bash: cd: kiln: No such file or directory")
ANNOUNCED = Pattern("unmistakable error line", r"(?m)^ ?(?:│ )?(?:[Ee]rror: |fatal: |npm (?:error|ERR!) |[\w-]+: error: |ERR_PNPM_|Error response from|FAILURE: Build|Cannot connect to the Docker|Unknown JSON field)", "firing\nError: too cold", hints=("rror", "ERR", "fatal: ", "FAILURE", "Cannot connect", "Unknown JSON"))
RED = Pattern("a check is red", r"(?m)FAIL|\b[1-9]\d* (?:failed|failing|failures?)\b|^not ok|^\(fail\) ", "5 passed, 2 failed", hints=("FAIL", "fail", "not ok"))
GREEN = Pattern("tests passed", r"\b[1-9]\d* (?:passed|passing)\b", "7 passed in 1s")
SHELL_OPERAND = Pattern("end of the path that a shell's message names", r"(?:found: |exists: |overwrite (?!exis)|find path |^(?=\S+: cannot ov))'?(?:\S*[/\\])?([^\s/\\':?]+)", "no matches found: kiln/*.toml")
PLACE = Pattern("a finding at a line and column", r"(?m)^\S+\.\w{1,6}:\d+:\d+: (?!warning|note)", "kiln.go:3:7: unreachable code")
CRASHED = Pattern("Python stopped", r'Traceback \(most recent call last\)|  File "<(?:string|stdin)>", line', '  File "<stdin>", line 2', hints=("Traceback (", 'File "<'))
TROUBLE = Pattern("a sentence that may be an error", r"(?i)\b(?:not?|cannot|\w+n't|error|failed|still|unable|denied|invalid|unknown|missing|requires?|must)\b", "the kiln is still cold")

# What an error line says about its cause; ranking reads these.
NO_PATH = Pattern("the path is not there", r"(?i)no such file|does not exist|did not match any file|path not in the working tree|cannot find (?:module '[./\w]:?[/\\.]|module '/|path)|can't open (?:input )?file", "fatal: pathspec 'kiln.py' did not match any files")
NO_PROJECT = Pattern("no project in this folder", r"(?i)not contain main module|go\.mod file not found|could not find \W?(?:Cargo\.toml|Package\.swift)|no such file.*package\.json|no makefile found|no configuration file provided|no \W?pyproject\.toml|not a git repository|no POM in this directory|not contain a (?:Gradle build|project)", "make: *** No targets specified and no makefile found.")
VERDICT = Pattern("a check's verdict, which names no cause", r"(?i)\b(?:tests?|build|task|command|checks?|lint|compilation|script|assertion)s? (?:failed|exited)|\b\d+ (?:errors?|problems?|issues?|failures?|warnings?)\b|aborting due to|^assert", "Found 3 errors.")
UNDER_WAY = Pattern("git meets unfinished work", r"would be overwritten|(?:unstaged|uncommitted) changes|(?:no changes|nothing) added to commit|patch does not apply|(?:rebase|merge) in progress", "error: no rebase in progress")
OUTAGE = Pattern("a service is down", r"(?i)(?:temporarily|service) unavailable|bad gateway|gateway time-?out|internal server error|overloaded|rate limit|too many requests|(?:HTTP|status|error):? (?:5\d\d|429)\b", "HTTP 503: try later")
REMEDY = Pattern("a refusal says what to do", r"(?i)\b(?:use|try|prefer|instead|first)\b|(?:^|[.:;,] )(?:please )?(?:run|call|pass|add|ask)\b", "No pip here: use uv.")
SUCCESS_CLAIM = Pattern("the agent says that all is well", r"(?i)\b(?:pass(?:es|ed|ing|ent)?|green|clean|succe\w+|all good|réussi\w*)\b|通[过過]|成功", "The suite is green.")
ADMISSION = Pattern("the agent mentions a failure", r"(?i)fail|error|erreur|éch[eo]|\bred\b|except|\bbut\b|\bmais\b|existing|flak|unrelated|remain|失[败敗]|[错錯][误誤]|\d+/\d+", "One still fails.")
BROKEN_SCRIPT = Pattern("a script broke", r"(?i)traceback|not found|no such file|permission denied|syntax error|unbound variable|cannot find module|[a-z]Error:", "guard.sh: line 4: KILN: unbound variable")
# fmt: on

TIERS = (
    (Family.TEST, any_of(FAILED_TESTS)),
    (Family.DIAGNOSTIC, any_of(DIAGNOSTICS)),
    (Family.TEST, any_of(SUMMARIES)),
    (Family.EXCEPTION, any_of(CRASHES)),
    (Family.ERROR, any_of(ERRORS)),
    (Family.ERROR, any_of(COMPLAINTS)),
    (Family.ERROR, "(?!)"),  # the place of WRAPPERS, which are tried first
    (Family.OTHER, ""),
)
TALLY_RANK = 2
COMPLAINT_RANK, WRAPPER_RANK, NOTHING = len(TIERS) - 3, len(TIERS) - 2, len(TIERS)
