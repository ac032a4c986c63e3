"""What the first sentence adds up."""

from pixel_retro.friction.model import Finding, Occurrence, Recovery, Said
from pixel_retro.friction.vocabulary import Remedy, Signal
from pixel_retro.report.retro import document, titles
from pixel_retro.transcripts.vocabulary import Family


def at(ref, family, signal=Signal.FAILURE, **more):
    return Occurrence(signal, family, "", "", "", "", "", 0.0, "/kiln", ref=ref, **more)


def test_a_turn_in_two_findings_is_counted_once_and_costs_nothing():
    first, second = (at(ref, Family.REQUEST, Signal.REPEATED, said=Said("Polish it.")) for ref in ("#1", "#2"))
    total = document._total([Finding("a", (first, second)), Finding("b", (second,))])
    assert (total["said"], total["failed"], total["minutes"], total["tokens"]) == (2, 0, None, None)


def test_a_talkative_hook_is_no_failed_command():
    noisy, failed = at("#1", Family.HOOK_NOISY, lost_seconds=600), at("#2", Family.ERROR, lost_seconds=60)
    total = document._total([Finding("a", (noisy,) * 3), Finding("b", (failed,))])
    assert (total["hook_runs"], total["failed"], total["minutes"]) == (3, 1, 1)


def test_the_top_folder_is_named_in_words():
    assert titles.how(Recovery(Remedy.FOLDER, "./", "make")) == "worked from the repository's root"
    assert "api/" in titles.how(Recovery(Remedy.FOLDER, "api/", "make"))
