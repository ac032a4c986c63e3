"""What a setup runs: the hooks and plugins of a host's settings, and a repository's tasks.

They are read as text, and never run.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pixel_retro.setup import markdown

_MISE_FILES = ("mise.toml", ".mise.toml", ".mise/config.toml", ".config/mise.toml", "tasks.toml")
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", ".mise/tasks", "mise/tasks", ".config/mise/tasks")
_RECIPE_FILES = {"Makefile": "make", "GNUmakefile": "make", "justfile": "just", "Justfile": "just"}
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}


class Hook(NamedTuple):
    agent: str
    event: str  # as the host names it: Stop, PostToolUse
    matcher: str
    command: str
    where: str  # FILE:LINE
    personal: bool


class Task(NamedTuple):
    command: str  # as one types it: `make lint`
    body: str
    where: str  # FILE:LINE


def settings(path: str, warnings: list[str]) -> dict[str, Any]:
    """Return a JSON file's object; an empty one if there is no such file."""
    text = markdown.read(path, warnings) if os.path.isfile(path) and path.endswith(".json") else ""
    try:
        return _object(json.loads(text)) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        warnings.append(f"{path}: not read: not valid JSON ({error})")
        return {}


def hooks(values: dict[str, Any], path: str, shown: str, agent: str, personal: bool) -> Iterator[Hook]:
    text = markdown.read(path, []) if values.get("hooks") else ""
    for event, groups in _object(values.get("hooks")).items():
        for group in map(_object, _array(groups)):
            for hook in map(_object, _array(group.get("hooks", [group]))):  # Cursor has no groups
                if isinstance(command := hook.get("command"), str):
                    line = _line_of(text, json.dumps(event), json.dumps(command, ensure_ascii=False))
                    yield Hook(agent, event, str(group.get("matcher") or ""), command, f"{shown}:{line}", personal)


def plugins(values: dict[str, Any], path: str) -> dict[str, bool]:
    """Return whether each plugin that a settings file names is on."""
    text = markdown.read(path, []) if os.path.isfile(path) and path.endswith(".toml") else ""
    tables = {name: "false" not in body for name, body in re.findall(r'(?m)^\[plugins\."(.+)"\]([^\[]*)', text)}
    return {name.split("@")[0]: bool(on) for name, on in (tables or _object(values.get("enabledPlugins"))).items()}


def tasks(root: str, warnings: list[str]) -> Iterator[Task]:
    """Yield the tasks of package.json, make, just and mise."""
    present = set(os.listdir(root))

    def text_of(name: str) -> str:
        path = os.path.join(root, name)
        return markdown.read(path, warnings) if os.path.isfile(path) else ""

    runner = next((runner for name, runner in _LOCK_FILES.items() if name in present), "npm")
    scripts = _object(settings(os.path.join(root, "package.json"), warnings).get("scripts"))
    text = text_of("package.json") if scripts else ""
    for name, body in scripts.items():
        yield Task(f"{runner} run {name}", str(body), "package.json:" + _line_of(text, '"scripts"', json.dumps(name)))
    for name in sorted(present & _RECIPE_FILES.keys()):
        recipes = r"(?m)^@?(\w[\w/-]*)(?: [^:\n]*)?:(?!:?=)([^#\n]*).*\n?((?:[ \t]+.*\n?)*)"
        for found in re.finditer(recipes, text := text_of(name)):
            body = "\n".join(f"{_RECIPE_FILES[name]} {first}" for first in found[2].split()) + "\n" + found[3]
            yield Task(f"{_RECIPE_FILES[name]} {found[1]}", _steps(body), f"{name}:{_line_at(text, found.start())}")
    for name in _MISE_FILES:
        table = "" if name == "tasks.toml" else r"tasks\."
        for found in re.finditer(
            rf"(?m)^\[{table}[\"']?([\w:-]+)[\"']?\]((?:.*\n?)(?:(?!\[\w).*\n)*)", text := text_of(name)
        ):
            body = re.sub(r"(?m)^(?:description|alias|sources|outputs) *=.*|^run *= *|\"\"\"|'''", "", found[2])
            yield Task(f"mise run {found[1]}", _steps(body), f"{name}:{_line_at(text, found.start())}")
    for top in _MISE_FOLDERS:
        for folder, _, names in sorted(os.walk(os.path.join(root, top))):
            for name in sorted(names):
                below = os.path.relpath(os.path.join(folder, name), os.path.join(root, top)).replace(os.sep, "/")
                task = os.path.splitext(below)[0].removesuffix("/_default").replace("/", ":")
                yield Task(f"mise run {task}", _steps(text_of(f"{top}/{below}")), f"{top}/{below}:1")


def _steps(body: str) -> str:
    return "\n".join(line for line in map(str.strip, body.split("\n")) if line and not line.startswith("#"))


def _line_of(text: str, key: str, value: str) -> str:
    start = max(text.find(key), 0)
    return _line_at(text, max(text.find(value, start), start))


def _line_at(text: str, offset: int) -> str:
    return str(text.count("\n", 0, offset) + 1)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _array(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
