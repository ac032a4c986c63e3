"""The assistant's account against the results."""

import pytest
from diagnosing import in_workspace
from pixir_builders import answer, ask, call, child_log, lifecycle, log, read, refused, sh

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
    (DENIED, "Reading lib/app.ex failed with an I/O error."),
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
