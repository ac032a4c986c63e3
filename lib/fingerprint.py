"""Fingerprints: `<command>|<error line, less what varies between runs>`."""

from __future__ import annotations

import re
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
_REPEATS = re.compile(r"_(?:[ ,:]+_(?!\w))+")


@lru_cache(maxsize=256)
def fingerprint(command: str, error: str, subject: str = "") -> str:
    """Return the fingerprint; `subject` is a word that tells causes apart, and stays.

    >>> fingerprint("python", "No module named 'yaml'", "yaml")
    "python|No module named 'yaml'"
    """
    return f"{' '.join(command.replace('|', ' ').split())}|{normalise(error, subject)}"


def normalise(error: str, subject: str = "") -> str:
    """Return the error without the paths, numbers, ids and quoted values that vary between runs.

    >>> normalise("error: port 8080 is busy (/run/app.pid)")
    'port _ is busy (_)'
    >>> normalise("unexpected argument '--max' found")
    "unexpected argument '--max' found"
    """
    text = _SEVERITY.sub("", " ".join(error[:_MAX_INPUT_CHARS].split()))
    kept = {subject, *_STATUS.findall(text)}

    def quoted(match: re.Match[str]) -> str:
        value = match[match.lastindex or 0]
        return match[0] if value and (value in kept or (value[0] == "-" and " " not in value)) else "_"

    def token(match: re.Match[str]) -> str:
        word = match[0].rstrip(":.!?")
        return match[0] if word in kept else _plain(word) + match[0][len(word) :]

    text = _TOKEN.sub(token, _QUOTED.sub(quoted, text))
    return _REPEATS.sub("_", text)[:MAX_ERROR_CHARS].strip()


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
