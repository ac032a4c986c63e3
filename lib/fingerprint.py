"""Fingerprints: `<command>|<error line, less what varies between runs>`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

MAX_ERROR_CHARS = 160
_MAX_INPUT_CHARS = 600
_SEVERITY = re.compile(r"^(?:(?i:pixel|error|fatal): +|npm (?:error|ERR!) +)+")
_QUOTED = re.compile(r"""(?<!\w)(?:'([^']*)'|"([^"]*)"|`([^`]*)`|‘([^’]*)’|“([^”]*)”)(?!\w)""")
_TOKEN = re.compile(r"""[^\s'"`()\[\]{}<>,;=]+""")
_FILE_NAME = re.compile(r"[\w.@*-]+\.[a-z]{1,5}(?::\d+)*$")
_NUMBER = re.compile(r"(?<![A-Za-z\d])\d+(?:[.:,-]\d+)*")
_ERROR_CODE = re.compile(r"[A-Z]{1,5}\d{2,5}$|[A-Za-z_-]+\d{1,3}[A-Za-z_-]*$")
_HEX_ID = re.compile(r"(?:0x)?[0-9a-f]{7,}$|[0-9a-f]{8}-[0-9a-f-]{27}$", re.IGNORECASE)
_STATUS = re.compile(r"(?i)(?:\b(?:HTTP|status(?: code)?|error):? |^)([45]\d\d)\b")
# Unquoted, yet known by their place to be a user's own names.
_NAMED = re.compile(
    r"(?<![^ ])[^ :]+(?=: (?:No such file|Permission denied|Is a directory))"
    r"|(?<=current branch )\S+|(?<=rejected\] )\S+ -> \S+"
)
_REPEATS = re.compile(r"_(?:[ ,:]+_(?!\w))+")


def fingerprint(command: str, error: str, subject: str = "", values: tuple[str, ...] = ()) -> str:
    """Return the fingerprint; `subject` is a word that tells causes apart, and stays; `values` go.

    >>> fingerprint("python", "No module named 'yaml'", "yaml")
    "python|No module named 'yaml'"
    """
    return f"{' '.join(command.replace('|', ' ').split())}|{normalise(error, subject, values)}"


@lru_cache(maxsize=2048)  # friction is, by definition, the same errors again
def normalise(error: str, subject: str = "", values: tuple[str, ...] = ()) -> str:
    """Return the error without the paths, numbers, ids and quoted values that vary between runs.

    >>> normalise("error: port 8080 is busy (/run/app.pid)")
    'port _ is busy (_)'
    >>> normalise("unexpected argument '--max' found")
    "unexpected argument '--max' found"
    """
    text = _SEVERITY.sub("", " ".join(error[:_MAX_INPUT_CHARS].split()))
    text = _NAMED.sub("_", text)
    kept = {subject, *_STATUS.findall(text)}

    def quoted(match: re.Match[str]) -> str:
        value = match[match.lastindex or 0]
        return match[0] if value and (value in kept or (value[0] == "-" and " " not in value)) else "_"

    def token(match: re.Match[str]) -> str:
        word = match[0].rstrip(":.!?")
        if subject.isdigit() and word.endswith(f":{subject}"):
            return f"_:{subject}"
        return match[0] if word in kept else ("_" if word in values else _plain(word)) + match[0][len(word) :]

    text = _TOKEN.sub(token, _QUOTED.sub(quoted, text))
    return _REPEATS.sub("_", text)[:MAX_ERROR_CHARS].strip()


def user_values(arguments: Iterable[str], command: str, error: str) -> tuple[str, ...]:
    """Return the arguments that an error repeats unquoted. A plain word may be the message's own, so it stays.

    >>> user_values(["impact", "cart_total", "lock"], "impact", "lock held while resolving cart_total")
    ('cart_total',)
    """
    repeated = (
        word for word in arguments if len(word) > 2 and word[0] != "-" and word in error and word not in command
    )
    return tuple(word for word in repeated if not (word.isalpha() and word.islower()) or error.endswith(f": {word}"))


def _plain(word: str) -> str:
    if word.isalpha():
        return "_" if len(word) > 6 and _HEX_ID.match(word) else word
    path, separator, test = word.partition("::")
    if "/" in path or "\\" in path or _FILE_NAME.match(path):
        return "_" + separator + test
    if word.startswith("--") or not any(map(str.isdigit, word)):
        return word
    if _HEX_ID.match(word):
        return "_"
    if _ERROR_CODE.match(word):
        return word
    bare = _NUMBER.sub("_", word)
    return "_" if any(map(str.isdigit, bare)) or bare.startswith("_") else bare
