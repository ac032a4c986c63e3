"""Draft an approved experiment's files in the current repository. Nothing that exists is changed."""

from __future__ import annotations

import json
import os

from lib import Refused, store
from lib.window import day_of
from pixel_retro.followup.experiments import status
from pixel_retro.followup.experiments.model import Experiment, Form, count
from pixel_retro.report.language import tr
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.hosts.table import HOSTS
from pixel_retro.transcripts.scope import Scope


def write(experiment: Experiment, scope: Scope) -> list[str]:
    """Write the four-part plan and, for a skill, the start of its SKILL.md. Return the paths written."""
    root = repos.checkout_of(scope.cwd)
    if not root:
        raise Refused(f"{scope.cwd} is not in a git repository; run scaffold from the one that the change is for")
    drafts = {experiment.plan_path or f"docs/experiments/{experiment.slug}.md": _plan(experiment)}
    if experiment.form == Form.SKILL:
        place = experiment.artifact_path or f".agents/skills/{experiment.slug}"
        place = place if place.endswith(".md") else os.path.join(place, "SKILL.md")
        drafts[place] = _skill(experiment, os.path.basename(os.path.dirname(place)) or experiment.slug)
    targets = {_inside(root, path, scope): text for path, text in drafts.items()}
    new = [path for path in targets if not os.path.lexists(path)]
    if not new:
        raise Refused(f"already there, and left as it is: {', '.join(targets)}")
    for path in new:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        store.create(path, targets[path])
    return new


def _inside(root: str, path: str, scope: Scope) -> str:
    """Resolve a path, refusing one that leaves the repository or enters an agent's own folder (a home kept in git)."""

    def is_under(folder: str) -> bool:
        return target.startswith(os.path.join(os.path.realpath(os.path.expanduser(folder)), ""))

    target = os.path.realpath(os.path.join(root, os.path.expanduser(path)))
    homes = (os.path.expanduser("~"), *scope.homes)
    global_folders = [os.path.join(home, ".agents") for home in homes]
    for host in HOSTS.values():
        global_folders += [host.config.path(home, moved) for home in homes for moved in (dict[str, str](), os.environ)]
    if not is_under(root) or any(map(is_under, global_folders)):
        raise Refused(f"{path} is outside the repository, or in an agent's global folder; nothing was written")
    return target


def _plan(experiment: Experiment) -> str:
    return tr(
        "# {title}\n\nExperiment `{slug}` ({form}), from {start}.\n\n## Problem\n\n{fingerprints}\n\n## Evidence"
        "\n\nIt occurred in {before.friction} of the {before.opportunities} sessions that attempted the job"
        " in the 30 days before.\n\n{refs}\n\n## Change\n\n{hypothesis}\n{artifact}\n## Success signal\n\nAmong "
        "sessions that attempt {jobs}, the share with this friction falls by half or more.\nIt is checked "
        "at 7, 30 and 90 days with `experiments.py list`.\n",
        title=experiment.title,
        slug=experiment.slug,
        form=experiment.form,
        start=day_of(experiment.start),
        fingerprints="\n".join(f"    {fingerprint}" for fingerprint in experiment.watch.fingerprints),
        before=count(experiment.before.values()),
        refs="\n".join(f"- {ref}" for ref in experiment.evidence),
        hypothesis=experiment.hypothesis,
        artifact=f"\n`{experiment.artifact_path}`\n" if experiment.artifact_path else "",
        jobs=status.quoted(experiment.watch.jobs),
    )


def _skill(experiment: Experiment, name: str) -> str:
    description = json.dumps(experiment.title, ensure_ascii=False)  # JSON's quoting is valid YAML
    return (
        f"---\nname: {name}\ndescription: {description}\n---\n\n<!-- experiment: {experiment.slug} -->\n\n"
        f"# {experiment.title}\n\n{experiment.hypothesis}\n"
    )
