"""Text that the agent types for us to store. It may repeat a secret of its session, bare."""

from __future__ import annotations

from lib import redact
from lib.window import DAY, Window
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.scan import scan
from pixel_retro.transcripts.scope import Scope, with_every_agent

RECENT_DAYS = 7


def recent_secrets(scope: Scope) -> redact.Secrets:
    """Return the secrets that the last week's sessions revealed, in any agent and repository."""
    recent = with_every_agent(scope)._replace(window=Window(scope.now - RECENT_DAYS * DAY, None), repo="", exclude=())
    return scan(recent, _nothing).secrets


def _nothing(_: Transcript) -> bool:
    return True
