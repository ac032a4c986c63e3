"""Which `pixir` is in play, and what its four diagnostic commands say. They add to the log and never overrule it."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lib import process
from pixel_retro.incident.model import FAILED, NOTE, PASSED, SKIPPED, WARNING, Check, Log, check, listed
from pixel_retro.transcripts.hosts import pixir_files
from pixel_retro.transcripts.hosts.fields import first_text

# Pixir sends any other first argument to the model as a prompt, so these forms are the only ones used.
COMMANDS = {
    "doctor": ("doctor", "--json"),
    "session-diagnosis": ("diagnose", "session", "{id}", "--json"),
    "inspect-replay": ("inspect-replay", "{id}", "--json"),
    "tree": ("tree", "{id}", "--json"),
}
_VERSION = r"\d+\.\d+\.\d+[\w.+-]{0,40}"
_SAFE_ID = r"\w[\w.-]{0,234}"


class Options(NamedTuple):
    chosen: str  # --pixir
    configured: str  # T3's setting
    doctor: bool
    seconds: float
    environ: Mapping[str, str]


class Binary(NamedTuple):
    source: str  # option, t3_setting, source_checkout or path
    path: str
    version: str  # "" if it did not answer as Pixir does


@dataclass
class Consulted:
    checks: list[Check] = field(default_factory=list)
    binaries: list[Binary] = field(default_factory=list)
    used: Binary | None = None
    outputs: dict[str, Any] = field(default_factory=dict)  # by the keys of COMMANDS


def command_check(command: str) -> str:
    return "pixir_" + command.replace("-", "_")


def skipped(phrase: str, found: Consulted | None = None) -> Consulted:
    found = found or Consulted()
    found.checks += [check(command_check(command), SKIPPED, phrase) for command in COMMANDS]
    return found


def consult(log: Log, options: Options) -> Consulted:
    workspace = pixir_files.workspace_of(log.file.path)
    if not workspace or not re.fullmatch(_SAFE_ID, log.file.id):
        return skipped("unusable_id" if workspace else "delegate_copy")
    found = _identify(pixir_files.project_of(log.file.path), options)
    if found.used is None:
        return skipped("no_usable_binary" if found.binaries else "no_binary", found)
    for command, form in COMMANDS.items():
        name = command_check(command)
        if command == "doctor" and not options.doctor:
            found.checks.append(check(name, SKIPPED, "no_doctor"))
            continue
        argv = [found.used.path, *(word.format(id=log.file.id) for word in form)]
        done = process.run(argv, options.seconds, workspace, options.environ)
        answer = _object(done.stdout)
        if answer is None:
            found.outputs[command] = {"ok": False, "exit_code": done.code, "stdout": done.stdout, "stderr": done.stderr}
            found.checks.append(_no_answer(name, done))
        else:
            found.outputs[command] = answer
            found.checks += _judge(name, answer, done.code, log, found.used)
        if command == "doctor":
            found.checks.append(check(name, NOTE, "doctor_probe"))
    return found


def _identify(project: str, options: Options) -> Consulted:
    found = Consulted()
    search = options.environ.get("PATH", os.defpath)
    # An empty or relative entry of PATH would mean whatever program lies in the current folder.
    search = os.pathsep.join(filter(os.path.isabs, search.split(os.pathsep)))
    local = shutil.which(os.path.join(project, "pixir"))
    source_version = _source_version(project)
    candidates = {
        "option": options.chosen,
        "t3_setting": options.configured and shutil.which(options.configured, path=search),
        "source_checkout": local if source_version is not None else None,
        "path": shutil.which("pixir", path=search),
    }
    if options.configured and not candidates["t3_setting"]:
        found.checks.append(check("binary", WARNING, "setting_dangles", "binary", path=options.configured))
    if local and source_version is None and not options.chosen:
        found.checks.append(check("binary", NOTE, "local_not_run", path=local))
    for source, path in candidates.items():
        if path and os.path.realpath(path) not in (os.path.realpath(known.path) for known in found.binaries):
            found.binaries.append(_ask_version(source, path, project, options, found.checks))
        if options.chosen:
            break
    usable = [binary for binary in found.binaries if binary.version]
    if usable:
        found.used = usable[0]
        found.checks.append(check("binary", PASSED, "binary_used", **usable[0]._asdict()))
    if len({binary.version for binary in usable}) > 1:
        versions = listed([f"{binary.path} {binary.version}" for binary in usable])
        found.checks.append(check("binary", WARNING, "versions_differ", "binary", versions=versions))
    for built in (binary for binary in usable if binary.source == "source_checkout"):
        if source_version and built.version != source_version:
            told = {"path": built.path, "version": built.version, "source": source_version}
            found.checks.append(check("binary", WARNING, "stale_build", "binary", **told))
    return found


def _source_version(project: str) -> str | None:
    """Return the version in Pixir's own sources ("" if it is not stated); None for any other project."""
    path = os.path.join(project, "mix.exs")
    if os.path.islink(path) or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    with open(path, encoding="utf-8", errors="replace") as file:
        source = file.read(65536)
    if not re.search(r"\bapp: *:pixir\b|\bdefmodule Pixir\.MixProject\b", source):
        return None
    stated = re.search(rf'(?:@version|\bversion:) +"({_VERSION})"', source)
    return stated[1] if stated else ""


