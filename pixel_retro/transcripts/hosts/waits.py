"""Split the time from a call to its result into running and waiting for a person's approval.

`held` is the part of that time in which nothing else happened: a call that queues behind another waits for no one.
"""

from __future__ import annotations

import re

from lib.shell import Shell, Stage
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands
from pixel_retro.transcripts.events import Approval, Call
from pixel_retro.transcripts.vocabulary import Action, Outcome

PROMPT_SECONDS = 2.0  # a shorter delay is the host's own
_QUICK_SECONDS = 10.0  # a read or a search may take this long, with its hooks
_INSTANT = frozenset("cd pwd echo printf true test [ ls which mkdir touch chmod basename dirname diff".split())
_MAY_BE_INSTANT = _INSTANT | commands.READERS | commands.SEARCHERS | {"git", "for", "if", "env", "command", "rtk"}
_INSTANT_GIT = frozenset("show diff log status branch rev-parse ls-files add".split())


def approved(call: Call, waited: float, seconds: float | None) -> None:
    """A person said yes, after at least `waited`. `seconds` is None where the rest cannot be told apart."""
    call.approval, call.waited, call.seconds, call.exact = Approval.APPROVED, waited, seconds, seconds is not None


def approved_sometime(call: Call, held: float) -> None:
    """A person said yes, and the host does not say when."""
    if held <= PROMPT_SECONDS or _is_instant(call):
        approved(call, held, 0.0)
    else:
        approved(call, 0.0, None)


def never_ran(call: Call, held: float, by_person: bool) -> None:
    call.seconds, call.exact = 0.0, True
    call.approval, call.waited = (Approval.REFUSED, held) if by_person else (Approval.NONE, 0.0)


def unknown(call: Call) -> None:
    """Claim neither: `seconds` stays as an upper bound."""
    if (call.seconds or 0.0) > PROMPT_SECONDS:
        call.approval, call.exact = Approval.UNKNOWN, False


def retract(call: Call) -> None:
    """Take back an approval that a delay suggested, since nothing showed that the person was ever asked."""
    call.approval, call.waited, call.exact = Approval.UNKNOWN, 0.0, False
    call.seconds = (call.ended or call.time) - call.time


def infer(call: Call, held: float, limit: float = 0.0, edits_ask: bool = True) -> None:
    """Where the host records no approval, only a delay that the call itself cannot explain may be a wait."""
    if (call.seconds or 0.0) <= PROMPT_SECONDS or call.action == Action.WAIT:
        return
    patience = PROMPT_SECONDS if call.action == Action.EDIT and edits_ask else _QUICK_SECONDS
    if held <= PROMPT_SECONDS and call.action != Action.SHELL and _is_instant(call):
        call.seconds = held
    elif _needs_no_approval(call):
        unknown(call)
    elif held > patience and call.outcome not in (Outcome.TIMEOUT, Outcome.INTERRUPTED) and _is_instant(call):
        approved(call, held, 0.0)
    elif limit and held > limit + _QUICK_SECONDS:
        approved(call, held - limit, limit if call.outcome == Outcome.TIMEOUT else None)
    elif call.outcome != Outcome.TIMEOUT or not limit:
        unknown(call)


def _needs_no_approval(call: Call) -> bool:
    """No host asks before it looks inside the working folder."""
    path = call.target if call.action == Action.READ else call.where.partition(" ")[0]
    inside = f"{repos.joined(call.cwd, path)}/".startswith(f"{repos.tidy_path(call.cwd)}/")
    return inside and call.action in (Action.READ, Action.SEARCH)


def _is_instant(call: Call) -> bool:
    if call.action == Action.SHELL:
        first = call.command.partition(" ")[0]
        if first.isalpha() and first.islower() and first not in _MAY_BE_INSTANT and call.shell == Shell.POSIX:
            return False  # spares parsing the line
        return bool(call.stages) and all(map(_ends_at_once, call.stages))
    return call.action in (Action.READ, Action.EDIT, Action.SEARCH)


def _ends_at_once(stage: Stage) -> bool:
    if stage.program == "git":
        return not _INSTANT_GIT.isdisjoint(commands.subcommands(stage)[:1])
    if stage.program == "tail":
        return not {"-f", "-F", "--follow"}.intersection(stage.argv)
    if commands.is_search(stage):  # a walk through a tree takes as long as the tree is large
        return "grep" in stage.program and not any(re.match(r"-[a-zA-Z]*[rR]|--recursive", word) for word in stage.argv)
    return stage.program in _INSTANT or stage.program in commands.READERS or stage.program in commands.SEARCHERS
