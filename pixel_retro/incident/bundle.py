"""Save a diagnosis as a folder that only the user can read. It holds masked results, never a log."""

from __future__ import annotations

import json
import os
import textwrap

from lib import Refused, store
from pixel_retro.incident import binary, report, words
from pixel_retro.incident.document import Document, Layer
from pixel_retro.report.terminal import Terminal

MARKER = "<!-- pixel-retro incident bundle -->"
FILES = ("INDEX.md", "verdict.md", "verdict.json", *(f"{command}.json" for command in binary.COMMANDS))


def check_folder(folder: str) -> None:
    """Refuse a folder where the bundle would overwrite anything but an earlier bundle."""
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise Refused(f"--bundle {folder}: not a folder")
    taken = [path for name in FILES if os.path.lexists(path := os.path.join(folder, name))]
    index = os.path.join(folder, FILES[0])
    plain = all(os.path.isfile(path) and not os.path.islink(path) for path in taken)
    if taken and not (plain and index in taken and store.read_text(index).startswith(MARKER)):
        raise Refused(
            f"--bundle {folder}: it holds {os.path.basename(taken[0])} and is not a bundle; name a new folder"
        )


def write(folder: str, diagnosis: report.Diagnosis, document: Document, lang: str) -> None:
    # The verdict is a code block, so that nothing from a log is ever rendered as a link or as HTML.
    verdict = textwrap.indent(report.write_text(document, lang, Terminal()), "    ")
    contents = {
        "INDEX.md": f"{MARKER}\n{words.Report.index(lang)}",
        "verdict.md": f"# Verdict\n\n{verdict}\n",
        "verdict.json": _json(document),
    }
    for command in binary.COMMANDS:
        output = diagnosis.consulted.outputs.get(command)
        if output is None:
            output = _stand_in(command, document, lang)
        contents[f"{command}.json"] = _json(report.masked(output, diagnosis.secrets))
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        if set(os.listdir(folder)) <= set(FILES):  # a folder that has other uses keeps its permissions
            os.chmod(folder, 0o700)
        for name, content in contents.items():
            store.replace(os.path.join(folder, name), content)
    except (OSError, Refused) as error:
        cause = getattr(error if isinstance(error, OSError) else error.__context__, "strerror", error)
        raise Refused(f"cannot write the bundle in {folder} ({cause}); give --bundle a writable folder") from None


def _stand_in(command: str, document: Document, lang: str) -> dict[str, object]:
    """Say why a command did not run, and give what the log itself shows in its place."""
    checks = document["checks"]
    reasons = [one["detail"] for one in checks if one["name"] == binary.command_check(command)]
    from_log = {
        "session-diagnosis": [one for one in checks if one["layer"] == Layer.LOG],
        "inspect-replay": [one for one in checks if one["layer"] == Layer.PROVIDER],
        "tree": document["tree"],
    }
    reason = reasons[0] if reasons else words.Details.no_commands(lang)
    return {"status": "skipped", "reason": reason, "from_log": from_log.get(command)}


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"
