"""The sentences that only pages have, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.phrases import Phrase, Phrases


class Page(Phrases):
    by_day = Phrase("Problems by day", "Problèmes par jour")
    trend = Phrase("When", "Quand")
    day_note = Phrase("How many times anything listed here came up, by day in your time zone.", "Nombre de fois où un élément de cette page s'est produit, par jour dans votre fuseau horaire.")
    days_note = Phrase("How many times anything listed here came up; each column is {days} days.", "Nombre de fois où un élément de cette page s'est produit ; chaque colonne couvre {days} jours.")
    warnings = Phrase("Warnings: {count}", "Avertissements : {count}")
    fingerprints = Phrase("Matched as", "Reconnu par")
    own_scale = Phrase("Each bar is that pull request's whole span.", "Chaque barre couvre toute la durée de sa pull request.")
    known = Phrase("median of {known} of {count}", "médiane de {known} sur {count}")
    before = Phrase("before: {value}, {sessions}", "avant : {value}, {sessions}")
    after = Phrase("after: {value}, {sessions}", "après : {value}, {sessions}")
    experiments = Phrase("Experiments", "Expériences")
