"""Put a finding into words: its title, its symptom and how it was mended."""

from __future__ import annotations

import re

from lib import redact
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.words import Recoveries, Titles
from pixel_retro.report.phrases import Report
from pixel_retro.transcripts import repos

# The folders between a temp root and a file are made up anew for each run.
_TEMP_PATH = re.compile(r"(?<![\w./~-])((?:/private)?/(?:tmp|var/folders|var/tmp))(?:/[\w.+-]+){2,}(?=/[\w.])")


def title(finding: Finding, lang: str) -> str:
    # A dropped item gathers a command's different errors, so its title names none of them.
    family = finding.reason if finding.reason and finding.reason in Titles else finding.example.family
    return redact.one_line(Titles[family if family in Titles else "any_failure"](lang, **values_of(finding)), 120)


def symptom(finding: Finding, lang: str) -> str:
    """Return the error line, or a person's words where they may be quoted."""
    return error_of(finding.example) if finding.quotable else Report.not_quoted(lang)


def error_of(item: Occurrence) -> str:
    """Return an occurrence's error line, masked and short."""
    line = redact.one_line(repos.relative(redact.mask(item.error), item.repo))
    return _TEMP_PATH.sub(r"\1/…", line).removesuffix(":")


def recovery(finding: Finding, lang: str) -> str | None:
    total = len(finding.occurrences)
    told = [
        Report.recovered(lang, count=count, total=total, how=Recoveries[way.kind](lang, detail=way.detail))
        for way, count in finding.recoveries[:3]
    ]
    return "; ".join(told) or None


def values_of(finding: Finding) -> dict[str, str]:
    example = finding.example
    name, _, error = example.fingerprint.partition("|")
    if example.tool == "pixel" and name != "pixel":
        several = len({fingerprint.partition("|")[0] for fingerprint in finding.fingerprints}) > 1
        name = "pixel" if several else f"pixel {name}"
    places = ", ".join(map(repos.name_of, finding.repos[:3])) + (", …" if len(finding.repos) > 3 else "")
    values = {"name": name, "error": error, "subject": example.subject, "tool": example.tool, "repo": places}
    return {key: redact.one_line(redact.mask(value)) for key, value in values.items()}
