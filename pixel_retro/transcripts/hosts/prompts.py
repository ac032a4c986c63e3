"""Tell a person's words from what clients, other agents and the clipboard put around them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import compress

from pixel_retro.transcripts.events import Human, LeftOut, Transcript, TurnKind
from pixel_retro.transcripts.vocabulary import MarkKind

# Context that an editor or a wrapper puts before, after or inside what the person typed.
_WRAPPING_TAGS = (
    "ide_opened_file ide_selection ide_diagnostics system_instruction system-instruction system-reminder".split()
)
# Clients name their tags in several words, as in <ci-monitor-event>.
_CLIENT_TAG = re.compile(r"\s*<(?!pasted_content)([a-z]+(?:[-_][a-z]+)+)(?: [^<>\n]{0,500})?>")
_REQUEST_HEADING = r"(?m)^#{1,2} My request(?: for [\w ]{1,20})?:[ \t]*\r?$"
_FROM_AN_AGENT = (
    r"(?:[^\n]{1,120}:\s+)?<(?:teammate|agent|peer|cross[-_]session)[-_]message\b"
    r"|(?:Another \w+ session|The coordinator|A teammate) sent a message"
)
_BUTTONS = (
    r"Review the (?:current code changes \(staged, unstaged"
    r"|code changes (?:against the base branch|introduced by commit))"
    r"|Implement the plan\.$|PLEASE IMPLEMENT THIS PLAN:|Generate a file named AGENTS\.md that serves as"
    r"|The user likes the (?:current )?state of the code"
)
_BUTTON_ATTACHMENT = r"attachments/(?:[\w-]+/)?(?:PR instructions|Review request)[^\n/]{0,20}\.md"
_PASTE_TAG = r"</?pasted_content\b[^<>\n]{0,200}>"
_FENCE = r"(?m)^ {0,3}```[\w+-]*[ \t\r]*$"
_UNSPACED = "\u3040", "\ua000"  # the letters of Japanese and Chinese lie between these
_PLACEHOLDER = r"\[(?:Image|Pasted text|Pasted Content) #?\d+[^\]\n]{0,30}\]"
_MACHINE_LINE = r"""(?x)[ \t]*(?:
    [$❯➜]\ | PS\ [A-Z]:                                       # a shell's prompt
  | \[[\w:./ -]{2,40}\](?:\ |$) | \d{4}[-/]\d\d[-/]\d\d[T ]\d\d: | (?:FAIL|FAILED|ERROR|WARN|INFO)\b  # a log
  | ===\ [A-Z] | ---\ [A-Z]{4} | ok\ *\t | E\ {3}             # a test runner
  | [\w./\\@-]{1,200}\.\w{1,5}(?::\d+:|\(\d+,\d+\)) | -->\    # a compiler
  | Traceback\ \( | File\ ".{1,300}",\ line\ \d | at\ \S+\ \(  # a stack
  | (?:error|warning|fatal|panic|remote)(?:\[\w+\])?:\  | \w*(?:Error|Exception):\  | npm\ (?:ERR!|error)
  | diff\ --git | @@\ -\d
)"""
_MACHINE_LINES = 2  # fewer may be a person's own
_SEARCHED_LINES = 2000


def unwrap_prompt(prompt: str) -> str:
    """Return what the person typed, without the blocks that tools put around it."""
    if "<" in prompt:
        for tag in _WRAPPING_TAGS:
            if tag in prompt:
                head, *blocks = prompt.split(f"<{tag}>")
                prompt = head + "".join(block.partition(f"</{tag}>")[2] for block in blocks)
    if " My request" in prompt and prompt.lstrip().startswith(("#", "<")):
        prompt = re.split(_REQUEST_HEADING, prompt)[-1]
    return prompt.strip()


def without_client_text(prompt: str) -> str:
    """Return what is left once other agents' messages, and any client's opening blocks, are taken away.

    >>> without_client_text("<build-event>failed</build-event>"), without_client_text("<my-tab> is too wide")
    ('', '<my-tab> is too wide')
    """
    if "message" in prompt[:200] and re.match(_FROM_AN_AGENT, prompt):
        return ""
    at = 0
    while (tag := _CLIENT_TAG.match(prompt, at)) and (closed := prompt.find(f"</{tag[1]}>", tag.end())) > 0:
        at = closed + len(f"</{tag[1]}>")
    return prompt[at:].lstrip()


def is_from_an_app(prompt: str) -> bool:
    """Whether an app for people wrapped it. Such apps drive the agent as a script would."""
    return any(f"<{tag}>" in prompt for tag in _WRAPPING_TAGS if tag != "system-reminder")


def is_button(typed: str, wrapped: str = "") -> bool:
    """Whether an app wrote this prompt when the person pressed one of its buttons."""
    return bool(re.match(_BUTTONS, typed) or ("attachments/" in wrapped and re.search(_BUTTON_ATTACHMENT, wrapped)))


def split_pasted(typed: str) -> tuple[str, str]:
    r"""Return the person's own words, and the material that they pasted beside them.

    >>> split_pasted("Lint is red:\na.go:3: unused x\nb.go:9: unused y\nPlease fix it.")
    ('Lint is red:\nPlease fix it.', 'a.go:3: unused x\nb.go:9: unused y')
    """
    pasted: list[str] = []
    if "<pasted_content" in typed:
        pieces = re.split(_PASTE_TAG, typed)
        own, pasted = _joined(pieces[::2]), pieces[1::2]
        typed, pasted = (own, pasted) if own else (_joined(pasted), [])  # a paste alone may be dictation
    if "[" in typed:
        typed = re.sub(_PLACEHOLDER, "", typed).strip() or typed
    if "\n" in typed:
        pieces = re.split(_FENCE, typed)
        for index in range(1, len(pieces), 2):
            if re.fullmatch(r"[\w./][^\n:]{0,200}", named := pieces[index].strip()):  # a command that they name
                pieces[index - 1 : index + 1] = f"{pieces[index - 1]}`{named}`", ""
        lines = _joined(pieces[::2]).split("\n")
        printed = _machine_output(lines)
        foreign = [index in printed or line.startswith("> ") for index, line in enumerate(lines)]
        pasted += [*pieces[1::2], "\n".join(compress(lines, foreign))]
        typed = "\n".join(line for line, theirs in zip(lines, foreign) if not theirs).strip()
    material = _joined(pasted)
    return typed or material.partition("\n")[0], material


def _joined(pieces: Sequence[str]) -> str:
    return "\n".join(filter(None, map(str.strip, pieces)))


def _machine_output(lines: Sequence[str]) -> set[int]:
    """Return the lines from the first that a program printed to the last, and any beside them that are no prose."""
    printed = re.compile(_MACHINE_LINE).match
    found = [index for index, line in enumerate(lines[:_SEARCHED_LINES]) if printed(line)]
    if len(found) < _MACHINE_LINES:
        return set()
    start, end = found[0], found[-1] + 1 if len(lines) <= _SEARCHED_LINES else len(lines)
    while start and lines[start - 1].strip() and not _is_prose(lines[start - 1]):
        start -= 1
    while end < len(lines) and lines[end].strip() and not _is_prose(lines[end]):
        end += 1
    # A sentence that stands alone between two logs is the person's.
    alone = (i for i in range(start + 1, end - 1) if not lines[i - 1].strip() and not lines[i + 1].strip())
    return set(range(start, end)) - {index for index in alone if _is_prose(lines[index]) and not printed(lines[index])}


def _is_prose(line: str) -> bool:
    words = line.split()
    if line[:1].isspace() or not words:
        return False
    plain = sum(re.fullmatch(r"[^\W\d_]+(?:['’-]\w+)?[,.:;!?]*", word) is not None for word in words)
    return (
        plain > 0.7 * len(words)
        or line.rstrip().endswith(("?", ":"))
        or any(_UNSPACED[0] <= c < _UNSPACED[1] for c in line)
    )


def mark_resends(transcript: Transcript) -> None:
    """Of a prompt and its repeat after an error, an interrupt or no answer at all, leave one to count."""
    errors, interrupts = (
        sorted(mark.turn for mark in transcript.marks if mark.kind == kind)
        for kind in (MarkKind.API_ERROR, MarkKind.INTERRUPT)
    )
    calls = [call.turn for call in transcript.calls]

    def between(turns: list[int], first: Human, second: Human) -> bool:
        return bisect_right(turns, second.turn) > bisect_right(turns, first.turn)

    for first, second in zip(transcript.humans, transcript.humans[1:]):
        if second.after_finish or second.kind == TurnKind.ANSWER or first.pasted != second.pasted:
            continue
        same, unanswered = second.text == first.text, not between(calls, first, second)
        recalled = first.mid_turn or (between(interrupts, first, second) and (same or unanswered))
        taken_back = recalled and second.text.startswith(first.text)
        if same and between(errors, first, second):
            second.left_out = second.left_out or LeftOut.RESEND
        elif taken_back or (same and unanswered):  # the agent acted on the second
            first.left_out = first.left_out or LeftOut.RESEND
