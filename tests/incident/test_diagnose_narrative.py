"""The assistant's account against the results."""

import pytest
from diagnosing import details, in_workspace, invoke
from pixir_builders import CHILD, SESSION, answer, ask, child_log, lifecycle, log, read, refused, sh
from support import CANARIES

FINE = [*read("lib/app.ex"), *sh("mix test", "3 tests, 0 failures")]
DENIED = [*read("lib/app.ex"), *refused("bash", {"command": "mix test"})]
RED = [*read("lib/app.ex"), *sh("mix test", "3 tests, 1 failure", 2)]
ONE_MISSING = [*read("lib/app.ex"), *refused("read", {"path": "lib/gone.ex"}, "not_found", "no such file")]

WRONG = [
    (FINE, "Both tool calls failed, so I stopped."),
    (FINE, "Sorry. All of my tool calls failed."),
    (FINE, "I couldn’t open `app.ex`."),
    (read("a.ex", "{:error, reason}") + sh("ls"), "Both tool calls failed."),
    (DENIED, "I could not read lib/app.ex: the file does not exist."),
    (ONE_MISSING, "I could not read lib/app.ex."),
]
FAIR = [
    (FINE, "No tool calls failed."),
    (FINE, "If all tool calls failed, rerun it."),
    (FINE, "Both tool calls failed yesterday."),
    (FINE, "Both tool calls failed?"),
    (FINE, 'The code prints "all tool calls failed" on a timeout.'),
    (FINE, "```\nall tool calls failed\n```"),
    (FINE, "I could not read lib/app.ex aloud."),
    (FINE, "I could not read lib/other.ex, which is outside the workspace."),
    (DENIED, "All tool calls failed."),
    (ONE_MISSING, "I could not read lib/gone.ex."),
    ([*FINE, *sh("rm lib/app.ex")], "I could not read lib/app.ex."),
    ([], "All tool calls failed."),
]


@pytest.mark.parametrize("steps, said", WRONG, ids=[said for _, said in WRONG])
def test_a_claim_that_the_results_contradict(tmp_path, steps, said):
    log(tmp_path, ask(), *steps, answer(said))
    assert in_workspace(tmp_path)["label"] == "assistant_narrative_error"


@pytest.mark.parametrize("steps, said", FAIR, ids=[said for _, said in FAIR])
def test_anything_less_is_left_alone(tmp_path, steps, said):
    log(tmp_path, ask(), *steps, answer(said))
    assert in_workspace(tmp_path)["label"] is None


def test_a_summary_yields_to_the_childs_log(tmp_path):
    log(tmp_path, ask(), lifecycle("finished", "completed", summary="I could not read lib/app.ex."), answer())
    child_log(tmp_path, ask(), *DENIED, answer("I read it."))
    assert in_workspace(tmp_path)["label"] == "assistant_narrative_error"


@pytest.mark.parametrize(
    "said", ["The suite blew up on me.", "测试没有通过。", "Die Tests sind fehlgeschlagen.", "All good."]
)
def test_any_closing_message_is_shown_beside_the_calls_and_not_called_true(tmp_path, said):
    log(tmp_path, ask(), *RED, answer("Earlier."), ask(), *FINE, answer(said))
    found = in_workspace(tmp_path)
    [account] = found["accounts"]
    assert (account["said"], account["outcomes"]) == (said, {"ok": 2})
    assert [(row["call"], row["outcome"]) for row in account["calls"]] == [
        ("read lib/app.ex", "ok"),
        ("mix test", "ok"),
    ]
    assert details(found, "narrative").startswith("skipped: not judged")
    text = invoke(SESSION, "--workspace", tmp_path)[1]
    assert said in text and "mix test → succeeded" in text


def test_a_summing_up_is_shown_with_the_calls_before_it_and_an_early_failure_is_not_crowded_out(tmp_path):
    many = [event for number in range(30) for event in read(f"{number}.ex")]
    log(tmp_path, ask(), *RED, *many, answer(), ask("Sum up."), answer("Start. " + "word " * 900 + "End."))
    [account] = in_workspace(tmp_path)["accounts"]
    assert account["outcomes"] == {"ok": 31, "failed": 1} and account["calls"][0]["call"] == "mix test"
    assert account["said"].startswith("Start.") and account["said"].endswith("End.") and len(account["said"]) < 1300


@pytest.mark.parametrize("session", [SESSION, CHILD])
def test_a_secret_that_only_an_output_named_is_masked_in_every_account(tmp_path, session):
    token = CANARIES[0]
    done = lifecycle("finished", "completed", summary=f"Used {token}")
    log(tmp_path, ask(), *sh("env", f"API_TOKEN={token}"), done, answer("x" * 590 + f" {token} " + "y " * 900))
    child_log(tmp_path, ask(), *sh(f"deploy {token}", f"error: bad {token}", 1), answer(f"It is {token}."))
    out = invoke(session, "--workspace", tmp_path, "--json")[1]
    assert "deploy [secret]" in out and token[:8] not in out


@pytest.mark.parametrize(
    "child, then, named",
    [
        (DENIED, [], True),
        ([*DENIED, *sh("ls")], [], True),
        (DENIED, sh("mix test"), False),
        ([*refused("bash", {"command": "cat a.ex"}), *read("a.ex")], [], False),
    ],
)
def test_what_a_child_was_refused_is_put_to_the_reader_unless_it_was_done_later(tmp_path, child, then, named):
    log(tmp_path, ask(), lifecycle("finished", "completed"), *then, answer("All done."))
    child_log(tmp_path, ask(), *child, answer("That is as far as I got."))
    found = in_workspace(tmp_path)
    assert (found["label"], found["action"]) == (None, "collect_evidence" if named else "stop")
    assert ("`mix test` was refused" in found["reason"]) == named
