"""Mask secrets and private text, and make transcript text safe to print."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from lib.shell import strip_heredocs

SECRET = "[secret]"
EMAIL = "[email]"
MESSAGE = "[message]"
HEREDOC = "[heredoc]"
_NAME = r"(?:secret|token|passw(?:or)?d|passphrase|credential|(?:api|access|private|signing|license)[_-]?key|[_-]key|[_-]pass|[_-]pwd|[_-]pat|[_-]auth|[_-]dsn|cookie)"
_VALUE = r"""(?:\\?"[^"\n]{1,2000}"|'[^'\n]{1,2000}'|["']?[^\s"'&;|,)]+)"""
# (hints, pattern). A pattern runs only where the lower-cased text has a hint, and its group `it` is masked.
_NAME_HINTS = ("secret", "token", "pass", "credential", "key", "pwd", "_pat", "-pat", "auth", "dsn", "cookie")
_FORMS = (
    (("private key",), r"(?s)(?P<it>-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|\Z))"),
    (("://",), r"://[^\s/:@]{0,200}:(?P<it>[^\s/]{1,500})@"),
    (("://",), r"://(?P<it>[\w-]{16,500})@"),
    (("hooks",), r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<it>[\w/-]+)"),
    (("authorization", "cookie"), r"""(?i)\b(?:authorization|cookie)\\?["']?: *\\?["']?(?:(?:bearer|basic|token) +)?(?P<it>[^\s"'][^\n"']*)"""),
    (("bearer",), r"(?i)\bbearer +(?P<it>[\w.~+/=-]{8,})"),
    (_NAME_HINTS, rf"""(?i){_NAME}s?(?:[_-]\w{{1,30}})?\\?["']?(?:=(?!=)| = |:(?!:) ?(?=\\?["']|[^\s]{{0,100}}\d|[^\s]{{16}}))(?P<it>{_VALUE})"""),
    (("passw", "passphrase", "secret"), r"(?im)(?:passw(?:or)?d|passphrase|secret|secret_key): (?P<it>[^\s'\"]{4,500})$"),
    (_NAME_HINTS, rf"(?i)(?<![\w-])-[\w-]{{0,30}}?{_NAME} +(?!-)(?P<it>{_VALUE})"),
    (_NAME_HINTS, r"""(?i)(?:token|password|secret|key)(?: is)? +["'`]?(?P<it>(?=[\w.+/=-]{0,100}\d)(?=[\w.+/=-]{0,100}[a-z])[\w+=-][\w.+/=-]{7,})"""),
    (("sig",), r"(?i)[?&][\w-]{0,20}(?:sig|signature)=(?P<it>[^\s&\"']+)"),
    (("?key=",), r"\?key=(?P<it>[^\s&\"']+)"),
    (("curl",), r"""(?<![\w-])(?:-u ?|--user[ =])["']?[^\s:"']{0,100}:(?P<it>[^\s"']+)"""),
    (("mysql", "mariadb"), rf"(?<![\w-])-p(?P<it>{_VALUE})"),
    (("sshpass", "login", "redis-cli"), rf"(?:sshpass|login|redis-cli)\b[^\n|;&]{{0,200}}? -[pa] +(?P<it>{_VALUE})"),
    (("stdin", "sudo -s", "secret", "login"), rf"\b(?:echo|printf)(?: -n| ['\"]?%s\S{{0,4}})? +(?P<it>{_VALUE}) *\|[^\n|;&]{{0,200}}?(?:-stdin|sudo -S|secret|login)"),
    (("from-literal",), rf"--from-literal[= ][\w.-]{{1,100}}=(?P<it>{_VALUE})"),
    (("sqlcmd", "mongo", "keychain"), rf"(?:sqlcmd|mongo\w*|keychain)\b[^\n|;&]{{0,200}}? -[pP] +(?P<it>{_VALUE})"),
    (("pass", "pwd="), rf"(?:(?<![\w-])-(?:store|key)pass +|\bpass:|;(?i:pwd)=)(?P<it>{_VALUE})"),
    (("vault login", "cargo login"), rf"(?:vault|cargo) login +(?!-)(?P<it>{_VALUE})"),
    (("edit-env", "secret set", "--var", "pixel env"), rf"--(?:value|var|body)[ =](?P<it>{_VALUE})"),
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat", "glpat", "sk-", "k_live", "k_test", "xox", "akia", "asia", "aiza", "npm_", "pypi-", "hf_", "eyj", "sg.", "ya29", "whsec"),
        r"(?<![A-Za-z0-9])(?P<it>gh[pousr]_\w{16,}|github_pat_\w{16,}|glpat-[\w-]{16,}|sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}"
        r"|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|npm_[A-Za-z0-9]{30,}|pypi-[\w-]{30,}|hf_[A-Za-z0-9]{30,}"
        r"|eyJ[\w-]{8,2000}\.[\w-]{8,}(?:\.[\w-]*)?|SG\.[\w-]{16,100}\.[\w-]{16,}|ya29\.[\w-]{20,}|whsec_\w{16,})",
    ),
)  # fmt: skip
_HINTS = tuple({hint for hints, _ in _FORMS for hint in hints})
_EMAIL = r"(?<![\w.+%-])(?!git@)[\w.+%-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}(?![\w-])"
_PROSE_COMMAND = r"\b(?:git|gh|glab|jj|hg|pixel)\b[^\n|;&]{0,200}?\b(?:commit|tag|merge|stash|notes|describe|pr|mr|issue|release|publish|ship|squash-branch)\b"
_PROSE_FLAG = (
    r"""(?s)((?<![\w-])(?<!python )(?<!python3 )(?:-[a-zA-Z]{0,3}m ?|-[bt] (?=["'])|--(?:message|body|title|notes)[ =]) *)"""
    r"""(?:\$?"(?:[^"\\]|\\.)*"?|\$?'[^']*'?|\\.|[^\s"'\\;&|])+"""
)
_COMMIT_ECHO = (
    r"(?m)(^\[[^\s\]]{1,200} (?:\(root-commit\) )?[0-9a-f]{7,40}\] |ould not (?:apply|revert) [0-9a-f]{7,40}\.\.\. ).+"
)
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\))")
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_NOT_SECRETS = frozenset({"true", "false", "null", "none", "undefined", "required", "missing", "invalid", "expired"})
_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


