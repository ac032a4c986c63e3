"""The narrowest sandbox setting that lets blocked work through, and what it opens up."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from pixel_retro.friction.model import Finding
from pixel_retro.report.language import tr
from pixel_retro.transcripts.vocabulary import Family

_MAX_PLACES = 5
# Only what tools can download or build again is made writable: never keys, settings or programs.
_CACHE = re.compile(
    r"~/(?:(?:Library/Caches|\.cache)/[\w+-][\w.+-]*|\.npm|\.cargo/(?:registry|git)|go/pkg/mod|\.gradle/caches"
    r"|\.m2/repository|\.nuget/packages|\.bun/install/cache|(?:Library|\.local/share)/pnpm/store"
    r"|Library/Developer/Xcode/DerivedData)(?![\w.-])"
)


class Needs(NamedTuple):
    blocked: list[str]  # every place that the errors point at, commonest first
    caches: list[str]
    network: bool
    localhost: bool


class Setting(NamedTuple):
    file: str
    text: str
    opens: str  # a sentence


def needs_of(finding: Finding) -> Needs:
    places: Counter[str] = Counter()
    caches: Counter[str] = Counter()
    for item in finding.occurrences[-200:]:
        if item.family == Family.SANDBOX_NETWORK:
            continue
        if path := re.search(r"(?<![\w.:/])(?:/[\w.@+-]+){2,}", item.error):
            place = re.sub(r"^/(?:home|Users)/[^/]+|^/root(?=/)", "~", path[0])
            folder = re.match(r".*?/(?:Caches|\.cache)/[^/]+|~/\.[^/]+(?=/)(?!.*\.sock$)", place)
            cache = _CACHE.match(place)
            places[".git" if "/.git/" in place else (folder or cache or [place])[0]] += 1
            caches.update([cache[0]] if cache else [])
        elif re.search(r"\b(?:bind|listen)\b", item.error):
            places["localhost"] += 1
    network = any(item.family == Family.SANDBOX_NETWORK for item in finding.occurrences)
    blocked = [place for place, _ in places.most_common(_MAX_PLACES)]
    return Needs(blocked, sorted(caches), network, "localhost" in places)


def _for_codex(needs: Needs) -> Setting | None:
    network = needs.network or needs.localhost  # it has no setting for local ports alone
    lines = [f"writable_roots = {json.dumps(needs.caches)}"] * bool(needs.caches) + ["network_access = true"] * network
    opens = [tr("Commands can then write to those caches, which your own builds also read.")] * bool(needs.caches) + [
        tr("Every command can then reach the whole network without asking, and could send your code out.")
    ] * network
    text = "\n".join(["[sandbox_workspace_write]", *lines])
    return Setting("~/.codex/config.toml", text, " ".join(opens)) if lines else None


def _for_claude(needs: Needs) -> Setting | None:
    values: dict[str, object] = {"filesystem": {"allowWrite": needs.caches}} if needs.caches else {}
    values |= {"network": {"allowLocalBinding": True}} if needs.localhost else {}
    opens = [tr("Commands can then write to those caches, which your own builds also read.")] * bool(needs.caches) + [
        tr("Commands can then listen on local ports.")
    ] * needs.localhost
    return Setting(".claude/settings.local.json", json.dumps({"sandbox": values}), " ".join(opens)) if values else None


_SETTINGS: dict[str, Callable[[Needs], Setting | None]] = {"codex": _for_codex, "claude": _for_claude}


def settings_for(finding: Finding) -> list[Setting]:
    needs = needs_of(finding)
    return [found for agent in finding.agents if agent in _SETTINGS and (found := _SETTINGS[agent](needs))]
