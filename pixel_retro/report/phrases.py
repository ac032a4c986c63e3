"""The retro's sentences, as (English, French)."""

from __future__ import annotations

Phrases = dict[str, tuple[str, str]]

REPORT: Phrases = {
    "sample": ("SAMPLE: an invented home bundled with pixel-retro, not your transcripts.", "EXEMPLE : un dossier inventé fourni avec pixel-retro, pas vos transcriptions."),
    "heading": ("pixel-retro · {window}", "pixel-retro · {window}"),
    "all_time": ("all time", "toute la période"),
    "only_tool": ("only {tool}", "{tool} seulement"),
    "only_repo": ("only {repo}", "{repo} seulement"),
    "coverage": ("Coverage", "Couverture"),
    "fresh": ("{sessions}, {calls}, last activity {last}", "{sessions}, {calls}, dernière activité {last}"),
    "stale": ("stale: nothing in this window, last activity {last}", "inactif : rien dans cette période, dernière activité {last}"),
    "absent": ("no transcripts found", "aucune transcription trouvée"),
    "never": ("unknown", "inconnue"),
    "skipped": ("{lines} skipped", "lignes ignorées : {count}"),
    "unreadable": ("{files} unreadable", "fichiers illisibles : {count}"),
    "pixel_line": ("{version}; {logs} read", "{version} ; journaux d'actions lus : {count}"),
    "pixel_missing": ("not on PATH", "absent du PATH"),
    "no_transcripts": ("No transcripts found. Looked in: {folders}. Use --home DIR for another place, or see a sample with `retro.py --demo`.", "Aucune transcription trouvée. Dossiers examinés : {folders}. Utilisez --home DIR pour un autre emplacement, ou voyez un exemple avec `retro.py --demo`."),
    "window_too_old": ("the window starts before the oldest {agent} transcript ({oldest}); earlier work is not covered", "la période commence avant la plus ancienne transcription de {agent} ({oldest}) ; ce qui précède n'est pas couvert"),
    "quiet": ("No activity in this window. Try a longer one, such as 30d or all.", "Aucune activité dans cette période. Essayez-en une plus longue, comme 30d ou all."),
    "nothing": ("No friction to report in {sessions} and {calls}: no change warranted.", "Aucune friction à signaler sur {sessions} et {calls} : aucun changement justifié."),
    "findings": ("Findings", "Constats"),
    "facts": ("{kind} · score {score} · {confidence} confidence", "{kind} · score {score} · confiance {confidence}"),
    "high": ("high", "élevée"),
    "low": ("low", "faible"),
    "regression": ("regression: it came back after being marked fixed", "régression : revenu après avoir été marqué corrigé"),
    "symptom": ("Symptom", "Symptôme"),
    "evidence": ("Evidence", "Preuves"),
    "recovery": ("Recovery", "Reprise"),
    "route": ("Route", "Route (lente)"),
    "proposal": ("Proposal", "Proposition"),
    "effort": ("Effort", "Effort"),
    "recount": ("Recount", "Recompter"),
    "note": ("Note", "Note"),
    "counts": ("{occurrences} in {sessions}, {repos}{agents}; cost {turns}", "{occurrences} dans {sessions}, {repos}{agents} ; coût {turns}"),
    "more": ("and {count} more", "et {count} de plus"),
    "not_quoted": ("(said in another repository, so not quoted; open the ref)", "(dit dans un autre dépôt, donc non cité ; ouvrez la référence)"),
    "no_recovery": ("none seen", "aucune observée"),
    "recovered": ("{count} of {total} {how}", "{count} sur {total} {how}"),
    "also_seen": ("Also seen", "Vu aussi"),
    "dropped": ("Dropped", "Écarté"),
    "omitted": ("and {count} more; --all lists them", "et {count} de plus ; --all les affiche"),
    "omitted_once": ("and {count} more seen only once; --all lists them", "et {count} de plus, vus une seule fois ; --all les affiche"),
    "seen_once": ("{count} seen only once", "{count} vus une seule fois"),
    "experiments_due": ("Experiments due", "Expériences à trancher"),
    "recount_others": ("Recount any of these by its [id]:", "Pour recompter l'un d'eux par son [id] :"),
    "list_dropped": ("--all lists each with its id and refs", "--all détaille chacun, avec son id et ses références"),
    "open_ref": ("Open a ref:", "Ouvrir une référence :"),
    "only_once": ("Nothing happened more than once: no change warranted.", "Rien ne s'est produit plus d'une fois : aucun changement justifié."),
    "nothing_new": ("Nothing new in {sessions} and {calls}; the ledger holds the rest.", "Rien de nouveau sur {sessions} et {calls} ; le reste est au registre."),
    "question": ("Which of these should be implemented? Nothing has been changed.", "Lesquels faut-il mettre en œuvre ? Rien n'a été modifié."),
}  # fmt: skip

