"""Time the whole retro beside plain JSON decoding and ccusage, in one interleaved batch. POSIX only.

A home is cloned to each size: ../shared/public if it is there, else the bundled recordings. The clones are kept in
--work between runs; 5 GB takes a few minutes to write. docs/speed.md has the current figures.

Examples:
  make bench
  python3 bench/speed.py --sizes 500 --rounds 5
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
END = datetime(2026, 12, 1, tzinfo=timezone.utc)  # the clones cover the 30 days before it
CCUSAGE = "ccusage@20.0.24"
MEMORY_CAP_BYTES = 1 << 30
BASELINE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    with open(path, "rb") as lines:
        for line in lines:
            json.loads(line)
"""
# Clones repeat their commands and error lines, which flatters the caches; this keeps them from spanning two clones.
COLD = """
import functools, runpy, sys
cached = functools.lru_cache
functools.lru_cache = lambda maxsize=128, typed=False: cached(32 if type(maxsize) is int else maxsize, typed)
sys.argv = sys.argv[1:]
sys.path.insert(0, sys.argv[0].rpartition("/")[0])
runpy.run_path(sys.argv[0], run_name="__main__")
"""
_COMMAND_START = re.compile(rb'("command":"|\\"cmd\\":\\")')


class Case(NamedTuple):
    name: str
    argv: list[str]
    home: Path


class Run(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest single process


def cloned(work: Path, megabytes: int) -> Path:
    home = work / f"home-{megabytes}"
    if not (home / "ready").exists():
        shutil.rmtree(home, ignore_errors=True)
        public = ROOT.parent / "shared" / "public"
        source = public if public.is_dir() else work / "recordings"
        if not source.exists():
            for name in ("claude", "codex-pi"):
                shutil.copytree(ROOT / "tests" / "recordings" / name, source, dirs_exist_ok=True)
        options = ["--megabytes", str(megabytes), "--end", END.isoformat()]
        subprocess.run([sys.executable, ROOT / "bench" / "amplify.py", source, home, *options], check=True)
        (home / "ready").touch()
    return home


def with_distinct_commands(home: Path) -> Path:
    """Copy a home, giving every command an assignment of its own in front."""
    copy = home.with_name(f"{home.name}-distinct")
    if not (copy / "ready").exists():
        numbers = itertools.count()
        for path in sorted(home.rglob("*.jsonl")):
            target = copy / path.relative_to(home)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(_COMMAND_START.sub(lambda m: m[1] + b"N=%d " % next(numbers), path.read_bytes()))
            shutil.copystat(path, target)
        (copy / "ready").touch()
    return copy


def install_ccusage(work: Path) -> str | None:
    """Return ccusage's native program, or its launcher; None if it cannot be had."""
    folder = work / "ccusage"
    if not (folder / "node_modules").exists() and shutil.which("npm"):
        folder.mkdir(exist_ok=True)
        subprocess.run(["npm", "install", "--prefix", folder, "--silent", "--ignore-scripts", CCUSAGE], check=False)
    found = [*folder.glob("node_modules/@ccusage/*/bin/ccusage"), *folder.glob("node_modules/.bin/ccusage")]
    if found:
        found[0].chmod(0o755)
    return str(found[0]) if found else None


def retro(home: Path, *arguments: str) -> list[str]:
    return [sys.executable, str(ROOT / "retro.py"), *arguments, "--home", str(home), "--now", END.isoformat()]


def cases(home: Path, ccusage: str | None, detailed: bool) -> list[Case]:
    found = [
        Case("baseline: json.loads on every line", [sys.executable, "-c", BASELINE, str(home)], home),
        Case("retro", retro(home, "all"), home),
        Case("retro --jobs 1", retro(home, "all", "--jobs", "1"), home),
        Case("retro 24h", retro(home, "24h"), home),
    ]
    if detailed:
        distinct = with_distinct_commands(home)
        found.append(Case("retro, every command distinct", retro(distinct, "all"), distinct))
        found.append(
            Case("retro, caches cut to 32 entries", [sys.executable, "-c", COLD, *retro(home, "all")[1:]], home)
        )
    if ccusage:
        found.append(Case("ccusage", [ccusage, "daily", "--offline", "--json"], home))
        found.append(Case("ccusage, last day", [ccusage, "daily", "--offline", "--json", "--since", "20261130"], home))
    return found


def measure(case: Case, capped: bool = False) -> Run:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))

    env = {"HOME": str(case.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TZ": "UTC"}
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        child = subprocess.Popen(
            case.argv,
            env=env,
            cwd=case.home,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            preexec_fn=cap if capped else None,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            raise SystemExit(f"{case.name} exited {child.returncode}: {errors.read(500).decode(errors='replace')}")
    return Run(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def compare(title: str, batch: Sequence[Case], rounds: int) -> None:
    for case in batch:  # warms the page cache and writes the bytecode
        measure(case)
    runs = list(zip(*([measure(case) for case in batch] for _ in range(rounds))))
    baseline = statistics.median(run.seconds for run in runs[0])
    print(f"\n| {title} | Median s | Range | × baseline | Peak MB |\n|---|---|---|---|---|")
    for case, own in zip(batch, runs):
        seconds = [run.seconds for run in own]
        median, peak = statistics.median(seconds), max(run.peak_mb for run in own)
        spread = f"{min(seconds):.2f}–{max(seconds):.2f}"
        print(f"| {case.name} | {median:.2f} | {spread} | {median / baseline:.2f} | {peak:.0f} |", flush=True)


def extremes(work: Path, source: Path) -> None:
    """Run one 1 GB transcript and one 100 MB line under the memory cap."""
    print("\n| Under a 1 GiB memory cap | s | Peak MB |\n|---|---|---|")
    for name in ("one 1 GB transcript", "one 100 MB line"):
        with tempfile.TemporaryDirectory(dir=work) as home:
            path = Path(home, ".claude", "projects", "large", "large.jsonl")
            path.parent.mkdir(parents=True)
            with open(path, "wb") as file:
                if "line" in name:
                    start, end = json.dumps({"type": "user", "message": {"content": "@"}}).encode().split(b"@")
                    file.writelines([start, *[b"x" * 10**6] * 100, end, b"\n"])
                for lap in itertools.count() if "transcript" in name else ():
                    for part in sorted(source.glob(".claude/projects/*/*.jsonl")):
                        if file.tell() < 10**9:
                            file.write(part.read_bytes().replace(b'"toolu_', b'"toolu_%d' % lap))
                    if file.tell() >= 10**9:
                        break
            run = measure(Case(name, retro(Path(home), "all"), Path(home)), capped=True)
        print(f"| {name} | {run.seconds:.2f} | {run.peak_mb:.0f} |", flush=True)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 500, 5000], metavar="MB")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "pixel-retro-bench"), metavar="DIR")
    args = parser.parse_args(argv)
    args.work.mkdir(parents=True, exist_ok=True)
    ccusage = install_ccusage(args.work)
    print(
        f"Python {sys.version.split()[0]}, {os.cpu_count()} cores, {CCUSAGE if ccusage else 'no ccusage (needs npm)'}"
    )
    for size in args.sizes:
        batch = cases(cloned(args.work, size), ccusage, detailed=size == 500)
        compare(f"{size} MB", batch, args.rounds if size <= 500 else min(args.rounds, 3))
    extremes(args.work, cloned(args.work, args.sizes[0]))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
