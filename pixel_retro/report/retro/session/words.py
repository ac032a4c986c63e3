"""The session retro's sentences, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.language import Sentences

SESSION: Sentences = {
    "named": "The session you named, in {repo}.",
    "environment": "The current session, as named by {variable}, in {repo}.",
    "newest": "No host names a running session, so this is the newest in this folder ({repo}).",
    "not_found": "{variable} names a session that has no transcript in the folders read; it was not used",
    "read": "Your messages: {humans}; subagents: {subagents}; compactions: {compactions}; earlier sessions compared: {earlier}.",
    "fork": "Forked from {origin}; what came before is counted there.",
    "moments": "What happened",
    "human": "you",
    "problem": "problem",
    "correction": "correction?",
    "subagent": "subagent",
    "compaction": "compaction",
    "approval": "approval",
    "api_error": "API error",
    "subagent_text": "starts; {calls}",
    "compaction_text": "what came before left the agent's memory here",
    "approval_text": "a call waited {seconds} s for a person",
    "worked": "(the agent then worked for {minutes} min)",
    "said_earlier": "(you also said this earlier, in {sessions}: {refs})",
    "then": "then",
    "earlier": "Also in earlier sessions: {times} in {sessions} ({refs}).",
    "judge": "Give each moment one cause: missing, present but not met, tool gap, a skill's advice, or one-off. Nothing has been changed.",
    "clean": "No problem counted in {calls}. Unless a moment above says otherwise: {verdict}.",
    "verdict": "no setup change warranted",
    "incomplete": "No problem counted in {calls}, but part of the session could not be read; see the warnings.",
}
