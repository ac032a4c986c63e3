"""The audit's `loaded_by` against what the real Claude Code and Codex send to the model."""

import json

import pytest
from clients import Claude, Codex
from test_hosts import machine, source  # noqa: F401 (fixtures)

SKILL_FOLDERS = (".claude", ".agents", ".codex", ".github", "~/.claude", "~/.agents", "~/.codex")
# Each file by what it holds besides its marker; `-> x` is a link. The second value is where the session starts.
SETUPS = {
    "an import": ({"CLAUDE.md": "@AGENTS.md", "AGENTS.md": "See @docs/style.md", "docs/style.md": ""}, "."),
    "a chain of imports": ({"CLAUDE.md": "@1.md", **{f"{n}.md": f"@{n + 1}.md" for n in range(1, 7)}}, "."),
    "mentions": (
        {
            "CLAUDE.md": "Read AGENTS.md, `@a.md` and (@b.md), then @c.md, too.\n\n```\n@d.md\n```\n\n- **@e.md**\n- @f"
            "\n\n<!-- @g.md -->\n\nSee @h.md#top and @./i.md.",
            **dict.fromkeys(("AGENTS.md", "f", *(f"{name}.md" for name in "abcdeghi")), ""),
        },
        ".",
    ),
    "only AGENTS.md": ({"AGENTS.md": "@a.md", "a.md": ""}, "."),
    "a personal file beside it": ({"AGENTS.md": "", "CLAUDE.local.md": "", "AGENTS.override.md": ""}, "."),
    "a file in .claude beside it": ({"AGENTS.md": "", ".claude/CLAUDE.md": ""}, "."),
    "a link": ({"AGENTS.md": "", "CLAUDE.md": "-> AGENTS.md"}, "."),
    "a link the other way": (
        {
            "docs/rules.md": "@a.md",
            "docs/a.md": "",
            "a.md": "",
            "CLAUDE.md": "-> docs/rules.md",
            "AGENTS.md": "-> CLAUDE.md",
        },
        ".",
    ),
    "nested, from the top": (dict.fromkeys(("CLAUDE.md", "AGENTS.md", "src/CLAUDE.md", "src/AGENTS.md"), ""), "."),
    "nested, from inside": (dict.fromkeys(("CLAUDE.md", "AGENTS.md", "src/CLAUDE.md", "src/AGENTS.md"), ""), "src"),
    "nested, of another host": (
        dict.fromkeys(("CLAUDE.md", "src/AGENTS.md", "../CLAUDE.md", "../AGENTS.md"), ""),
        "src",
    ),
    "nested, below another host's": ({"AGENTS.md": "", "src/CLAUDE.md": ""}, "src"),
    "rules, and the home": (
        {
            ".claude/rules/all.md": "",
            ".claude/rules/some.md": '---\npaths:\n  - "src/**"\n---',
            **dict.fromkeys(("AGENTS.md", "~/.claude/CLAUDE.md", "~/.claude/rules/mine.md", "~/.codex/AGENTS.md"), ""),
        },
        ".",
    ),
    "skills": (
        dict.fromkeys(
            (
                *(f"{top}/skills/MARKER/SKILL.md" for top in SKILL_FOLDERS),
                ".claude/skills/a/MARKER/SKILL.md",
                ".agents/skills/a/MARKER/SKILL.md",
            ),
            "---\nname: MARKER\ndescription: Does a thing.\n---",
        ),
        ".",
    ),
}


@pytest.mark.parametrize("client", [Claude, Codex])
@pytest.mark.parametrize("setup", SETUPS)
def test_loaded_by_is_what_the_model_is_sent(machine, source, client, setup):  # noqa: F811
    files, start = SETUPS[setup]
    markers = {}
    for number, (name, text) in enumerate(files.items()):
        marker = f"marker-{number:02}"
        name = name.replace("MARKER", marker)
        path = machine.home / name[2:] if name.startswith("~/") else machine.project / name
        if text.startswith("-> "):
            path.symlink_to(text[3:])
        else:
            machine.write(path, f"{text}\n\nMARKER\n".replace("MARKER", marker))
            markers[marker] = path.resolve()
    machine.run("git", "add", "--all")  # and committed, since Claude Code sends the names of changed files
    machine.run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--quiet", "-m", "Start")
    root, machine.project = machine.project, machine.project / start

    report = json.loads(machine.run("python3", source / "audit.py", "--json"))
    claimed = {
        (machine.home / each["path"][2:] if each["path"].startswith("~/") else root / each["path"]).resolve()
        for each in (*report["instructions"], *report["skills"])
        if client.name in each["loaded_by"]
    }
    client(machine).ask("Hello")
    assert claimed == {path for marker, path in markers.items() if marker in machine.model.request}
