"""The sentences of a drafted proposal, as (English, French)."""

from pixel_retro.report.phrases import Phrase, Phrases


class Drafting(Phrases):
    evidence = Phrase("## Evidence", "## Preuves")
    scope = Phrase("- Scope: window {window}; seen in {repos}", "- Périmètre : période {window} ; vu dans {repos}")
    sources = Phrase("- Sources checked: {count} transcripts; instruction files: {files}", "- Sources consultées : {count} transcriptions ; fichiers d'instructions : {files}")
    skills = Phrase("- Installed skills: {skills}; skills merely present elsewhere were not looked for", "- Skills installés : {skills} ; ceux qui sont seulement présents ailleurs n'ont pas été cherchés")
    refs = Phrase("- Refs: {refs}", "- Références : {refs}")
    none = Phrase("none", "aucun")
    summary = Phrase("## Summary", "## Résumé")
    counts = Phrase("{title} (occurrences: {occurrences}, sessions: {sessions}).", "{title} (occurrences : {occurrences}, sessions : {sessions}).")
    worked = Phrase("What worked: {recovery}.", "Ce qui a fonctionné : {recovery}.")
    nothing_worked = Phrase("No next step was seen that worked.", "Aucune suite ayant fonctionné n'a été vue.")
    weak = Phrase("The evidence is weak: a change needs two sessions, or one incident of high cost. No change is proposed.", "Les preuves sont faibles : un changement demande deux sessions, ou un incident très coûteux. Aucun changement n'est proposé.")
    no_rule = Phrase("The evidence drafts no rule, so no change to instructions is proposed.", "Les preuves ne dictent aucune règle ; aucun changement d'instructions n'est donc proposé.")
    written = Phrase("The rule is already at {place}, and was not met: it takes a hook or a check, not another line.", "La règle figure déjà dans {place} et n'a pas été suivie : il faut un hook ou une vérification, pas une ligne de plus.")
    changes = Phrase("## Changes", "## Modifications")
    tag = Phrase("(experiment: {slug})", "(expérience : {slug})")
    rationale = Phrase("## Rationale", "## Justification")
    cost = Phrase("It cost {turns} turns, and nothing in the files checked says this. One line, read at the start of each session, is the smallest change to instructions.", "Cela a coûté {turns} tours, et rien dans les fichiers consultés ne le dit. Une ligne, lue au début de chaque session, est le plus petit changement d'instructions.")
    plan = Phrase("## Plan", "## Plan")
    steps = Phrase("1. The user approves the diff.\n2. Apply it with `verify.py proposal FILE --apply`.\n3. If the user agrees, track it as the experiment `{slug}`; success is that this stops: {fingerprint}", "1. L'utilisateur approuve le diff.\n2. L'appliquer avec `verify.py proposal FILE --apply`.\n3. Avec son accord, le suivre comme expérience `{slug}` ; le succès est la fin de : {fingerprint}")