def _ask_version(source: str, path: str, project: str, options: Options, checks: list[Check]) -> Binary:
    done = process.run([path, "--version"], options.seconds, project, options.environ)
    version = re.fullmatch(rf"(?:pixir )?v?({_VERSION})", done.stdout.strip()) if done.code == 0 else None
    if not version:
        # No answer in time says little on a busy machine; a wrong answer says it is not a working Pixir.
        cause = "" if done.code is None else "binary"
        checks.append(check("binary", WARNING, "no_version", cause, path=path, quote=done.stderr or done.stdout))
    return Binary(source, path, version[1] if version else "")


def _object(stdout: str) -> dict[str, Any] | None:
    try:
        answer = json.loads(stdout, parse_constant=str)
    except (ValueError, RecursionError):
        return None
    return answer if isinstance(answer, dict) else None


def _no_answer(name: str, done: process.Finished) -> Check:
    if done.code is None:
        return check(name, SKIPPED, "command_stopped", why=done.stderr)
    phrase, cause = ("command_unknown", "binary") if done.code == 2 else ("command_crashed", "")
    return check(name, WARNING, phrase, cause, code=done.code, quote=done.stderr or done.stdout)


def _judge(name: str, answer: dict[str, Any], code: int | None, log: Log, used: Binary) -> list[Check]:
    if error := answer.get("error"):
        said = ": ".join(filter(None, (first_text(error, "kind"), first_text(error, "message")))) or str(error)
        # Exit 2 here means "no such session", of a log that was just read.
        return [check(name, WARNING, "command_refused", "binary" if code == 2 else "", quote=said)]
    found = list(_mismatches(name, answer, log, used))
    own = answer.get("checks")
    flagged = [one for one in own if first_text(one, "status") in ("warning", "failed")] if type(own) is list else []
    if flagged:
        checks = listed([f"{first_text(one, 'id')} ({one['status']})" for one in flagged])
        # Doctor's workspace check also fails in a read-only sandbox, which is no fault of the set-up.
        writable = os.access(os.path.dirname(log.file.path), os.W_OK)
        blocked = name == command_check("doctor") and writable and any(one["status"] == FAILED for one in flagged)
        status, cause = (WARNING, "binary") if blocked else (NOTE, "")
        found.append(check(name, status, "command_flags", cause, checks=checks))
    return found or [check(name, PASSED, "command_clean")]


def _mismatches(name: str, answer: dict[str, Any], log: Log, used: Binary) -> Iterator[Check]:
    workspace = pixir_files.workspace_of(log.file.path)
    seen = first_text(answer, "workspace") or first_text(answer.get("tree"), "workspace")
    if os.path.isabs(seen) and "\0" not in seen and os.path.realpath(seen) != os.path.realpath(workspace):
        yield check(name, WARNING, "other_workspace", "workspace", there=seen, here=workspace)
    version = first_text(answer, "version")
    if name == command_check("doctor") and version not in ("", used.version):
        versions = f"--version {used.version}, doctor {version}"
        yield check(name, WARNING, "versions_differ", "binary", versions=versions)
    replayed = answer.get("provider_input")
    missing = replayed.get("missing_output_ids") if isinstance(replayed, dict) else None
    if isinstance(missing, list) and missing and not log.open_calls:
        yield check(name, FAILED, "replay_lacks_output", "replay", ids=listed(missing))
