"""Text that the agent types for us to store. It may repeat a secret of its session, bare."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from lib.window import DAY, Window
from pixel_retro.transcripts import secrets
from pixel_retro.transcripts.scan import scan
from pixel_retro.transcripts.scope import Scope

RECENT_DAYS = 7


def secrets_in(texts: Sequence[str], scope: Scope) -> set[str]:
    """Return the secrets that the last week's sessions revealed, as far as these texts may hold them."""
    recent = scope._replace(window=Window(scope.now - RECENT_DAYS * DAY, None), repo="")
    return {value for _, found in scan(recent, partial(secrets.bearing_on, texts)).results for value in found}
