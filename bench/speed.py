"""Time a first and a later retro beside plain JSON decoding and ccusage, in one interleaved batch. POSIX only.

Each HOME holds Claude Code transcripts, which are copied, so that no program sees the settings beside them. Without
one, the bundled recordings are cloned, which flatters the retro. docs/speed.md has the current figures.

Examples:
  make bench BENCH_HOME=$HOME
  python3 bench/speed.py ~ --against f30e0fb --rounds 9 --sizes 50 500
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
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ".claude/projects"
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
    prepare: Callable[[], object] = tuple  # runs before it, untimed


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float  # of all its processes
    peak_mb: float  # of the largest single process


def transcripts(home: Path) -> list[Path]:
    return sorted(path for path in (home / FOLDER).rglob("*.jsonl") if path.is_file())


def megabytes(home: Path) -> float:
    return sum(path.stat().st_size for path in transcripts(home)) / 1e6


def copied(source: Path, paths: Sequence[Path], home: Path) -> Path:
    for path in paths:
        copy = home / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)
    return home


def sampled(source: Path, size: float, home: Path) -> Path:
    """Make a home of about `size` MB of transcripts, drawn at random but always the same."""
    paths = transcripts(source)
    random.Random(0).shuffle(paths)
    before = itertools.accumulate((path.stat().st_size for path in paths), initial=0)
    return copied(source, [path for path, taken in zip(paths, before) if taken < size * 1e6], home)


def cloned(source: Path, size: float, home: Path) -> Path:
    amplify = [sys.executable, str(ROOT / "bench" / "amplify.py"), str(source), str(home)]
    subprocess.run([*amplify, "--megabytes", str(size), "--end", END], check=True, stdout=subprocess.DEVNULL)
    return home


def checked_out(revision: str, folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.run(["git", "-C", ROOT, "archive", revision], check=True, stdout=subprocess.PIPE).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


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


def script(home: Path, line: str, root: Path = ROOT) -> list[str]:
    name, *arguments = line.split()
    return [sys.executable, str(root / name), *arguments, "--home", str(home)]


def forget(home: Path) -> None:
    shutil.rmtree(home / ".cache", ignore_errors=True)


def twenty_checks(home: Path) -> str:
    """Write them where the commands run, and return the file's name."""
    steps = itertools.product(("run git commit", "run git push", "stop", "edit ."), "go make npm mise uv".split())
    checks = [
        {"id": f"c{number}", "rule": "A rule.", "when": when, "needs": f"run {program} ", "after": r"edit \.\w+$"}
        for number, (when, program) in enumerate(steps)
    ]
    (home / "checks.json").write_text(json.dumps(checks))
    return "checks.json"


def cases(home: Path, ccusage: str | None, other: Path | None) -> list[Case]:
    """Each round empties the cache, and then goes as a retro does: every command finds what those before it left."""
    baseline, retro, search = "json.loads on every line", "retro.py all", "recall.py search error"
    files = sorted(transcripts(home), key=lambda path: path.stat().st_size)
    typical = next(path for path in files[len(files) // 2 :] if "subagents" not in path.parts)
    evidence = f"recall.py evidence --ref claude:{typical.stem}#1"
    audit = f"audit.py --checks {twenty_checks(home)}"

    def ours(name: str, line: str, against: str = baseline, prepare: Callable[[], object] = tuple) -> Case:
        return Case(name, script(home, line), home, against, prepare)

    found = [Case(baseline, [sys.executable, "-c", BASELINE, str(home / FOLDER)], home)]
    if ccusage:
        found.append(Case("ccusage", [ccusage, "daily", "--offline", "--json"], home, baseline))
    if other:
        found += [Case(f"{line}, {other.name}", script(home, line, other), home, baseline) for line in (search, retro)]
    return [
        *found,
        ours("first retro", retro, f"{retro}, {other.name}" if other else baseline, partial(forget, home)),
        ours("later retro", retro),
        ours("later retro, one new session", retro, prepare=typical.touch),  # a changed file is read as a new one is
        ours("first said", "recall.py said all"),
        ours("later said", "recall.py said all"),
        ours("later said, one new session", "recall.py said all", prepare=typical.touch),
        ours("first evidence", evidence),
        ours("later evidence", evidence),
        ours("first audit, twenty checks", audit),
        ours("later audit, twenty checks", audit),
        ours("first search", search),
        ours("later search", search),
    ]


def growth_cases(source: Path, sizes: Sequence[int], scratch: Path) -> list[Case]:
    """Every size is made of the same sessions, so that only their number differs."""
    sample = sampled(source, sizes[0], scratch / "sample")
    unit = megabytes(sample) * max(round(sizes[0] / megabytes(sample)), 1)
    found: list[Case] = []
    for size in sizes:
        home = cloned(sample, unit * size / sizes[0], scratch / f"clones-{size}")
        for name, prepare in (("first", partial(forget, home)), ("later", tuple)):
            label, smaller = f"{name} retro, {megabytes(home):.0f} MB of clones", found[-2].name if found[1:] else ""
            found.append(Case(label, script(home, "retro.py all"), home, smaller, prepare))
    return found


def measure(case: Case, capped: bool = False) -> Run:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))

    case.prepare()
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
        run = measure(Case(name, script(home, "retro.py all"), home), capped=True)
        print(f"| {name} | {run.seconds:.2f} | {run.peak_mb:.0f} |", flush=True)


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("homes", nargs="*", type=lambda path: Path(path).expanduser().resolve(), metavar="HOME")
    add("--sizes", type=int, nargs="*", default=[100, 1000], metavar="MB", help="of the clones; none skips them")
    add("--against", metavar="REVISION", help="also time this revision of pixel-retro")
    add("--rounds", type=int, default=5)
    add("--extremes", action="store_true", help="also try one 1 GB transcript and one 100 MB line")
    add("--work", type=Path, default=ROOT / ".venv" / "bench", metavar="DIR", help="for ccusage and the clones")
    args = parser.parse_args(argv)
    if min([args.rounds, *args.sizes]) < 1:
        parser.error("--rounds and --sizes take numbers above 0")
    for home in args.homes:
        if not transcripts(home):
            parser.error(f"{home} has no .jsonl transcripts under {FOLDER}")
    return args


def main(argv: Sequence[str] | None = None) -> int:
    args = parse(argv)
    args.work.mkdir(parents=True, exist_ok=True)
    ccusage = install_ccusage(args.work.resolve())
    with tempfile.TemporaryDirectory(dir=args.work) as folder:
        scratch, sizes = Path(folder).resolve(), sorted(set(args.sizes))
        home = scratch / "home"
        for source in args.homes:
            copied(source, transcripts(source), home)
        if not args.homes:
            cloned(ROOT / "tests" / "recordings" / "claude", min(sizes, default=100), home)
        other = checked_out(args.against, scratch / args.against.replace("/", "-")) if args.against else None
        peer = CCUSAGE if ccusage else "no ccusage (needs npm)"
        print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores, {peer}, {args.rounds} rounds")
        print(f"{megabytes(home):.0f} MB in {len(transcripts(home))} files", flush=True)
        compare(cases(home, ccusage, other) + (growth_cases(home, sizes, scratch) if sizes else []), args.rounds)
        kept = sum(path.stat().st_size for path in (home / ".cache").rglob("*") if path.is_file())
        print(f"\nThe cache holds {kept / 1e6:.0f} MB.")
        if args.extremes:
            extremes(scratch)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
