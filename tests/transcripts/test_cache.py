"""The cache never changes a result, and does no harm where it cannot work."""

import os
import random
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest
from builders import AGENTS, NOT_FOUND, START, edit, reply, say, sh, stamp, write
from support import RECORDINGS, ROOT, call, clean_env, run

from pixel_retro.transcripts import cache, hosts

DAY = 86400
SECRET = "Zq7f3Kx9Lm2Pw8Rt4Vb6"
STEPS = [
    say("Always run the tests before you commit."),
    say("No, that's wrong: use pnpm."),
    sh("python x.py", NOT_FOUND, 127),
    sh("python3 x.py", "done"),
    sh("make test", "FAILED test_cart", 2, seconds=70),
    sh(f"./notify {SECRET}", f"error: {SECRET} was refused", 1),
    sh("cat .env", f"API_KEY={SECRET}"),
    edit("a.py"),
    edit("a.py", fails=True),
    reply(),
]
COMMANDS = [
    "retro {} --all --json",
    "retro {} --all --json --tool python",
    "recall said {}",
    "recall events {}",
    "recall sessions {} --json",
    "recall search notify|python --since {}",
    "lead_time {} --no-gh --json",
]
OPTIONS = ["", "", "--repo shop", "--repo web", "--agent claude,pi", "--lang fr"]
WINDOWS = ["all", "all", "3d", "7d", "2026-03-03..2026-03-06"]
NOW = ("--now", stamp(START + 8 * DAY))
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits and permissions")


