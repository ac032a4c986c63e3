"""Turn a retro into drafts for a public tracker.

Nothing is copied unless it is named here, so a key that a report gains later stays private.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from lib import VERSION
from lib.shell import parse
from pixel_retro.friction.collect import Analysis
from pixel_retro.friction.model import Finding, Occurrence, Recovery
from pixel_retro.friction.vocabulary import SPOKEN, Remedy, Signal
from pixel_retro.report import Document, language
from pixel_retro.report.advice import advice
from pixel_retro.report.language import count, tr
from pixel_retro.report.retro import scrub, sentences, titles
from pixel_retro.transcripts.vocabulary import Family

# The user's own rules, files and permissions are of no use on a tracker, and all their words are private.
_PRIVATE = (Signal.SETUP, Signal.BROKEN_RULE, Signal.APPROVAL)
_COUNTS = ("signal", "kind", "occurrences", "sessions", "repos", "agents", "cost", "score", "confidence", "effort")
_COVERAGE = ("state", "sessions", "calls", "skipped_lines", "subagents", "human_turns", "files", "unreadable_files")
_NAMED_BY_SUBJECT = (
    Family.MISSING_PROGRAM,
    Family.MISSING_MODULE,
    Family.USAGE,
    Family.PASSED_OVER,
    Family.OLD_NAME,
    Family.CALL_LOOP,
)
# Their fingerprints end in `: ` and a pattern or a file's name.
_FREE_TEXT = (Family.SEARCH_LOOP, Family.CALL_LOOP, Family.REWORK)


def build(analysis: Analysis, report: Document) -> Document:
    """Return the public form of a report that was built from this analysis."""
    findings = {finding.id: finding for finding in analysis.findings}
    places = {folder for summary in analysis.scan.summaries for folder in (*summary.folders, summary.remote)}
    names = {part.lower() for place in places for part in re.split(r"[/\\]", place)} - {"code"}
    version = re.match(r"\d+\.\d+\.\d+", report.get("pixel", {}).get("version") or "")
    public: Document = {
        "window": {edge: _day(time) for edge, time in report["window"].items()},
        "coverage": {
            agent: {**{key: read[key] for key in _COVERAGE}, "last_activity": _day(read["last_activity"])}
            for agent, read in report["coverage"].items()
        },
        "warnings": [
            tr(
                "warnings left out because they can name files: {count}; run without --public to read them",
                count=len(report["warnings"]),
            )
        ]
        if report["warnings"]
        else [],
        **{
            key: [_item(findings[item["id"]], item, names) for item in report[key] if item["signal"] not in _PRIVATE]
            for key in ("findings", "also_seen", "dropped")
        },
        "omitted": report["omitted"],
        "pixel_version": version and version[0],
        "public": True,
        "sample": bool(report.get("sample")),
        "lang": language.chosen(),
    }
    for item in public["findings"]:
        item["draft"] = "\n".join(_draft(item, public))
    return public


def markdown(public: Document) -> str:
    """Return the drafts as text to paste; lines are not wrapped."""
    parts = [tr("SAMPLE: made-up sessions that come with pixel-retro, not your own.")] if public["sample"] else []
    if not public["findings"]:
        return "\n\n".join([*parts, f"{tr('Nothing to draft.')} {_what_was_read(public)}"])
    parts += [
        tr(
            "Drafts for a public tracker. `_` stands for what was removed. Read them before you post; nothing"
            " has been sent."
        ),
        *(item["draft"] for item in public["findings"]),
    ]
    if left := len(public["also_seen"]) + public["omitted"]["also_seen"]:
        parts.append(tr("Findings not drafted: {count}; --top N or --finding ID brings them in.", count=left))
    return "\n\n".join(parts)


def _item(finding: Finding, private: Document, names: set[str]) -> Document:
    """Word the finding again from its scrubbed copy; only the counts come from the private report."""
    clean = _scrubbed(finding, names)
    example = clean.example
    spoken = example.family in SPOKEN
    # In a session's retro, what earlier sessions saw also bears on the advice.
    earlier = (example._replace(recovery=None),) * private.get("earlier", {}).get("occurrences", 0)
    whole = replace(clean, occurrences=clean.occurrences + earlier)
    repeated = example.signal in (Signal.REPEATED, Signal.THEME)  # its usual title and fix quote the person
    proposal = tr("Write it down once, as an instruction, a skill or a hook.") if repeated else advice(whole).proposal
    route = (private["route"] or "").partition(":")[0].split(", ")
    item: Document = {
        "fingerprint": example.fingerprint,
        "fingerprints": clean.fingerprints,
        **{key: private[key] for key in _COUNTS},
        "tool": example.tool or None,
        "title": tr("The user has to say the same thing again and again") if repeated else titles.title(clean),
        "symptom": {
            "command": example.command,
            "error": tr("(a person's words, not quoted)") if spoken else example.error,
        },
        "recovery": clean.recovery
        and {"command": clean.recovery[0].command, "count": clean.recovery[1], "how": titles.recovery(clean)},
        "proposal": proposal,
        "route": ", ".join(word for word in route if word in scrub.ROUTE_WORDS) or None,
        "refs": [],
        "invocation_ids": [],
        "last_seen": _day(private["last_seen"]),
        "ledger_item": None,
    }
    if "earlier" in private:
        item["earlier"] = {key: private["earlier"][key] for key in ("occurrences", "sessions")}
    if "reason" in private:
        item["reason"] = private["reason"]
    return item


def _scrubbed(finding: Finding, names: set[str]) -> Finding:
    real = finding.example
    values = {word.lower() for stage in parse(real.command) for word in stage.argv[1:]}
    example = _occurrence(real, names | values)
    prints = {item.fingerprint: item for item in finding.occurrences}
    prints[real.fingerprint] = real
    public = {key: _occurrence(item, names | values).fingerprint for key, item in prints.items()}
    # Only the usual recovery is kept, since scrubbing makes different ones look alike.
    ways = [_recovery(finding.recovery[0], real)] * finding.recovery[1] if finding.recovery else []
    keys = sorted((public[item.fingerprint] for item in finding.occurrences), key=example.fingerprint.__ne__)
    occurrences = (example._replace(fingerprint=key, recovery=way) for key, way in zip_longest(keys, ways))
    return Finding("", tuple(occurrences), finding.kind, finding.reason)


def _occurrence(real: Occurrence, private: set[str]) -> Occurrence:
    blamed, _, error = real.fingerprint.partition("|")
    tool = real.tool and scrub.program(real.tool)
    subject = scrub.subject(real.subject, tool) if real.family in _NAMED_BY_SUBJECT else scrub.BLANK
    name = real.family if real.family in SPOKEN - {Family.COMPLAINT} else scrub.name(blamed, real.tool)
    if real.family in _FREE_TEXT:
        error = f"{error.partition(': ')[0]}: {scrub.BLANK}"
    error = scrub.BLANK if real.family in SPOKEN else scrub.error(error, {tool, subject, *name.split()}, private)
    command = "" if real.family in SPOKEN else scrub.command(real.command, blamed)
    return Occurrence(
        real.signal, real.family, f"{name}|{error}", "", tool, command, error, 0.0, scrub.BLANK,
        host_tool=real.host_tool, subject=subject,
    )  # fmt: skip


def _recovery(real: Recovery, failed: Occurrence) -> Recovery:
    if real.kind in (Remedy.FLAG, Remedy.NO_FLAG):
        detail = " → ".join(scrub.subject(word, failed.tool) for word in real.detail.split(" → "))
    elif real.kind == Remedy.ENV:
        detail = ", ".join(name if name in scrub.VARIABLES else scrub.BLANK for name in real.detail.split(", "))
    elif real.kind in (Remedy.PROGRAM, Remedy.RUNNER, Remedy.SETUP, Remedy.FALLBACK):
        detail = "`, `".join(map(scrub.command, real.detail.split("`, `")))
    else:
        detail = scrub.BLANK
    blamed = real.detail if real.kind in (Remedy.PROGRAM, Remedy.FALLBACK) else failed.fingerprint.partition("|")[0]
    return Recovery(real.kind, detail, scrub.command(real.command, blamed))


def _draft(item: Document, public: Document) -> Iterator[str]:
    symptom, recovery, earlier = item["symptom"], item["recovery"], item.get("earlier", {})
    evidence = sentences.evidence_text(item)
    if earlier.get("sessions"):
        times, sessions = (
            count(earlier["occurrences"], "occurrence/occurrences"),
            count(earlier["sessions"], "session/sessions"),
        )
        evidence += f" ({tr('earlier: {times} in {sessions}', times=times, sessions=sessions)})"
    version = item["tool"] == "pixel" and public["pixel_version"]
    fields = {
        tr("Kind"): f"{item['kind']} ({item['signal']})",
        tr("Version"): version and f"pixel {version}",
        tr("Evidence"): evidence,
        tr("What worked"): recovery and recovery["how"],
        tr("Why slow"): item["route"],
        tr("Fix"): item["proposal"],
    }
    yield from (f"## {item['title']}", "", "```text")
    yield from filter(None, (symptom["command"] and f"$ {symptom['command']}", symptom["error"]))
    if recovery and recovery["command"] not in (symptom["command"], scrub.BLANK):
        yield from ("", f"# {tr('What worked')}", f"$ {recovery['command']}")
    yield from ("```", "")
    yield from (tr("- **{label}:** {text}", label=label, text=said) for label, said in fields.items() if said)
    yield from ("", _what_was_read(public))


def _what_was_read(public: Document) -> str:
    agents = public["coverage"].values()
    sessions, calls = (
        count(sum(read[key] for read in agents), noun)
        for key, noun in (("sessions", "session/sessions"), ("calls", "tool call/tool calls"))
    )
    return tr(
        "Counted by pixel-retro {version} in {sessions} and {calls}.", version=VERSION, sessions=sessions, calls=calls
    )


def _day(time: str | None) -> str | None:
    """An exact time could be matched with a public commit."""
    return time and time[:10]
