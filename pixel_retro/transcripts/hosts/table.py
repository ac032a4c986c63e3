"""The one table of hosts: where each keeps its transcripts, and what it does not record.

What each one loads is in `setup/hosts.py`. Paths are written with `/`.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from lib import Word


class Gap(Word):
    """What a host's transcripts do not hold."""

    CALLS = "calls"  # no results of tool calls, so only the person's words are read
    TOKENS = "tokens"
    WAITS = "waits"  # a wait for approval cannot be told from run time
    TIMES = "times"  # only the minute of some prompts


class Place(NamedTuple):
    """A folder below the home, and the environment variable that moves it."""

    default: str
    variable: str = ""
    below_variable: str = ""  # where the folder lies below what the variable names

    def usual(self, home: str) -> str:
        return os.path.join(home, *self.default.split("/"))

    def moved(self, environ: Mapping[str, str]) -> str:
        """Return where the variable puts it; "" if it is not set."""
        named = os.path.expanduser(environ.get(self.variable, ""))
        return os.path.join(named, self.below_variable) if named and self.below_variable else named

    def path(self, home: str, environ: Mapping[str, str]) -> str:
        """Return the folder that the host uses now. `environ` is empty under --home."""
        return self.moved(environ) or self.usual(home)


class Host(NamedTuple):
    name: str
    title: str
    config: Place  # its settings and the user's own instructions
    transcripts: tuple[str, ...] = ()  # folders below `config`
    other_transcripts: tuple[Place, ...] = ()
    session_variable: str = ""  # the environment variable in which it names the running session
    in_workspace: bool = False  # it keeps its transcripts inside each repository
    folder_flag: str = ""  # the option of lead_time.py and adherence.py that names a folder of its transcripts
    gaps: frozenset[Gap] = frozenset()
    observed: bool = True  # False: its format is known only from others' descriptions

    def folders(self, home: str, environ: Mapping[str, str]) -> list[str]:
        """Return where to look for transcripts. The usual place stays in: it holds those from before a move."""

        def both(place: Place) -> list[str]:
            return [*filter(None, [place.default and place.usual(home), place.moved(environ)])]

        below_config = [os.path.join(root, name) for root in both(self.config) for name in self.transcripts]
        return below_config + [folder for place in self.other_transcripts for folder in both(place)]


_ROWS = (
    Host(
        "claude",
        "Claude Code",
        Place(".claude", "CLAUDE_CONFIG_DIR"),
        transcripts=("projects",),
        folder_flag="projects",
        session_variable="CLAUDE_CODE_SESSION_ID",
    ),
    Host(
        "codex",
        "Codex",
        Place(".codex", "CODEX_HOME"),
        transcripts=("sessions", "archived_sessions"),
        folder_flag="codex",
        session_variable="CODEX_THREAD_ID",
    ),
    Host(
        "pi",
        "pi",
        Place(".pi/agent", "PI_CODING_AGENT_DIR"),
        transcripts=("sessions",),
        other_transcripts=(Place("", "PI_CODING_AGENT_SESSION_DIR"),),
    ),
    Host("pixir", "Pixir", Place(".pixir", "PIXIR_HOME"), in_workspace=True),
    Host(
        "opencode",
        "OpenCode",
        Place(".config/opencode", "XDG_CONFIG_HOME", "opencode"),
        other_transcripts=(Place(".local/share/opencode", "XDG_DATA_HOME", "opencode"), Place("", "OPENCODE_DB")),
        session_variable="OPENCODE_SESSION_ID",
        gaps=frozenset({Gap.WAITS}),
    ),
    Host(
        "gemini",
        "Gemini CLI",
        Place(".gemini", "GEMINI_CLI_HOME", ".gemini"),
        transcripts=("tmp",),
        other_transcripts=(Place(".cache/.gemini/tmp"),),  # under the macOS sandbox
        gaps=frozenset({Gap.WAITS}),
    ),
    Host(
        "copilot",
        "Copilot CLI",
        Place(".copilot", "COPILOT_HOME"),
        transcripts=("session-state",),
        session_variable="COPILOT_AGENT_SESSION_ID",
    ),
    Host(
        "cursor",
        "Cursor",
        Place(".cursor", "CURSOR_CONFIG_DIR"),
        transcripts=("projects",),
        gaps=frozenset(Gap),
        observed=False,
    ),
)
HOSTS = {host.name: host for host in _ROWS}


def on_disk(path: str) -> str:
    """Return the file that holds a transcript. One of several in a file has the path `FILE#ID`."""
    return path if os.path.lexists(path) else path.rpartition("#")[0] or path
