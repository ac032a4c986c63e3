"""What a report says of a fix that is written already, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.phrases import Phrases

WRITTEN: Phrases = {
    "proposal": ("Already written at {place}, so the rule is present but not met. Do not repeat it: enforce it with a hook or a check, tried with `verify.py hook`.", "Déjà écrit dans {place} : la règle est présente mais non respectée. Ne pas la répéter : l'imposer par un hook ou une vérification, à essayer avec `verify.py hook`."),
    "also": ("Also written at {places}.", "Écrit aussi dans {places}."),
    "skill": ("A skill is read only when it triggers, so the agent may not have seen the line.", "Une skill n'est lue que lorsqu'elle se déclenche : l'agent n'a peut-être pas vu la ligne."),
    "not_loaded": ("{agents} may not load that file; check this first.", "{agents} ne charge peut-être pas ce fichier ; à vérifier d'abord."),
    "newer": ("The file changed after the last occurrence; if the line is that new, give it time first.", "Le fichier a changé après la dernière occurrence ; si la ligne est aussi récente, lui laisser d'abord le temps d'agir."),
    "elsewhere": ("That is the current repository; the calls ran in folders that are not on this machine.", "Il s'agit du dépôt courant ; les appels ont eu lieu dans des dossiers absents de cette machine."),
    "partly": ("{count} of {total} occurrences are in repositories where no such line was found.", "{count} occurrences sur {total} viennent de dépôts où aucune ligne de ce genre n'a été trouvée."),
}  # fmt: skip
