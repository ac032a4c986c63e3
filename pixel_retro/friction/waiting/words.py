"""The sentences of the retro's `time` section."""

from pixel_retro.report.phrases import Phrase, Phrases


class Waiting(Phrases):
    reads = Phrase("It only reads.", "Elle ne fait que lire.")
    reads_unsandboxed = Phrase("It only reads, and would run outside the sandbox.", "Elle ne fait que lire, et s'exécuterait hors du bac à sable.")
    checks = Phrase("The agent could then run the repository's own checks, and so its code, without asking.", "L'agent pourrait alors lancer les vérifications du dépôt, donc son code, sans demander.")
    refused = Phrase("No rule: it was refused at least once.", "Pas de règle : elle a été refusée au moins une fois.")
    not_known = Phrase("No rule: it is not known to only read or check.", "Pas de règle : on ne sait pas si elle se borne à lire ou à vérifier.")
    not_a_command = Phrase("No rule: rules are drafted only for shell commands that read or check.", "Pas de règle : seules les commandes shell qui lisent ou vérifient en reçoivent.")
    already_free = Phrase("No rule: it already reads without asking. The prompt was for something else in the line, such as another folder or a write.", "Pas de règle : elle lit déjà sans demander. La demande portait sur autre chose dans la ligne, comme un autre dossier ou une écriture.")
    unsandboxed = Phrase("No rule: it would run the repository's code outside the sandbox.", "Pas de règle : elle exécuterait le code du dépôt hors du bac à sable.")
    too_few = Phrase("No rule: a safe one would have spared fewer than {least} of these prompts.", "Pas de règle : une règle sûre aurait évité moins de {least} de ces demandes.")
    no_rules = Phrase("No rule: allow rules are not drafted for {agent}.", "Pas de règle : aucune règle d'autorisation n'est proposée pour {agent}.")
    capped = Phrase("One wait for approval counts for {minutes} minutes at most.", "Une attente d'approbation compte pour {minutes} minutes au plus.")
    untimed = Phrase("Prompts with no minutes: {count}. The transcript does not say when they were answered.", "Demandes sans durée : {count}. La transcription ne dit pas quand elles ont reçu leur réponse.")
    unclear = Phrase("Left out: {calls} of {seconds} s or more, where {agents} did not record whether the command was running or waiting.", "Non compté : {calls} de {seconds} s ou plus, où {agents} n'a pas noté si la commande tournait ou attendait.")