class History:
    """A home that changes in every way in which a real one does."""

    def __init__(self, home, folder, chance):
        self.home, self.folder, self.chance = home, folder, chance
        self.sessions = {}  # by path: all the lines that the session will have

    def add(self, session=None):
        chance = self.chance
        steps, start = chance.choices(STEPS, k=10), START + chance.randrange(7 * DAY)
        cwd = chance.choice(["/work/shop", "/work/web"])
        path = write(self.home, chance.choice(AGENTS), *steps, cwd=cwd, start=start, session=session)
        self.sessions[path] = lines = path.read_bytes().splitlines(True)
        path.write_bytes(b"".join(lines[: chance.randint(3, len(lines))]))

    def pick(self):
        return self.chance.choice(sorted(self.sessions))

    def append(self):
        path = self.pick()
        with open(path, "ab") as file:  # it may stop inside a line
            file.write(b"".join(self.sessions[path])[path.stat().st_size :][: self.chance.randrange(3000)])

    def replace(self):
        """The size and the time stay."""
        path = self.pick()
        before = path.stat()
        path.write_bytes(path.read_bytes().replace(b"python", b"pithon").replace(b"make", b"rake"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def fork(self):
        path = self.pick()
        fork = path.with_name(f"{path.name[:-14]}{self.chance.getrandbits(32):08x}.jsonl")
        self.sessions[fork] = self.sessions[path]
        fork.write_bytes(b"".join(self.sessions[path]))

    def delete(self):
        if len(self.sessions) > 1:
            path = self.pick()
            del self.sessions[path]
            path.unlink()

    def damage(self):
        for path in sorted(self.folder.rglob("*")):
            if path.is_file() and self.chance.random() < 0.2:
                data = path.read_bytes()
                at = self.chance.randrange(len(data) + 1)
                path.write_bytes(self.chance.choice([data[:at], data[:at] + b"?" + data[at + 1 :], b""]))


@pytest.fixture
def folder(scratch_home, monkeypatch):
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    monkeypatch.chdir(scratch_home)
    return scratch_home / ".cache" / "pixel-retro"


@pytest.fixture
def reads(monkeypatch):
    """The files that were decoded."""
    files, read = [], hosts.read
    monkeypatch.setattr(hosts, "read", lambda file, **more: (files.append(file), read(file, **more))[1])
    return files


@pytest.mark.parametrize("seed", range(int(os.environ.get("PIXEL_RETRO_SEEDS", "6"))))
def test_the_same_bytes_with_and_without_it(tmp_path, folder, seed):
    chance = random.Random(seed)
    history = History(tmp_path, folder, chance)
    for _ in range(5):
        history.add()
    changes = [history.add, history.append, history.replace, history.fork, history.delete, history.damage]
    commands = chance.sample(COMMANDS, 3)  # few, so that they meet their own results again
    for change in chance.sample(changes * 3, 18):
        change()
        for command in chance.sample(commands, 2):
            line = f"{command.format(chance.choice(WINDOWS))} {chance.choice(OPTIONS)}"
            words = (*line.split(), "--home", tmp_path, *NOW)
            assert call(*words) == call(*words, "--no-cache"), (change.__name__, line)
    assert list(folder.glob("*/head"))


def test_a_transcript_is_decoded_once_until_it_changes(tmp_path, folder, reads):
    first, _ = (write(tmp_path, agent, *STEPS) for agent in ("claude", "codex"))
    for line in ("retro all", "recall said all", "retro 30d --repo shop", "recall events all", "slow all"):
        call(*line.split(), "--home", tmp_path, *NOW)
    assert sorted(file.agent for file in reads) == ["claude", "codex"]
    first.write_bytes(first.read_bytes() + b"\n")
    call("retro", "all", "--home", tmp_path)
    assert [file.agent for file in reads[2:]] == ["claude"]


def test_a_change_to_a_database_is_seen_while_it_is_only_in_its_log(tmp_path, folder):
    home = shutil.copytree(RECORDINGS / "opencode", tmp_path / "home")
    before = call("recall", "events", "all", "--home", home)
    with closing(sqlite3.connect(next(home.rglob("*.db")))) as database:
        database.execute("PRAGMA journal_mode = WAL")
        assert call("recall", "events", "all", "--home", home) == before
        with database:
            database.execute("UPDATE part SET data = replace(data, 'grep -rn', 'grep -nr')")
        assert "grep -nr" in call("recall", "events", "all", "--home", home)[1]


def test_an_entry_goes_with_its_transcript(tmp_path, folder):
    gone, _ = (write(tmp_path, agent, say(f"Typed into {agent}."), sh("ls")) for agent in ("claude", "pi"))
    call("retro", "all", "--home", tmp_path)
    gone.unlink()
    call("recall", "sessions", "1h", "--home", tmp_path, "--agent", "codex")
    held = b"".join(path.read_bytes() for path in folder.glob("*/*"))
    assert b"Typed into pi" in held and b"Typed into claude" not in held


def test_a_small_input_and_no_cache_write_nothing(tmp_path, scratch_home):
    write(tmp_path, "pi", *STEPS)
    run("retro.py", "all", "--home", tmp_path)
    run("retro.py", "all", "--home", large(tmp_path), "--no-cache")
    assert list(scratch_home.iterdir()) == []


def large(home):
    """Write enough for the cache to be worth its while."""
    for number in range(12):
        padding = sh("cat notes", "x" * (cache.MIN_BYTES // 10))
        write(home, AGENTS[number % 3], *STEPS, padding, start=START + 3600 * number)
    return home


@pytest.fixture
def retro(tmp_path):
    """A command line, and what it prints without the cache."""
    argv = ["retro.py", "all", "--all", "--json", "--home", large(tmp_path / "home"), *NOW]
    return argv, run(*argv, "--no-cache").stdout


def start(argv, **options):
    words = [sys.executable, "-B", ROOT / argv[0], *argv[1:]]
    return subprocess.Popen(
        words, env=clean_env(), cwd=os.environ["HOME"], stdout=subprocess.PIPE, text=True, **options
    )


def test_runs_at_once_share_it(retro):
    argv, expected = retro
    running = [start(argv) for _ in range(3)]
    assert [one.communicate()[0] for one in running] == [expected] * 3
    assert run(*argv).stdout == expected


KILLED_AT = """
import os, runpy, signal, sys
sys.path.insert(0, os.path.dirname(sys.argv[2]))
from pixel_retro.transcripts import cache
left, write = [int(sys.argv.pop(1))], cache._write
def half(path, data):
    left[0] -= 1
    write(path, data if left[0] else data[: len(data) // 2])
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)
cache._write = half
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


@posix_only
@pytest.mark.parametrize("writes", [1, 2, 3, 4, 20])
def test_a_kill_in_the_middle_of_a_write_spoils_nothing(retro, writes):
    argv, expected = retro
    words = [sys.executable, "-c", KILLED_AT, str(writes), ROOT / argv[0], *argv[1:], "--jobs", "1"]
    assert subprocess.run(words, env=clean_env(), cwd=os.environ["HOME"], check=False).returncode == -signal.SIGKILL
    assert run(*argv).stdout == expected


@posix_only
@pytest.mark.parametrize("room", [0, 100, 1500])
def test_a_full_disk_changes_nothing(retro, room):
    import resource

    argv, expected = retro
    full = start(argv, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert (full.communicate()[0], full.returncode) == (expected, 0)
    assert run(*argv).stdout == expected


def test_a_file_in_the_folder_s_place_changes_nothing(retro, scratch_home):
    (scratch_home / ".cache").write_text("mine")
    done = run(*retro[0])
    assert (done.stdout, done.stderr, (scratch_home / ".cache").read_text()) == (retro[1], "", "mine")


def test_a_folder_that_became_read_only_gives_no_stale_result(tmp_path, folder, monkeypatch):
    def refuse(*_):  # as a sandbox does; permissions would not hold root back
        raise PermissionError

    path, _ = (write(tmp_path, agent, *STEPS) for agent in ("claude", "pi"))
    words = ("retro", "all", "--all", "--json", "--home", tmp_path, *NOW)
    before = call(*words)
    path.write_bytes(path.read_bytes().replace(b"python", b"ruby"))
    with monkeypatch.context() as patch:
        for name in ("open", "mkdir", "remove", "rmdir", "chmod"):
            patch.setattr(os, name, refuse)
        assert before != call(*words) == call(*words, "--no-cache")


@posix_only
def test_it_is_private(retro, scratch_home):
    run(*retro[0])
    kept = list((scratch_home / ".cache").glob("pixel-retro/**/*"))
    assert len(kept) > 24 and {stat.S_IMODE(path.stat().st_mode) for path in kept} == {0o600, 0o700}
    assert not [path for path in kept if path.is_file() and SECRET.encode() in path.read_bytes()]
