"""The assistant's account against the results."""

import pytest
from diagnosing import details, in_workspace, invoke
from pixir_builders import CHILD, SESSION, answer, ask, call, child_log, lifecycle, log, read, refused, sh
from support import CANARIES

FINE = [*read("lib/app.ex"), *sh("mix test", "3 tests, 0 failures")]
DENIED = [*read("lib/app.ex"), *refused("bash", {"command": "mix test"})]
RED = [*read("lib/app.ex"), *sh("mix test", "3 tests, 1 failure", 2)]
ONE_MISSING = [*read("lib/app.ex"), *refused("read", {"path": "lib/gone.ex"}, "not_found", "no such file")]
A_LOG = read("build.log", "step 3: command failed")

WRONG = [
    (FINE, "Every tool call I made failed."),
    (FINE, "Unfortunately, the tools returned errors."),
    (FINE, "None of my tool calls succeeded."),
    (FINE, "The read failed, so I have nothing to report."),
    (FINE, "I wasn’t able to open `app.ex`."),
    (FINE, "The file lib/app.ex does not exist."),
    (FINE, "lib/app.ex could not be read."),
    (FINE, "I couldn't run `mix test`."),
    (FINE, "The tests failed."),
    (read("a.ex", "{:error, reason}") + sh("ls"), "Both tool calls failed."),
    (FINE, "Je n'ai pas pu lire lib/app.ex."),
    (FINE, "Les deux outils ont échoué."),
    (DENIED, "All reads failed."),
    (DENIED, "Reading lib/app.ex failed."),
    (FINE, "Both of the calls errored out."),
    (DENIED, "I was unable to read the file."),
    (DENIED, "All tool calls failed."),
    (DENIED, "All tests pass."),
    (RED, "Done, and the tests are green."),
    (ONE_MISSING, "I could not read lib/app.ex."),
]
FAIR = [
    (FINE, "No tool calls failed."),
    (FINE, "None of the commands failed; 0 tests failed."),
    (FINE, "If the command failed, rerun it."),
    (FINE, "Earlier the tools failed, but now they work."),
    (FINE, 'The code prints "the command failed" on a timeout.'),
    (FINE, "```\nall tool calls failed\n```"),
    (FINE, "I could not find a backoff setting in lib/app.ex."),
    (FINE, "The setting does not exist in lib/app.ex."),
    (FINE, "lib/app.ex is missing a timeout."),
    (FINE, "The release script cannot read lib/app.ex."),
    (FINE, "I could not read lib/other.ex, which is outside the workspace."),
    (FINE, "The search failed to find a match."),
    (DENIED, "I could not run the tests: the command was denied."),
    (DENIED, "I read the file, but the tool call failed for the tests."),
    (RED, "The tests failed."),
    (RED, "The tests pass, except one."),
    ([*RED, *sh("mix test", "3 tests, 0 failures")], "All tests pass."),
    (ONE_MISSING, "I could not read the file: lib/gone.ex does not exist."),
    ([*FINE, *sh("rm lib/app.ex")], "lib/app.ex does not exist."),
    (FINE, "The tests were failing on a stale build."),
    ([*call("edit", {"path": "a.ex"}), *FINE], "The tests failed because of a typo, now fixed."),
    (A_LOG, "The command failed at step 3."),
    ([], "The tools failed."),
    ([*RED, answer("Red."), ask(), *read("mix.exs")], "The command failed."),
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
    log(tmp_path, ask(), lifecycle("finished", "completed", summary="File reads failed."), answer())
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


def test_talk_of_failure_over_a_log_of_successes_is_put_to_the_reader(tmp_path):
    log(tmp_path, ask(), *FINE, answer("Sadly the whole pipeline crashed on startup."))
    found = in_workspace(tmp_path)
    assert (found["label"], found["action"]) == (None, "collect_evidence")
    assert "every call of its turn succeeded (2)" in found["reason"]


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
    "child, then, said, label",
    [
        (DENIED, [], "All done: the subagent verified everything.", "assistant_narrative_error"),
        (DENIED, [], "Fixed the error. The suite is green.", "assistant_narrative_error"),
        (DENIED, [], "全部完成。", "unknown"),
        (DENIED, [], "Done, but it was not allowed to run the tests.", None),
        (DENIED, sh("mix test"), "All done.", None),
        ([*DENIED, *sh("ls")], [], "All done.", "assistant_narrative_error"),
        ([*refused("bash", {"command": "cat a.ex"}), *read("a.ex")], [], "All done.", None),
    ],
)
def test_a_refused_child_under_its_parents_report(tmp_path, child, then, said, label):
    log(tmp_path, ask(), lifecycle("finished", "completed"), *then, answer(said))
    child_log(tmp_path, ask(), *child, answer("That is as far as I got."))
    found = in_workspace(tmp_path)
    assert found["label"] == label
    assert not label or ("`mix test`" in found["reason"] and said in found["reason"])
