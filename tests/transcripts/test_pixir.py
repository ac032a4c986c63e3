"""The Pixir reader, as the window retro sees it."""

import shutil

from pixir_builders import CHILD, SAMPLES, SESSION, answer, ask, child_log, lifecycle, log, refused, sh
from support import events, run, run_json

from pixel_retro.transcripts import hosts


def calls(*args, **options):
    return [event for event in events("all", *args, **options) if event["type"] == "call"]


def test_outcomes_in_the_current_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "src").mkdir()
    steps = [
        *sh("ls"),
        *sh("grep -r x lib", code=1),
        *sh("python x.py", "bash: python: command not found", 127),
        *refused("bash", {"command": "rm x"}),
        *refused("edit", {"path": "a"}, "no_match", "nothing matched"),
        *refused("bash", {"command": "sleep 999"}, "timeout", "too long"),
        *refused("bash", {"command": "make"}, "orphan_tool_call", "reconciled"),
    ]
    log(tmp_path, ask(), *steps, answer())
    found = calls(cwd=tmp_path / "src")
    assert [call["outcome"] for call in found] == "ok benign failed denied failed timeout unanswered".split()
    assert found[2]["fingerprint"] == "python|command not found: python"
    assert found[0]["ref"] == f"pixir:{SESSION} #3"


def test_a_fork_and_a_copied_workspace_count_once(tmp_path):
    for name in ("a", "org/b"):
        shutil.copytree(SAMPLES / "healthy-fork", tmp_path / name)
    assert len(calls("--root", tmp_path)) == 3


def test_children_count_with_their_parent_in_the_folder_it_moved_to(tmp_path):
    shutil.copytree(SAMPLES / "healthy-subagents", tmp_path / "shop")
    [session] = run_json("recall.py", "sessions", "all", "--root", tmp_path)["sessions"]
    assert (session["calls"], session["human_turns"], session["subagents"]) == (5, 1, 2)
    assert {call["repo"] for call in calls("--root", tmp_path)} == {str(tmp_path / "shop")}


def test_an_old_child_without_a_posture_finds_its_parent(tmp_path):
    log(tmp_path, ask(), lifecycle("finished", "completed"), answer(), posture=False)
    child_log(tmp_path, ask(), *sh("ls"), answer(), posture=False)
    assert [(call["session"], call["parent"]) for call in calls("--root", tmp_path)] == [(CHILD, SESSION)]


def test_copied_projects_attachments_and_links_are_not_logs(tmp_path):
    real = log(tmp_path, ask(), *sh("ls"), answer())
    copied = tmp_path / ".pixir/subagents/sub_1/workspace"
    for folder in (copied / "data", copied / "tests/.pixir/sessions", real.parent / SESSION / "resources"):
        folder.mkdir(parents=True)
        shutil.copy(real, folder / "other.ndjson")
    (real.parent / "linked.ndjson").symlink_to(real)
    done = run("recall.py", "status", "--root", tmp_path)
    assert "linked.ndjson: not read" in done.stderr
    assert run_json("recall.py", "status", "--root", tmp_path)["coverage"]["pixir"]["files"] == 1


def test_the_retro_reads_every_sample():
    coverage = run_json("retro.py", "all", "--root", SAMPLES)["coverage"]["pixir"]
    assert (coverage["sessions"], coverage["calls"], coverage["skipped_lines"]) == (20, 43, 2)


def read_back(workspace):
    [file] = hosts.find_files([("pixir", str(workspace / ".pixir"))], [])
    return hosts.read(file)


def test_each_request_is_counted_and_charged_to_the_calls_that_follow_it(tmp_path):
    def usage(sent, made):
        return "provider_usage", {"usage_summary": {"input_tokens": sent, "output_tokens": made}}

    log(tmp_path, ask(), usage(100, 5), *sh("ls"), usage(200, 7), *sh("pwd"), usage(300, 9), answer(), ask())
    transcript = read_back(tmp_path)
    assert [one.tokens for one in transcript.usage] == [105, 207, 309]
    assert [call.tokens for call in transcript.calls] == [105, 207]
    assert [human.after_finish for human in transcript.humans] == [False, True]


def test_only_a_persons_decision_is_a_wait_for_approval(tmp_path):
    def decided(events, pause):
        call, result = events
        return [call, *[("reasoning", {})] * pause, ("permission_decision", {"call_id": call[1]["call_id"]}), result]

    by_user = refused("bash", {"command": "rm x"}, message="denied by user")
    by_rule = refused("bash", {"command": "rm y"})
    log(tmp_path, ask(), *decided(sh("ls"), 0), *decided(sh("make"), 4), *decided(by_user, 4), *decided(by_rule, 0))
    found = [(call.approval, call.seconds) for call in read_back(tmp_path).calls]
    assert found == [("none", 1), ("approved", 1), ("refused", 0), ("none", 0)]
