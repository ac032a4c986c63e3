"""A public draft's sentences, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.phrases import Phrase, Phrases


class Public(Phrases):
    notice = Phrase("Drafts for a public tracker. `_` stands for what was removed. Read them before you post; nothing has been sent.", "Brouillons pour un suivi public. `_` remplace ce qui a été retiré. À relire avant publication ; rien n'a été envoyé.")
    read = Phrase("Counted by pixel-retro {version} in {sessions} and {calls}.", "Compté par pixel-retro {version} sur {sessions} et {calls}.")
    warnings = Phrase("warnings left out because they can name files: {count}; run without --public to read them", "avertissements omis car ils peuvent nommer des fichiers : {count} ; relancer sans --public pour les lire")
    nothing = Phrase("Nothing to draft.", "Rien à rédiger.")
    more = Phrase("Findings not drafted: {count}; --top N or --finding ID brings them in.", "Constats sans brouillon : {count} ; --top N ou --finding ID les ajoute.")
    field = Phrase("- **{label}:** {text}", "- **{label} :** {text}")
    recovery = Phrase("What worked", "Ce qui a marché")
    kind = Phrase("Kind", "Type")
    version = Phrase("Version", "Version")
    earlier = Phrase("earlier: {times} in {sessions}", "auparavant : {times} dans {sessions}")
    not_quoted = Phrase("(a person's words, not quoted)", "(propos d'une personne, non cités)")
    said = Phrase("The user has to say the same thing again and again", "L'utilisateur doit redire sans cesse la même chose")
    said_fix = Phrase("Write it down once, as an instruction, a skill or a hook.", "L'écrire une fois, dans une instruction, une skill ou un hook.")
    written = Phrase("The instructions say so already, and are not followed: enforce it with a hook or a check.", "Les instructions le disent déjà, sans effet : l'imposer par un hook ou une vérification.")
