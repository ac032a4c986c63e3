"""How a sentence is declared and said, and the sentences that reports share."""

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
    sample = Phrase("SAMPLE: made-up sessions that come with pixel-retro, not your own.", "EXEMPLE : des sessions inventées fournies avec pixel-retro, pas les vôtres.")
    heading = Phrase("pixel-retro · {window}", "pixel-retro · {window}")
    all_time = Phrase("all time", "toute la période")
    only_tool = Phrase("only {tool}", "{tool} seulement")
    only_repo = Phrase("only {repo}", "{repo} seulement")
    coverage = Phrase("What was read", "Ce qui a été lu")
    fresh = Phrase("{sessions}, {calls}, last used {last}", "{sessions}, {calls}, dernière utilisation {last}")
    fresh_words = Phrase("{sessions}, last used {last}; only your words, as it keeps no results of commands", "{sessions}, dernière utilisation {last} ; vos messages seulement, car il ne garde pas le résultat des commandes")
    stale = Phrase("not used in this period; last used {last}", "inutilisé sur cette période ; dernière utilisation {last}")
    absent = Phrase("no transcripts found", "aucune transcription trouvée")
    absent_agents = Phrase("No transcripts found for {agents}.", "Aucune transcription trouvée pour {agents}.")
    described = Phrase("its format is known from descriptions only", "son format n'est connu que par des descriptions")
    never = Phrase("unknown", "inconnue")
    skipped = Phrase("{lines} skipped", "lignes ignorées : {count}")
    unreadable = Phrase("{files} unreadable", "fichiers illisibles : {count}")
    pixel_line = Phrase("{version}; {logs} read", "{version} ; journaux d'actions lus : {count}")
    pixel_missing = Phrase("not on PATH", "absent du PATH")
    no_transcripts = Phrase("No transcripts found. Looked in: {folders}. Use --home DIR for another place, or see a sample with `retro.py --demo`.", "Aucune transcription trouvée. Dossiers examinés : {folders}. Utilisez --home DIR pour un autre emplacement, ou voyez un exemple avec `retro.py --demo`.")
    window_too_old = Phrase("the period starts before the oldest {agent} transcript ({oldest}); earlier work is not covered", "la période commence avant la plus ancienne transcription de {agent} ({oldest}) ; ce qui précède n'est pas couvert")
    not_quoted = Phrase("(said in another repository, so not quoted)", "(dit dans un autre dépôt, donc non cité)")
    recovered = Phrase("{count} of {total} {how}", "{count} sur {total} {how}")


# Each noun as "singular/plural".
class Nouns(Phrases):
    session = Phrase("session/sessions", "session/sessions")
    call = Phrase("tool call/tool calls", "appel d'outil/appels d'outil")
    line = Phrase("line/lines", "ligne/lignes")
    file = Phrase("file/files", "fichier/fichiers")
    log = Phrase("action log/action logs", "journal d'actions/journaux d'actions")
    occurrence = Phrase("occurrence/occurrences", "occurrence/occurrences")
    repo = Phrase("repository/repositories", "dépôt/dépôts")
    time = Phrase("time/times", "fois/fois")
    minute = Phrase("minute/minutes", "minute/minutes")
    turn = Phrase("turn/turns", "tour/tours")

def pick(lang: str, phrases: type[Phrases], key: str, /, **values: object) -> str:
    """Return a phrase from a table, filled in."""
    return phrases[key][lang == "fr"].format(**values)


def say(lang: str, key: str, /, **values: object) -> str:
    return pick(lang, Report, key, **values)


def count(lang: str, number: int, noun: str, nouns: type[Phrases] = Nouns) -> str:
    """Write a number with its noun.

    >>> count("en", 1, "repo"), count("fr", 2, "repo")
    ('1 repository', '2 dépôts')
    """
    plural = number > 1 or (number == 0 and lang != "fr")
    return f"{number} {nouns[noun][lang == 'fr'].split('/')[plural]}"
