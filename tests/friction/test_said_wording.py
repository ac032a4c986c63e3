"""The clauses of a turn, and the rule that counts a request again."""

from hypothesis import given
from hypothesis import strategies as st

from pixel_retro.friction.said import repeated, wording
from pixel_retro.friction.said.turns import Turn
from pixel_retro.transcripts.events import TurnKind


def turn(number, text, clauses=None):
    said = wording.clauses(text) if clauses is None else clauses
    return Turn(f"claude:s{number} #1", "claude", f"s{number}", 1, number, "/r", "", TurnKind.REPLY, text, clauses=said)


def found(turns):
    return repeated.occurrences(turns, lambda _: True)


WORDS = st.sampled_from("bump version tag release squash fixups never changelog , . and 更新記錄".split())


@given(st.lists(st.lists(WORDS, min_size=1, max_size=7).map(" ".join), max_size=25))
def test_fingerprints_alone_count_a_request_exactly_as_it_was_found(texts):
    turns = [turn(number, text) for number, text in enumerate(texts)]
    occurrences = found(turns)
    for cause in {item.cause for item in occurrences}:
        own = [item for item in occurrences if item.cause == cause]
        again = repeated.saying(turns, [item.fingerprint for item in own])
        assert [one.ref for one in again] == [item.ref for item in own]


@given(st.text(max_size=1200))
def test_any_text_gives_clauses_of_one_line_that_have_words(text):
    assert all(clause.words and "\n" not in clause.text for clause in wording.clauses(text))


def test_a_slash_command_repeats_only_by_its_options():
    plain = [f"/fix-issue {number}" for number in range(3)] + ["/pixel-retro --all"] * 3
    turns = [turn(number, text) for number, text in enumerate([*plain, *["/ship --fast"] * 3])]
    assert [item.said.clauses[0] for item in found(turns)] == ["/ship --fast"] * 3


def test_an_answer_repeats_only_under_the_same_question():
    same = [wording.answer("Branch", text) for text in ("New one", "New one (Recommended)", "New one")]
    others = [wording.answer(question, "Yes") for question in ("Deploy?", "Rename?", "Cache?")]
    turns = [turn(number, clause.text, (clause,)) for number, clause in enumerate(same + others)]
    assert [item.said.clauses[0] for item in found(turns)] == ["Branch: New one"] * 3


def test_a_drifted_wording_is_the_same_request_and_another_is_not():
    first, drifted, other = (
        wording.fingerprint(wording.words_of(text))
        for text in ("update the changelog", "update the changelog file", "update the screenshots")
    )
    assert wording.same_request(first, drifted) and not wording.same_request(first, other)
    assert not wording.same_request("said|red check", "said|review comments")


def test_a_turn_is_linked_to_the_earlier_ones_that_said_it():
    earlier = [turn(0, "bump the version number"), turn(1, "translate the footer")]
    own = [turn(2, "Please bump the version number"), turn(3, "sort the warehouses")]
    assert repeated.said_before(own, earlier) == {own[0].ref: [earlier[0]]}
