"""What an ordinary retro says of experiments: which are due, and which findings they cover already."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from lib import Refused, store
from lib.window import iso
from pixel_retro.friction.model import Finding, Trial
from pixel_retro.transcripts.scope import Scope

if TYPE_CHECKING:
    from pixel_retro.followup.experiments.model import Experiment
    from pixel_retro.followup.reports import Status


def annotate(findings: Sequence[Finding], scope: Scope, warnings: list[str]) -> list[Status]:
    """Mark the covered findings, and return the experiments that are due, each with a `line`. Nothing is written."""
    try:
        if not store.exists(os.path.join(scope.state, "experiments")):
            return []
    except Refused as why:
        warnings.append(str(why))
        return []
    from pixel_retro.followup.experiments import files, observe, status  # most retros never get this far

    experiments, damaged = files.read_all(scope.state)
    warnings += damaged
    for experiment in experiments:
        if not experiment.locked_verdict:
            for finding in findings:
                if not finding.example.dropped and observe.covers(experiment.watch, finding):
                    _mark(finding, experiment)
    due = [one for one in experiments if one.is_due(scope.now) and status.is_wanted(one, scope)]
    observe.bring_up_to_date(due, scope, warnings, since_tally=True)
    return [status.entry(experiment, scope) for experiment in due]


def _mark(finding: Finding, experiment: Experiment) -> None:
    from pixel_retro.report.language import tr

    since = sum(item.time >= experiment.start for item in finding.occurrences)
    finding.extras["experiment"] = {"slug": experiment.slug, "start": iso(experiment.start), "occurrences_since": since}
    finding.experiment = Trial(experiment.slug, experiment.title, experiment.start)
    finding.remarks.append(
        tr("Occurrences since the experiment started: {count} of {total}.", count=since, total=len(finding.occurrences))
    )