# Each noun as "singular/plural".
NOUNS: Phrases = {
    "session": ("session/sessions", "session/sessions"),
    "call": ("call/calls", "appel/appels"),
    "line": ("line/lines", "ligne/lignes"),
    "file": ("file/files", "fichier/fichiers"),
    "log": ("action log/action logs", "journal d'actions/journaux d'actions"),
    "occurrence": ("occurrence/occurrences", "occurrence/occurrences"),
    "repo": ("repo/repos", "dépôt/dépôts"),
    "turn": ("turn/turns", "tour/tours"),
}

RECOVERIES: Phrases = {
    "program": ("recovered with `{detail}`", "repris avec `{detail}`"),
    "runner": ("recovered by running it through `{detail}`", "repris en passant par `{detail}`"),
    "flag": ("recovered with `{detail}`", "repris avec `{detail}`"),
    "no_flag": ("recovered by dropping `{detail}`", "repris sans `{detail}`"),
    "env": ("recovered by setting {detail}", "repris en définissant {detail}"),
    "escalated": ("recovered by running outside the sandbox", "repris hors du bac à sable"),
    "fallback": ("fell back to `{detail}`", "repli sur `{detail}`"),
    "path": ("found the file in `{detail}`", "fichier trouvé dans `{detail}`"),
    "folder": ("recovered by running it from `{detail}`", "repris depuis `{detail}`"),
    "setup": ("recovered after `{detail}`", "repris après `{detail}`"),
    "retry": ("passed when run again unchanged", "réussi en relançant à l'identique"),
    "added": ("recovered by adding `{detail}`", "repris en ajoutant `{detail}`"),
    "changed": ("recovered with another form of the call", "repris avec une autre forme de l'appel"),
    "edited": ("passed after an edit", "réussi après une modification"),
    "reread": ("recovered by reading the file, then editing again", "repris en relisant le fichier avant de le modifier"),
    "reworded": ("recovered with a reworded edit", "repris avec une modification reformulée"),
}  # fmt: skip

REASONS: Phrases = {
    "answer": ("the exit code is an answer (no match, files differ, a probe)", "le code de sortie est une réponse (aucun résultat, fichiers différents, sondage)"),
    "work": ("a red test, build or lint run that the agent answered by editing: that is the work", "test, build ou lint rouge suivi d'une modification : c'est le travail"),
    "by_design": ("a refusal that is the tool's contract, and needed no workaround", "refus prévu par l'outil, sans contournement"),
    "sibling": ("cancelled because a parallel call failed or was refused", "annulé parce qu'un appel parallèle a échoué ou a été refusé"),
    "stopped": ("stopped by the agent itself", "arrêté par l'agent lui-même"),
    "killed": ("cut off when the client was stopped", "coupé à l'arrêt du client"),
    "own_command": ("the retro's own command", "commande de la rétro elle-même"),
    "throwaway": ("a slip in a script written on the spot", "erreur dans un script jetable"),
    "decision": ("refused once, by the user or a rule: a decision, not a pattern", "refusé une fois, par l'utilisateur ou une règle : une décision, pas une habitude"),
    "bare_interrupt": ("the user stopped a reply; no call shows what was wrong", "l'utilisateur a interrompu une réponse ; aucun appel ne dit pourquoi"),
    "deliberate_wait": ("a wait made on purpose; lead_time.py measures those", "attente volontaire ; lead_time.py les mesure"),
    "rarely_slow": ("long only once or twice, perhaps while awaiting approval", "long une ou deux fois seulement, peut-être en attente d'approbation"),
    "fast_in_log": ("pixel's own log shows a fast answer", "le journal de pixel montre une réponse rapide"),
    "test_suite": ("pixel's own test suite, which leaked into an action log", "la suite de tests de pixel, qui a écrit dans un journal d'actions"),
    "environment": ("the set-up, not this tool", "l'environnement, pas cet outil"),
    "ledger": ("shown less than 7 days ago and not grown since; `ledger.py --list` has the answers", "présenté il y a moins de 7 jours, sans hausse depuis ; `ledger.py --list` donne les réponses"),
}  # fmt: skip

SLOW: Phrases = {
    "read": ("{logs} read; reads over {limit} ms: {slow}; left out as pixel's own tests: {tests}", "{logs} ; lectures de plus de {limit} ms : {slow} ; écartées (tests de pixel) : {tests}"),
    "group": ("{calls}, {total} ms in all, worst {worst} ms", "{calls}, {total} ms au total, pire {worst} ms"),
}  # fmt: skip


def pick(lang: str, phrases: Phrases, key: str, /, **values: object) -> str:
    """Return a phrase from a table, filled in."""
    return phrases[key][lang == "fr"].format(**values)


def say(lang: str, key: str, /, **values: object) -> str:
    return pick(lang, REPORT, key, **values)


def count(lang: str, number: int, noun: str, nouns: Phrases = NOUNS) -> str:
    """Write a number with its noun.

    >>> count("en", 1, "repo"), count("fr", 2, "repo")
    ('1 repo', '2 dépôts')
    """
    plural = number > 1 or (number == 0 and lang != "fr")
    return f"{number} {nouns[noun][lang == 'fr'].split('/')[plural]}"
