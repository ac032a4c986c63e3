"""The one table of what each host loads, and where its settings are. Paths are written with `/`."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from pixel_retro.setup import markdown
from pixel_retro.transcripts.hosts.table import HOSTS

SHARED_SKILLS = ".agents/skills"


class AllowRules(NamedTuple):
    """How a host is told not to ask before a command."""

    file: str  # below the repository
    prefix: str  # a rule for a command and any arguments; takes {tool}, {words} and {quoted} (the words as a JSON list)
    exact: str = ""  # a rule for one command line, if the host has such rules
    unsandboxed: bool = False  # an allowed command runs outside the sandbox
    frees_reads: bool = False  # cat, grep, git diff and their like never prompt, and 2>&1 does not stop a match


class Loader(NamedTuple):
    """A host, as one who loads a setup. A path lies below the repository, the home (`~/`) or its own folder (`@/`)."""

    name: str
    instructions: tuple[tuple[str, ...], ...]  # in a project's folder; of each group it loads the first that exists
    user_instructions: tuple[tuple[str, ...], ...] = ()  # likewise, in its own folder
    new_instructions: str = "AGENTS.md"  # the file to create where it loads none
    local_instructions: str = ""  # one person's own file in a project, added to the shared one
    fallback: str = ""  # another host's file, which its newer versions load while they find none of their own
    imports: int = 0  # how deep `@path` in an instruction file loads other files
    max_instruction_bytes: int = 0  # what lies past it is not loaded; 0: no known limit
    rules: tuple[str, ...] = ()
    memories: tuple[str, ...] = ()  # {slug} is the repository's path, with - for each sign
    skills: tuple[str, ...] = ()  # a new skill goes in the first
    commands: tuple[str, ...] = ()
    subagents: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()  # files that hold its hooks and plugins, the nearest first
    invocation: str = ""  # how a person starts a skill; "": by asking for it in words
    builtins: str = ""  # the commands that a skill of the same name would clash with
    allow_rules: AllowRules | None = None

    @property
    def title(self) -> str:
        return HOSTS[self.name].title

    def folder(self, home: str, environ: Mapping[str, str]) -> str:
        """Return its own folder, such as ~/.claude."""
        return HOSTS[self.name].config.path(home, environ)

    def has_builtin(self, name: str) -> bool:
        return name in self.builtins.split()

    def loads(self, exists: Callable[[str], bool], user: bool = False) -> list[str]:
        """Return the instruction files that it loads in a project's folder, or in its own, given which ones exist.

        >>> LOADERS["pi"].loads({"AGENTS.md", "CLAUDE.md"}.__contains__)
        ['AGENTS.md']
        """
        groups = self.user_instructions if user else self.instructions
        own = [name for group in groups if (name := next(filter(exists, group), ""))]
        return own or ([self.fallback] if self.fallback and not user and exists(self.fallback) else [])


_ROWS = (
    Loader(
        "claude",
        instructions=(("CLAUDE.md",), (".claude/CLAUDE.md",), ("CLAUDE.local.md",)),
        user_instructions=(("CLAUDE.md",),),
        new_instructions="CLAUDE.md",
        local_instructions="CLAUDE.local.md",
        fallback="AGENTS.md",
        imports=4,
        rules=(".claude/rules", "@/rules"),
        memories=("@/projects/{slug}/memory",),
        skills=(".claude/skills", "@/skills"),
        commands=(".claude/commands", "@/commands"),
        subagents=(".claude/agents", "@/agents"),
        settings=(".claude/settings.local.json", ".claude/settings.json", "@/settings.json"),
        invocation="/{name}",
        builtins="add-dir agents batch branch btw bug cd clear code-review color compact config context copy cost "
        "debug diff doctor effort exit export fast feedback fork goal help hooks ide init insights "
        "install-github-app keybindings login logout loop mcp memory model output-style permissions plan plugin "
        "pr-comments quit recap release-notes reload-plugins rename resume review rewind run sandbox schedule "
        "security-review simplify skills stats status statusline tasks terminal-setup theme todos upgrade usage "
        "verify vim",
        allow_rules=AllowRules(".claude/settings.local.json", "{tool}({words} *)", "{tool}({words})", frees_reads=True),
    ),
    Loader(
        "codex",
        instructions=(("AGENTS.override.md", "AGENTS.md"),),
        user_instructions=(("AGENTS.override.md", "AGENTS.md"),),
        max_instruction_bytes=32 << 10,
        memories=("@/memories",),
        skills=(SHARED_SKILLS, ".codex/skills", f"~/{SHARED_SKILLS}", "@/skills"),
        commands=("@/prompts",),
        subagents=(".codex/agents", "@/agents"),
        settings=(".codex/hooks.json", ".codex/config.toml", "@/hooks.json", "@/config.toml"),
        invocation="${name}",
        builtins="imagegen openai-docs plugin-creator skill-creator skill-installer",  # skills that it comes with
        allow_rules=AllowRules(
            ".codex/rules/pixel-retro.rules", 'prefix_rule(pattern={quoted}, decision="allow")', unsandboxed=True
        ),
    ),
    Loader(
        "pi",
        instructions=(("AGENTS.md", "CLAUDE.md"), (".pi/APPEND_SYSTEM.md",)),
        user_instructions=(("AGENTS.md", "CLAUDE.md"), ("APPEND_SYSTEM.md",)),
        skills=(SHARED_SKILLS, ".pi/skills", f"~/{SHARED_SKILLS}", "@/skills"),
        commands=(".pi/prompts", "@/prompts"),
        invocation="/skill:{name}",
    ),
    Loader("pixir", instructions=(("AGENTS.md",),), skills=(SHARED_SKILLS, f"~/{SHARED_SKILLS}", "@/skills")),
    Loader(
        "opencode",
        instructions=(("AGENTS.md", "CLAUDE.md", "CONTEXT.md"),),  # 2.x loads only the first
        user_instructions=(("AGENTS.md",),),
        skills=(
            *(SHARED_SKILLS, ".claude/skills", ".opencode/skills", ".opencode/skill"),
            *(f"~/{SHARED_SKILLS}", "~/.claude/skills", "@/skills", "@/skill"),
        ),
        commands=(".opencode/commands", ".opencode/command", "@/commands", "@/command"),
        subagents=(".opencode/agents", ".opencode/agent", "@/agents", "@/agent"),
        builtins="compact connect editor exit export help init models new redo sessions share themes undo unshare",
    ),
    Loader(
        "gemini",
        instructions=(("GEMINI.md",),),
        user_instructions=(("GEMINI.md",),),
        new_instructions="GEMINI.md",
        imports=5,
        skills=(SHARED_SKILLS, ".gemini/skills", f"~/{SHARED_SKILLS}", "@/skills"),
        commands=(".gemini/commands", "@/commands"),
        subagents=(".gemini/agents", "@/agents"),
        settings=(".gemini/settings.json", "@/settings.json"),
        builtins="about auth bug chat clear compress copy directory editor extensions help init mcp memory model "
        "quit restore resume settings skills stats theme tools vim",
    ),
    Loader(
        "copilot",
        instructions=(("AGENTS.md",), ("CLAUDE.md",), ("GEMINI.md",), (".github/copilot-instructions.md",)),
        user_instructions=(("copilot-instructions.md",),),
        rules=(".github/instructions", ".claude/rules"),
        skills=(SHARED_SKILLS, ".github/skills", ".claude/skills", f"~/{SHARED_SKILLS}", "@/skills"),
        subagents=(".github/agents", "@/agents"),
        invocation="/{name}",
        builtins="agent clear compact context cwd delegate diff exit feedback help init login logout mcp model plan "
        "plugin resume review session share skills theme usage user",
    ),
    Loader(
        "cursor",
        instructions=(("AGENTS.md",), (".cursorrules",)),
        rules=(".cursor/rules",),
        skills=(
            *(SHARED_SKILLS, ".cursor/skills", ".claude/skills", ".codex/skills"),
            *(f"~/{SHARED_SKILLS}", "@/skills", "~/.claude/skills", "~/.codex/skills"),
        ),
        commands=(".cursor/commands", "@/commands"),
        subagents=(".cursor/agents", "@/agents"),
        settings=(".cursor/hooks.json", "@/hooks.json"),
    ),
)
LOADERS = {loader.name: loader for loader in _ROWS}


def is_personal(place: str) -> bool:
    """Whether a path of the table is one person's own."""
    return place.startswith(("~/", "@/")) or ".local." in place


