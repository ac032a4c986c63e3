"""Where Pixir keeps its logs and leases. Like Pixir, nothing here follows a link below a workspace."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from pixel_retro.transcripts.events import LogFile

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
    for entry in _entries(folder, []):  # a folder that cannot be listed is not known to be a workspace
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
        for entry in _entries(sessions, warnings) if _is_plain_folder(sessions, warnings) else ():
            if entry.name.endswith(SUFFIX):
                yield from _log_file(entry, warnings)
        for entry in _entries(subagents, warnings) if _is_plain_folder(subagents, warnings) else ():
            workspace = os.path.join(entry.path, "workspace")
            if _is_plain_folder(entry.path, warnings) and _is_plain_folder(workspace, warnings):
                pending.append(os.path.join(workspace, STATE))


def _log_file(entry: os.DirEntry[str], warnings: list[str]) -> Iterator[LogFile]:
    try:
        if not entry.is_file(follow_symlinks=False):
            raise OSError(0, "a link, or not a regular file")
        status = entry.stat()
    except OSError as error:
        warnings.append(f"{entry.path}: not read: {error.strerror}")
    else:
        session = entry.name.removesuffix(SUFFIX)
        yield LogFile(AGENT, entry.path, session, status.st_size, status.st_mtime, session)


def _is_plain_folder(path: str, warnings: list[str]) -> bool:
    if os.path.islink(path):
        warnings.append(f"{path}: not read: a link, which Pixir refuses too")
        return False
    return os.path.isdir(path)


def _entries(folder: str, warnings: list[str]) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        warnings.append(f"{folder}: not read: {error.strerror}")
        return []


def copies_folder(home: str, environ: Mapping[str, str]) -> str:
    """Return where `pixir delegate` keeps copies of its logs."""
    return os.path.join(environ.get("PIXIR_HOME") or os.path.join(home, STATE), "projects")


def copies_under(projects: str, warnings: list[str]) -> Iterator[LogFile]:
    for project in _entries(projects, warnings) if os.path.isdir(projects) else ():
        delegates = os.path.join(project.path, "delegates")
        for run in _entries(delegates, warnings) if os.path.isdir(delegates) else ():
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
    for entry in reversed(_entries(os.path.join(above, "sessions"), [])):
        if entry.name.endswith(SUFFIX) and entry.is_file(follow_symlinks=False):
            try:
                with open(entry.path, "rb") as lines:
                    is_fork = b'"session_fork"' in lines.readline()
                    if not is_fork and any(named in line and b'"subagent_event"' in line for line in lines):
                        return entry.name.removesuffix(SUFFIX)
            except OSError:
                continue  # reported when that log is read for itself
    return ""
