"""Find the one log that an id names: in a workspace, in a home, or near a workspace that was the wrong one."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lib import Refused
from pixel_retro.incident.model import listed
from pixel_retro.transcripts import hosts, repos
from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.hosts import pixir_files
from pixel_retro.transcripts.scope import Scope


class NotFound(Refused):
    """No log has this id."""


class Located(NamedTuple):
    file: LogFile
    relatives: list[LogFile]  # where its parent, children and forks can be


def locate(name: str, scope: Scope, workspace: str, thread_cwd: str, environ: Mapping[str, str]) -> Located:
    """Look where the user pointed, then around it. An exact id anywhere beats a prefix."""
    agent, _, prefix = name.rpartition(":")
    searched: list[str] = []
    warnings: list[str] = []

    def search(folders: Sequence[tuple[str, str]]) -> list[LogFile]:
        fresh = [pair for pair in dict.fromkeys(folders) if pair[0] in scope.agents and agent in ("", pair[0])]
        searched.extend(folder for _, folder in fresh)
        return hosts.find_files(fresh, warnings)

    in_homes = [pair for pair in scope.folders if pair[0] != pixir_files.AGENT]
    around = [pair for pair in scope.folders if pair[0] == pixir_files.AGENT]
    if workspace:
        around += _in_workspaces([repos.checkout_of(workspace), os.path.dirname(workspace)])
        around += [(pixir_files.AGENT, folder) for folder in pixir_files.state_folders(workspace)]
    rings = [search(in_homes + _in_workspaces([workspace or thread_cwd or scope.cwd]))]
    if not _matching(rings[0], prefix, exact=True):
        rings.append(search(_in_workspaces([thread_cwd]) + around))
        if pixir_files.AGENT in scope.agents and agent in ("", pixir_files.AGENT):
            copies = [pixir_files.copies_folder(home, environ) for home in scope.homes or [scope.user_home]]
            searched += copies
            rings.append([file for folder in copies for file in pixir_files.copies_under(folder, warnings)])
    where = ", ".join(dict.fromkeys(searched)) or "no folder: use one of " + ", ".join(scope.agents)
    for exact in (True, False):
        for files in rings:
            if found := _matching(files, prefix, exact):
                names = sorted({f"{file.agent}:{file.short_id}" for file in found})
                if len(names) > 1:
                    raise Refused(f"{name[:80]!r} is ambiguous: {listed(names)}; type more of it. Looked in {where}")
                file = max(found, key=lambda file: file.size)
                return Located(file, _relatives(file, files))
    unread = f" ({listed(list(dict.fromkeys(warnings)))})" if warnings else ""
    raise NotFound(f"no session {name[:80]!r} in {where}{unread}; --workspace or --home names another place")


def _in_workspaces(workspaces: Sequence[str]) -> list[tuple[str, str]]:
    return [(pixir_files.AGENT, os.path.join(folder, pixir_files.STATE)) for folder in workspaces if folder]


def _matching(files: Sequence[LogFile], prefix: str, exact: bool) -> list[LogFile]:
    forms = (prefix, prefix.removeprefix("agent-") or prefix)
    return [file for file in files if (file.id in forms if exact else file.id.startswith(forms))]


def _relatives(file: LogFile, files: Sequence[LogFile]) -> list[LogFile]:
    project = pixir_files.project_of(file.path)
    if project:  # a twin in another copy of the workspace must not stand in for a missing child
        return list(pixir_files.logs_under(os.path.join(project, pixir_files.STATE), []))
    return [other for other in files if other.agent == file.agent]
