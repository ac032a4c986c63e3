"""The sentences of experiments and of the snapshot, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.language import Sentences

WHY: Sentences = {
    "early": "it is too early: the first verdict comes after 7 days",
    "no_opportunities": "no session has done this kind of work since the change",
    "job_gone": "sessions go on, but none does this kind of work any more",
    "thin_baseline": "fewer than 5 sessions did this kind of work in the 30 days before the change",
    "thin": "fewer than 5 sessions have done this kind of work since the change",
    "chance": "chance could explain the difference",
    "rose": "it got worse, by more than chance explains",
    "fell": "the problem fell by half or more, and chance does not explain it",
    "fell_somewhat": "the problem fell by more than chance explains, but is still common",
    "nearly_always": "over nine sessions in ten still have the problem",
    "not_halved": "no effect shows, and there are enough sessions to rule out a fall by half",
}

SENTENCES: Sentences = {
    "line": "{slug} (day {days}): failed in {before.friction} of {before.opportunities} sessions before, {after.friction} of {after.opportunities} after: {verdict}",
    "locked": "locked as {verdict}",
    "thin_baseline": "Fewer than 5 sessions did this kind of work in the 30 days before the change, so no effect can be shown.",
    "covered_since": "Occurrences since the experiment started: {count} of {total}.",
    "none": "No experiments in {folder}. `experiments.py plan --help` shows how to register one.",
    "label_change": "Change",
    "label_why": "Why",
    "label_counted": "Counted",
    "label_caveat": "Caveat",
    "label_next": "Next",
    "change": "{before:.0%} → {after:.0%} of sessions; allowing for chance, between {low:+.0f} and {high:+.0f} points ({level:.1%} interval)",
    "counted": "sessions that attempted {jobs}, in {repos}{agents}",
    "all_repos": "any repository",
    "ready": "Notes saved in the last 30 days: {count}, enough for a deep retro.",
    "undecided": "after 90 days the counts settle nothing. Leave it open for more sessions, or judge for yourself and close it with `{command}` (adopted if it helped, ignored if not)",
}

QUESTIONS: Sentences = {
    "look_into": "{line}. Was the change loaded in those sessions, and met at the moment it matters? Look, then record a verdict.",
    "lock": "{line}. Did anything else change around {start} that would explain the counts? If not, record the verdict.",
    "unexercised": "{line}. Is the job still done, under a name other than {jobs}?",
    "came_back": "“{title}” was seen again after the experiment {slug} was locked as adopted ({ref}). Is the fix still in place?",
    "uncovered": "“{title}” is in {sessions} ({ref}), and no proposal or experiment covers it. What is the smallest fix?",
    "skill": "“{title}” is in {sessions} ({ref}), though the installed skill {skill} mentions `{tool}`. Did that skill load, and is its advice right?",
    "proposal": "`{fingerprint}` was suggested on {date}, and is in {sessions} of this window. Accept, reject or defer it?",
    "corrections": "Possible corrections: {total} in {sessions} ({refs}). Read them: is a rule missing, or present but not met?",
    "once": "“{title}” is in one session only, but cost {turns} ({ref}). Could it happen again?",
    "next": "The note of {date} planned: “{text}”. Was it done, and did it help?",
    "theme": "“{word}” is in what failed in {count} notes, the last of {date}. Is there one cause behind them?",
    "undecided": "{line}. The counts settle nothing after 90 days. Does the user want to keep the change, or undo it?",
}



