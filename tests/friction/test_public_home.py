"""Real people's transcripts against their model-made labels. They are not in the repository, so this may skip."""

import json
import shlex

import pytest
from support import PUBLIC, events, run, run_json

pytestmark = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public transcripts are not beside the checkout")


def labels():
    return json.loads((PUBLIC / "labels.json").read_text("utf-8"))


def test_every_labelled_friction_is_reported():
    ref_of = {event["id"]: event["ref"] for event in events("all", "--home", PUBLIC) if event["type"] == "call"}
    report = run_json("retro.py", "all", "--all", "--home", PUBLIC)
    items = report["findings"] + report["also_seen"]
    for friction in labels()["frictions"]:
        refs = {ref_of[hit["call_id"]] for hit in friction["hits"] if hit["call_id"] in ref_of}  # polls are not calls
        assert max(len(refs & set(item["refs"])) for item in items) * 2 >= len(refs), friction["description"]
    assert [item["occurrences"] for item in items if item["title"].startswith("The sandbox blocks")] == [
        7 + 6
    ]  # writes, and network
    benign = {ref_of.get(call["call_id"]) for group in labels()["benign_failures"] for call in group["calls"]}
    assert not [ref for item in report["findings"] for ref in item["refs"] if ref in benign]
    _, script, *arguments = shlex.split(report["findings"][0]["recount"])
    assert len(run(script, *arguments).stdout.splitlines()) == report["findings"][0]["occurrences"]


def test_human_turns_and_corrections():
    turns = labels()["turns"]
    humans = [event for event in events("all", "--home", PUBLIC) if event["type"] == "human"]
    assert len(humans) == len(turns)
    flagged = [event for event in humans if event["correction"]]
    right = [
        e
        for e in flagged
        if any(t["correction"] and t["line"] == e["turn"] and e["session"] in t["file"] for t in turns)
    ]
    assert len(right) / len(flagged) >= 0.8
