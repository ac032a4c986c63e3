"""Save a diagnosis as a folder that only the user can read. It holds masked results, never a log."""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
import textwrap

from lib import Refused, store
from pixel_retro.incident import binary
from pixel_retro.report import Document
from pixel_retro.report.diagnosis import Diagnosis, Layer, masked, write_text
from pixel_retro.report.language import tr
from pixel_retro.report.terminal import Terminal

INDEX = """# Incident bundle

| File | Content |
|---|---|
| `verdict.md`, `verdict.json` | integrity, label, checks, next action, evidence paths |
| `doctor.json` | `pixir doctor --json` |
| `session-diagnosis.json` | `pixir diagnose session ID --json` |
| `inspect-replay.json` | `pixir inspect-replay ID --json` |
| `tree.json` | `pixir tree ID --json` |

Where a command did not run, its file has `"status": "skipped"`, the reason, and under `from_log` what the log shows.
Secrets and e-mail addresses are masked. Paths, ids and subagents' tasks are not: read the files before sharing them.
"""
MARKER = "<!-- pixel-retro incident bundle -->"
_DIGESTS = "<!-- digests: "
FILES = ("INDEX.md", "verdict.md", "verdict.json", *(f"{command}.json" for command in binary.COMMANDS))


def check_folder(folder: str) -> None:
    """Refuse a folder where the bundle would replace anything but the unedited files of an earlier bundle."""
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise Refused(f"--bundle {folder}: not a folder")
    paths = [path for name in FILES if os.path.lexists(path := os.path.join(folder, name))]
    plain = {path: store.read_bytes(path) for path in paths if os.path.isfile(path) and not os.path.islink(path)}
    index_path = os.path.join(folder, FILES[0])
    index, _, last_lines = store.decode(plain.get(index_path, b""), index_path).partition(_DIGESTS)
    digests, _, added = last_lines.partition("\n")
    for path in paths:
        name = os.path.basename(path)
        if path not in plain or not index.startswith(MARKER):
            raise Refused(f"--bundle {folder}: it holds {name} and is not a bundle; name a new folder")
        if _digest((index + added).encode() if path == index_path else plain[path]) not in digests:
            raise Refused(f"--bundle {folder}: {name} was changed after it was saved, so it is kept; name a new folder")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def write(folder: str, diagnosis: Diagnosis, document: Document) -> None:
    # The verdict is a code block, so that nothing from a log is ever rendered as a link or as HTML.
    verdict = textwrap.indent(write_text(document, Terminal()), "    ")
    contents = {
        "INDEX.md": f"{MARKER}\n{INDEX}",
        "verdict.md": f"# Verdict\n\n{verdict}\n",
        "verdict.json": _json(document),
    }
    for command in binary.COMMANDS:
        output = diagnosis.consulted.outputs.get(command)
        if output is None:
            output = _stand_in(command, document)
        contents[f"{command}.json"] = _json(masked(output, diagnosis.secrets))
    files = {name: content.encode(errors="replace") for name, content in contents.items()}
    files[FILES[0]] += f"{_DIGESTS}{' '.join(map(_digest, files.values()))} -->\n".encode()
    check_folder(folder)
    try:
        _put(folder, files)
    except (OSError, Refused) as error:
        cause = getattr(error if isinstance(error, OSError) else error.__context__, "strerror", error)
        raise Refused(f"cannot write the bundle in {folder} ({cause}); give --bundle a writable folder") from None


def _put(folder: str, files: dict[str, bytes]) -> None:
    """Write every file aside first, so that a full disk leaves the earlier bundle, or no folder at all."""
    is_new = not os.path.isdir(folder)
    beside = os.path.dirname(folder) if is_new else folder
    os.makedirs(beside, exist_ok=True)
    with tempfile.TemporaryDirectory(".tmp", ".pixel-retro-", beside) as scratch:
        draft = os.path.join(scratch, "bundle")
        os.mkdir(draft, 0o700)
        for name, content in files.items():
            store.replace(os.path.join(draft, name), content)
        if is_new:
            os.rename(draft, folder)
        for name in () if is_new else files:
            os.replace(os.path.join(draft, name), os.path.join(folder, name))
    if set(os.listdir(folder)) <= set(FILES):  # a folder that has other uses keeps its permissions
        os.chmod(folder, 0o700)


def _stand_in(command: str, document: Document) -> dict[str, object]:
    """Say why a command did not run, and give what the log itself shows in its place."""
    checks = document["checks"]
    reasons = [one["detail"] for one in checks if one["name"] == binary.command_check(command)]
    from_log = {
        "session-diagnosis": [one for one in checks if one["layer"] == Layer.LOG],
        "inspect-replay": [one for one in checks if one["layer"] == Layer.PROVIDER],
        "tree": document["tree"],
    }
    reason = reasons[0] if reasons else tr("this agent has no such command")
    return {"status": "skipped", "reason": reason, "from_log": from_log.get(command)}


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"
