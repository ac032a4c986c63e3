"""The sentences of experiments and of the snapshot, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.phrases import Phrase, Phrases, pick


class Why(Phrases):
    early = Phrase("it is too early: the first verdict comes after 7 days", "il est trop tôt : le premier verdict vient après 7 jours")
    no_opportunities = Phrase("no session has done this kind of work since the change", "aucune session n'a fait ce genre de travail depuis le changement")
    job_gone = Phrase("sessions go on, but none does this kind of work any more", "les sessions continuent, mais aucune ne fait plus ce genre de travail")
    thin_baseline = Phrase("fewer than 5 sessions did this kind of work in the 30 days before the change", "moins de 5 sessions ont fait ce genre de travail dans les 30 jours avant le changement")
    thin = Phrase("fewer than 5 sessions have done this kind of work since the change", "moins de 5 sessions ont fait ce genre de travail depuis le changement")
    chance = Phrase("chance could explain the difference", "le hasard peut expliquer l'écart")
    rose = Phrase("it got worse, by more than chance explains", "cela a empiré, plus que le hasard ne l'explique")
    fell = Phrase("the problem fell by half or more, and chance does not explain it", "le problème a baissé de moitié ou plus, ce que le hasard n'explique pas")
    fell_somewhat = Phrase("the problem fell by more than chance explains, but is still common", "le problème a baissé plus que le hasard ne l'explique, mais reste fréquent")
    nearly_always = Phrase("over nine sessions in ten still have the problem", "plus de neuf sessions sur dix ont encore le problème")
    not_halved = Phrase("no effect shows, and there are enough sessions to rule out a fall by half", "aucun effet visible, et il y a assez de sessions pour exclure une baisse de moitié")

class Sentences(Phrases):
    line = Phrase("{slug} (day {days}): failed in {before.friction} of {before.opportunities} sessions before, {after.friction} of {after.opportunities} after: {verdict}", "{slug} (jour {days}) : échec dans {before.friction} sessions sur {before.opportunities} avant, {after.friction} sur {after.opportunities} après : {verdict}")
    no_verdict = Phrase("no verdict yet", "pas encore de verdict")
    locked = Phrase("locked as {verdict}", "verrouillé : {verdict}")
    spike = Phrase("The change came right after a spike ({week.friction} of {week.opportunities} sessions in its last week, {earlier.friction} of {earlier.opportunities} earlier), so part of any fall may have come by itself.", "Le changement suit un pic ({week.friction} sessions sur {week.opportunities} la dernière semaine, {earlier.friction} sur {earlier.opportunities} avant) : une partie de la baisse a pu venir seule.")
    thin_baseline = Phrase("Fewer than 5 sessions did this kind of work in the 30 days before the change, so no effect can be shown.", "Moins de 5 sessions ont fait ce genre de travail dans les 30 jours avant le changement : aucun effet ne pourra être établi.")
    clean_baseline = Phrase("The problem did not occur in the 30 days before the change, so no fall can be shown.", "Le problème est absent des 30 jours avant le changement : aucune baisse ne pourra être établie.")
    never_seen = Phrase("no session has shown {fingerprint!r} since 30 days before the change: it is older than that, or mistyped, so no fall can be shown. To withdraw the plan, delete {path}", "aucune session ne montre {fingerprint!r} depuis les 30 jours avant le changement : c'est plus ancien, ou mal saisi, donc aucune baisse ne peut être montrée. Pour retirer l'expérience, supprimez {path}")
    covered_since = Phrase("Occurrences since the experiment started: {count} of {total}.", "Occurrences postérieures au début de l'expérience : {count} sur {total}.")
    none = Phrase("No experiments in {folder}. `experiments.py plan --help` shows how to register one.", "Aucune expérience dans {folder}. `experiments.py plan --help` montre comment en créer une.")
    planned = Phrase("Planned. The counts from before the change are saved in {path}", "Expérience créée. Les décomptes d'avant le changement sont dans {path}")
    tallied = Phrase("Open experiments whose counts were saved: {count}.", "Expériences en cours dont les décomptes sont enregistrés : {count}.")
    noted = Phrase("Note saved in {path} ({count} in the last 30 days).", "Note enregistrée dans {path} ({count} sur 30 jours).")
    scaffolded = Phrase("Drafted {path}", "Ébauche écrite : {path}")
    overruled = Phrase("the counts do not suggest {verdict}: {why}", "les décomptes ne suggèrent pas {verdict} : {why}")
    other_keys = Phrase("kept under `other`, since they are not fields of a note: {keys}", "conservés sous `other`, car ce ne sont pas des champs d'une note : {keys}")
    label_change = Phrase("Change", "Écart")
    label_why = Phrase("Why", "Raison")
    label_counted = Phrase("Counted", "Compté")
    label_caveat = Phrase("Caveat", "Réserve")
    label_next = Phrase("Next", "Suite")
    change = Phrase("{before:.0%} → {after:.0%} of sessions; allowing for chance, between {low:+.0f} and {high:+.0f} points ({level:.1%} interval)", "{before:.0%} → {after:.0%} des sessions ; compte tenu du hasard, entre {low:+.0f} et {high:+.0f} points (intervalle à {level:.1%})")
    counted = Phrase("sessions that attempted {jobs}, in {repos}{agents}", "sessions ayant tenté {jobs}, dans {repos}{agents}")
    all_repos = Phrase("any repository", "tout dépôt")
    lock_it = Phrase("if you agree, close it with `{command}`", "si vous êtes d'accord, fermez-la avec `{command}`")
    keep_open = Phrase("stays open; look again on {date}", "reste ouverte ; à revoir le {date}")
    ready = Phrase("Notes saved in the last 30 days: {count}, enough for a deep retro.", "Notes enregistrées sur 30 jours : {count}, assez pour une rétro approfondie.")
    not_ready = Phrase("Notes saved in the last 30 days: {count}, and a deep retro needs 3. Run an ordinary retro instead (/pixel-retro or /retro), and save its note.", "Notes enregistrées sur 30 jours : {count}, or une rétro approfondie en demande 3. Faites plutôt une rétro ordinaire (/pixel-retro ou /retro) et enregistrez sa note.")
    said_line = Phrase("{slug} (day {days}): you had to say it in {before.friction} of {before.opportunities} sessions before, {after.friction} of {after.opportunities} after: {verdict}", "{slug} (jour {days}) : il a fallu le dire dans {before.friction} sessions sur {before.opportunities} avant, {after.friction} sur {after.opportunities} après : {verdict}")
    counted_typed = Phrase("sessions with a prompt from you, in {repos}{agents}", "sessions avec un message de vous, dans {repos}{agents}")
    undecided = Phrase("after 90 days the counts settle nothing. Leave it open for more sessions, or judge for yourself and close it with `{command}` (adopted if it helped, ignored if not)", "après 90 jours, les décomptes ne tranchent pas. Laissez-la ouverte, ou jugez vous-même et fermez-la avec `{command}` (adopted si elle a aidé, ignored sinon)")

class Questions(Phrases):
    look_into = Phrase("{line}. Was the change loaded in those sessions, and met at the moment it matters? Look, then record a verdict.", "{line}. Le changement était-il chargé dans ces sessions, et rencontré au bon moment ? Vérifiez, puis enregistrez un verdict.")
    lock = Phrase("{line}. Did anything else change around {start} that would explain the counts? If not, record the verdict.", "{line}. Autre chose a-t-il changé vers le {start}, qui expliquerait ces décomptes ? Sinon, enregistrez le verdict.")
    unexercised = Phrase("{line}. Is the job still done, under a name other than {jobs}?", "{line}. La tâche se fait-elle encore, sous un autre nom que {jobs} ?")
    came_back = Phrase("“{title}” was seen again after the experiment {slug} was locked as adopted ({ref}). Is the fix still in place?", "« {title} » est revenu après le verrouillage de l'expérience {slug} comme adoptée ({ref}). Le correctif est-il toujours en place ?")
    uncovered = Phrase("“{title}” is in {sessions} ({ref}), and no proposal or experiment covers it. What is the smallest fix?", "« {title} » apparaît dans {sessions} ({ref}), sans proposition ni expérience. Quel est le plus petit correctif ?")
    skill = Phrase("“{title}” is in {sessions} ({ref}), though the installed skill {skill} mentions `{tool}`. Did that skill load, and is its advice right?", "« {title} » apparaît dans {sessions} ({ref}), alors que le skill installé {skill} mentionne `{tool}`. A-t-il été chargé, et son conseil est-il juste ?")
    proposal = Phrase("`{fingerprint}` was suggested on {date}, and is in {sessions} of this window. Accept, reject or defer it?", "`{fingerprint}` a été suggéré le {date}, et apparaît dans {sessions} de cette période. Accepter, rejeter ou reporter ?")
    corrections = Phrase("Possible corrections: {total} in {sessions} ({refs}). Read them: is a rule missing, or present but not met?", "Corrections possibles : {total} dans {sessions} ({refs}). Lisez-les : une règle manque-t-elle, ou n'est-elle pas suivie ?")
    once = Phrase("“{title}” is in one session only, but cost {turns} ({ref}). Could it happen again?", "« {title} » n'apparaît que dans une session, mais a coûté {turns} ({ref}). Cela peut-il se reproduire ?")
    next = Phrase("The note of {date} planned: “{text}”. Was it done, and did it help?", "La note du {date} prévoyait : « {text} ». Est-ce fait, et cela a-t-il aidé ?")
    theme = Phrase("“{word}” is in what failed in {count} notes, the last of {date}. Is there one cause behind them?", "« {word} » figure dans les échecs de {count} notes, la dernière du {date}. Ont-ils une même cause ?")
    undecided = Phrase("{line}. The counts settle nothing after 90 days. Does the user want to keep the change, or undo it?", "{line}. Les décomptes ne tranchent pas après 90 jours. Faut-il garder le changement, ou l'annuler ?")

class Scaffolds(Phrases):
    plan = Phrase("# {title}\n\nExperiment `{slug}` ({form}), from {start}.\n\n## Problem\n\n{fingerprints}\n\n## Evidence\n\nIt occurred in {before.friction} of the {before.opportunities} sessions that attempted the job in the 30 days before.\n\n{refs}\n\n## Change\n\n{hypothesis}\n{artifact}\n## Success signal\n\nAmong sessions that attempt {jobs}, the share with this friction falls by half or more.\nIt is checked at 7, 30 and 90 days with `experiments.py list`.\n", "# {title}\n\nExpérience `{slug}` ({form}), depuis le {start}.\n\n## Problème\n\n{fingerprints}\n\n## Preuves\n\nSur les 30 jours précédents, {before.friction} sessions touchées sur {before.opportunities} ayant tenté cette tâche.\n\n{refs}\n\n## Changement\n\n{hypothesis}\n{artifact}\n## Signal de réussite\n\nParmi les sessions qui tentent {jobs}, la part de celles qui rencontrent cette friction baisse de moitié ou plus.\nÀ vérifier à 7, 30 et 90 jours avec `experiments.py list`.\n")


def say(lang: str, key: str, /, **values: object) -> str:
    return pick(lang, Sentences, key, **values)
