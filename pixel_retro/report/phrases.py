"""How a sentence is declared and said, and the retro's own sentences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple


class Phrase(NamedTuple):
    """A sentence in both languages.

    >>> Phrase("{count} left", "encore {count}")("fr", count=2)
    'encore 2'
    """

    en: str
    fr: str

    def __call__(self, lang: str, /, **values: object) -> str:
        return self[lang == "fr"].format(**values)


class _Table(type):
    def __getitem__(cls, name: str) -> Phrase:
        phrase: Phrase = vars(cls)[name]
        return phrase

    def __contains__(cls, name: str) -> bool:
        return isinstance(vars(cls).get(name), Phrase)

    def __iter__(cls) -> Iterator[str]:
        return filter(cls.__contains__, vars(cls))


class Phrases(metaclass=_Table):
    """A table of sentences. Say one by its name, which mypy checks; use `Table[value]` where data picks it."""


class Report(Phrases):
    sample = Phrase("SAMPLE: an invented home bundled with pixel-retro, not your transcripts.", "EXEMPLE : un dossier inventé fourni avec pixel-retro, pas vos transcriptions.")
    heading = Phrase("pixel-retro · {window}", "pixel-retro · {window}")
    all_time = Phrase("all time", "toute la période")
    only_tool = Phrase("only {tool}", "{tool} seulement")
    only_repo = Phrase("only {repo}", "{repo} seulement")
    coverage = Phrase("Coverage", "Couverture")
    fresh = Phrase("{sessions}, {calls}, last activity {last}", "{sessions}, {calls}, dernière activité {last}")
    stale = Phrase("stale: nothing in this window, last activity {last}", "inactif : rien dans cette période, dernière activité {last}")
    absent = Phrase("no transcripts found", "aucune transcription trouvée")
    never = Phrase("unknown", "inconnue")
    skipped = Phrase("{lines} skipped", "lignes ignorées : {count}")
    unreadable = Phrase("{files} unreadable", "fichiers illisibles : {count}")
    pixel_line = Phrase("{version}; {logs} read", "{version} ; journaux d'actions lus : {count}")
    pixel_missing = Phrase("not on PATH", "absent du PATH")
    no_transcripts = Phrase("No transcripts found. Looked in: {folders}. Use --home DIR for another place, or see a sample with `retro.py --demo`.", "Aucune transcription trouvée. Dossiers examinés : {folders}. Utilisez --home DIR pour un autre emplacement, ou voyez un exemple avec `retro.py --demo`.")
    window_too_old = Phrase("the window starts before the oldest {agent} transcript ({oldest}); earlier work is not covered", "la période commence avant la plus ancienne transcription de {agent} ({oldest}) ; ce qui précède n'est pas couvert")
    quiet = Phrase("No activity in this window. Try a longer one, such as 30d or all.", "Aucune activité dans cette période. Essayez-en une plus longue, comme 30d ou all.")
    nothing = Phrase("No friction to report in {sessions} and {calls}: no change warranted.", "Aucune friction à signaler sur {sessions} et {calls} : aucun changement justifié.")
    findings = Phrase("Findings", "Constats")
    facts = Phrase("{kind} · score {score} · {confidence} confidence", "{kind} · score {score} · confiance {confidence}")
    high = Phrase("high", "élevée")
    low = Phrase("low", "faible")
    regression = Phrase("regression: it came back after being marked fixed", "régression : revenu après avoir été marqué corrigé")
    symptom = Phrase("Symptom", "Symptôme")
    evidence = Phrase("Evidence", "Preuves")
    recovery = Phrase("Recovery", "Reprise")
    route = Phrase("Route", "Route (lente)")
    proposal = Phrase("Proposal", "Proposition")
    effort = Phrase("Effort", "Effort")
    recount = Phrase("Recount", "Recompter")
    note = Phrase("Note", "Note")
    counts = Phrase("{occurrences} in {sessions}, {repos}{agents}; cost {turns}", "{occurrences} dans {sessions}, {repos}{agents} ; coût {turns}")
    more = Phrase("and {count} more", "et {count} de plus")
    not_quoted = Phrase("(said in another repository, so not quoted; open the ref)", "(dit dans un autre dépôt, donc non cité ; ouvrez la référence)")
    no_recovery = Phrase("none seen", "aucune observée")
    recovered = Phrase("{count} of {total} {how}", "{count} sur {total} {how}")
    also_seen = Phrase("Also seen", "Vu aussi")
    dropped = Phrase("Dropped", "Écarté")
    omitted = Phrase("and {count} more; --all lists them", "et {count} de plus ; --all les affiche")
    omitted_once = Phrase("and {count} more seen only once; --all lists them", "et {count} de plus, vus une seule fois ; --all les affiche")
    seen_once = Phrase("{count} seen only once", "{count} vus une seule fois")
    experiments_due = Phrase("Experiments due", "Expériences à trancher")
    recount_others = Phrase("Recount any of these by its [id]:", "Pour recompter l'un d'eux par son [id] :")
    list_dropped = Phrase("--all lists each with its id and refs", "--all détaille chacun, avec son id et ses références")
    open_ref = Phrase("Open a ref:", "Ouvrir une référence :")
    only_once = Phrase("Nothing happened more than once: no change warranted.", "Rien ne s'est produit plus d'une fois : aucun changement justifié.")
    nothing_new = Phrase("Nothing new in {sessions} and {calls}; the ledger holds the rest.", "Rien de nouveau sur {sessions} et {calls} ; le reste est au registre.")
    question = Phrase("Which of these should be implemented? Nothing has been changed.", "Lesquels faut-il mettre en œuvre ? Rien n'a été modifié.")

# Each noun as "singular/plural".
class Nouns(Phrases):
    session = Phrase("session/sessions", "session/sessions")
    call = Phrase("call/calls", "appel/appels")
    line = Phrase("line/lines", "ligne/lignes")
    file = Phrase("file/files", "fichier/fichiers")
    log = Phrase("action log/action logs", "journal d'actions/journaux d'actions")
    occurrence = Phrase("occurrence/occurrences", "occurrence/occurrences")
    repo = Phrase("repo/repos", "dépôt/dépôts")
    turn = Phrase("turn/turns", "tour/tours")

class Slow(Phrases):
    read = Phrase("{logs} read; reads over {limit} ms: {slow}; left out as pixel's own tests: {tests}", "{logs} ; lectures de plus de {limit} ms : {slow} ; écartées (tests de pixel) : {tests}")
    group = Phrase("{calls}, {total} ms in all, worst {worst} ms", "{calls}, {total} ms au total, pire {worst} ms")


def pick(lang: str, phrases: type[Phrases], key: str, /, **values: object) -> str:
    """Return a phrase from a table, filled in."""
    return phrases[key][lang == "fr"].format(**values)


def say(lang: str, key: str, /, **values: object) -> str:
    return pick(lang, Report, key, **values)


def count(lang: str, number: int, noun: str, nouns: type[Phrases] = Nouns) -> str:
    """Write a number with its noun.

    >>> count("en", 1, "repo"), count("fr", 2, "repo")
    ('1 repo', '2 dépôts')
    """
    plural = number > 1 or (number == 0 and lang != "fr")
    return f"{number} {nouns[noun][lang == 'fr'].split('/')[plural]}"
