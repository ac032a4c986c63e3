"""The sentences that only pages have, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.phrases import Phrases

PAGE: Phrases = {
    "by_day": ("Friction by day", "Frictions par jour"),
    "day_note": ("Occurrences of the findings and of those also seen, by UTC day.", "Occurrences des constats et des « vu aussi », par jour UTC."),
    "days_note": ("Occurrences of the findings and of those also seen; each column is {days} days.", "Occurrences des constats et des « vu aussi » ; chaque colonne couvre {days} jours."),
    "warnings": ("Warnings: {count}", "Avertissements : {count}"),
    "refs": ("Refs", "Références"),
    "fingerprints": ("Fingerprints", "Empreintes"),
    "own_scale": ("Each bar is that pull request's whole span.", "Chaque barre couvre toute la durée de sa pull request."),
    "known": ("median of {known} of {count}", "médiane de {known} sur {count}"),
    "before": ("before: {value}, {sessions}", "avant : {value}, {sessions}"),
    "after": ("after: {value}, {sessions}", "après : {value}, {sessions}"),
    "experiments": ("Experiments", "Expériences"),
}  # fmt: skip
