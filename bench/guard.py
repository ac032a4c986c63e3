"""Time a guard of twenty checks beside `python3 -c 'import json, re'`, in a short session and in one of 50 MB.

It should take at most three times as long.

Examples:
  python3 bench/guard.py --runs 100
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from pixel_retro.fixes.guard import hooks_for
from pixel_retro.setup.checks import files, guard

LINE = "cd web && make check 2>&1 | tail -5 && git add -A && git commit -m \"$(cat <<'EOF'\nFix the total\nEOF\n)\""
LIMIT = 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=40)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, files.PERSONAL_GUARDS)
        folder.mkdir(parents=True)
        shutil.copy(guard.__file__, folder)
        path = os.pathsep.join([os.path.dirname(sys.executable), os.defpath])
        env = {"HOME": scratch, "TMPDIR": scratch, "CLAUDE_PROJECT_DIR": scratch, "PATH": path}
        subprocess.run(["git", "init", "-q", scratch], env=env, check=True)
        hook = hooks_for("claude", scratch, shared=False)["PreToolUse"][0]["hooks"][0]["command"]
        for number in range(20):
            check = {"rule": "A rule.", "when": "run git commit", "needs": f"run make job{number}|tool{number}"}
            (folder / f"{number}.json").write_text(json.dumps(check))
        # Each starts through a shell, as a hook does.
        cases = {"baseline": ("python3 -c 'import json, re'; exit 0", Path())}
        for name, size in (("short session", 1000), ("50 MB session", 50 << 20)):
            transcript = Path(scratch, f"{size}.jsonl")
            transcript.write_text("{}\n" * (size // 3))
            cases[name] = hook, transcript
        seconds: dict[str, list[float]] = {name: [] for name in cases}
        for run in range(runs):
            for name, (command, transcript) in cases.items():
                call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": LINE}}
                event = {**call, "session_id": f"{name}{run}", "cwd": scratch, "transcript_path": str(transcript)}
                feed, start = json.dumps(event).encode(), time.perf_counter()
                done = subprocess.run(command, shell=True, input=feed, env=env, capture_output=True)
                seconds[name].append(time.perf_counter() - start)
                if name != "baseline" and b"deny" not in done.stdout:
                    raise SystemExit(f"the guard did not stop the commit: {done.stderr.decode()}")
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"{name:<14} {1000 * median:6.1f} ms  {median / medians['baseline']:.2f}×")
    return max(medians.values()) > LIMIT * medians["baseline"]


if __name__ == "__main__":
    raise SystemExit(main())
