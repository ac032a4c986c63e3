"""One reader for each host. A new host is a reader here, a finder in `finding`, and a row of `table.HOSTS`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pixel_retro.transcripts import secrets
from pixel_retro.transcripts.events import LogFile, TextSink, Transcript
from pixel_retro.transcripts.hosts.finding import find_files
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.vocabulary import THOROUGH_ONLY

if TYPE_CHECKING:
    from pixel_retro.transcripts.hosts.reader import Reader

__all__ = ["find_files", "read", "reader_of"]


def reader_of(agent: str) -> type[Reader]:
    # Imported only here, since a run that finds every transcript in the cache needs no reader.
    from pixel_retro.transcripts.hosts import claude, codex, copilot, cursor, gemini, opencode, pi, pixir

    readers: dict[str, type[Reader]] = {
        "claude": claude.ClaudeReader,
        "codex": codex.CodexReader,
        "pi": pi.PiReader,
        "pixir": pixir.PixirReader,
        "opencode": opencode.OpenCodeReader,
        "gemini": gemini.GeminiReader,
        "copilot": copilot.CopilotReader,
        "cursor": cursor.CursorReader,
    }
    return readers[agent]


def read(file: LogFile, thorough: bool = False, sink: TextSink | None = None) -> Transcript:
    """Read one file whole, copies included. A thorough read, or one with a sink, keeps every mark.

    Only its own secrets are masked. What is to be shown comes from `scan` or `excerpts`, which know the others.
    """
    heard = secrets.Listener(sink)
    transcript = secrets.seal(reader_of(file.agent)(file, heard).read(), heard)
    return transcript if thorough or sink else without_turns(transcript)


def without_turns(transcript: Transcript) -> Transcript:
    """Drop the marks of replies and turns, which few jobs want."""
    transcript.marks = [mark for mark in transcript.marks if mark.kind not in THOROUGH_ONLY]
    return transcript


def __getattr__(name: str) -> dict[str, type[Reader]]:
    """`READERS` is a public name, and built on demand so that importing this package stays quick."""
    if name != "READERS":
        raise AttributeError(name)
    return {agent: reader_of(agent) for agent in HOSTS}
