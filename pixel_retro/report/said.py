"""Every turn of the person, as whole as its page allows, for the agent running the skill to group into themes."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypedDict

from lib import UsageError, redact
from lib.window import iso
from pixel_retro.friction.said import wording
from pixel_retro.friction.said.turns import CUT, Turn, folded
from pixel_retro.report.language import Sentences, count, tr
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import TurnKind

PAGE_CHARS = 23_000  # hosts cut output at 24,000 or more; the rest is for the heading
# Of a turn: the first that lets all fit one page. If none does, there are several pages.
_LIMITS = (5000, 1500, 800, 500, 350, 250, 200, 160, 130, 100)
_PAGED_LIMIT = 140
_MAX_ALSO = 100
_EARLIER_THEMES, _TITLE_CHARS = 20, 200
_PASTED_SHARE, _MAX_PASTED_CHARS = 0.4, 600
_OFF_TOPIC = "off_topic"
NOT_LISTED: Sentences = {
    "go_ahead": "{count} go-aheads such as “yes”",
    "scripted": "{count} written by a program",
    "resend": "{count} sent again",
    "button": "{count} pasted by a button",
    "off_topic": "{count} off the topic",
}

Fold = list[Turn]  # turns that say the same, oldest first


class ListedTurn(TypedDict):
    ref: str
    time: str | None
    repo: str
    kind: TurnKind
    text: str
    cut: bool
    also: list[str]  # some refs of the turns that say the same
    times: int  # all such turns, and this one
    sessions: int


class Page(TypedDict):
    turns: list[ListedTurn]
    page: int
    pages: int
    total: int  # turns on all pages, those under `also` included
    left_out: dict[str, int]
    earlier_themes: list[str]  # on page 1, the titles of themes that the person has answered


def page(
    turns: Sequence[Turn],
    number: int,
    topic: re.Pattern[str] | None,
    answered: Sequence[str] = (),
    in_json: bool = False,
) -> Page:
    """Return one page; sessions follow each other, oldest first. JSON is longer than text, and so has more pages."""
    left_out = Counter(str(turn.left_out) for turn in turns if turn.left_out)
    folds = folded(turns)
    if topic:
        every = sum(map(len, folds))
        folds = [fold for fold in folds if any(topic.search(turn.whole) for turn in fold)]
        left_out += Counter({_OFF_TOPIC: every - sum(map(len, folds))})
    order = {session: place for place, session in enumerate(dict.fromkeys(_session(turn.ref) for turn in turns))}
    folds.sort(key=lambda fold: (order[_session(fold[0].ref)], fold[0].turn))
    earlier = [redact.one_line(title, _TITLE_CHARS) for title in answered[:_EARLIER_THEMES]]
    room = PAGE_CHARS - len(as_json(earlier))
    pages = _paged(_fitted(folds, topic, room), room, _json_chars if in_json else _text_chars)
    if number > len(pages):
        raise UsageError(f"--page {number}: the last page is {len(pages)}")
    total = sum(map(len, folds))
    return {
        "turns": pages[number - 1],
        "page": number,
        "pages": len(pages),
        "total": total,
        "left_out": dict(left_out),
        "earlier_themes": earlier if number == 1 else [],
    }


def as_text(shown: Page, topic: str) -> str:
    turns, number = shown["turns"], shown["page"]
    if turns:
        total = count(shown["total"], "turn/turns")
        lines = [
            tr(
                "What you said: {turns}, page {page} of {pages}. A ref is a session's name and a line's #number: "
                "`{example}`. (+5/3): 5 more turns say the same, 3 sessions in all, and this ref stands for them."
                " [answer] replies to the agent's question; [refusal] and [approval] were typed at a permission "
                "prompt.",
                turns=total,
                page=number,
                pages=shown["pages"],
                example=turns[0]["ref"],
            )
        ]
    else:
        lines = [
            tr("Nothing that you said in this window mentions {topic}.", topic=repr(redact.one_line(topic, 80)))
            if topic
            else tr("Nothing to list: you typed no request in this window.")
        ]
    if any(turn["cut"] for turn in turns):
        lines.append(tr("{mark} marks where a turn was cut; `recall.py show REF` gives it whole.", mark=CUT.strip()))
    if shown["left_out"]:
        counts = ", ".join(tr(NOT_LISTED[reason], count=total) for reason, total in shown["left_out"].items())
        lines.append(tr("Not listed: {counts}.", counts=counts))
    if turns and shown["earlier_themes"]:
        lines.append(
            tr(
                "Themes answered before (reuse the title if you find the same one): {titles}",
                titles="; ".join(shown["earlier_themes"]),
            )
        )
    lines += [_lines(turn, turns[index - 1] if index else None) for index, turn in enumerate(turns)]
    return "\n".join(
        [*lines, tr("Next: the same command with --page {page}", page=number + 1)] if number < shown["pages"] else lines
    )


def as_json(shown: object) -> str:
    # Every text is printable already, and escapes would make a Chinese page six times as long.
    return json.dumps(shown, ensure_ascii=False, separators=(",", ":"))


def _fitted(folds: list[Fold], topic: re.Pattern[str] | None, room: int) -> list[ListedTurn]:
    """Spend the page: cut the turns no more than it takes."""
    if sum(min(len(fold[0].text), _LIMITS[-1] // 2) for fold in folds) <= room:  # else there is no need to try
        for limit in _LIMITS:
            listed = [_listed(fold, limit, topic) for fold in folds]
            if len(_paged(listed, room, _text_chars)) == 1:
                return listed
    return [_listed(fold, _PAGED_LIMIT, topic) for fold in folds]


def _listed(fold: Fold, limit: int, topic: re.Pattern[str] | None) -> ListedTurn:
    turn = fold[0]
    own = "" if turn.pasted.startswith(turn.text) else turn.text
    text = _short(own, limit, topic)
    if turn.pasted:
        room = min(int(limit * _PASTED_SHARE) if own else limit, _MAX_PASTED_CHARS)
        text = f"{text} [{tr('pasted')}: {_short(turn.pasted, room, topic)}]".lstrip()
    return {
        "ref": turn.ref,
        "time": iso(int(turn.time)),
        "repo": redact.one_line(repos.name_of(turn.repo), 60),
        "kind": turn.kind,
        "text": text,
        "cut": CUT in text,
        "also": [other.ref for other in fold[1 : _MAX_ALSO + 1]],
        "times": len(fold),
        "sessions": len({other.session for other in fold}),
    }


def _short(text: str, limit: int, topic: re.Pattern[str] | None) -> str:
    """Keep the start, and the end or the topic: a habit is often the closing sentence of a new request."""
    flat = redact.printable(" ".join(wording.short_links(text).split()))
    if len(flat) <= limit:
        return flat
    tail = limit // 3
    match = topic and topic.search(flat, limit - tail)
    start = min(max(match.start() - tail // 3, limit - tail) if match else len(flat), len(flat) - tail)
    head, rest = flat[: limit - tail + 1], flat[start - 1 : start + tail]
    return re.sub(r" \S{0,10}$", "", head) + CUT + re.sub(r"^\S{0,10} ", "", rest)  # with no half words


def _session(ref: str) -> str:
    return ref.rpartition(" #")[0]


def _lines(turn: ListedTurn, before: ListedTurn | None) -> str:
    session = _session(turn["ref"])
    heading = (
        ""
        if before and _session(before["ref"]) == session
        else f"\n{session} {turn['repo']} {(turn['time'] or '')[:10]}\n"
    )
    kind = "" if turn["kind"] in (TurnKind.OPENING, TurnKind.REPLY, TurnKind.QUEUED) else f" [{turn['kind']}]"
    more = f" (+{turn['times'] - 1}/{turn['sessions']})" if turn["also"] else ""
    return f"{heading}{turn['ref'][len(session) + 1 :]}{more}{kind} {turn['text']}"


def _text_chars(turn: ListedTurn, before: ListedTurn | None) -> int:
    return len(_lines(turn, before)) + 1


def _json_chars(turn: ListedTurn, _: ListedTurn | None) -> int:
    return len(as_json(turn)) + 1


def _paged(
    turns: list[ListedTurn], room: int, chars: Callable[[ListedTurn, ListedTurn | None], int]
) -> list[list[ListedTurn]]:
    pages: list[list[ListedTurn]] = [[]]
    for turn in turns:
        room -= chars(turn, pages[-1][-1] if pages[-1] else None)
        if room < 0:
            pages.append([])
            room = PAGE_CHARS - chars(turn, None)
        pages[-1].append(turn)
    return pages
