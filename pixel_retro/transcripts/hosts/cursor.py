"""Cursor's agent transcripts, for the person's words only: they keep no results. Known from descriptions."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from lib import Refused, store
from lib.jsonl import Record
from pixel_retro.transcripts.events import LogFile, TextSink
from pixel_retro.transcripts.hosts import files, finding
from pixel_retro.transcripts.hosts.conversation import Phase
from pixel_retro.transcripts.hosts.fields import content_text, first_text
from pixel_retro.transcripts.hosts.reader import Reader
from pixel_retro.transcripts.vocabulary import MarkKind

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_TIMESTAMP = (
    rf"(?i)<timestamp>\s*\w+, (?P<month>{'|'.join(_MONTHS)})\w* "
    r"(?P<day>\d+), (?P<year>\d{4}),? (?:at )?(?P<hour>\d+):(?P<minute>\d+)"
    r"\s*(?P<half>[AP]M)?\s*\(UTC(?:(?P<sign>[+-])(?P<hours>\d+)(?::(?P<minutes>\d+))?)?\)"
)
_CONTEXT = r"(?s)\A(?:\s*<(\w+)(?: [^>]*)?>.*?</\1>)+"
_PATHS = ("path", "target_directory", "working_directory")


class CursorReader(Reader):
    def __init__(self, file: LogFile, sink: TextSink | None = None) -> None:
        super().__init__(file, sink)
        self.project = finding.cursor_project(file.path)
        self.cwd = finding.cursor_folder(self.project)
        self.time = file.mtime  # the only clock, until a prompt carries its minute
        self.dated = False

    def records(self) -> Iterator[tuple[int, Record]]:
        opening = files.opening(self.transcript.file.path, 200).removeprefix(BOM_UTF8).lstrip()
        return self._plain_text() if opening.startswith((b"user:", b"assistant:")) else super().records()

    def _plain_text(self) -> Iterator[tuple[int, Record]]:
        """Yield the messages of the older format, where a line that is just `user:` or `assistant:` starts one."""
        damage = self.transcript.damage
        try:
            lines = store.read_text(damage.path).split("\n")
        except Refused as why:
            damage.unreadable = f"not read{str(why).removeprefix(damage.path)}"
            return
        damage.lines = len(lines)
        starts = [index for index, line in enumerate(lines) if line.rstrip() in ("user:", "assistant:")]
        for start, end in zip(starts, [*starts[1:], len(lines)]):
            yield (
                start + 1,
                {"role": lines[start].rstrip()[:-1], "message": {"content": "\n".join(lines[start + 1 : end])}},
            )

    def handle(self, record: Record) -> None:
        role = record.get("role")
        if role == "user":
            self._user(content_text(record["message"]["content"]))
        elif role == "assistant":
            self._assistant(record["message"]["content"])
        elif record.get("type") != "turn_ended":
            self.transcript.unknown_records += record.get("type") != "metadata"
        elif record.get("status") != "error":
            self.mark(MarkKind.TURN_END)
        elif "aborted" in (error := first_text(record, "error")):
            self.mark(MarkKind.INTERRUPT)
        else:
            self.mark(MarkKind.API_ERROR, error)

    def finish(self) -> None:
        self.cwd = self.cwd or self.project

    def _user(self, sent: str) -> None:
        context, tag, query = sent.partition("<user_query>")
        if stamp := re.search(_TIMESTAMP, context):
            self._set_clock(_instant(stamp))
        typed = query.rpartition("</user_query>")[0] or query if tag else re.sub(_CONTEXT, "", sent)
        if "<system_notification>" in context:  # the query is the client's too, and wakes the agent
            self.mark(MarkKind.NOTIFICATION)
            self.say("injected", sent)
            return
        typed = typed.strip() or "[image]" * ("<image_files>" in context or "[Image]" in context)
        # One prompt sent to several agents at once, or copied with its chat, is one turn.
        self.prompt(typed, f"{self.time}:{len(self.transcript.humans)}:{typed[:200]}" if stamp else "")

    def _set_clock(self, time: float) -> None:
        if not self.dated:  # what came before the first dated prompt cannot be later than it
            for human in self.transcript.humans:
                human.time = time
            self.transcript.marks = [mark._replace(time=time) for mark in self.transcript.marks]
        self.time, self.dated = time, True

    def _assistant(self, content: str | list[Record]) -> None:
        self.add_reply(content_text(content).replace("[REDACTED]", "").strip())
        uses = [] if isinstance(content, str) else [block for block in content if block.get("type") == "tool_use"]
        for use in uses:
            self.phase = Phase.WORKING
            path = first_text(use.get("input"), *_PATHS)
            self.cwd = self.cwd or (self.project and _folder_in(path, self.project))
            self.say("call", first_text(use.get("input"), "command") or f"{first_text(use, 'name')} {path}".strip())
        self.mark(MarkKind.REPLY if uses else MarkKind.TURN_END)


def _instant(stamp: re.Match[str]) -> float:
    hour = int(stamp["hour"])
    if stamp["half"]:
        hour = hour % 12 + 12 * (stamp["half"].upper() == "PM")
    offset = timedelta(hours=int(stamp["hours"] or 0), minutes=int(stamp["minutes"] or 0))
    zone = timezone(-offset if stamp["sign"] == "-" else offset)
    month = _MONTHS.index(stamp["month"].lower()) + 1
    return datetime(int(stamp["year"]), month, int(stamp["day"]), hour, int(stamp["minute"]), tzinfo=zone).timestamp()


def _folder_in(path: str, project: str) -> str:
    """Return the start of a path that is this project's folder; "" if it lies elsewhere.

    >>> _folder_in("/home/dev/web.app/src/a.ts", "home-dev-web-app")
    '/home/dev/web.app'
    """
    starts = (path[: end.start()] for end in re.finditer(r"[/\\]|$", path[:1000]))
    return next((start for start in starts if finding.slug(start) == finding.slug(project)), "")
