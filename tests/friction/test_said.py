"""What a person keeps saying, as the retro finds it with no help."""

import json

import pytest
from builders import AGENTS, START, edit, reply, say, sh, stamp, write

import recall
import retro

DAY = 86400
TASKS = [
    "Rename the invoice column",
    "Speed up the thumbnail cache",
    "Translate the footer",
    "Drop the legacy exporter",
    "Paginate the audit log",
    "Validate postal codes",
    "Upgrade the font loader",
    "Sort warehouses by distance",
]
RED = "FAILED tests/test_cart.py::test_total - assert 1 == 2"
REVIEW = "Totals drift\n\nHigh Severity\n\n" + "The rounding happens twice, once for each line and once more. " * 4


def session(home, number, *steps, agent="claude", **more):
    opening = say(TASKS[number % len(TASKS)]), edit(f"src/f{number}.py"), reply()
    return write(home, agent, *opening, *steps, start=START + number * DAY, **more)


def say_in_sessions(home, texts, *then, first=0, **more):
    for number, text in enumerate(texts, first):
        session(home, number, say(text), *then, reply(), **more)


@pytest.fixture
def report(tmp_path, capsys):
    def run(*arguments, window="all"):
        assert retro.main([window, "--all", "--json", "--home", str(tmp_path), *arguments]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def repeated(found, *lists):
    return [one for name in lists or ("findings", "also_seen") for one in found[name] if one["signal"] == "repeated"]


@pytest.mark.parametrize(
    "texts",
    [
        ["Update the changelog", "please update the changelog.", "Nice. Can you update the changelog too?"],
        [
            "Mets à jour le journal des versions",
            "mets à jour le journal des versions stp",
            "Merci, mets à jour le journal",
        ],
        ["Bitte den Changelog aktualisieren", "Changelog aktualisieren", "Danke, jetzt den Changelog aktualisieren"],
        ["Обнови журнал изменений", "теперь обнови журнал изменений", "Хорошо, обнови журнал изменений"],
        ["請更新變更記錄", "好的，幫我更新變更記錄", "頁尾壞掉。順便更新變更記錄"],
        ["変更履歴を更新してください", "変更履歴を更新して", "はい、変更履歴も更新して"],
        ["परिवर्तन सूची अपडेट करो", "परिवर्तन सूची अपडेट करो।", "अब परिवर्तन सूची अपडेट करो"],
        [f"triage https://example.com/a/b/issues/{number}" for number in (1, 22, 333)],
        [f"backport it to release {number}" for number in ("1.2", "2.0", "14")],
    ],
)
def test_a_request_in_three_sessions_is_found_in_any_language(tmp_path, report, texts):
    say_in_sessions(tmp_path, texts)
    [finding] = repeated(report())
    assert (finding["occurrences"], finding["sessions"], finding["cost"]["turns"]) == (3, 3, 9)


@pytest.mark.parametrize(
    "texts",
    [
        ["update the changelog"] * 2,
        ["yes", "ok, go ahead", "continue please", "sounds good, keep going", "好的，繼續", "да, продолжай"] * 3,
        ["still not working", "that's wrong", "try again"] * 3,
        [
            "why does the billing ledger skip refunds older than a month",
            "the billing ledger needs an index over customer names",
            "document how exports reach the billing ledger overnight",
            "a crash appears whenever the billing ledger rotates files",
        ],
        [f"{task}:\n$ make deploy\nerror: upload: bucket: denied\nexit status 1" for task in TASKS[4:]],
        [f"{task}\n```\nconnection pool exhausted\nretry limit reached\n```" for task in TASKS[4:]],
        ["add docstrings", "add docstrings", "never add docstrings", "don't add docstrings"],
    ],
)
def test_go_aheads_vocabulary_output_and_opposites_are_no_request(tmp_path, report, texts):
    for number, text in enumerate(texts):
        write(tmp_path, "claude", say("hi"), reply(), say(text), reply(), start=START + number * DAY)
    assert repeated(report()) == []


def test_many_repeats_in_one_session_are_no_request(tmp_path, report):
    session(tmp_path, 0, *[step for _ in range(6) for step in (say("update the changelog"), reply())])
    assert repeated(report()) == []


def test_the_lines_of_a_checklist_are_one_finding_across_agents(tmp_path, report):
    for number, agent in enumerate(AGENTS):
        session(tmp_path, number, say("- squash the fixups\n- bump the version\n- tag the release"), agent=agent)
    [finding] = repeated(report())
    assert (finding["occurrences"], finding["agents"]) == (3, sorted(AGENTS))
    assert "“squash the fixups”, “bump the version”, “tag the release”" in finding["title"]


def test_two_requests_stay_two_findings(tmp_path, report):
    say_in_sessions(tmp_path, ["update the changelog"] * 4 + ["update the screenshots"] * 3)
    assert [finding["occurrences"] for finding in repeated(report())] == [4, 3]


def test_one_word_is_a_request_only_when_it_names_what_the_agent_ran(tmp_path, report):
    say_in_sessions(tmp_path, ["rebase", "rebase please", "now rebase"], sh("git rebase main"))
    say_in_sessions(tmp_path, ["doorgaan"] * 3, sh("git status"), first=3)
    [finding] = repeated(report())
    assert "rebase" in finding["title"]


@pytest.mark.parametrize(
    ("then", "title"),
    [((edit("CHANGES.md"),), "You keep having to say"), ((sh("git log"),), "You keep asking")],
)
def test_work_that_was_left_out_is_a_preference(tmp_path, report, then, title):
    say_in_sessions(tmp_path, ["update the changelog"] * 3, *then)
    assert repeated(report())[0]["title"].startswith(title)


def test_a_fingerprint_spells_no_word_and_holds_from_week_to_week(tmp_path, report):
    say_in_sessions(tmp_path, ["update the changelog"] * 3)
    say_in_sessions(tmp_path, ["Can you update the changelog?"] * 3, first=3)
    middle = stamp(START + 3 * DAY - 60)
    [first], [second] = (repeated(report(window=window)) for window in (f"..{middle}", f"{middle}.."))
    assert (first["id"], first["fingerprint"]) == (second["id"], second["fingerprint"])
    assert "change" not in first["fingerprint"]


def test_whole_turns_are_quoted_only_from_this_repository(tmp_path, report):
    say_in_sessions(tmp_path, [f"Acme owes {task}. Update the changelog" for task in TASKS[3:6]])
    elsewhere = json.dumps(report())
    assert "Update the changelog" in elsewhere and "Acme" not in elsewhere
    assert "Acme" in json.dumps(report("--repo", "shop"))
    assert "changelog" not in json.dumps(report("--public", "--repo", "shop"))


@pytest.mark.parametrize("text", ["pytest is red", f"I get this:\n```\n{RED}\n```", "測試壞掉"])
def test_a_red_check_brought_back_is_found(tmp_path, report, text):
    for number in range(3):
        session(tmp_path, number, say(text), sh("pytest -q", RED, 1), edit("src/cart.py"), sh("pytest -q"))
    [finding] = repeated(report())
    assert finding["title"] == "You find `pytest` failing after the agent has finished"
    assert finding["occurrences"] == 3


def test_a_check_that_the_agent_saw_pass_or_met_by_itself_was_not_brought_back(tmp_path, report):
    for number, task in enumerate(TASKS[:3]):
        red = sh("pytest -q", RED, 1)
        passed = say(task), edit("a.py"), sh("pytest -q"), reply(), say(f"pytest {TASKS[number + 3]}"), red
        write(tmp_path, "claude", *passed, start=START + number * DAY)
        write(tmp_path, "claude", say("hi"), edit("a.py"), reply(), say(task), red, start=START + (9 + number) * DAY)
    assert not any("after the agent has finished" in finding["title"] for finding in repeated(report()))


def test_sessions_that_mostly_open_on_a_failing_run_are_a_request(tmp_path, report):
    asked = [f"explain https://example.com/a/b/actions/runs/{number}" for number in range(8)]
    say_in_sessions(tmp_path, asked[:3])
    for number, text in enumerate(asked[3:], 3):
        write(tmp_path, "claude", say(text), reply(), start=START + number * DAY)
    [finding] = repeated(report())
    assert finding["title"] == "You keep asking: “explain <link to runs>”"
    assert finding["occurrences"] == 8


def test_review_comments_pasted_or_pointed_at_are_one_finding(tmp_path, report):
    say_in_sessions(tmp_path, [REVIEW, REVIEW.replace("High", "Low")], edit("src/cart.py"))
    say_in_sessions(tmp_path, ["see what the bot wrote"], sh("gh pr view 7 --comments"), edit("a.py"), first=2)
    say_in_sessions(tmp_path, ["thank the reviewer"], sh("gh api repos/a/b/issues/7/comments -f body=hi"), first=3)
    [finding] = repeated(report())
    assert (finding["title"], finding["occurrences"]) == ("You pass review comments to the agent by hand", 3)


def test_the_command_that_the_person_names_joins_the_failure(tmp_path, report):
    for number in range(3):
        failed = sh("shipit stage", "error: the workspace is not trusted", 1)
        mended = say("run direnv allow first"), sh("direnv allow"), sh("shipit stage"), reply()
        write(tmp_path, "claude", say(TASKS[number]), failed, reply(), *mended, start=START + number * DAY)
    found = report()
    [finding] = found["findings"]
    assert (finding["signal"], finding["recovery"]["command"]) == ("failure", "direnv allow")
    assert any("yourself in 3 sessions" in remark for remark in finding["remarks"])
    assert len(repeated(found, "also_seen")) == 1


def test_a_named_command_that_does_not_get_the_job_done_is_no_fix(tmp_path, report):
    for number in range(3):
        failed = sh("shipit stage", "error: the workspace is not trusted", 1)
        steps = say(TASKS[number]), failed, reply(), say("just git stash it"), sh("git stash"), reply()
        write(tmp_path, "claude", *steps, start=START + number * DAY)
    assert [one["recovery"] for one in report()["findings"] if one["signal"] == "failure"] == [None]


def test_corrections_are_one_finding_for_each_repository_and_do_not_lead(tmp_path, report):
    say_in_sessions(tmp_path, ["No, use tabs.", "You forgot the migration."])
    say_in_sessions(tmp_path, ["No, use tabs."], first=2, cwd="/work/blog")
    found = report()
    listed = [(one["occurrences"], one["repos"]) for one in found["also_seen"] if one["signal"] == "correction"]
    assert listed == [(2, 1), (1, 1)] and "migration" not in json.dumps(found)
    assert all(one["signal"] != "correction" for one in found["findings"])


@pytest.mark.parametrize(
    ("texts", "noted"),
    [
        (["Нет, это неверно, верни как было", "Ты опять забыл миграцию", "Зачем ты удалил этот файл"], True),
        (["不對，這不是我要的結果", "你又忘記資料庫遷移了", "為什麼把那個檔案刪掉"], True),
        (["Nein, das ist nicht der Ordner", "Du hast die Migration vergessen", "Warum ist die Datei weg"], True),
        (["Non, ce n'est pas le bon dossier", "Tu as oublié la migration", "Why did you delete the file"], False),
    ],
)
def test_the_report_says_when_it_cannot_see_single_corrections(tmp_path, report, texts, noted):
    write(tmp_path, "claude", *[step for text in texts for step in (say(text), reply())])
    assert ("not in English or French" in json.dumps(report())) == noted


def test_a_topic_keeps_what_mentions_it_and_says_when_nothing_does(tmp_path, report):
    say_in_sessions(tmp_path, ["update the changelog"] * 3 + ["squash the fixups"] * 3)
    [finding] = repeated(report("--topic", "CHANGE ?log"))
    assert "changelog" in finding["title"]
    assert "mentions 'docker'" in json.dumps(report("--topic", "docker"))


def test_an_excluded_repository_is_not_counted(tmp_path, report):
    say_in_sessions(tmp_path, ["update the changelog"] * 3)
    say_in_sessions(tmp_path, ["update the changelog"] * 2, first=3, cwd="/work/blog")
    assert [repeated(report(*more))[0]["occurrences"] for more in ((), ("--exclude", "blog"))] == [5, 3]


def test_the_window_before_is_counted_by_the_same_rule(tmp_path, report):
    missing = sh("shipit stage", "bash: shipit: command not found", 127)
    say_in_sessions(tmp_path, ["update the changelog"], missing)  # before both windows
    say_in_sessions(tmp_path, ["please update the changelog", "tidy up"], missing, first=5)
    say_in_sessions(tmp_path, ["update the changelog"] * 3, missing, first=8)
    found = report(window=f"{stamp(START + 8 * DAY)}..{stamp(START + 12 * DAY)}")
    assert {one["signal"]: one["previous"] for one in found["findings"] + repeated(found)} == {
        "repeated": {"occurrences": 1, "sessions": 1},
        "failure": {"occurrences": 2, "sessions": 2},
    }
    assert {one["previous"] for one in report(window=f"{stamp(START - 60)}..")["findings"]} == {None}


def test_a_session_across_both_windows_is_split_between_them(tmp_path, report):
    session(tmp_path, 0, say("update the changelog"), reply(), say("Now update the changelog", after=2 * DAY))
    say_in_sessions(tmp_path, ["update the changelog"] * 2, first=2)
    [finding] = repeated(report(window=f"{stamp(START + DAY)}..{stamp(START + 4 * DAY)}"))
    assert (finding["occurrences"], finding["previous"]) == (3, {"occurrences": 1, "sessions": 1})


def test_a_persons_words_have_a_count_and_no_cost(tmp_path, report):
    for number in range(3):
        session(tmp_path, number, say("update the changelog", after=7200), edit("CHANGES.md"), reply())
    [finding] = repeated(report(), "findings")
    assert (finding["occurrences"], finding["cost"]["minutes"], finding["cost"]["tokens"]) == (3, None, None)


BRIEF = "- squash the fixups into one commit\n- bump the version in every manifest\n- draft the release notes in plain words"


@pytest.mark.parametrize(
    ("texts", "then", "leads"),
    [
        (["commit this"] * 4, [sh("git commit -m x")], False),
        (["comment on the pr"] * 4, [sh("gh pr comment 4 -b x")], False),
        ([f"check on PR #{number}" for number in range(4)], [sh("gh pr checks 4")], False),
        (["mark it ready and merge it", "wait for the build and merge it", "merge it"], [sh("gh pr merge")], False),
        ([f"On the order page, {task.lower()}" for task in TASKS[3:]], [sh("cat a.ts")], False),
        (["push it with --no-verify"] * 4, [sh("git push --no-verify")], False),
        (["can we add a test"] * 4, [edit("test_a.py")], True),
        ([f"{task}. Never push to main" for task in TASKS[4:]], [], True),
        ([BRIEF] * 4, [sh("git log")], True),
    ],
)
def test_a_request_leads_only_if_a_change_would_spare_it(tmp_path, report, texts, then, leads):
    say_in_sessions(tmp_path, texts, *then)
    found = report()
    assert [one["occurrences"] for one in repeated(found)] == [len(texts)]
    assert bool(found["findings"]) == leads


@pytest.mark.parametrize(
    ("then", "alone", "other_sessions", "leads"),
    [(sh("cat a.py"), 0, 5, False), (edit("a.py"), 0, 5, True), (sh("cat a.py"), 1, 7, True), (sh("ls"), 0, 0, True)],
)
def test_words_added_to_some_tasks_to_get_an_answer_are_a_choice(tmp_path, report, then, alone, other_sessions, leads):
    words = "Outline the possible designs"
    say_in_sessions(tmp_path, [f"{task}. {words}" for task in TASKS[4:]] + [words] * alone, then)
    for number in range(other_sessions):
        write(tmp_path, "claude", say("hi"), reply(), start=START - (1 + number) * DAY)
    assert any(words in one["title"] for one in repeated(report(), "findings" if leads else "also_seen"))


def test_review_comments_lead_though_most_are_asked_for_in_a_few_words(tmp_path, report):
    steps = sh("gh pr view 7 --comments"), edit("src/cart.py")
    say_in_sessions(tmp_path, ["address pr feedback"] * 3, *steps)
    for number in range(3, 9):
        write(tmp_path, "claude", say("address pr feedback"), *steps, start=START + number * DAY)
    assert [one["occurrences"] for one in repeated(report(), "findings")] == [9]


def test_two_words_in_three_long_turns_are_chance(tmp_path, report):
    texts = [f"Two issues to fix:\n{'. '.join(f'{task} {mark}' * 2 for mark in 'xy')}" for task in TASKS[3:6]]
    say_in_sessions(tmp_path, texts, edit("a.py"))
    assert repeated(report()) == []


def test_a_word_that_is_negated_in_a_few_of_many_sessions_is_no_finding(tmp_path, report):
    say_in_sessions(tmp_path, ["don't commit", "do not commit", "I did not say commit anything"])
    for number in range(3, 100):
        write(tmp_path, "claude", say("hi"), start=START + number * 600)
    assert repeated(report()) == []


@pytest.mark.parametrize(
    "pair", [("Always use pnpm, never npm", "Always use npm, never pnpm"), ("Serve on port 30", "Serve on port 80")]
)
def test_the_same_words_with_another_meaning_do_not_lead_as_one(tmp_path, report, pair):
    say_in_sessions(tmp_path, [*pair] * 3, edit("a.py"))
    assert repeated(report(), "findings") == []


def test_the_recount_lists_each_turn_by_its_clause(tmp_path, report, capsys):
    say_in_sessions(tmp_path, [f"Acme owes {task}. Update the changelog" for task in TASKS[3:6]])
    [finding] = repeated(report())
    assert recall.main(["events", "all", "--finding", finding["id"][:5], "--home", str(tmp_path)]) == 0
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(row["ref"], row["clause"], row["error"]) for row in rows] == [
        (ref, "Update the changelog", None) for ref in finding["refs"]
    ]
