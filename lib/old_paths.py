"""Keep every released import path working: `import lib.scan` gives `pixel_retro.transcripts.scan`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# The modules below `pixel_retro`, and the paths below `lib` whose names they hold. `*` is a path's own last name.
# A submodule that is not listed has kept its name, in the first home of its package.
_MOVES = {
    "fixes": "verify",
    "fixes.*": "instructions written",
    "fixes.hook.*": "verify.backtest verify.guard",
    "fixes.proposal.*": "verify.changes verify.cue_words verify.diffs verify.draft verify.draft_words "
    "verify.evidence verify.proposal verify.rules verify.wording",
    "fixes.replay.*": "verify.effects verify.fixes verify.fixture verify.lookups verify.recorded verify.replay",
    "followup.*": "experiments experiments.notes experiments.questions experiments.snapshot ledger",
    "followup.experiments.page": "page.experiments",
    "friction": "friction",
    "friction.advice friction.titles": "report.advice",
    "friction.pixel.*": "friction.logged friction.pixel_use pixel_cli roots sources.action_log",
    "incident": "diagnose",
    "installer.*": "payload",
    "installer.owned_files": "owned",
    "report": "page report",
    "report.*": "coverage",
    "report.html": "page.markup",
    "report.page_words": "page.words",
    "report.phrases": "report.words",
    "retrospective.*": "public report.document session",
    "retrospective.page report.page_parts": "page.retro",
    "retrospective.text retrospective.sentences report.coverage": "report.text",
    "transcripts.*": "cues events excerpts progress repos scan scope",
    "transcripts.calls.*": "commands outcome pixel",
    "transcripts.calls.error_line": "errors",
    "transcripts.calls.error_patterns": "shapes",
    "transcripts.calls.failing_stage": "blame",
    "transcripts.calls.piped_failure": "hidden",
    "transcripts.forks": "copies",
    "transcripts.hosts transcripts.hosts.claude transcripts.hosts.codex transcripts.hosts.pi "
    "transcripts.hosts.pixir": "sources",
    "transcripts.hosts.reader": "sources.recorder",
    "transcripts.lookup": "refs",
    "transcripts.scope": "cli",
    "transcripts.workers": "pool",
    "workflow": "measures",
    "workflow.page": "page.measures",
}
HOMES = {old: new.replace("*", old.rpartition(".")[2]) for new, paths in _MOVES.items() for old in paths.split()}


def homes_of(old: str) -> list[ModuleType]:
    """Return the modules that hold what a released path held; none for any other path."""
    path = old.removeprefix("lib.")
    package, _, name = path.partition(".")
    if path not in HOMES and package not in HOMES:
        return []
    homes = HOMES[path].split() if path in HOMES else [f"{HOMES[package].split()[0]}.{name}"]
    return [import_module(f"pixel_retro.{home}") for home in homes]


def moved_out_of(old: str) -> Callable[[str], object]:
    """Return a module's `__getattr__`, which finds the names that have left it."""

    def find(name: str) -> object:
        for home in () if name.startswith("__") else homes_of(old):
            if hasattr(home, name):
                return getattr(home, name)
        raise AttributeError(f"module {old!r} has no attribute {name!r}")

    return find


class Finder:
    """Goes first on `sys.meta_path`, so that a stale file of an older release is never loaded."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.startswith("lib.") and name != "lib.cli" and homes_of(name):
            return ModuleSpec(name, self)  # type: ignore[arg-type]  # importlib.abc is slow to import
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        homes = homes_of(module.__name__)
        is_package = hasattr(homes[0], "__path__")
        if len(homes) == 1 and not is_package:
            sys.modules[module.__name__] = homes[0]
            return
        for home in reversed(homes):
            held = {name: value for name, value in vars(home).items() if not name.startswith("__")}
            vars(module).update({k: v for k, v in held.items() if not (is_package and isinstance(v, ModuleType))})
        if is_package:
            vars(module).update(__path__=[], __getattr__=lambda name: _submodule(module.__name__, name))


def _submodule(package: str, name: str) -> ModuleType:
    try:
        return import_module(f"{package}.{name}")
    except ModuleNotFoundError:
        raise AttributeError(f"module {package!r} has no attribute {name!r}") from None
