"""The sentences of lead time, adherence and slow pixel calls."""

from __future__ import annotations

from pixel_retro.report.language import Sentences, tr

MEASURES: Sentences = {
    "lead_time": "Lead time",
    "adherence": "Use of {tool}",
    "all_repos": "all repositories",
    "indexed_repos": "repositories where it is set up",
    "tool_repos": "repositories where it ran",
    "limits": "Limits",
    "elsewhere": "Pull requests in other repositories: {count}. --all-repos shows them.",
    "silent": "{ref}: a pull request may have been opened here, but no URL was recorded; not counted",
    "pull": "PR",
    "opened_at": "opened by this call",
    "earlier": "{count} earlier ones are counted but not listed; run it without --brief to see them.",
    "edit_to_open_s": "edit → open",
    "open_to_green_s": "open → green",
    "lead_time_s": "edit → green",
    "pushes_in_session": "pushes",
    "green": "green, undated",
    "red": "red",
    "pending": "pending",
    "none": "no checks",
    "unknown": "unknown",
    "span": "in all",
    "tool": "tools",
    "model": "model",
    "idle": "background",
    "human": "you",
    "total": "total",
    "approval": "Of your part, {time} is calls waiting for your approval.",
    "command": "command",
    "running": "running",
    "gh_missing": "gh is not on PATH (install it, or pass --no-gh)",
    "gh_logged_out": "gh is not logged in (run `gh auth login`)",
    "gh_offline": "gh is offline (no network, or a sandbox blocks it)",
    "gh_rate_limited": "gh has hit GitHub's rate limit (try later)",
    "gh_timeout": "gh did not answer in time (--gh-timeout allows longer)",
    "gh_not_found": "gh finds no such pull request (deleted, or not visible to this account)",
    "gh_unreadable": "gh's reply could not be read",
    "gh_failed": "gh failed: {detail}",
    "gh_other_host": "{detail} was not contacted (if you trust it, pass --gh-host {detail})",
    "tool_share": "tools' share",
    "model_share": "model's share",
    "idle_share": "background tasks' share",
    "human_share": "your share",
    "sessions": "Sessions",
    "reach": "Does it search with {tool}?",
    "trust": "Does it trust the answer?",
    "narrow": "Does it read only the lines it needs?",
    "callers": "Does it look up callers before editing?",
    "pixel_calls": "{tool} calls",
    "native_searches": "other searches, such as grep",
    "pixel_share": "{tool}'s share of searches",
    "sessions_with_search": "sessions that searched",
    "sessions_with_pixel": "sessions that used {tool}",
    "first_search_pixel": "sessions that asked {tool} first",
    "pixel_then_native": "{tool}, then another search",
    "reads": "file reads",
    "unbounded_reads": "reads with no line limit",
    "wide_reads": "reads limited to over 150 lines",
    "reads_after_pixel": "reads right after {tool}",
    "unbounded_after_pixel": "no line limit, after {tool}",
    "wide_after_pixel": "over 150 lines, after {tool}",
    "median_read_width_after_pixel": "median lines read after {tool}",
    "edit_sessions": "sessions that edited",
    "impact_before_edit": "callers looked up before editing",
    "compare": "{agent}: before and after {date}",
    "before": "before (sessions)",
    "after": "after (sessions)",
    "interval": "change, 95% interval",
    "too_few_to_tell": "too few to tell",
    "no_clear_change": "no clear change",
    "higher": "higher",
    "lower": "lower",
}



_LIMITS = {
    "lead_time": (
        "Green is when the checks of the latest commit passed, so a later push moves it. A pull request that is red, or unmerged with a check pending, has no time to green.",
        "Only the session that opened the pull request is shared out, from its first edit to the next pull request's first edit, or to the session's end. That is not the same time as edit → green.",
        "Your part includes your breaks. Background is time spent waiting for a background task: the most that other work could have filled, not a saving.",
        "Tasks differ, so compare one period with another, not one session with another.",
    ),
    "adherence": (
        "The counts show order, not intent: the search that follows may look for something else, and may be the right tool.",
        "A call counts even if it failed. Subagents are left out. A read is measured by the lines asked for, not the lines returned.",
        "Agents have different tools and prompts, so their counts are never added together.",
    ),
    "compare": (
        "Before and after shows a change, not its cause. It needs 5 sessions on each side, and about 1 measure in 20 moves by chance.",
    ),
}


def limits(topic: str) -> list[str]:
    return [tr(limit) for limit in _LIMITS[topic]]
