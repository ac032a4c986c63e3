"""The sentences that only pages have, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.phrases import Phrase, Phrases


class Page(Phrases):
    by_day = Phrase("Friction by day", "Frictions par jour")
    day_note = Phrase("Occurrences of the findings and of those also seen, by UTC day.", "Occurrences des constats et des « vu aussi », par jour UTC.")
    days_note = Phrase("Occurrences of the findings and of those also seen; each column is {days} days.", "Occurrences des constats et des « vu aussi » ; chaque colonne couvre {days} jours.")
    warnings = Phrase("Warnings: {count}", "Avertissements : {count}")
    refs = Phrase("Refs", "Références")
    fingerprints = Phrase("Fingerprints", "Empreintes")
    own_scale = Phrase("Each bar is that pull request's whole span.", "Chaque barre couvre toute la durée de sa pull request.")
    known = Phrase("median of {known} of {count}", "médiane de {known} sur {count}")
    before = Phrase("before: {value}, {sessions}", "avant : {value}, {sessions}")
    after = Phrase("after: {value}, {sessions}", "après : {value}, {sessions}")
    experiments = Phrase("Experiments", "Expériences")
