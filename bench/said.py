"""Time the retro and `recall.py said` on invented homes of more and more turns.

Ten times the turns should take at most about twelve times the time.

Examples:
  python3 bench/said.py
  python3 bench/said.py --turns 1000 10000 --runs 5
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TURNS_PER_SESSION = 10
VOCABULARY = 8000
COMMANDS = {"retro": ("retro.py", "all", "--json"), "said": ("recall.py", "said", "all")}


def prompts() -> Iterator[str]:
    """Yield prose whose words are as unevenly used as real ones; a fifth of it repeats a habit, with a word changed."""
    chance = random.Random(1)
    words = ["".join(chance.choices("bcdfklmprtvz", k=3) + chance.choices("aiou", k=2)) for _ in range(VOCABULARY)]
    weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(VOCABULARY)))

    def clause(least: int, most: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(least, most)))

    habits = [clause(2, 5) for _ in range(40)]
    while True:
        parts = [clause(2, 8) for _ in range(chance.randint(1, 3))]
        if chance.random() < 0.2:
            parts[-1] = f"{chance.choice(habits)} {clause(0, 1)}"
        yield chance.choice((", ", ". ")).join(parts)


def write_home(home: Path, turns: int) -> None:
    folder, said = home / ".claude" / "projects" / "-work-shop", prompts()
    folder.mkdir(parents=True)
    for number in range(turns // TURNS_PER_SESSION):
        session = f"{number:08x}-0000-4000-8000-000000000000"
        with open(folder / f"{session}.jsonl", "w", encoding="utf-8") as file:
            for turn in range(TURNS_PER_SESSION):
                stamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(1_700_000_000 + 3600 * number + 60 * turn))
                answer = {"content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"}
                for role, message in (("user", {"content": next(said)}), ("assistant", answer)):
                    place = {"cwd": "/work/shop", "sessionId": session, "uuid": f"{number}-{turn}-{role}"}
                    record = {"type": role, "message": {"role": role, **message}, "timestamp": stamp, **place}
                    print(json.dumps(record, separators=(",", ":")), file=file)


def measure(home: Path, script: str, *arguments: str) -> tuple[float, float]:
    """Return one run's seconds of processor time, and the megabytes of its largest process."""
    argv = [sys.executable, str(ROOT / script), *arguments, "--home", str(home)]
    child = subprocess.Popen(argv, env={"HOME": str(home), "LANG": "C.UTF-8"}, cwd=home, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{script} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, nargs="+", default=[500, 5000, 50_000])
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts; default 3")
    args = parser.parse_args()
    last: dict[str, float] = {}
    for turns in args.turns:
        with tempfile.TemporaryDirectory() as folder:
            write_home(Path(folder), turns)
            for name, command in COMMANDS.items():
                seconds, megabytes = min(measure(Path(folder), *command) for _ in range(args.runs))
                growth = f"  {seconds / last[name]:.1f} times the last" if name in last else ""
                print(f"{name:<6}{turns:>7} turns {seconds:7.2f} s {megabytes:5.0f} MB{growth}", flush=True)
                last[name] = seconds


if __name__ == "__main__":
    main()
