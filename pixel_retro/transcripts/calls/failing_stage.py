"""Which stage of a failed command line is the one that failed."""

from __future__ import annotations

import re

from lib.shell import Stage, base_name
from pixel_retro.transcripts.calls import commands, pixel
from pixel_retro.transcripts.calls.error_line import Cause
from pixel_retro.transcripts.vocabulary import Family

_MAX_STAGES = 200
# Words by which an error gives away the program or the subcommand that it comes from.
_SIGNS = {
    "git": ("fatal: ", "(publickey"),
    "git add": ("pathspec", "ignored by"),
    "git push": ("rejected", "upstream", "(publickey"),
    "git commit": ("hook",),
    "docker": ("daemon",),
    "gh": ("GraphQL", "HTTP 4", "gh auth"),
}


def failed_stage(stages: tuple[Stage, ...], cause: Cause, output: str, exit_kept: bool = False) -> int:
    """Return the index of the stage that the error points at, else of the main one.

    With `exit_kept`, the line exited with an error, which a stage that feeds a pipe seldom causes.
    """
    if len(stages) < 2:
        return len(stages) - 1
    speaker = base_name(cause.subject if cause.family == Family.MISSING_PROGRAM else cause.line.partition(":")[0])
    said = {*re.findall(r"[\w./-]+", cause.line), *re.findall(r"\w+", cause.line)}
    main = commands.main_stage(stages)

    def evidence(index: int) -> tuple[int, bool, int]:
        stage = stages[index]
        name = commands.name(stage)
        points = 4 * (stage.program == speaker or (stage.program == "cd" and "cd:" in cause.line))
        points += 3 * (cause.family in (Family.TEST, Family.DIAGNOSTIC) and commands.is_check(stage))
        points += exit_kept and cause.family == Family.DIAGNOSTIC and commands.is_check(stage) and stage.then != "|"
        points += stage.program in pixel.PROGRAMS
        for key in {stage.program, name}:
            points += 2 * any(sign in cause.line for sign in _SIGNS.get(key, ()))
        helper = stage.program in commands.SCAFFOLDING or (stage.piped and commands.shows_data(stage))
        if not helper or stage.program in ("source", "."):
            points += (" " in name and name in cause.line) + any(
                len(word) > 2 and word in said for word in stage.argv[1:]
            )
            points += any(f"to {word}" in output[-2000:] for word in commands.subcommands(stage))
        return points, index == main, index

    return max(range(min(len(stages), _MAX_STAGES)), key=evidence)
