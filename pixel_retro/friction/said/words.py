"""The sentences about what a person keeps saying."""

from pixel_retro.report.language import Sentences

TITLES: Sentences = {
    "request": "You keep asking: {said}",
    "preference": "You keep having to say: {said}",
    "answer": "The agent keeps asking what you answer the same way: {said}",
    "link": "You keep handing the agent a link (…/{kind}/…) to look into",
    "red_check": "You bring back a failing check after the agent has finished",
    "review": "You pass review comments to the agent by hand",
}






NOT_LISTED: Sentences = {
    "go_ahead": "{count} go-aheads such as “yes”",
    "scripted": "{count} written by a program",
    "resend": "{count} sent again",
    "button": "{count} pasted by a button",
    "off_topic": "{count} off the topic",
}
