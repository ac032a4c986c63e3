"""How files are shared out, and that a fork is read once."""

import os

import pytest
from builders import START, say, sh, write

from lib.window import Window
from pixel_retro.transcripts import batches, hosts
from pixel_retro.transcripts.events import LogFile
from pixel_retro.transcripts.scan import scan
from pixel_retro.transcripts.scope import Scope


def forked(home):
    origin = write(home, "claude", say("Go."), sh("one"), session="m")
    fork = write(home, "claude", sh("two"), start=START + 99, session="a")
    fork.write_bytes(origin.read_bytes() + fork.read_bytes())
    write(home, "claude", say("Else."), sh("other"), start=START + 999, session="c")
    return hosts.find_files([("claude", str(home / ".claude"))], [])


def commands(transcript):
    return [call.command for call in transcript.calls]


@pytest.mark.parametrize(("kin_bytes", "reads"), [(1 << 20, "a c m"), (0, "a a c m")])
def test_a_fork_is_read_once_unless_its_kin_are_too_large_to_hold(tmp_path, monkeypatch, kin_bytes, reads):
    files, opened, read = forked(tmp_path), [], hosts.read
    monkeypatch.setattr(batches, "_KIN_BYTES", kin_bytes)
    monkeypatch.setattr(hosts, "read", lambda file, *rest: (opened.append(file.id), read(file, *rest))[1])
    scanned = scan(Scope(Window(), START, (), ("claude",)), commands, files=files)
    assert [found for _, found in scanned.results] == [["one"], ["two"], ["other"]]
    assert sorted(opened) == reads.split()


def test_every_file_is_in_one_batch_and_the_last_batches_are_light():
    files = [LogFile("pi", os.path.join("gone", f"{number:04}"), "a", 1 << 20) for number in range(400)]
    packed = batches.pack([(file, None) for file in files], 2)
    assert sorted(file for batch in packed for kin in batch for file, _ in kin) == files
    assert len(packed[0]) > 8 and [len(batch) for batch in packed[-2:]] == [1, 1]
