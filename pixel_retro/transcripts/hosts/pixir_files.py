"""Where Pixir keeps its logs and leases. Like Pixir, nothing here follows a link below a workspace."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.hosts import files

AGENT = "pixir"
STATE = ".pixir"
SUFFIX = ".ndjson"
MAX_SEARCH_DEPTH = 3
_NOT_WORKSPACES = frozenset({"node_modules", "deps", "_build", "target", "vendor"})


def state_folders(folder: str) -> list[str]:
    """Return the state folder of a workspace, then those of the workspaces below it."""
    # The current folder is searched unasked and may be a whole home, so only its own subfolders are tried.
    depth = 1 if folder == os.getcwd() else MAX_SEARCH_DEPTH
    nested = (os.path.join(below, STATE) for below in _below(folder, depth))
    return [os.path.join(folder, STATE), *filter(os.path.isdir, nested)]


def _below(folder: str, depth: int) -> Iterator[str]:
    if os.path.exists(os.path.join(folder, ".git")):
        depth = 1  # deeper inside a repository, a state folder is more likely a fixture
    for entry in files.entries(folder, []):  # a folder that cannot be listed is not known to be a workspace
        if entry.is_dir(follow_symlinks=False) and entry.name[0] != "." and entry.name not in _NOT_WORKSPACES:
            yield entry.path
            if depth > 1:
                yield from _below(entry.path, depth - 1)


def logs_under(state: str, warnings: list[str]) -> Iterator[LogFile]:
    """Yield the logs of a state folder and of its isolated children, never entering their copied projects."""
    pending = [state]
    while pending:
        state = pending.pop()
        if not _is_plain_folder(state, warnings):
            continue
        sessions, subagents = os.path.join(state, "sessions"), os.path.join(state, "subagents")
        for entry in files.entries(sessions, warnings) if _is_plain_folder(sessions, warnings) else ():
            if entry.name.endswith(SUFFIX) and entry.is_symlink():
                warnings.append(f"{entry.path}: not read: a link, which Pixir refuses too")
            elif entry.name.endswith(SUFFIX):
                found = files.log_file(AGENT, entry.path, entry.name.removesuffix(SUFFIX), warnings)
                yield from (file._replace(short_id=file.id) for file in found)
        for entry in files.entries(subagents, warnings) if _is_plain_folder(subagents, warnings) else ():
            workspace = os.path.join(entry.path, "workspace")
            if _is_plain_folder(entry.path, warnings) and _is_plain_folder(workspace, warnings):
                pending.append(os.path.join(workspace, STATE))


def _is_plain_folder(path: str, warnings: list[str]) -> bool:
    if os.path.islink(path):
        warnings.append(f"{path}: not read: a link, which Pixir refuses too")
        return False
    return os.path.isdir(path)


def copies_folder(home: str, environ: Mapping[str, str]) -> str:
    """Return where `pixir delegate` keeps copies of its logs."""
    return os.path.join(environ.get("PIXIR_HOME") or os.path.join(home, STATE), "projects")


def copies_under(projects: str, warnings: list[str]) -> Iterator[LogFile]:
    for project in files.entries(projects, warnings):
        delegates = os.path.join(project.path, "delegates")
        for run in files.entries(delegates, warnings):
            yield from logs_under(run.path, warnings)


def workspace_of(path: str) -> str:
    """Return the folder that Pixir must run in to see this log; "" for a delegate's copy."""
    state = os.path.dirname(os.path.dirname(path))
    return os.path.dirname(state) if os.path.basename(state) == STATE else ""


def project_of(path: str) -> str:
    """Return the workspace that a log belongs to today, which for an isolated child is its root session's.

    >>> project_of("/code/shop/.pixir/subagents/sub_1/workspace/.pixir/sessions/a.ndjson")
    '/code/shop'
    """
    return workspace_of(path).partition(os.path.join(os.sep + STATE, "subagents", ""))[0]


def log_path(workspace: str, session: str) -> str:
    return os.path.join(workspace, STATE, "sessions", session + SUFFIX)


def lease_path(file: LogFile) -> str:
    return os.path.join(os.path.dirname(os.path.dirname(file.path)), "session_leases", file.id + ".json")


def spawner_of(file: LogFile) -> str:
    """Return the session that names this isolated child; older logs do not name their parent."""
    above = workspace_of(file.path).rpartition(os.sep + "subagents" + os.sep)[0]
    named = f'"{file.id}"'.encode()
    for entry in reversed(files.entries(os.path.join(above, "sessions"), [])):
        if entry.name.endswith(SUFFIX) and entry.is_file(follow_symlinks=False):
            try:
                with open(entry.path, "rb") as lines:
                    is_fork = b'"session_fork"' in lines.readline()
                    if not is_fork and any(named in line and b'"subagent_event"' in line for line in lines):
                        return entry.name.removesuffix(SUFFIX)
            except OSError:
                continue  # reported when that log is read for itself
    return ""
