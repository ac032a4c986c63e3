"""Each `--html` page, in a real browser."""

import pytest
from browser import CHROMIUM, Browser
from builders import NOT_FOUND, START, edit, reply, say, sh, write
from support import run

HOSTILE = "<img src=x onerror=alert(1)></pre><script>alert(2)</script>"
DAY = 86400
COMMANDS = {
    "retro": "retro.py all",
    "session": "retro.py --session 00000003",
    "public": "retro.py all --public",
    "lead": "lead_time.py all --all-repos --no-gh --compare 2026-03-10",
    "adherence": "adherence.py all --compare 2026-03-10",
    "experiments": "experiments.py list",
}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    home = tmp_path_factory.mktemp("pages")
    for number in range(16):
        steps = [say(f"Go {HOSTILE}"), sh("pixel find-symbol a" if number > 5 else "rg a"), edit("a.py")]
        steps += [sh("python x", NOT_FOUND, 127)] * (number < 8) + [sh("python3 x", seconds=number)]
        steps += [sh(f"'./<b>x' '{HOSTILE}' {'y' * 300}", f"error: \x1b[31m{HOSTILE}\x07", 1, seconds=9)]
        steps += [sh("gh pr create --fill", f"https://github.com/a/b/pull/{number + 1}"), reply()]
        write(home, "claude", *steps, start=START + number * DAY, session=f"{number:08}")
    options = {"env": {"HOME": home}, "cwd": home}
    now = ("--now", "2026-03-20")
    plan = [
        "--slug",
        "py",
        "--form",
        "guidance",
        "--title",
        HOSTILE,
        "--hypothesis",
        "h",
        "--start",
        "2026-03-10",
        "--approved",
    ]
    run("experiments.py", "plan", *plan, "--fingerprint", "python|command not found: python", *now, **options)
    for name, command in COMMANDS.items():
        run(*command.split(), *now, "--html", home / f"{name}.html", **options)
    return {name: home / f"{name}.html" for name in COMMANDS}


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with Browser() as opened:
        yield opened


def test_every_page_is_offline_quiet_inert_and_fits_a_phone(pages, browser):
    for name, page in pages.items():
        browser.open(page, width=360)
        browser.value("document.querySelectorAll('details').forEach(folded => folded.open = true)")
        requested = {sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")}
        assert requested - {"data:,"} == {page.as_uri()}, name
        assert browser.seen("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled") == [], name
        assert browser.value("document.querySelectorAll('script, img, b, a').length") == 0, name
        assert browser.value("document.documentElement.scrollWidth") <= 360, name
        shown = browser.value("document.body.innerText")
        assert "\x1b" not in shown and "\x07" not in shown, name
        assert (HOSTILE in shown) == (name in ("retro", "session", "experiments")), name


def test_the_charts_are_drawn_and_the_page_follows_the_colour_scheme(pages, browser):
    shapes = {"retro": "rect.accent", "lead": "rect.tool", "adherence": "line.range", "experiments": "line.range"}
    for name, shape in shapes.items():
        browser.open(pages[name])
        assert browser.value(
            f"[...document.querySelectorAll('{shape}')].some(one => one.getBoundingClientRect().width > 5)"
        ), name
    light = browser.value("getComputedStyle(document.body).backgroundColor")
    browser.open(pages["experiments"], scheme="dark")
    assert browser.value("getComputedStyle(document.body).backgroundColor") != light


@pytest.mark.parametrize("command", ["retro.py", "lead_time.py", "adherence.py", "experiments.py list"])
def test_an_empty_home_still_gets_a_page(tmp_path, command):
    run(*command.split(), "--html", tmp_path / "page.html", "--lang", "fr")
    assert (tmp_path / "page.html").read_text("utf-8").startswith('<!doctype html>\n<html lang="fr">')


def test_a_page_that_cannot_be_written_does_not_cost_the_report(tmp_path):
    done = run("retro.py", "--demo", "--html", tmp_path / "no" / "page.html", code=1)
    assert "worth a look" in done.stdout and "cannot write" in done.stderr


@pytest.mark.parametrize("command", ["retro.py --demo", "lead_time.py", "adherence.py", "experiments.py list"])
def test_a_page_replaces_an_earlier_page_and_nothing_else(tmp_path, command):
    notes, page = tmp_path / "notes.html", tmp_path / "page.html"
    notes.write_text("<!doctype html><p>mine")
    assert "notes.html" in run(*command.split(), "--html", notes, code=None).stderr
    assert notes.read_text() == "<!doctype html><p>mine"
    run("retro.py", "--html", page)
    run(*command.split(), "--html", page, "--lang", "fr")
    assert '<html lang="fr">' in page.read_text("utf-8")


@pytest.mark.parametrize(("zone", "day"), [("UTC", "2026-03-02"), ("HST10", "2026-03-01"), ("LINT-15", "2026-03-03")])
def test_each_finding_is_charted_on_the_local_day(tmp_path, zone, day):
    for number in range(2):
        write(tmp_path, "claude", sh("python x", NOT_FOUND, 127), start=START + 60 * number)
    run("retro.py", "all", "--home", tmp_path, "--html", tmp_path / "page.html", env={"TZ": zone})
    assert (tmp_path / "page.html").read_text("utf-8").count(f"<title>{day}: 2</title>") == 2
