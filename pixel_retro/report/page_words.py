"""The sentences that only pages have, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.language import Sentences

PAGE: Sentences = {
    "by_day": "Problems by day",
    "warnings": "Warnings: {count}",
    "fingerprints": "Matched as",
    "before": "before: {value}, {sessions}",
    "after": "after: {value}, {sessions}",
    "experiments": "Experiments",
}
