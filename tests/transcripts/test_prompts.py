"""Readers give all of a person's words, and nobody else's."""

from functools import partial

import pytest
from records import attachment, bash, event, function, header, item, pi, result, says, transcript_of, user, uses

from pixel_retro.transcripts import cues
from pixel_retro.transcripts.hosts import conversation

WORK = (user("Start."), bash("ls"), result("a", False))
REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
INTERRUPT = user("[Request interrupted by user]")


@pytest.fixture
def read(tmp_path):
    return partial(transcript_of, tmp_path)


def turns(transcript):
    return [(human.kind, human.text) for human in transcript.humans]


def queued(text, operation="enqueue"):
    return {"type": "queue-operation", "operation": operation, "content": text}


def prompt(text):
    return event("user_message", message=text)


def command(name, arguments):
    return user(f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>")


@pytest.mark.parametrize(
    ("later", "line"),
    [
        ([queued(None, "remove"), says("Done.")], 4),
        ([attachment("queued_command", prompt="Add a test.", commandMode="prompt")], 5),
        ([says("Done."), queued(None, "dequeue"), user("Add a test.")], 7),
    ],
    ids=["never written again", "handed over at once", "sent when the turn ends"],
)
def test_a_queued_message_is_one_turn(read, later, line):
    _, human = read("claude", *WORK, queued("Add a test."), *later).humans
    assert (human.kind, human.text, human.turn, human.after_finish) == ("queued", "Add a test.", line, False)


def test_queued_messages_that_are_sent_together_are_not_counted_again(read):
    transcript = read("claude", *WORK, queued("One."), queued("Two."), says("Done."), user("One.\nTwo."))
    assert turns(transcript)[1:] == [("queued", "One.\nTwo.")]


def test_a_queued_message_that_is_taken_back_and_made_longer_counts_once(read):
    transcript = read("claude", *WORK, queued("Commit"), queued("Commit", "popAll"), queued("Commit and push"))
    assert turns(transcript) == [("opening", "Start."), ("queued", "Commit and push")]


def test_the_record_of_a_background_task_is_no_queued_message(read):
    task = queued('{"task_id":"b1","description":"Run the tests","task_type":"local_bash"}')
    assert turns(read("claude", *WORK, task, queued("Docs too"))) == [("opening", "Start."), ("queued", "Docs too")]


def test_an_app_that_queues_every_prompt_does_not_make_it_a_queued_one(read):
    _, human = read("claude", *WORK, says("Done."), queued("Push."), user("Push.")).humans
    assert (human.kind, human.after_finish) == ("reply", True)


def test_a_slash_command_counts_when_it_has_arguments_for_the_agent(read):
    typed = [command("clear", ""), command("model", "large"), queued("/ship now"), command("ship", "now")]
    assert [human.text for human in read("claude", *typed, queued("/compact")).humans] == ["/ship now"]


def test_words_typed_at_a_prompt(read):
    approved = result("ok", False, "t2")
    approved["message"]["content"].append({"type": "text", "text": "Fine, but use the script."})
    details = {"questions": [{"question": "Write tests?", "header": "Tests"}], "answers": {"Write tests?": "No, later"}}
    transcript = read(
        "claude",
        bash("npm i"),
        result(REFUSED + "use pnpm\n\nNote: The user's next message may hold a correction."),
        bash("./a.sh", "t2"),
        approved,
        uses("AskUserQuestion", {}, "t3"),
        result("answered", False, "t3", toolUseResult=details),
        uses("AskUserQuestion", {}, "t4"),
        result('User has answered your questions: "Where?"="Here", "When?"="Now". You can go on.', False, "t4"),
        uses("AskUserQuestion", {}, "t5"),
        result(REFUSED + "The user wants to clarify these questions.", True, "t5"),
    )
    assert [(human.kind, human.text, human.asked, human.correction) for human in transcript.humans] == [
        ("refusal", "use pnpm", (), True),
        ("approval", "Fine, but use the script.", (), False),
        ("answer", "No, later", ("Tests",), False),
        ("answer", "Here\nNow", ("Where?", "When?"), False),
    ]


def test_codex_turns_by_kind(read):
    answer = '{"answers": {"q": {"answers": ["Postgres"]}}}'
    transcript = read(
        "codex",
        prompt("Start."),
        *function("request_user_input", "c", answer, questions=[{"id": "q", "header": "Database"}]),
        prompt("And docs."),
        item("message", role="assistant", content=[{"text": "Done."}]),
        event("task_complete"),
        prompt("Push."),
    )
    assert turns(transcript) == [
        ("opening", "Start."),
        ("answer", "Postgres"),
        ("queued", "And docs."),
        ("reply", "Push."),
    ]
    assert [human.after_finish for human in transcript.humans] == [False, False, False, True]
    assert transcript.humans[1].asked == ("Database",)


@pytest.mark.parametrize(
    "stored",
    [
        "Another Claude session sent a message:\n<teammate-message id=\"a\">You forgot x.</teammate-message>\nTake care.",
        "A helper wrote:\n<agent-message from=\"b\">You forgot x.</agent-message>",
        "<cross-session-message from=\"b\">You forgot x.</cross-session-message>",
        "<build-monitor-event>A check failed.</build-monitor-event>",
        "<scheduled_task name=\"n\">Look at the queue.</scheduled_task>",
    ],
)  # fmt: skip
def test_other_agents_and_apps_are_not_the_person(read, stored):
    for agent, records in (
        ("claude", [user(stored)]),
        ("claude", [queued(stored)]),
        ("codex", [prompt(stored)]),
        ("pi", [pi("user", stored)]),
    ):
        assert read(agent, *records).humans == []


@pytest.mark.parametrize("stored", ["Operation stopped by hook: no", "Stop hook feedback:\nGo on.", "Tool loaded."])
def test_the_client_s_own_texts_are_not_the_person_s(read, stored):
    assert read("claude", user(stored)).humans == []


@pytest.mark.parametrize("typed", ["<my-tab> is too wide", "/tmp/a.log is empty", "Why is <teammate-message> shown?"])
def test_words_that_only_look_like_a_client_s_are_kept(read, typed):
    assert turns(read("claude", user(typed))) == [("opening", typed)]


@pytest.mark.parametrize(
    "before",
    [
        "# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n## My request:\n",
        "\n# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\r\n",
        "<system_instruction>You work in an app.</system_instruction>\n\n",
        "<page_context>a page</page_context>\n",
    ],
)
def test_a_wrapper_is_taken_off(read, before):
    typed = "No, keep the legend."
    for transcript in read("codex", prompt("Go."), prompt(before + typed)), read("claude", *WORK, user(before + typed)):
        assert (transcript.humans[1].text, transcript.humans[1].correction) == (typed, True)


@pytest.mark.parametrize(
    ("typed", "own", "pasted"),
    [
        ('Sum up:\n<pasted_content id="1">\nYou forgot it.\n</pasted_content id="1">\nBriefly.', "Sum up:\nBriefly.", "You forgot it."),
        ('<pasted_content id="1">\nKeep the names.\n</pasted_content>', "Keep the names.", ""),
        ("Why?\n```\nx = 1\ny = 2\n```", "Why?", "x = 1\ny = 2"),
        ("Run\n```\nmake lint\n```", "Run\n`make lint`", ""),
        ("> it is done\nIt is not.", "It is not.", "> it is done"),
        ("$ make\nerror: no rule\nmake: *** [all] 2\n請修好這個", "請修好這個", "$ make\nerror: no rule\nmake: *** [all] 2"),
        ("--- FAIL: TestA\n    a_test.go:3: no", "--- FAIL: TestA", "--- FAIL: TestA\n    a_test.go:3: no"),
        ("Then:\n- run the tests\n- commit", "Then:\n- run the tests\n- commit", ""),
        ("[Image #1] too wide", "too wide", ""),
    ],
)  # fmt: skip
def test_pasted_material_is_kept_apart(typed, own, pasted):
    assert conversation.split_pasted(typed) == (own, pasted)


def test_a_third_party_s_pasted_words_correct_nothing(read):
    paste = '<pasted_content id="1">You forgot my invoice.</pasted_content id="1">'
    humans = read("claude", *WORK, user(f"Sum up: {paste}"), says("Done."), user(paste)).humans
    assert [human.correction for human in humans] == [False, False, True]


@pytest.mark.parametrize(
    ("entrypoint", "first", "pause", "scripted"),
    [
        ("cli", "Go.", 1, False),
        ("sdk-cli", "Go.", 600, True),
        ("sdk-py", "Go.", 1, True),
        ("sdk-ts", "Go.", 1, True),
        ("sdk-ts", "Go.", 60, False),
        ("sdk-ts", "<system_instruction>An app.</system_instruction>Go.", 1, False),
    ],
)
def test_a_session_is_scripted_unless_something_shows_a_person(read, entrypoint, first, pause, scripted):
    transcript = read("claude", user(first, entrypoint=entrypoint), says("Done.", at=5), user("More.", at=5 + pause))
    assert transcript.scripted == scripted
    assert [human.left_out for human in transcript.humans] == ["scripted" if scripted else None] * 2


def test_codex_exec_is_scripted_and_its_review_prompt_is_a_button_s(read):
    review = "Review the code changes against the base branch 'main'. Give findings."
    assert read("codex", header(source="exec"), prompt("Go.")).humans[0].left_out == "scripted"
    assert [h.left_out for h in read("codex", prompt(review), prompt("Review the code.")).humans] == ["button", None]


@pytest.mark.parametrize(
    ("between", "again", "left_out"),
    [
        ([says("API Error: 529", isApiErrorMessage=True)], "Fix it", [None, "resend"]),
        ([INTERRUPT], "Fix it", ["resend", None]),
        ([INTERRUPT], "Fix it, with a test", ["resend", None]),
        ([INTERRUPT], "Leave it", [None, None]),
        ([bash("ls"), result("a", False), says("Done.")], "Fix it", [None, None]),
    ],
)
def test_a_prompt_that_is_sent_again_counts_once(read, between, again, left_out):
    assert [human.left_out for human in read("claude", user("Fix it"), *between, user(again)).humans] == left_out


def test_turns_that_codex_imported_are_left_to_their_own_transcript(read):
    imported = [event("task_started", turn_id="external-import-turn-1"), prompt("No, wrong."), event("task_complete")]
    transcript = read("codex", header(), *imported, event("task_started", turn_id="7"), prompt("Go on here."))
    assert [human.text for human in transcript.humans] == ["Go on here."]


@pytest.mark.parametrize(
    ("before", "typed", "correction"),
    [
        ("Shall I tag it?", "No, leave the tag.", False),
        ("Shall I tag it? Let me know.", "Nope, leave it.", False),
        ("Which one?\n\n1. Tag it\n2. Leave it", "No, neither.", False),
        ("Je le publie ?", "Non, pas celui-là.", False),
        ("Shall I tag it?", "No, you forgot the changelog.", True),
        ("Why did it fail? A typo.\n\nI tagged it.", "No, leave the tag.", True),
    ],
)
def test_no_after_a_question_is_an_answer(read, before, typed, correction):
    assert read("claude", *WORK, says(before), user(typed)).humans[1].correction == correction


@pytest.mark.parametrize(
    ("typed", "correction"),
    [
        ("No, gracias.", False),
        ("No, va bene così.", False),
        ("No, you're right.", False),
        ("No, that can wait.", False),
        ("My bad, I said staging and it is production.", False),
        ("Wait, I pasted the wrong log.", False),
        ("Oops, that's wrong, the port is 81.", False),
        ("Sorry, I meant the other file.", False),
        ("Attends, je me suis trompé de branche.", False),
        ("My mistake about the port, but you forgot the test.", True),
        ("I said port 81.", True),
        ("Hold on, I forgot to pull first.", False),
        ("Stop, I sent that to the wrong window.", False),
        ("Wait, that was a typo on my side: use v2.", False),
        ("Non, c'est parfait, merci.", False),
        ("I think you edited the wrong file.", True),
        ("No, I said you picked the wrong file.", True),
    ],
)
def test_a_harmless_no_or_a_person_s_own_slip_is_no_correction(typed, correction):
    assert cues.is_correction(typed) == correction
