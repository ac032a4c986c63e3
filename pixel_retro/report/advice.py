"""Say a finding's mechanical fix. Any other fix is for the agent to write, from the evidence."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from lib import redact
from pixel_retro.fixes import mechanical
from pixel_retro.fixes.mechanical import Correction, Fix, Replacement, Sandbox, SetUp
from pixel_retro.friction.model import Finding
from pixel_retro.friction.vocabulary import Kind, Remedy
from pixel_retro.report.language import Sentences, tr
from pixel_retro.transcripts import repos

_RULES: Sentences = {
    Remedy.PROGRAM: "Use `{new}`, not `{old}`.",
    Remedy.RUNNER: "Run `{old}` through `{new}`.",
    Remedy.FLAG: "`{command}` takes `{new}`, not `{old}`.",
    Remedy.NO_FLAG: "`{command}` does not accept `{old}`.",
    Remedy.PATH: "`{old}` does not exist; use `{new}`.",
    Remedy.ADDED: "Pass `{new}` to `{command}`.",
    Remedy.ENV: "Set `{new}` when running `{command}`.",
    Remedy.FOLDER: "Run `{command}` from `{new}`.",
    Remedy.SETUP: "Run `{new}` before `{command}`.",
    Remedy.NAMED: "When `{command}` fails, run `{new}`.",
}


class Advice(NamedTuple):
    """The `proposal`, `rule` and `fix_size` of a finding."""

    proposal: str | None = None
    rule: str | None = None  # a line for an instruction file
    fix_size: str | None = None


def advice(finding: Finding) -> Advice:
    if proposed := proposed_for(finding):
        return Advice(proposed)
    if finding.kind == Kind.DRIFT and not (finding.reason or finding.fault):
        return Advice(tr("Run `pixel setup` (before pixel 0.8: `pixel install`), then `pixel doctor`."))
    return of_fix(mechanical.fix_for(finding))


def proposed_for(finding: Finding) -> str:
    """Return what the agent that grouped a theme proposes for it, or ""."""
    return finding.theme.proposal if finding.theme else ""


def of_fix(fix: Fix | None) -> Advice:
    if isinstance(fix, Replacement):
        return Advice(tr("Tell the agent: “{rule}”", rule=rule(fix)), rule(fix), tr("one line of instructions"))
    if isinstance(fix, Correction):
        file = repos.relative(fix.source, fix.repo)
        place = redact.one_line(f"{file}:{fix.lines[0]}")
        said = tr("Correct {place}: it says `{old}`, and what works is `{new}`.", place=place, old=fix.old, new=fix.new)
        return Advice(said, None, tr("change one line of {file}", file=os.path.basename(file)))
    if isinstance(fix, SetUp):
        said = tr("Run `{command}` in each new worktree, before the agent starts.", command=" && ".join(fix.steps))
        return Advice(said, None, tr("a small hook"))
    if isinstance(fix, Sandbox):
        file, text = sandbox_setting(fix)
        said = tr("In {file}, set `{text}`.", file=file, text=text.replace("\n", "` `"))
        return Advice(f"{said} {sandbox_effect(fix)}", None, tr("one setting"))
    return Advice()


def rule(fix: Replacement) -> str:
    if fix.remedy == Remedy.NO_FLAG and not fix.command:
        return tr("`{old}` is not installed here; run commands without it.", old=fix.old)
    return tr(_RULES[fix.remedy], command=fix.command, old=fix.old, new=fix.new)


def sandbox_setting(fix: Sandbox) -> tuple[str, str]:
    """Return the agent's settings file, and the text to merge into it."""
    if fix.agent == "codex":
        roots = [f"writable_roots = {json.dumps(fix.caches)}"] if fix.caches else []
        return "~/.codex/config.toml", "\n".join(
            ["[sandbox_workspace_write]", *roots, *["network_access = true"] * fix.network]
        )
    values: dict[str, object] = {"filesystem": {"allowWrite": fix.caches}} if fix.caches else {}
    values |= {"network": {"allowLocalBinding": True}} if fix.local_ports else {}
    return ".claude/settings.local.json", json.dumps({"sandbox": values})


def sandbox_effect(fix: Sandbox) -> str:
    said = []
    if fix.caches:
        said.append(tr("Commands can then write to those caches, which your own builds also read."))
    if fix.network:
        said.append(tr("Every command can then reach the whole network without asking, and could send your code out."))
    if fix.local_ports:
        said.append(tr("Commands can then listen on local ports."))
    if fix.spared < fix.total:
        said.append(
            tr(
                "That lets {spared} of the {total} blocked calls through; the rest must run outside the sandbox.",
                spared=fix.spared,
                total=fix.total,
            )
        )
    return " ".join(said)
