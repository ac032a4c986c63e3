"""The one table of hosts: where each keeps its transcripts, what it loads, and what it does not record.

A new host is one row here and one reader. Paths are written with `/`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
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


class AllowRules(NamedTuple):
    """How a host is told not to ask before a command."""

    file: str  # below the repository
    prefix: str  # a rule for a command and any arguments; takes {tool}, {words} and {quoted} (the words as a JSON list)
    exact: str = ""  # a rule for one command line, if the host has such rules
    unsandboxed: bool = False  # an allowed command runs outside the sandbox
    frees_reads: bool = False  # cat, grep, git diff and their like never prompt, and 2>&1 does not stop a match


class Host(NamedTuple):
    name: str
    title: str
    config: Place  # its settings and the user's own instructions
    transcripts: tuple[str, ...] = ()  # folders below `config`
    other_transcripts: tuple[Place, ...] = ()
    session_variable: str = ""  # the environment variable in which it names the running session
    in_workspace: bool = False  # it keeps its transcripts inside each repository
    instructions: tuple[tuple[str, ...], ...] = ()  # in a project; of each group it loads the first file that exists
    new_instructions: str = "AGENTS.md"  # the file to create where it loads none
    user_instructions: tuple[tuple[str, ...], ...] = ()  # likewise, below `config`
    rules: tuple[str, ...] = ()  # a project's folders of rule files
    imports: bool = False  # `@path` in an instruction file loads that file too
    max_instruction_bytes: int = 0  # what lies past it is not loaded; 0: no known limit
    skills: tuple[str, ...] = ()  # folders in a project
    user_skills: tuple[str, ...] = ()  # folders below the home, besides `skills` below `config`
    invocation: str = ""  # how a person starts a skill; "": by asking for it in words
    allow_rules: AllowRules | None = None
    folder_flag: str = ""  # the option of lead_time.py and adherence.py that names a folder of its transcripts
    gaps: frozenset[Gap] = frozenset()
    observed: bool = True  # False: its format is known only from others' descriptions

    def folders(self, home: str, environ: Mapping[str, str]) -> list[str]:
        """Return where to look for transcripts. The usual place stays in: it holds those from before a move."""

        def both(place: Place) -> list[str]:
            return [*filter(None, [place.default and place.usual(home), place.moved(environ)])]

        below_config = [os.path.join(root, name) for root in both(self.config) for name in self.transcripts]
        return below_config + [folder for place in self.other_transcripts for folder in both(place)]

    def loads(self, exists: Callable[[str], bool], user: bool = False) -> list[str]:
        """Return the instruction files that it loads in a project, or in `config`, given which ones exist.

        >>> HOSTS["pi"].loads({"AGENTS.md", "CLAUDE.md"}.__contains__)
        ['AGENTS.md']
        """
        groups = self.user_instructions if user else self.instructions
        return [name for group in groups if (name := next(filter(exists, group), ""))]


SHARED_SKILLS = ".agents/skills"

_ROWS = (
    Host(
        "claude",
        "Claude Code",
        Place(".claude", "CLAUDE_CONFIG_DIR"),
        transcripts=("projects",),
        # Older versions never load AGENTS.md, so a new line belongs in a CLAUDE.md that imports it.
        instructions=(("CLAUDE.md", "AGENTS.md"), (".claude/CLAUDE.md",), ("CLAUDE.local.md",)),
        new_instructions="CLAUDE.md",
        user_instructions=(("CLAUDE.md",),),
        rules=(".claude/rules",),
        imports=True,
        skills=(".claude/skills",),
        invocation="/{name}",
        allow_rules=AllowRules(".claude/settings.local.json", "{tool}({words} *)", "{tool}({words})", frees_reads=True),
        folder_flag="projects",
        session_variable="CLAUDE_CODE_SESSION_ID",
    ),
    Host(
        "codex",
        "Codex",
        Place(".codex", "CODEX_HOME"),
        transcripts=("sessions", "archived_sessions"),
        instructions=(("AGENTS.override.md", "AGENTS.md"),),
        user_instructions=(("AGENTS.override.md", "AGENTS.md"),),
        max_instruction_bytes=32 << 10,
        skills=(SHARED_SKILLS, ".codex/skills"),
        user_skills=(SHARED_SKILLS,),
        invocation="${name}",
        allow_rules=AllowRules(
            ".codex/rules/pixel-retro.rules", 'prefix_rule(pattern={quoted}, decision="allow")', unsandboxed=True
        ),
        folder_flag="codex",
        session_variable="CODEX_THREAD_ID",
    ),
    Host(
        "pi",
        "pi",
        Place(".pi/agent", "PI_CODING_AGENT_DIR"),
        transcripts=("sessions",),
        other_transcripts=(Place("", "PI_CODING_AGENT_SESSION_DIR"),),
        instructions=(("AGENTS.md", "CLAUDE.md"), (".pi/APPEND_SYSTEM.md",)),
        user_instructions=(("AGENTS.md", "CLAUDE.md"), ("APPEND_SYSTEM.md",)),
        skills=(SHARED_SKILLS, ".pi/skills"),
        user_skills=(SHARED_SKILLS,),
        invocation="/skill:{name}",
    ),
    Host(
        "pixir",
        "Pixir",
        Place(".pixir", "PIXIR_HOME"),
        in_workspace=True,
        instructions=(("AGENTS.md",),),
    ),
    Host(
        "opencode",
        "OpenCode",
        Place(".config/opencode", "XDG_CONFIG_HOME", "opencode"),
        other_transcripts=(Place(".local/share/opencode", "XDG_DATA_HOME", "opencode"), Place("", "OPENCODE_DB")),
        session_variable="OPENCODE_SESSION_ID",
        instructions=(("AGENTS.md", "CLAUDE.md", "CONTEXT.md"),),  # 2.x loads only the first
        user_instructions=(("AGENTS.md",),),
        skills=(SHARED_SKILLS, ".claude/skills", ".opencode/skills", ".opencode/skill"),
        user_skills=(SHARED_SKILLS, ".claude/skills"),
        gaps=frozenset({Gap.WAITS}),
    ),
    Host(
        "gemini",
        "Gemini CLI",
        Place(".gemini", "GEMINI_CLI_HOME", ".gemini"),
        transcripts=("tmp",),
        other_transcripts=(Place(".cache/.gemini/tmp"),),  # under the macOS sandbox
        instructions=(("GEMINI.md",),),
        new_instructions="GEMINI.md",
        user_instructions=(("GEMINI.md",),),
        imports=True,
        skills=(SHARED_SKILLS, ".gemini/skills"),
        user_skills=(SHARED_SKILLS,),
        gaps=frozenset({Gap.WAITS}),
    ),
    Host(
        "copilot",
        "Copilot CLI",
        Place(".copilot", "COPILOT_HOME"),
        transcripts=("session-state",),
        session_variable="COPILOT_AGENT_SESSION_ID",
        instructions=(("AGENTS.md",), ("CLAUDE.md",), ("GEMINI.md",), (".github/copilot-instructions.md",)),
        user_instructions=(("copilot-instructions.md",),),
        rules=(".github/instructions", ".claude/rules"),
        skills=(SHARED_SKILLS, ".github/skills", ".claude/skills"),
        user_skills=(SHARED_SKILLS,),
        invocation="/{name}",
    ),
    Host(
        "cursor",
        "Cursor",
        Place(".cursor", "CURSOR_CONFIG_DIR"),
        transcripts=("projects",),
        instructions=(("AGENTS.md",), (".cursorrules",)),
        rules=(".cursor/rules",),
        skills=(SHARED_SKILLS, ".cursor/skills", ".claude/skills", ".codex/skills"),
        user_skills=(SHARED_SKILLS, ".claude/skills", ".codex/skills"),
        gaps=frozenset(Gap),
        observed=False,
    ),
)
HOSTS = {host.name: host for host in _ROWS}


def on_disk(path: str) -> str:
    """Return the file that holds a transcript. One of several in a file has the path `FILE#ID`."""
    return path if os.path.lexists(path) else path.rpartition("#")[0] or path
