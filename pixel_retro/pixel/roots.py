"""The repository roots that have a pixel action log."""

from __future__ import annotations

from typing import Any

from pixel_retro.pixel import action_log, pixel_cli
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.scan import Scan, scan
from pixel_retro.transcripts.scope import Scope


def from_scan(scanned: Scan[Any], more_folders: frozenset[str] = frozenset()) -> list[str]:
    """Return the roots where the scope's sessions ran, and those under each --root."""
    scope = scanned.scope
    folders = {folder for summary, _ in scanned.results for folder in (*summary.folders, summary.repo)}
    roots = action_log.roots_of(folders | more_folders)
    for top in scope.roots:
        roots |= action_log.roots_under(top, scanned.warnings)
    if scope.repo:
        roots = {root for root in roots if repos.is_wanted(scope.repo, repos.root_of(root), repos.remote_of(root))}
    return sorted(roots)


def from_all_sources(scope: Scope, warnings: list[str]) -> tuple[list[str], list[str]]:
    """Return the roots known to the transcripts or to pixel's recall, and why the list may be incomplete."""
    scanned = scan(scope, bool)
    folders: set[str] = set()
    incomplete = []
    if pixel_cli.on_path():
        try:
            folders, busy = pixel_cli.session_folders(scope.window, scope.now)
            incomplete = [
                f"pixel recall lists {pixel_cli.PAGE_ROWS} sessions or more in the second at {at}" for at in busy
            ]
        except pixel_cli.NoAnswer as why:
            warnings.append(f"{why}; roots come from the transcripts alone")
    roots = from_scan(scanned, frozenset(folders))
    warnings += scanned.warnings
    return roots, incomplete
