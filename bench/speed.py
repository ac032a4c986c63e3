"""Time the retro beside plain JSON decoding, ccusage and a search, in one interleaved batch. POSIX only.

HOME is any folder that holds Claude Code, Codex or pi transcripts, and is only read. Without it, the bundled recordings
are cloned, which flatters the retro's caches. Clones are deleted at the end. docs/speed.md has the current figures.

Examples:
  make bench BENCH_HOME=$HOME
  python3 bench/speed.py ~ --rounds 9 --sizes 50 500
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = (".claude/projects", ".codex/sessions", ".pi/agent/sessions")  # what the baseline and ccusage can read too
END = "2026-12-01T00:00:00+00:00"  # the clones cover the 30 days before it
CCUSAGE = "ccusage@20.0.24"
MEMORY_CAP_BYTES = 1 << 30
BASELINE = """
import json, pathlib, sys
for folder in sys.argv[1:]:
    for path in pathlib.Path(folder).rglob("*.jsonl"):
        with open(path, "rb") as lines:
            for line in lines:
                try:
                    json.loads(line)
                except ValueError:  # a damaged line has cost its time all the same
                    pass
"""


class Case(NamedTuple):
    name: str
    argv: list[str]
    home: Path
    against: str = ""  # the case that its time is divided by


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float  # of all its processes
    peak_mb: float  # of the largest single process


def transcripts(home: Path, pattern: str = "*.jsonl") -> list[Path]:
    return sorted(path for folder in FOLDERS for path in (home / folder).rglob(pattern) if path.is_file())


def megabytes(home: Path) -> float:
    return sum(path.stat().st_size for path in transcripts(home)) / 1e6


def linked(source: Path, paths: Sequence[Path], home: Path) -> Path:
    """Make a home of links to these paths, so that no program sees the settings or credentials beside them."""
    for path in paths:
        link = home / path.relative_to(source)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    return home


def sampled(source: Path, size: float, home: Path) -> Path:
    """Make a home of about `size` MB of transcripts, drawn at random but always the same."""
    paths = transcripts(source)
    random.Random(0).shuffle(paths)
    before = itertools.accumulate((path.stat().st_size for path in paths), initial=0)
    return linked(source, [path for path, taken in zip(paths, before) if taken < size * 1e6], home)


def cloned(source: Path, size: float, home: Path) -> Path:
    amplify = [sys.executable, str(ROOT / "bench" / "amplify.py"), str(source), str(home)]
    subprocess.run([*amplify, "--megabytes", str(size), "--end", END], check=True, stdout=subprocess.DEVNULL)
    return home


def recordings(home: Path) -> Path:
    for name in ("claude", "codex-pi"):
        shutil.copytree(ROOT / "tests" / "recordings" / name, home, dirs_exist_ok=True)
    return home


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


def script(home: Path, name: str, *arguments: str) -> list[str]:
    return [sys.executable, str(ROOT / name), *arguments, "--home", str(home)]


def cases(home: Path, ccusage: str | None) -> list[Case]:
    baseline, retro = "json.loads on every line", "retro.py all"
    found = [
        Case(baseline, [sys.executable, "-c", BASELINE, *(str(home / folder) for folder in FOLDERS)], home),
        Case(retro, script(home, "retro.py", "all"), home, baseline),
        Case(f"{retro} --jobs 1", script(home, "retro.py", "all", "--jobs", "1"), home, baseline),
        Case("recall.py search error", script(home, "recall.py", "search", "error", "--since", "all"), home, retro),
    ]
    return found + ([Case("ccusage", [ccusage, "daily", "--offline", "--json"], home, baseline)] if ccusage else [])


def growth_cases(source: Path, sizes: Sequence[int], scratch: Path) -> list[Case]:
    """Every size is made of the same sessions, so that only their number differs."""
    sample = sampled(source, sizes[0], scratch / "sample")
    unit = megabytes(sample) * max(round(sizes[0] / megabytes(sample)), 1)
    found: list[Case] = []
    for size in sizes:
        home = cloned(sample, unit * size / sizes[0], scratch / f"clones-{size}")
        name = f"retro.py all, {megabytes(home):.0f} MB of clones"
        found.append(Case(name, script(home, "retro.py", "all"), home, found[-1].name if found else ""))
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
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def compare(batch: Sequence[Case], rounds: int) -> None:
    for case in batch:  # warms the page cache and writes the bytecode
        measure(case)
    in_turn = zip(*([measure(case) for case in batch] for _ in range(rounds)))
    runs = {case.name: own for case, own in zip(batch, in_turn)}
    print("\n| Work | Seconds (range) | CPU seconds | Peak MB | Ratio (range) |\n|---|---|---|---|---|")
    for case in batch:
        own = runs[case.name]
        # Taken within each round, so that a slow spell of the machine weighs on both sides.
        ratios = [mine.seconds / other.seconds for mine, other in zip(own, runs.get(case.against, ()))]
        cpu, peak = median(run.cpu_seconds for run in own), max(run.peak_mb for run in own)
        ratio = f"{spread(ratios)} × {case.against}" if ratios else ""
        print(f"| {case.name} | {spread([run.seconds for run in own])} | {cpu:.2f} | {peak:.0f} | {ratio} |")


def spread(values: Sequence[float]) -> str:
    return f"{median(values):.2f} ({min(values):.2f}–{max(values):.2f})"


def extremes(scratch: Path) -> None:
    """Run one 1 GB transcript and one 100 MB line under the memory cap."""
    parts = [path.read_bytes() for path in sorted(ROOT.glob("tests/recordings/claude/.claude/projects/*/*.jsonl"))]
    laps = range(10**9 // sum(map(len, parts)))
    start, end = json.dumps({"type": "user", "message": {"content": "@"}}).encode().split(b"@")
    contents = {
        "one 1 GB transcript": (part.replace(b'"toolu_', b'"toolu_%d' % lap) for lap in laps for part in parts),
        "one 100 MB line": iter([start, *[b"x" * 10**6] * 100, end, b"\n"]),
    }
    home = scratch / "extremes"
    path = home / ".claude" / "projects" / "large" / "large.jsonl"
    path.parent.mkdir(parents=True)
    print("\n| Under a 1 GiB memory cap | Seconds | Peak MB |\n|---|---|---|")
    for name, content in contents.items():
        with open(path, "wb") as file:
            file.writelines(content)
        run = measure(Case(name, script(home, "retro.py", "all"), home), capped=True)
        print(f"| {name} | {run.seconds:.2f} | {run.peak_mb:.0f} |", flush=True)


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("home", nargs="?", type=lambda path: Path(path).expanduser().resolve(), metavar="HOME")
    add("--sizes", type=int, nargs="*", default=[100, 1000], metavar="MB", help="of the clones; none skips them")
    add("--rounds", type=int, default=5)
    add("--extremes", action="store_true", help="also try one 1 GB transcript and one 100 MB line")
    add("--work", type=Path, default=ROOT / ".venv" / "bench", metavar="DIR", help="for ccusage and the clones")
    args = parser.parse_args(argv)
    if min([args.rounds, *args.sizes]) < 1:
        parser.error("--rounds and --sizes take numbers above 0")
    if args.home and not megabytes(args.home):
        parser.error(f"{args.home} has no .jsonl transcripts under {', '.join(FOLDERS)}")
    return args


def main(argv: Sequence[str] | None = None) -> int:
    args = parse(argv)
    args.work.mkdir(parents=True, exist_ok=True)
    ccusage = install_ccusage(args.work.resolve())
    with tempfile.TemporaryDirectory(dir=args.work) as folder:
        scratch, sizes = Path(folder).resolve(), sorted(set(args.sizes))
        source = args.home or cloned(recordings(scratch / "recordings"), min(sizes, default=100), scratch / "source")
        home = linked(source, [source / name for name in FOLDERS if (source / name).is_dir()], scratch / "home")
        peer = CCUSAGE if ccusage else "no ccusage (needs npm)"
        print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores, {peer}, {args.rounds} rounds")
        print(f"{megabytes(home):.0f} MB in {len(transcripts(home))} files", flush=True)
        if compressed := transcripts(home, "*.zst"):
            print(f"The retro also reads {len(compressed)} compressed files, which the baseline does not.")
        compare(cases(home, ccusage) + (growth_cases(source, sizes, scratch) if sizes else []), args.rounds)
        if args.extremes:
            extremes(scratch)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