def mask(text: str, known: Iterable[str] = ()) -> str:
    """Mask secrets and e-mail addresses. `known` are values already seen as secrets elsewhere.

    >>> mask("API_TOKEN=abc123 notify ann@example.com")
    'API_TOKEN=[secret] notify [email]'
    """
    text = strip_escapes(text)
    patterns = _patterns_for(text)
    if patterns or known:
        for value in sorted({*known, *_secrets(text, patterns)}, key=lambda value: (-len(value), value)):
            text = text.replace(value, SECRET)
    for pattern in patterns:
        text = pattern.sub(_hide, text)
    if "@" in text:
        text = _compiled(_EMAIL).sub(EMAIL, text)
    return _compiled(_COMMIT_ECHO).sub(rf"\1{MESSAGE}", text) if "] " in text or "... " in text else text


def secrets_in(text: str) -> set[str]:
    """Return the secret values in a text that are distinctive enough to be masked wherever they recur."""
    return _secrets(text, _patterns_for(text))


def _secrets(text: str, patterns: list[re.Pattern[str]]) -> set[str]:
    values: set[str] = set()
    for pattern in patterns:
        for match in pattern.finditer(text):
            value = match["it"].strip("\\\"'")
            if not _is_harmless(value):
                # A cookie or a key block may come back in pieces.
                pieces = [
                    piece for piece in re.split(r"[\s;=]+", value[:5000]) if len(piece) > 7 and not piece.isalpha()
                ]
                values.update(filter(_is_distinctive, [value, *pieces]))
            if len(values) >= 200:  # past this many, each is still masked where it is introduced
                return values
    return values


def mask_command(command: str, known: Iterable[str] = ()) -> str:
    """Mask a command line: secrets, and also heredoc bodies and commit or PR messages.

    >>> mask_command("git commit -am 'Fix the Acme invoice' && git push")
    'git commit -am [message] && git push'
    """
    command = strip_heredocs(command, HEREDOC)
    if "@'" in command or '@"' in command:  # PowerShell's here-string
        command = _compiled(r"""(?s)@(['"])\r?\n.*?(?:\n\1@|\Z)""").sub(HEREDOC, command)
    if "*** Begin Patch" in command:
        command = command.partition("*** Begin Patch")[0] + HEREDOC
    if "-" in command and (start := _compiled(_PROSE_COMMAND).search(command)):
        rest = command[start.end() :]
        command = command[: start.end()] + _compiled(_PROSE_FLAG).sub(rf"\1{MESSAGE}", rest)
    return mask(command, known)


def strip_escapes(text: str) -> str:
    """Remove terminal colour and title sequences."""
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    r"""Make text inert in a terminal; newlines and tabs stay.

    >>> printable("a\x1b[31mb\x07")
    'ab�'
    """
    if text.isprintable():
        return text
    return _compiled(_CONTROLS).sub("\ufffd", strip_escapes(text).replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    """Flatten and shorten text that is masked already (cutting first could split a secret)."""
    flat = printable(" ".join(text[: limit * 20].split()))
    return flat if len(flat) <= limit else flat[: limit - 1] + "…"


def _patterns_for(text: str) -> list[re.Pattern[str]]:
    return (_patterns_for_short if len(text) < 400 else _hinted_patterns)(text)


def _hinted_patterns(text: str) -> list[re.Pattern[str]]:
    present = set(filter(text.lower().__contains__, _HINTS))
    return [_compiled(pattern) for hints, pattern in _FORMS if not present.isdisjoint(hints)] if present else []


_patterns_for_short = lru_cache(maxsize=4096)(_hinted_patterns)


def _is_distinctive(value: str) -> bool:
    return 6 <= len(value) <= 500 and not (value.isalpha() and (len(value) < 9 or value.lower() in _NOT_SECRETS))


def _is_harmless(value: str) -> bool:
    return (
        value.lower() in _NOT_SECRETS
        or value.startswith(SECRET)
        or bool(re.fullmatch(r"\$\{?[A-Z_]+\}?|\$\(.*", value))
    )


def _hide(match: re.Match[str]) -> str:
    if _is_harmless(match["it"].strip("\\\"'")):
        return match[0]
    start, end = (edge - match.start() for edge in match.span("it"))
    return match[0][:start] + SECRET + match[0][end:]