class Hooks(NamedTuple):
    """Where a host takes hooks, and for which tools and events a guard needs them."""

    personal: str  # its settings file
    shared: str
    tools: str
    tool_events: tuple[str, ...]


HOOKS = {
    "claude": Hooks(
        ".claude/settings.local.json",
        ".claude/settings.json",
        "Bash|PowerShell|Read|Edit|MultiEdit|Write|NotebookEdit|Skill|mcp__.*",
        ("PreToolUse", "PostToolUse", "PostToolUseFailure"),
    ),
    "codex": Hooks(".codex/hooks.json", ".codex/hooks.json", "Bash|apply_patch|mcp__.*", ("PreToolUse", "PostToolUse")),
}


class Folder(NamedTuple):
    """Which of a folder's instruction files each host loads, as they are or after a change."""

    path: str  # "" for a repository that is not on this machine
    planned: Mapping[str, str] = {}  # files that a change would write, by name

    def has(self, name: str) -> bool:
        return name in self.planned or (bool(self.path) and os.path.isfile(os.path.join(self.path, name)))

    def text(self, name: str) -> str:
        if name in self.planned or not self.has(name):
            return self.planned.get(name, "")
        return markdown.read(os.path.join(self.path, name), [])

    def same(self, name: str, other: str) -> bool:
        """Whether two names are one file, as a link makes them."""
        paths = [os.path.join(self.path, each) for each in (name, other)]
        return name == other or (bool(self.path) and all(map(os.path.isfile, paths)) and os.path.samefile(*paths))

    def loaded_by(self, host: Loader) -> list[str]:
        """Return the files that every version of the host loads."""
        names = [name for name in host.loads(self.has) if name != host.fallback]
        for name in names if host.imports else ():  # the list grows as imports are found
            for imported in markdown.imports(self.text(name)):
                below = posixpath.normpath(posixpath.join(posixpath.dirname(name), imported))
                names += [below] if below not in names and self.has(below) else []
        return names

    def hidden_by(self, name: str, text: str = "") -> Iterator[tuple[Loader, str]]:
        """Yield each host, with the file that it would no longer load once this new one exists."""
        after = self._replace(planned={**self.planned, name: text})
        for host in LOADERS.values():
            kept = [*after.loads(host), *after.loaded_by(host)]
            yield from ((host, old) for old in self.loads(host) if not any(self.same(old, new) for new in kept))

    def loads(self, host: Loader) -> list[str]:
        return host.loads(self.has)

    def past_limit(self, name: str, size: int) -> list[Loader]:
        """Return the hosts that load this file, but would not read all of it at this size."""
        return [
            host for host in LOADERS.values() if 0 < host.max_instruction_bytes < size and name in self.loaded_by(host)
        ]
