"""What a report says of a fix that is written already, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.phrases import Phrase, Phrases


class Written(Phrases):
    also = Phrase("Also written at {places}.", "Écrit aussi dans {places}.")
    skill = Phrase("A skill is read only when it triggers, so the agent may not have seen the line.", "Une skill n'est lue que lorsqu'elle se déclenche : l'agent n'a peut-être pas vu la ligne.")
    not_loaded = Phrase("{agents} may not load that file; check this first.", "{agents} ne charge peut-être pas ce fichier ; à vérifier d'abord.")
    newer = Phrase("The file changed after the last occurrence; if the line is that new, give it time first.", "Le fichier a changé après la dernière occurrence ; si la ligne est aussi récente, lui laisser d'abord le temps d'agir.")
    elsewhere = Phrase("That is the current repository; the calls ran in folders that are not on this machine.", "Il s'agit du dépôt courant ; les appels ont eu lieu dans des dossiers absents de cette machine.")
    partly = Phrase("{count} of {total} occurrences are in repositories where no such line was found.", "{count} occurrences sur {total} viennent de dépôts où aucune ligne de ce genre n'a été trouvée.")
