"""What an ordinary retro says of experiments: which are due, and which findings they cover already."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from lib import Refused, store
from pixel_retro.followup.items import Trial
from pixel_retro.friction.model import Finding
from pixel_retro.transcripts.scope import Scope

if TYPE_CHECKING:
    from pixel_retro.followup.reports import Status


def under_way(findings: Sequence[Finding], scope: Scope, warnings: list[str]) -> tuple[dict[str, Trial], list[Status]]:
    """Return the experiment that covers each finding, by its id, and the experiments that are due."""
    try:
        if not store.exists(os.path.join(scope.state, "experiments")):
            return {}, []
    except Refused as why:
        warnings.append(str(why))
        return {}, []
    from pixel_retro.followup.experiments import files, observe, status  # most retros never get this far

    experiments, damaged = files.read_all(scope.state)
    warnings += damaged
    trials = {
        finding.id: Trial(experiment.slug, experiment.title, experiment.start)
        for experiment in experiments
        for finding in findings
        if not experiment.locked_verdict and not finding.example.dropped and observe.covers(experiment.watch, finding)
    }
    due = [one for one in experiments if one.is_due(scope.now) and status.is_wanted(one, scope)]
    observe.bring_up_to_date(due, scope, warnings, since_tally=True)
    return trials, [status.entry(experiment, scope) for experiment in due]
