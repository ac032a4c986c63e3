"""The sentences of a drafted change."""

from pixel_retro.report.language import Sentences

SKILL: Sentences = {
    "review": "Fetch the review comments on this branch's pull request, check each against the code, and fix those that are right.",
    "how": "Give each command the arguments that the task needs, and leave out a step that does not apply.",
    "run": "Run `{command}`.",
    "follow": "Follow the skill `{command}`.",
    "call": "Use the tool `{command}`.",
    "start": "In {host}, type `{typed}` in place of the request.",
}


