"""Keep every released import path working: `import lib.scan` gives `pixel_retro.transcripts.scan`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# A path below `lib`, and the modules below `pixel_retro` that hold its names today.
# A submodule that is not listed has kept its name, in the first home of its package.
HOMES = {
    "blame": "transcripts.calls.failing_stage",
    "cli": "transcripts.scope",
    "commands": "transcripts.calls.commands",
    "copies": "transcripts.forks",
    "coverage": "report.coverage",
    "cues": "transcripts.cues",
    "diagnose": "incident",
    "errors": "transcripts.calls.error_line",
    "events": "transcripts.events",
    "excerpts": "transcripts.excerpts",
    "experiments": "followup.experiments",
    "experiments.notes": "followup.notes",
    "experiments.questions": "followup.questions",
    "experiments.snapshot": "followup.snapshot",
    "friction": "friction",
    "friction.logged": "friction.pixel.logged",
    "friction.pixel_use": "friction.pixel.pixel_use",
    "hidden": "transcripts.calls.piped_failure",
    "instructions": "fixes.instructions",
    "ledger": "followup.ledger",
    "measures": "workflow",
    "outcome": "transcripts.calls.outcome",
    "owned": "installer.owned_files",
    "page": "report",
    "page.experiments": "followup.experiments.page",
    "page.markup": "report.html",
    "page.measures": "workflow.page",
    "page.retro": "retrospective.page report.page_parts",
    "page.words": "report.page_words",
    "payload": "installer.payload",
    "pixel": "transcripts.calls.pixel",
    "pixel_cli": "friction.pixel.pixel_cli",
    "pool": "transcripts.workers",
    "progress": "transcripts.progress",
    "public": "retrospective.public",
    "refs": "transcripts.lookup",
    "report": "report",
    "report.advice": "friction.advice friction.titles",
    "report.document": "retrospective.document",
    "report.text": "retrospective.text retrospective.sentences report.coverage",
    "report.words": "report.phrases",
    "repos": "transcripts.repos",
    "roots": "friction.pixel.roots",
    "scan": "transcripts.scan",
    "scope": "transcripts.scope",
    "session": "retrospective.session",
    "shapes": "transcripts.calls.error_patterns",
    "sources": "transcripts.hosts transcripts.hosts.claude transcripts.hosts.codex transcripts.hosts.pi "
    "transcripts.hosts.pixir",
    "sources.action_log": "friction.pixel.action_log",
    "sources.recorder": "transcripts.hosts.reader",
    "verify": "fixes",
    "verify.backtest": "fixes.hook.backtest",
    "verify.changes": "fixes.proposal.changes",
    "verify.cue_words": "fixes.proposal.cue_words",
    "verify.diffs": "fixes.proposal.diffs",
    "verify.draft": "fixes.proposal.draft",
    "verify.draft_words": "fixes.proposal.draft_words",
    "verify.effects": "fixes.replay.effects",
    "verify.evidence": "fixes.proposal.evidence",
    "verify.fixes": "fixes.replay.fixes",
    "verify.fixture": "fixes.replay.fixture",
    "verify.guard": "fixes.hook.guard",
    "verify.lookups": "fixes.replay.lookups",
    "verify.proposal": "fixes.proposal.proposal",
    "verify.recorded": "fixes.replay.recorded",
    "verify.replay": "fixes.replay.replay",
    "verify.rules": "fixes.proposal.rules",
    "verify.wording": "fixes.proposal.wording",
    "written": "fixes.written",
}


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
