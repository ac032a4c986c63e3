"""What a report says of a fix that is written already, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.language import Sentences

WRITTEN: Sentences = {
    "also": "Also written at {places}.",
    "skill": "A skill is read only when it triggers, so the agent may not have seen the line.",
    "not_loaded": "{agents} may not load that file; check this first.",
    "newer": "The file changed after the last occurrence; if the line is that new, give it time first.",
    "elsewhere": "That is the current repository; the calls ran in folders that are not on this machine.",
    "partly": "{count} of {total} occurrences are in repositories where no such line was found.",
}
