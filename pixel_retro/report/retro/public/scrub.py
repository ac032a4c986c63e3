"""Rewrite commands and error lines from what is known to be safe; everything else becomes `_`."""

from __future__ import annotations

import builtins
import errno
import re
from collections.abc import Collection

from lib.fingerprint import normalise
from lib.shell import parse
from pixel_retro.report.retro.public import safe_words as safe
from pixel_retro.transcripts.calls import commands, pixel

BLANK = "_"
_MAX_WORDS = 12
_CODES = frozenset(
    {*errno.errorcode.values(), *(name for name in dir(builtins) if name.endswith("Error")), *safe.CAPITALS}
)
_TOKEN = re.compile(r"""[^\s'"`()\[\],;=]+(?:'t\b)?""")


def program(word: str) -> str:
    """Return a well-known program or host tool, without its folder."""
    name = word.rpartition("/")[2]
    return name if name in safe.PROGRAMS or name in safe.HOST_TOOLS else BLANK


def flag(word: str) -> str:
    """Return a flag without its value, if it is one letter or two, or made of ordinary words.

    >>> flag("--limit=5"), flag("-rn"), flag("--acme-id"), flag("-pSecret")
    ('--limit=_', '-rn', '_', '_')
    """
    name, equals, _ = word.partition("=")
    ordinary = name.startswith("--") and all(part in safe.ERROR_WORDS for part in name[2:].split("-"))
    return name + (equals and equals + BLANK) if ordinary or re.fullmatch(r"--|-[a-zA-Z]{1,2}", name) else BLANK


def name(text: str, tool: str) -> str:
    """Scrub the command part of a fingerprint, in which pixel's subcommands stand alone."""
    if tool == "pixel" and text in safe.PIXEL_COMMANDS:
        return text
    return _argv(text.split())


def command(line: str, blamed: str = "") -> str:
    """Return the shape of a command line's one stage that matters: `blamed` by name, else the main one.

    >>> command("cd /srv/acme && TOKEN=x git push --force origin fix-billing | tail -3")
    'git push --force _'
    """
    if subcommand := pixel.mcp_subcommand(line.partition(" ")[0]):
        return _argv(["pixel", subcommand])
    stages = parse(line)
    if not stages:
        return BLANK if line else ""
    stage = next((stage for stage in stages if commands.name(stage) == blamed), stages[commands.main_stage(stages)])
    return _argv([stage.program, *stage.argv[1:_MAX_WORDS]], commands.subcommands(stage))


def _argv(argv: list[str], subcommands: list[str] | None = None) -> str:
    head = program(argv[0]) if argv else BLANK
    if head == BLANK:
        return BLANK  # the flags of a private program are private too
    if head in pixel.PROGRAMS:
        named = [word for word in pixel.typed_words(argv[1:])[:1] if word in safe.PIXEL_COMMANDS]
    else:
        named = [] if head in safe.RUNS_PROJECT_NAMES else list(argv[1:3] if subcommands is None else subcommands)
    kept = [head]
    for word in argv[1:]:
        if named and word == named[0]:
            runs = kept[-1] in ("run", "exec") and head != "gh"
            known = head in pixel.PROGRAMS or (word in safe.SUBCOMMANDS and not runs)
            kept.append(named.pop(0) if known else program(named.pop(0)) if runs else BLANK)
        elif kept[-1] == "-m" and head.startswith("py") and word in safe.MODULES:
            kept.append(word)
        else:
            kept.append(flag(word) if word.startswith("-") and head not in safe.HOST_TOOLS else BLANK)
    return _merge_blanks(" ".join(kept))


def subject(word: str, tool: str) -> str:
    """Scrub a missing program or module, or a refused flag or subcommand."""
    if word.startswith("-"):
        return flag(word)
    known = word in safe.PROGRAMS or word in safe.MODULES or (tool == "pixel" and word in safe.PIXEL_COMMANDS)
    return word if known or not word else BLANK


def error(line: str, keep: Collection[str] = (), private: Collection[str] = ()) -> str:
    """Keep an error line's ordinary words, less the `private` ones (in lower case), and the words in `keep`.

    >>> error("fatal: couldn't find remote ref fix-billing on db7.acme.io")
    "couldn't find remote ref _ on _"
    """

    def token(match: re.Match[str]) -> str:
        word = match[0].rstrip(":.!?")
        ending = match[0][len(word) :][:1]
        if not word or word in keep or word in _CODES or re.fullmatch(r"[45]\d\d|TS\d{4}|E0\d{3}", word):
            return word + ending
        if word.startswith("-"):
            return flag(word) + ending
        ordinary = word.lower() in safe.ERROR_WORDS and word[1:] == word[1:].lower() and word.isascii()
        return (word if ordinary and (len(word) < 3 or word.lower() not in private) else BLANK) + ending

    quoted = next((word for word in keep if word and f"'{word}'" in line), "")
    return _merge_blanks(_TOKEN.sub(token, normalise(line, quoted))).replace("`", "'")


def _merge_blanks(text: str) -> str:
    return re.sub(r"(?<![\w=])_(?:[ ,:]+_(?!\w))+", BLANK, text)
