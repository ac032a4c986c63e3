"""What a person's turn is charged, and that it is charged once."""

from lib.jsonl import Damage
from pixel_retro.friction.model import Finding, Occurrence, Recovery
from pixel_retro.friction.said.turns import turns_of
from pixel_retro.friction.vocabulary import Remedy, Signal
from pixel_retro.report.retro import document, titles
from pixel_retro.transcripts.events import Human, LogFile, Transcript, TurnKind, Usage
from pixel_retro.transcripts.vocabulary import Family


def test_only_a_turn_that_sets_off_an_extra_request_costs_tokens():
    kinds = (TurnKind.OPENING, TurnKind.QUEUED, TurnKind.REPLY)
    humans = [Human(10 * at, at, "Polish the kiln door.", kind=kind) for at, kind in enumerate(kinds)]
    usage = [Usage("", human.turn + 1, human.time, 100, 7000) for human in humans]
    turns = turns_of(Transcript(LogFile("claude", "a", "a"), Damage("a"), "a", humans=humans, usage=usage))
    assert [(turn.tokens, turn.cached_tokens) for turn in turns] == [(0, 0), (0, 0), (100, 7000)]


def test_a_turn_in_two_findings_is_charged_once():
    def at(ref, family):
        cost = {"lost_seconds": 60, "tokens": 100, "cached_tokens": 7000}
        return Occurrence(Signal.REPEATED, family, "", "", "", "", "", 0.0, "/kiln", ref=ref, **cost)

    first = Finding("a", [at("#1", Family.REQUEST), at("#2", Family.REQUEST)])
    total = document._total([first, Finding("b", [at("#2", Family.PREFERENCE)])])
    assert (total["minutes"], total["tokens"], total["cached_tokens"]) == (2, 200, 14000)


def test_the_top_folder_is_named_in_words():
    assert titles.how(Recovery(Remedy.FOLDER, "./", "make"), "en") == "worked from the repository's root"
    assert "api/" in titles.how(Recovery(Remedy.FOLDER, "api/", "make"), "en")
