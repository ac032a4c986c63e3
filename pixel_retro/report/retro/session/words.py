"""The session retro's sentences, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.phrases import Phrase, Phrases


class Session(Phrases):
    heading = Phrase("pixel-retro · session {ref} · {window}", "pixel-retro · session {ref} · {window}")
    named = Phrase("The session you named, in {repo}.", "La session indiquée, dans {repo}.")
    environment = Phrase("The current session, as named by {variable}, in {repo}.", "La session en cours, d'après {variable}, dans {repo}.")
    newest = Phrase("No host names a running session, so this is the newest in this folder ({repo}).", "Aucun hôte n'indique de session en cours ; voici la plus récente de ce dossier ({repo}).")
    not_found = Phrase("{variable} names a session that has no transcript in the folders read; it was not used", "{variable} désigne une session sans transcription dans les dossiers lus ; elle est ignorée")
    subagents_only = Phrase("the session's own transcript is missing; only its subagents were read", "la transcription de la session est absente ; seuls ses sous-agents ont été lus")
    damaged_others = Phrase("other transcripts not read whole: {count}; earlier counts may be low (`recall.py status` names them)", "autres transcriptions lues en partie : {count} ; les comptes antérieurs sont peut-être trop bas (`recall.py status` les nomme)")
    read = Phrase("Your messages: {humans}; subagents: {subagents}; compactions: {compactions}; earlier sessions compared: {earlier}.", "Vos messages : {humans} ; sous-agents : {subagents} ; compactages : {compactions} ; sessions antérieures comparées : {earlier}.")
    fork = Phrase("Forked from {origin}; what came before is counted there.", "Dérivée de {origin} ; ce qui précède est compté là-bas.")
    copied = Phrase("Its first {lines} lines are copied from an earlier session, and are counted there.", "Ses {lines} premières lignes sont copiées d'une session antérieure, et comptées là-bas.")
    moments = Phrase("What happened", "Ce qui s'est passé")
    human = Phrase("you", "vous")
    problem = Phrase("problem", "problème")
    correction = Phrase("correction?", "correction ?")
    subagent = Phrase("subagent", "sous-agent")
    compaction = Phrase("compaction", "compactage")
    approval = Phrase("approval", "approbation")
    api_error = Phrase("API error", "erreur d'API")
    subagent_text = Phrase("starts; {calls}", "démarre ; {calls}")
    compaction_text = Phrase("what came before left the agent's memory here", "ce qui précède sort ici de la mémoire de l'agent")
    approval_text = Phrase("a call waited {seconds} s for a person", "un appel a attendu une personne {seconds} s")
    worked = Phrase("(the agent then worked for {minutes} min)", "(l'agent a ensuite travaillé {minutes} min)")
    again = Phrase("(also in earlier sessions)", "(déjà vu dans des sessions antérieures)")
    said_earlier = Phrase("(you also said this earlier, in {sessions}: {refs})", "(vous l'avez déjà dit auparavant, dans {sessions} : {refs})")
    then = Phrase("then", "puis")
    earlier = Phrase("Also in earlier sessions: {times} in {sessions} ({refs}).", "Déjà vu auparavant : {times} dans {sessions} ({refs}).")
    first_time = Phrase("Not seen in earlier sessions.", "Absent des sessions antérieures.")
    judge = Phrase("Give each moment one cause: missing, present but not met, tool gap, a skill's advice, or one-off. Nothing has been changed.", "Donner à chaque moment une cause : règle absente, présente mais non respectée, lacune d'un outil, conseil d'une skill, ou cas isolé. Rien n'a été modifié.")
    clean = Phrase("No problem counted in {calls}. Unless a moment above says otherwise: {verdict}.", "Aucun problème compté sur {calls}. Sauf si un moment ci-dessus dit le contraire : {verdict}.")
    verdict = Phrase("no setup change warranted", "aucun changement de configuration justifié")
    incomplete = Phrase("No problem counted in {calls}, but part of the session could not be read; see the warnings.", "Aucun problème compté sur {calls}, mais une partie de la session est illisible ; voir les avertissements.")
