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
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from lib import VERSION, Refused, UsageError, redact, shell, store

SKILL_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
WINDOW_HELP = "90m, 24h, 7d, 2w, all, a date or time (local unless it has an offset), or A..B (B not included)"
HTML_HELP = "also write the report as one offline page"
WITHOUT_BRIEF = "run it without --brief"
MAX_ARGUMENT_CHARS = 10_000
MAX_WARNINGS_SHOWN = 10
MAX_OUTPUT_CHARS = 24_000  # the agents' hosts cut a longer output
PAGE_MARKER = b"""style-src 'unsafe-inline'; img-src data:"><link rel="icon" href="data:,">"""
PAGE = "a page written by pixel-retro"


class Parser(argparse.ArgumentParser):
    """Reports wrong usage in one line."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see --help)")

    def format_help(self) -> str:
        return re.sub(
            r"python3 (\w+\.py)",
            lambda m: " ".join(launcher_words(m[1]) or [shell.PYTHON, m[1]]),
            super().format_help(),
        )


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


def add_window(to: argparse.ArgumentParser, default: str = "24h") -> None:
    to.add_argument("window", nargs="?", default=default, metavar="WINDOW", help=f"{WINDOW_HELP}; default {default}")


def add_roots(to: argparse.ArgumentParser) -> None:
    to.add_argument("--root", action="append", metavar="DIR", help="also search this folder for logs; repeatable")


def add_html(to: argparse.ArgumentParser) -> None:
    to.add_argument("--html", type=page_file, metavar="FILE", help=HTML_HELP)


def add_brief(to: argparse.ArgumentParser) -> None:
    to.add_argument("--brief", action="store_true", help=f"print under {MAX_OUTPUT_CHARS:,} characters")


def page_file(path: str) -> str:
    """Check the name of a page before the work starts."""
    if re.fullmatch(r"all|\d+[a-zA-Z]|\d{4}-[\dT:.Z+-]+", path):
        raise argparse.ArgumentTypeError(f"{path} is a window; give a file name, as in {path} --html report.html")
    store.check_own(os.path.expanduser(path), PAGE_MARKER, PAGE)
    return path


def positive(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a whole number above 0")
    return int(text)


def existing_folder(path: str, flag: str) -> str:
    folder = os.path.abspath(os.path.expanduser(path))
    if not os.path.isdir(folder):
        raise UsageError(f"{flag} {path}: no such folder")
    return folder


def print_json(value: object, indent: int | None = 2) -> None:
    # ASCII only, so that no control or direction character from a transcript reaches a terminal.
    print(json.dumps(value, indent=indent, allow_nan=False))


def bounded(document: Mapping[str, Any], rest: str, keep: Sequence[str] = ()) -> dict[str, Any]:
    """Cut the longest lists, those under `keep` last, until the JSON can be read whole. `rest` says how to get all."""

    def cut(value: Any, path: str, most: int) -> Any:
        if isinstance(value, str):
            return value if len(value) <= 150 * (most + 1) else value[: 150 * (most + 1)] + "…"
        if isinstance(value, dict):
            return {name: cut(item, f"{path}.{name}", most) for name, item in value.items()}
        if not isinstance(value, (list, tuple)):
            return value
        if len(value) > most:
            left_out[path] = left_out.get(path, 0) + len(value) - most
        return [cut(item, path, max(most, 2)) for item in value[:most]]

    sizes = (200, 100, 70, 50, 40, 30, 20, 15, 10, 7, 5, 4, 3, 2, 1)
    result = dict(document)
    for others, kept in [*((size, max(size, 30)) for size in sizes), *((1, size) for size in sizes[6:]), (0, 1)]:
        if len(json.dumps(result, indent=2)) < MAX_OUTPUT_CHARS - 50:
            break
        left_out: dict[str, int] = {}
        result = {name: cut(item, name, kept if name in keep else others) for name, item in document.items()}
        result["cut"] = {"left_out": left_out, "rest": rest}
    return result


def bounded_text(text: str, rest: str) -> str:
    if len(text) < MAX_OUTPUT_CHARS - 1:
        return text
    start = text[: MAX_OUTPUT_CHARS - len(rest) - 50]
    start = start.rpartition("\n")[0] or start
    return f"{start}\n[… {len(text) - len(start)} characters left out: {rest}]"


def show(
    args: argparse.Namespace, report: Mapping[str, Any], text: str, keep: Sequence[str] = (), rest: str = WITHOUT_BRIEF
) -> None:
    """Print a result as --json and --brief ask."""
    if args.json:
        print_json(bounded(report, rest, keep) if args.brief else report)
    elif text:
        print(bounded_text(text, rest) if args.brief else text)


def warn(warnings: Iterable[str], limit: int | None = MAX_WARNINGS_SHOWN) -> None:
    """Print warnings on stderr, saying how many were left out."""
    lines = list(warnings)
    for line in lines[:limit]:
        print(f"warning: {redact.printable(line)}", file=sys.stderr)
    if limit is not None and len(lines) > limit:
        print(f"warning: {len(lines) - limit} more; `recall.py status` lists them all", file=sys.stderr)


class _Output(io.FileIO):
    """Goes quiet after a failed write. A reader such as `head` has what it wanted, and the script may finish."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if not isinstance(error, BrokenPipeError):
                raise Refused(f"the output could not be written: {error.strerror}") from None
            return len(data)


def run(command: Callable[[Sequence[str]], int], argv: Sequence[str] | None) -> int:
    """Run a script's body, turning every way it can end into one line and an exit code."""
    if sys.stdout is None:
        return _fail("standard output is closed", 1)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if argv is None and stream and stream is getattr(sys, f"__{name}__") and not stream.isatty():
            raw = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(raw, "utf-8", "replace", line_buffering=name == "stderr"))
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if argv is None:  # the process is ours: its objects hold hardly any cycles, so looking for them is wasted
        gc.set_threshold(50_000, 100)
        atexit.register(gc.freeze)  # spares the last collection, which visits every object
    arguments = sys.argv[1:] if argv is None else argv
    try:
        if any(len(argument) > MAX_ARGUMENT_CHARS for argument in arguments):
            raise UsageError(f"an argument is longer than the limit of {MAX_ARGUMENT_CHARS} characters")
        try:
            return command(arguments)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except Refused as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not error.filename:  # as os.getcwd raises it
            return _fail("the current folder no longer exists; change to one that does", 1)
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except Exception as error:
        if os.environ.get("PIXEL_RETRO_DEBUG"):
            raise
        return _fail(f"internal error ({redact.mask(repr(error))[:200]}); PIXEL_RETRO_DEBUG=1 shows where", 1)


def _fail(message: str, code: int) -> int:
    print(f"error: {redact.printable(message)}", file=sys.stderr)
    return code
