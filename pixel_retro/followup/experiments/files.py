"""Experiments on disk: one JSON file each, in `experiments/` of the state folder."""

from __future__ import annotations

import json
import os
from contextlib import AbstractContextManager
from dataclasses import asdict, fields
from typing import Any

from lib import Refused, patterns, store
from lib.window import iso, parse_iso
from pixel_retro.followup.experiments.model import FORMS, STATES, VERDICTS, Experiment, Form, Session, State, Watch
from pixel_retro.setup.checks.files import from_item

FORMAT = "pixel-retro experiment"
VERSION = 3
_LATER_FIELDS = {"pattern": 2, "check": 3, "fix": 3, "checkout": 3}  # the version that added each
_TEXTS = ("slug", "form", "title", "hypothesis", "confidence", "plan_path", "artifact_path", "locked_verdict")
_KINDS: dict[object, type] = {"str": str, "dict[str, Any]": dict}
_TIMES = ("accepted_at", "start", "tallied_at", "locked_at")


def folder_in(state: str) -> str:
    return os.path.join(state, "experiments")


def path_of(state: str, slug: str) -> str:
    return os.path.join(folder_in(state), f"{slug}.json")


def locked(state: str) -> AbstractContextManager[None]:
    """One lock for them all, since a plan is checked against the others."""
    return store.locked(folder_in(state))


def read_all(state: str) -> tuple[list[Experiment], list[str]]:
    """Return the experiments, pending first and then oldest first, and a line for each damaged file."""
    try:
        names = sorted(os.listdir(folder_in(state)))
    except FileNotFoundError:
        return [], []
    except OSError as error:
        return [], [f"{folder_in(state)}: cannot be read: {error.strerror}"]
    found, damaged = [], []
    for name in names:
        if name.endswith(".json") and not name.startswith("."):
            try:
                found.append(_read(state, name.removesuffix(".json")))
            except Refused as why:
                damaged.append(f"{why}; the file was left untouched: repair it, or move it away")
    found.sort(key=lambda experiment: (bool(experiment.locked_verdict), experiment.start, experiment.slug))
    return found, damaged


def write(state: str, experiment: Experiment) -> None:
    """Save an experiment. The caller holds the lock."""
    record = {"format": FORMAT, "version": VERSION, **asdict(experiment)}
    del record["change"]
    record.update({name: iso(getattr(experiment, name)) for name in _TIMES})
    for side in ("before", "after"):
        sessions = sorted(record.pop(side).items(), key=lambda pair: (pair[1].first, pair[0]))
        record[side] = {key: f"{one.state} {iso(one.first)} {iso(one.last)}" for key, one in sessions}
    os.makedirs(folder_in(state), 0o700, exist_ok=True)
    store.replace(path_of(state, experiment.slug), json.dumps(record, indent=2, ensure_ascii=False) + "\n")


def check_version(record: Any, name: str, newest: int) -> None:
    """Raise ValueError unless this release understands a stored record."""
    if not isinstance(record, dict) or record.get("format") != name or type(record.get("version")) is not int:
        raise ValueError(f'expected an object with "format": "{name}" and a version')
    if not 1 <= record["version"] <= newest:
        raise ValueError(f"it is in version {record['version']} of the format, and this release reads up to {newest}")


def _read(state: str, slug: str) -> Experiment:
    path = path_of(state, slug)
    record = store.read_json(path)
    try:
        check_version(record, FORMAT, VERSION)
        experiment = _experiment(record)
        if experiment.slug != slug:  # a copy would count twice, and be saved over its original
            raise ValueError(f"its slug, {experiment.slug[:80]!r}, is not its name")
    except ValueError as error:
        raise Refused(f"{path}: not a usable experiment ({error})") from None
    return experiment


def _experiment(record: dict[str, Any]) -> Experiment:
    watched = _field(record, "watch", dict)
    missing = {name for name, version in _LATER_FIELDS.items() if record["version"] < version}
    watch: dict[str, Any] = {
        one.name: _texts(watched, one.name) if one.type == "list[str]" else _field(watched, one.name, _KINDS[one.type])
        for one in fields(Watch)
        if one.name not in missing
    }
    if watch.get("check"):
        from_item(watch["check"])
    if fault := watch.get("pattern") and patterns.fault_in(watch["pattern"]):
        raise ValueError(f"pattern {fault}")
    values: dict[str, Any] = {
        name: _field(record, name, str) for name in (*_TEXTS, "fix", "checkout") if name not in missing
    }
    for name in _TIMES:
        unset = name in ("tallied_at", "locked_at") and record.get(name) is None
        values[name] = None if unset else _time(_field(record, name, str), name)
    for side in ("before", "after"):
        values[side] = {key: _session(key, text) for key, text in _field(record, side, dict).items()}
    if values["form"] not in FORMS or values["locked_verdict"] not in ("", *VERDICTS):
        raise ValueError("form or locked_verdict has an unknown value")
    values["form"] = Form(values["form"])
    return Experiment(**values, evidence=_texts(record, "evidence"), watch=Watch(**watch))


def _field(record: dict[str, Any], name: str, kind: type) -> Any:
    if not isinstance(record.get(name), kind):
        raise ValueError(f"{name} is missing or of the wrong type")
    return record[name]


def _texts(record: dict[str, Any], name: str) -> list[str]:
    texts: list[str] = _field(record, name, list)
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"{name} is not a list of texts")
    return texts


def _time(text: str, name: str) -> float:
    try:
        return parse_iso(text)
    except ValueError:
        raise ValueError(f"{name} has no time such as 2026-03-01T14:00:00Z") from None


def _session(key: str, text: object) -> Session:
    name = f"session {key[:60]!r}"
    words = text.split() if isinstance(text, str) else []
    if len(words) != 3 or words[0] not in STATES:
        raise ValueError(f"{name} is not `STATE FIRST LAST`")
    return Session(State(words[0]), _time(words[1], name), _time(words[2], name))
