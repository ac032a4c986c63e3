"""The session retro's sentences, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.phrases import Phrases

SESSION: Phrases = {
    "heading": ("pixel-retro · session {ref} · {window}", "pixel-retro · session {ref} · {window}"),
    "named": ("The session you named, in {repo}.", "La session indiquée, dans {repo}."),
    "environment": ("The current session, as named by {variable}, in {repo}.", "La session en cours, d'après {variable}, dans {repo}."),
    "newest": ("No host names a running session, so this is the newest in this folder ({repo}).", "Aucun hôte n'indique de session en cours ; voici la plus récente de ce dossier ({repo})."),
    "not_found": ("{variable} names a session that has no transcript in the folders read; it was not used", "{variable} désigne une session sans transcription dans les dossiers lus ; elle est ignorée"),
    "subagents_only": ("the session's own transcript is missing; only its subagents were read", "la transcription de la session est absente ; seuls ses sous-agents ont été lus"),
    "damaged_others": ("other transcripts not read whole: {count}; earlier counts may be low (`recall.py status` names them)", "autres transcriptions lues en partie : {count} ; les comptes antérieurs sont peut-être trop bas (`recall.py status` les nomme)"),
    "read": ("Human turns: {humans}; subagents: {subagents}; compactions: {compactions}; earlier sessions compared: {earlier}.", "Tours humains : {humans} ; sous-agents : {subagents} ; compactages : {compactions} ; sessions antérieures comparées : {earlier}."),
    "fork": ("Forked from {origin}; what came before is counted there.", "Dérivée de {origin} ; ce qui précède est compté là-bas."),
    "copied": ("Its first {lines} lines are copied from an earlier session, and are counted there.", "Ses {lines} premières lignes sont copiées d'une session antérieure, et comptées là-bas."),
    "moments": ("Moments", "Moments"),
    "human": ("human", "humain"),
    "correction": ("correction?", "correction ?"),
    "subagent": ("subagent", "sous-agent"),
    "compaction": ("compaction", "compactage"),
    "approval": ("approval", "approbation"),
    "api_error": ("API error", "erreur d'API"),
    "subagent_text": ("starts; {calls}", "démarre ; {calls}"),
    "compaction_text": ("what came before left the agent's memory here", "ce qui précède sort ici de la mémoire de l'agent"),
    "approval_text": ("a call waited {seconds} s for a person", "un appel a attendu une personne {seconds} s"),
    "worked": ("(the agent then worked for {minutes} min)", "(l'agent a ensuite travaillé {minutes} min)"),
    "again": ("(also in earlier sessions)", "(déjà vu dans des sessions antérieures)"),
    "then": ("then", "puis"),
    "earlier": ("Also in earlier sessions: {times} in {sessions} ({refs}).", "Déjà vu auparavant : {times} dans {sessions} ({refs})."),
    "first_time": ("Not seen in earlier sessions.", "Absent des sessions antérieures."),
    "judge_correction": ("Read the ref. If it asks for something that holds beyond this task, make that a check or a rule.", "Lire la référence. Si la demande vaut au-delà de cette tâche, en faire une vérification ou une règle."),
    "judge": ("Give each moment one cause: missing, present but not met, tool gap, a skill's advice, or one-off. Nothing has been changed.", "Donner à chaque moment une cause : règle absente, présente mais non respectée, lacune d'un outil, conseil d'une skill, ou cas isolé. Rien n'a été modifié."),
    "clean": ("No friction counted in {calls}. Unless a moment above says otherwise: {verdict}.", "Aucune friction comptée sur {calls}. Sauf si un moment ci-dessus dit le contraire : {verdict}."),
    "verdict": ("no setup change warranted", "aucun changement de configuration justifié"),
    "incomplete": ("No friction counted in {calls}, but part of the session could not be read; see the warnings.", "Aucune friction comptée sur {calls}, mais une partie de la session est illisible ; voir les avertissements."),
}  # fmt: skip
