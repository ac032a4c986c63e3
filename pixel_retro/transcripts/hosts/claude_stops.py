"""The texts with which Claude Code refuses a call or cuts it short."""

from pixel_retro.transcripts.vocabulary import Family, Outcome

# (pattern at the start of an error result, outcome, family, the line to report)
STOPS = (
    (r"The user doesn't want to take this action", Outcome.DENIED, Family.SIBLING, "cancelled with another call"),
    (r"(?:<tool_use_error>)?(?:Sibling tool call errored|Cancelled: parallel tool call)", Outcome.INTERRUPTED, Family.SIBLING, "cancelled with another call"),
    (r"The user doesn't want to proceed|User rejected", Outcome.DENIED, Family.REFUSED_BY_USER, "refused by the user"),
    (r"(?:Exit code \d+\n)?(?:\[Request interrupted by user|Interrupted by user)", Outcome.INTERRUPTED, Family.INTERRUPTED, "interrupted by the user"),
    (r"[^\n]{0,200}denied by the Claude Code auto mode classifier", Outcome.DENIED, Family.REFUSED_BY_RULE, "refused by auto mode"),
    (r"(?s:Permission (?:to use|for this) .*? (?:has been|was) denied)|[^\n]{1,300} was blocked\. For security|(?:<tool_use_error>)?File is in a directory that is denied", Outcome.DENIED, Family.REFUSED_BY_RULE, "refused by a permission rule"),
    (r"This (?:Bash )?command (?:requires approval|contains multiple operations)|Claude requested permissions", Outcome.DENIED, Family.NEEDS_APPROVAL, "needs an approval that nobody could give"),
    (r"(?:Exit code \d+\n)?Command timed out after", Outcome.TIMEOUT, Family.TIMEOUT, "timed out"),
    (r"(?s:Exit code 137\n.*?This command was cut off)", Outcome.INTERRUPTED, Family.KILLED, "the client was stopped"),
)  # fmt: skip
HOOK_REFUSAL = (
    r"(?s)(?:PreToolUse:\S+ hook (?:blocking )?error|\w+ operation blocked by hook):\s*(?:- )?(?:\[[^\n]*?\]: )?(.*)"
)
FEEDBACK = r"(?s)(?:reason for the rejection|the user said):\s*(.+)"
OUTAGE = r"[^\n]{1,300} auto mode (?:cannot|could not) determine the safety"
NEVER_RAN = frozenset(
    {
        Family.REFUSED_BY_USER,
        Family.REFUSED_BY_RULE,
        Family.REFUSED_BY_HOOK,
        Family.NEEDS_APPROVAL,
        Family.SIBLING,
        Family.OUTAGE,
    }
)
