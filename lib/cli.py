"""The edge of every script: its arguments, its environment, its output and its exit code."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

from lib import VERSION, Refused, UsageError, redact, repos
from lib.scope import Scope
from lib.sources import READERS
from lib.window import parse_instant, parse_window

SKILL_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
WINDOW_HELP = "90m, 24h, 7d, 2w, all, a date or time (local unless it has an offset), or A..B (B not included)"
HTML_HELP = "also write the report as one offline page"
MAX_ARGUMENT_CHARS = 10_000
MAX_WARNINGS_SHOWN = 10


class Parser(argparse.ArgumentParser):
    """Reports wrong usage in one line."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see --help)")

    def format_help(self) -> str:
        return re.sub(r"python3 (\w+\.py)", lambda m: " ".join(launcher_words(m[1])) or m[0], super().format_help())


def launcher_words(script: str) -> list[str]:
    """Spell a script as the wheel's command does; empty unless that command started this run."""
    command, name = os.environ.get("PIXEL_RETRO_COMMAND"), script.removesuffix(".py").replace("_", "-")
    return [] if not command else [command] if name == "retro" else [command, name]


def parser(doc: str | None) -> Parser:
    """Build a script's parser from its docstring; what follows `Examples:` ends the help."""
    description, marker, examples = (doc or "").partition("Examples:")
    made = Parser(
        description=description, epilog=marker + examples, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    made.add_argument("--version", action="version", version=f"pixel-retro {VERSION}")
    return made


def subcommand(commands: argparse._SubParsersAction[Parser], name: str, summary: str, example: str) -> Parser:
    """Add a subcommand that takes the common options, and whose help ends with an example."""
    made = commands.add_parser(
        name,
        help=summary,
        description=summary,
        epilog=f"Examples:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_common(made, nested=True)
    return made


def add_window(to: argparse.ArgumentParser, default: str = "24h") -> None:
    to.add_argument("window", nargs="?", default=default, metavar="WINDOW", help=f"{WINDOW_HELP}; default {default}")


def add_common(to: argparse.ArgumentParser, nested: bool = False) -> None:
    """Add the options that every script takes. They are accepted before or after a subcommand."""
    group = to.add_argument_group("common options", argument_default=argparse.SUPPRESS)
    group.add_argument("--home", action="append", metavar="DIR", help="read .claude, .codex and .pi here; repeatable")
    group.add_argument("--agent", metavar="A,B", help=f"only these of {', '.join(READERS)}")
    group.add_argument("--repo", metavar="PATH", help="only this repository (a path, or its name)")
    group.add_argument("--lang", choices=("en", "fr"), help="default: from the locale")
    group.add_argument("--jobs", type=positive, metavar="N", help="worker processes; the result does not depend on it")
    group.add_argument("--state", metavar="DIR", help="stored data; default $XDG_STATE_HOME/pixel-retro")
    group.add_argument("--now", metavar="TIME", help="run as if it were this time")
    group.add_argument("--json", action="store_true", help="print one JSON object")
    if not nested:  # a subcommand's defaults would overwrite what was typed before it
        to.set_defaults(**dict.fromkeys(("home", "agent", "repo", "lang", "jobs", "state", "now", "json")))


def add_roots(to: argparse.ArgumentParser) -> None:
    to.add_argument("--root", action="append", metavar="DIR", help="also search this folder for logs; repeatable")


def add_html(to: argparse.ArgumentParser) -> None:
    to.add_argument("--html", metavar="FILE", help=HTML_HELP)


def positive(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a whole number above 0")
    return int(text)


def existing_folder(path: str, flag: str) -> str:
    folder = os.path.abspath(os.path.expanduser(path))
    if not os.path.isdir(folder):
        raise UsageError(f"{flag} {path}: no such folder")
    return folder


def scope_from(args: argparse.Namespace, window: str | None = None) -> Scope:
    """Resolve the common options. `window` overrides the WINDOW argument; with neither, it is all time."""
    now = time.time() if args.now is None else parse_instant(args.now, time.time())
    agents = (
        tuple(dict.fromkeys(name.strip().lower() for name in args.agent.split(","))) if args.agent else tuple(READERS)
    )
    if unknown := [name for name in agents if name not in READERS]:
        raise UsageError(f"unknown agent {unknown[0]!r}: use {', '.join(READERS)}")
    homes = tuple(sorted({existing_folder(home, "--home") for home in args.home or ()}))
    roots = tuple(existing_folder(root, "--root") for root in getattr(args, "root", None) or ())
    cwd = os.getcwd()
    workspaces = dict.fromkeys([cwd, repos.checkout_of(cwd) or cwd, *roots])
    folders: list[tuple[str, str]] = []
    for agent in agents:
        for home in homes or (os.path.expanduser("~"),):
            found = READERS[agent].folders(home, {} if homes else os.environ)
            folders += [(agent, os.path.abspath(os.path.expanduser(folder))) for folder in found]
        folders += [(agent, folder) for root in workspaces for folder in READERS[agent].workspace_folders(root)]
    return Scope(
        window=parse_window(getattr(args, "window", "all") if window is None else window, now),
        now=now,
        folders=tuple(dict.fromkeys(folders)),
        agents=agents,
        repo=_repo(args.repo or ""),
        roots=roots,
        homes=homes,
        cwd=cwd,
        state=_state_folder(args.state),
        lang=args.lang or _locale_language(),
        jobs=min(args.jobs or 0, 64),
    )


def _repo(typed: str) -> str:
    path = os.path.expanduser(typed)
    if not os.path.isdir(path) and "/" not in repos.tidy_path(path):
        return typed
    return repos.root_of(path if ":" in path[:3] else os.path.abspath(path))


def _state_folder(typed: str | None) -> str:
    base = os.environ.get("XDG_STATE_HOME") or os.path.join("~", ".local", "state")
    return os.path.abspath(os.path.expanduser(typed or os.path.join(base, "pixel-retro")))


def _locale_language() -> str:
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG") or ""
    return "fr" if locale.lower().startswith("fr") else "en"


def print_json(value: object, indent: int | None = 2) -> None:
    # ASCII only, so that no control or direction character from a transcript reaches a terminal.
    print(json.dumps(value, indent=indent, allow_nan=False))


def warn(warnings: Iterable[str], limit: int | None = MAX_WARNINGS_SHOWN) -> None:
    """Print warnings on stderr, saying how many were left out."""
    lines = list(warnings)
    for line in lines[:limit]:
        print(f"warning: {redact.printable(line)}", file=sys.stderr)
    if limit is not None and len(lines) > limit:
        print(f"warning: {len(lines) - limit} more; `recall.py status` lists them all", file=sys.stderr)


def run(command: Callable[[Sequence[str]], int], argv: Sequence[str] | None) -> int:
    """Run a script's body, turning every way it can end into one line and an exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if argv is None:  # the process is ours: its objects hold hardly any cycles, so looking for them is wasted
        gc.set_threshold(50_000, 100)
        atexit.register(gc.freeze)  # spares the last collection, which visits every object
    arguments = sys.argv[1:] if argv is None else argv
    try:
        if any(len(argument) > MAX_ARGUMENT_CHARS for argument in arguments):
            raise UsageError(f"an argument is longer than the limit of {MAX_ARGUMENT_CHARS} characters")
        code = command(arguments)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except Refused as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except Exception as error:
        if os.environ.get("PIXEL_RETRO_DEBUG"):
            raise
        return _fail(f"internal error ({redact.mask(repr(error))[:200]}); PIXEL_RETRO_DEBUG=1 shows where", 1)


def _fail(message: str, code: int) -> int:
    print(f"error: {redact.printable(message)}", file=sys.stderr)
    return code
