"""Properties of windows, fingerprints, the shell parser and the correction cues."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib import UsageError, redact, shell
from lib.fingerprint import fingerprint, normalise
from lib.window import Window, iso, parse_iso, parse_stamp, parse_window
from pixel_retro.transcripts import cues
from pixel_retro.transcripts.calls import commands, error_line

NOW = 1_800_000_000.5
instants = st.integers(0, 4_000_000_000)
words = st.text("abcdefghijklmnopqrstuvwxyz", min_size=1, max_size=8)
shell_noise = st.lists(
    st.sampled_from(
        [*"'\"\\$`|&;()<>#\n {}=!", "<<EOF\n", "\nEOF\n", "$(", "bash -c ", "env ", "timeout ", "rg", "2>&1", "git "]
    )
).map("".join)


@given(st.integers(1, 2000), st.sampled_from([("m", 60), ("h", 3600), ("d", 86400), ("w", 604800)]))
def test_a_relative_window_ends_now(amount, unit):
    window = parse_window(f"{amount}{unit[0]}", NOW)
    assert window.until - window.since == amount * unit[1]
    assert window.holds(NOW)


@given(st.lists(instants, min_size=3, max_size=3, unique=True).map(sorted), instants)
def test_adjacent_windows_share_no_instant_and_miss_none(edges, time):
    first, second = (parse_window(f"{iso(a)}..{iso(b)}", NOW) for a, b in zip(edges, edges[1:]))
    assert first.holds(time) + second.holds(time) == Window(edges[0], edges[2]).holds(time)
    assert parse_window(first.pinned(), NOW + 1000) == first


@given(st.text() | st.text("0123456789-:.TZ+dhm "))
def test_any_text_is_a_window_or_one_clear_refusal(text):
    try:
        window = parse_window(text, NOW)
    except UsageError as error:
        assert "bad window" in str(error) and "\n" not in str(error)
    else:
        assert window.since is None or window.since < window.until


@given(instants, st.integers(0, 999))
def test_every_spelling_of_a_stamp_is_the_same_instant(seconds, millis):
    written = iso(seconds + millis / 1000)
    spellings = [written, written.replace("Z", "+00:00"), written.replace("T", " "), written[:-1]]
    assert [parse_stamp(spelt) for spelt in spellings] == pytest.approx([seconds + millis / 1000] * 4, abs=1e-4)


def test_a_date_is_local_unless_it_has_an_offset(monkeypatch):
    import time

    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XXX-2")
        time.tzset()
        assert parse_window("2026-03-01", NOW).since == parse_iso("2026-02-28T22:00Z")
        assert parse_window("2026-03-01T00:00-05:00", NOW).since == parse_iso("2026-03-01T05:00Z")
    time.tzset()


@given(
    st.lists(words, min_size=2, max_size=4),
    st.integers(0, 10**9),
    st.uuids(),
    words,
    st.binary(min_size=4, max_size=20),
)
def test_what_varies_between_runs_leaves_the_fingerprint_alone(folders, number, identity, value, digest):
    error = f"cannot open /{'/'.join(folders)} for '{value}' after {number}ms (job {identity}, commit {digest.hex()})"
    assert fingerprint("git push", error) == "git push|cannot open _ for _ after _ (job _, commit _)"


@given(words, words)
def test_a_refused_flag_tells_causes_apart(first, second):
    prints = {normalise(f"unexpected argument '--{flag}' found") for flag in (first, second)}
    assert len(prints) == len({first, second})


@given(st.text(), st.text())
def test_a_fingerprint_is_one_short_line(command, error):
    made = fingerprint(command[:60], error)
    assert len(made.splitlines()) == 1 and "\t" not in made and len(made) < 230


@given(
    st.lists(
        st.text(st.characters(blacklist_categories=["Cs"]), max_size=12).filter(lambda w: "<<" not in w), max_size=5
    )
)
def test_quoted_arguments_come_back_whole(arguments):
    [stage] = shell.parse(shlex.join(["tool", *arguments]))
    assert list(stage.argv[1:]) == arguments


@given(st.text() | shell_noise)
def test_any_text_parses_and_masks(command):
    for stage in shell.parse(command):
        assert stage.argv and isinstance(commands.name(stage), str)
        for question in (commands.is_check, commands.changes_files, commands.answers_by_exit, commands.is_wait):
            assert question(stage) in (True, False)
    assert isinstance(redact.mask_command(command), str)


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("cat > n <<'EOF'\nrg it's\npixel x\nEOF\nls", ["cat", "ls"]),
        ("git commit -m \"$(cat <<'EOF'\nuse rg; don't (ever) pixel\nEOF\n)\" && git push", ["cat", "git", "git"]),
        ("echo 'rg x | pixel y' # ; rm z", ["echo"]),
        ("A=1 env -u B nice -n 5 timeout -k 1 5s rtk rg x 2>&1 >out", ["rg"]),
        ("for f in a b; do grep x $f; done | sort", ["grep", "sort"]),
        ("if test -f a; then cat a; fi", ["test", "cat"]),
        ("URL=$(gh pr create --fill) && echo $URL", ["gh", "echo"]),
        ("bash -lc 'cd a && make'", ["cd", "make"]),
        ("(cd a; make) \\\n  | tail", ["cd", "make", "tail"]),
        ("echo $((1 << 2)); ls", ["echo", "ls"]),
    ],
)
def test_stages(command, programs):
    assert [stage.program for stage in shell.parse(command)] == programs


@pytest.mark.parametrize(
    "unit", ["a", " ", "'", '"', "/a", "$(", "<<A\n", "a:", "token=", "a@", "0.", "-m ", "sh: ", "(", "\\"]
)
def test_very_long_hostile_text_is_got_through(unit):
    # A pattern that backtracked badly would never come back from this.
    text = "error: git commit not found " + unit * (300_000 // len(unit))
    assert error_line.stated_cause(error_line.tidy(text)).family == "error"
    assert error_line.known_causes(error_line.tidy(text)) == []
    assert len(normalise(text)) <= 160
    assert shell.parse(text)
    assert redact.mask_command(text).startswith("error: git commit")


@pytest.mark.parametrize(
    "said",
    [
        "No, use pnpm.",
        "nope that's the old file",
        "That's not what I asked for",
        "You forgot the migration",
        "why did you delete the test?",
        "it's still failing",
        "Stop using sed for this",
        "revert that",
        "pixel is broken again",
        "that broke the build",
        "we use uv here, not pip",
        "Non, pas ce fichier.",
        "Je t’ai dit de ne pas pousser",
        "ça ne marche toujours pas",
    ],
)
def test_corrections(said):
    assert cues.is_correction(said)


@pytest.mark.parametrize(
    "said",
    [
        "No problem, go on.",
        "no, thanks",
        "no",
        "Wait for CI, then merge.",
        "Stop the dev server.",
        "Instead, seed the database.",
        "Add a fallback if the relay still fails.",
        "Now fix the test named wrong_total",
        "Non merci, c'est bon.",
        "No, I'll do it myself",
        'Translate to French: "No, that is wrong"',
        "Here is the log:\n```\nyou forgot to set CI\n```",
    ],
)
def test_not_corrections(said):
    assert not cues.is_correction(said)
