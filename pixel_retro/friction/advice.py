"""A finding's title and drafted fix, in English and French."""

from __future__ import annotations

import re
from collections import Counter

from lib import redact
from lib.shell import parse
from pixel_retro.friction.model import Finding, Recovery, shown
from pixel_retro.report.phrases import RECOVERIES, Phrases, pick, say
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.calls import commands

TITLES: Phrases = {
    "missing_program": ("`{subject}` is not found in the agent's shell", "`{subject}` est introuvable dans le shell de l'agent"),
    "missing_module": ("The module `{subject}` is missing", "Le module `{subject}` est absent"),
    "not_installed": ("Work starts in a checkout with nothing installed", "Le travail commence dans une copie où rien n'est installé"),
    "sandbox": ("The sandbox blocks writes or sockets that the work needs", "Le bac à sable bloque des écritures ou des sockets nécessaires au travail"),
    "sandbox_network": ("The sandbox has no network", "Le bac à sable n'a pas de réseau"),
    "service_down": ("`{name}` cannot reach a service that should be running", "`{name}` ne joint pas un service qui devrait tourner"),
    "network": ("The network cannot be reached", "Le réseau est injoignable"),
    "no_glob_match": ("zsh refuses unquoted patterns that match no file", "zsh refuse les motifs sans guillemets qui ne désignent aucun fichier"),
    "wrong_platform": ("`{name}` runs a binary built for another platform", "`{name}` lance un binaire compilé pour une autre plateforme"),
    "missing_file": ("`{name}` is given a path that does not exist", "`{name}` reçoit un chemin inexistant"),
    "edit_mismatch": ("Edits fail because the old text is not in the file", "Des modifications échouent car l'ancien texte n'est pas dans le fichier"),
    "edit_ambiguous": ("Edits fail because the old text matches several places", "Des modifications échouent car l'ancien texte figure à plusieurs endroits"),
    "edit_unread": ("Files are edited before being read", "Des fichiers sont modifiés avant d'avoir été lus"),
    "hidden_red": ("Failing checks exit 0 because they are piped", "Des vérifications en échec sortent avec 0 à cause d'un tube"),
    "stuck": ("`{name}` is rerun with the same failure", "`{name}` est relancé avec le même échec"),
    "search_loop": ("`{subject}` is searched for again and again", "`{subject}` est recherché encore et encore"),
    "call_loop": ("`{subject}` is repeated with no edit between", "`{subject}` est répété sans modification entre deux"),
    "rework": ("Edits to `{subject}` are undone or made twice", "Des modifications de `{subject}` sont annulées ou refaites"),
    "timeout": ("`{name}` times out", "`{name}` dépasse son délai"),
    "blocking": ("`{name}` blocks for over a minute", "`{name}` bloque plus d'une minute"),
    "slow_read": ("`{name}` takes over 5 s", "`{name}` prend plus de 5 s"),
    "refused_by_user": ("The user refuses `{name}`", "L'utilisateur refuse `{name}`"),
    "refused_by_rule": ("A permission rule refuses `{name}`", "Une règle de permission refuse `{name}`"),
    "refused_by_hook": ("A hook blocks `{name}`", "Un hook bloque `{name}`"),
    "needs_approval": ("`{name}` needs an approval that nobody is there to give", "`{name}` demande une approbation que personne ne peut donner"),
    "interrupted": ("The user interrupts `{name}`", "L'utilisateur interrompt `{name}`"),
    "interrupt": ("The user interrupts a reply", "L'utilisateur interrompt une réponse"),
    "correction": ("The user corrects the agent in {repo}", "L'utilisateur corrige l'agent dans {repo}"),
    "complaint": ("The user complains of `{tool}`", "L'utilisateur se plaint de `{tool}`"),
    "capped": ("`{name}` cuts its answer short", "`{name}` tronque sa réponse"),
    "unresolved": ("`{name}` leaves names unresolved", "`{name}` laisse des noms non résolus"),
    "empty": ("`{name}` finds nothing", "`{name}` ne trouve rien"),
    "old_name": ("pixel is called by an old command name", "pixel est appelé par un ancien nom de commande"),
    "stale_prompt": ("pixel's installed prompt is stale", "Le prompt installé par pixel est périmé"),
    "no_daemon": ("pixel's daemon is not running", "Le démon de pixel ne tourne pas"),
    "side_build": ("`pixel-dev` took over the install", "`pixel-dev` a pris la place de l'installation"),
    "searched_again": ("A pixel search is redone at once with a native one", "Une recherche pixel est aussitôt refaite avec un outil natif"),
    "passed_over": ("A native command is used where `pixel {subject}` exists", "Une commande native est utilisée là où `pixel {subject}` existe"),
    "test_suite": ("pixel's tests write to a real action log", "Les tests de pixel écrivent dans un vrai journal d'actions"),
    "answer": ("`{name}` answers by its exit code", "`{name}` répond par son code de sortie"),
    "work": ("`{name}` is red, then the code is edited", "`{name}` est rouge, puis le code est modifié"),
    "sibling": ("`{name}` is cancelled", "`{name}` est annulé"),
    "throwaway": ("A script passed to `{name}` raises an error", "Un script passé à `{name}` lève une erreur"),
    "shell_syntax": ("The shell cannot parse a command: {error}", "Le shell ne comprend pas une commande : {error}"),
    "": ("`{name}` fails: {error}", "`{name}` échoue : {error}"),
}  # fmt: skip

# A line for AGENTS.md or CLAUDE.md, by the recovery that the occurrences agree on, else by family.
RULES: Phrases = {
    "program": ("Use `{detail}`, not `{tool}`.", "Utiliser `{detail}`, pas `{tool}`."),
    "runner": ("Run `{tool}` through `{detail}`.", "Lancer `{tool}` via `{detail}`."),
    "flag": ("`{name}` takes `{new}`, not `{old}`.", "`{name}` prend `{new}`, pas `{old}`."),
    "no_flag": ("Run `{name}` without `{detail}`.", "Lancer `{name}` sans `{detail}`."),
    "added": ("Pass `{detail}` to `{name}`.", "Passer `{detail}` à `{name}`."),
    "env": ("Set {detail} when running `{name}`.", "Définir {detail} pour lancer `{name}`."),
    "folder": ("Run `{name}` from `{detail}`.", "Lancer `{name}` depuis `{detail}`."),
    "path": ("Look in `{detail}` for these files; list a folder before guessing a path.", "Chercher ces fichiers dans `{detail}` ; lister un dossier avant de deviner un chemin."),
    "setup": ("Run `{detail}` before `{name}`.", "Lancer `{detail}` avant `{name}`."),
    "edit_mismatch": ("Copy the old text of an edit from a fresh read of those lines, never from memory; keep each hunk small.", "Copier l'ancien texte d'une modification depuis une lecture récente de ces lignes, jamais de mémoire ; garder chaque bloc petit."),
    "edit_ambiguous": ("Give each edit enough surrounding lines to match once, or ask to replace all.", "Donner à chaque modification assez de contexte pour être unique, ou demander de tout remplacer."),
    "edit_unread": ("Open a file with the read tool before editing it; `cat` and `grep` do not count.", "Ouvrir un fichier avec l'outil de lecture avant de le modifier ; `cat` et `grep` ne comptent pas."),
    "no_glob_match": ("The shell is zsh, where a pattern that matches no file stops the command: pass patterns quoted, as in `--include='*.md'`.", "Le shell est zsh, où un motif sans fichier arrête la commande : passer les motifs entre guillemets, comme `--include='*.md'`."),
    "hidden_red": ("Start with `set -o pipefail` when piping a check into `head`, `tail` or `grep`.", "Commencer par `set -o pipefail` pour envoyer une vérification dans `head`, `tail` ou `grep`."),
    "wrong_platform": ("A binary for another platform cannot run here; what works is `{worked}`.", "Un binaire d'une autre plateforme ne s'exécute pas ici ; ce qui marche est `{worked}`."),
    "timeout": ("Run `{name}` in the background or with a longer timeout.", "Lancer `{name}` en arrière-plan ou avec un délai plus long."),
    "refused_by_user": ("Ask before running `{name}`.", "Demander avant de lancer `{name}`."),
    "refused_by_rule": ("Do not run `{name}`; a permission rule refuses it.", "Ne pas lancer `{name}` ; une règle de permission le refuse."),
}  # fmt: skip

FIXES: Phrases = {
    "rule": ("Add to AGENTS.md or CLAUDE.md: “{rule}”", "Ajouter à AGENTS.md ou CLAUDE.md : « {rule} »"),
    "once": ("Seen once: no change warranted yet.", "Vu une fois : aucun changement justifié pour l'instant."),
    "sandbox": ("In the agent's sandbox settings, make the blocked caches writable or move them under the temp folder; allow the commands that need .git or a socket to run outside it.{blocked}", "Dans les réglages du bac à sable, rendre les caches bloqués inscriptibles ou les déplacer dans le dossier temporaire ; autoriser hors du bac à sable les commandes qui ont besoin de .git ou d'une socket.{blocked}"),
    "sandbox_network": ("Allow the network in the sandbox settings, or fetch dependencies beforehand and tell the agent which commands must ask to run outside it.", "Autoriser le réseau dans les réglages du bac à sable, ou télécharger les dépendances d'avance et indiquer à l'agent quelles commandes doivent en sortir."),
    "missing_program": ("Put `{subject}` on the PATH of the agent's non-interactive shell, or name its replacement in the instructions.", "Mettre `{subject}` dans le PATH du shell non interactif de l'agent, ou nommer son remplaçant dans les instructions."),
    "missing_module": ("Declare `{subject}` among the project's dependencies, or name the environment that has it.", "Déclarer `{subject}` dans les dépendances du projet, ou nommer l'environnement qui le contient."),
    "not_installed": ("Install the dependencies when a worktree or session is created, in a hook or a set-up script.", "Installer les dépendances à la création d'un worktree ou d'une session, par un hook ou un script."),
    "needs_approval": ("Allow `{name}` in the permissions of unattended runs, or tell them not to use it.", "Autoriser `{name}` dans les permissions des exécutions sans surveillance, ou leur dire de s'en passer."),
    "refused_by_hook": ("Make the hook's message say what to run instead, and state its rule where the agent reads it first.", "Faire dire au message du hook quoi lancer à la place, et énoncer sa règle là où l'agent la lit d'abord."),
    "worked": ("Give the agent the form that worked, in its instructions or as a script: `{worked}`", "Donner à l'agent la forme qui a marché, dans ses instructions ou par un script : `{worked}`"),
    "installed": ("It was installed in the end; add that step to the machine's set-up, so that it need not be found again.", "Il a fini par être installé ; ajouter cette étape à la préparation de la machine, pour ne pas avoir à la retrouver."),
    "service_down": ("Start the service when a session starts, or have the command start it or say how to.", "Démarrer le service au début d'une session, ou faire que la commande le démarre ou dise comment."),
    "port_in_use": ("Have the agent reuse the server that is running, or stop its own when done; or let the port be chosen freely.", "Faire réutiliser à l'agent le serveur qui tourne, ou arrêter le sien à la fin ; ou laisser le port au choix."),
    "wrong_platform": ("Give the agent a build for this machine, or a command that compiles without running.", "Donner à l'agent une version pour cette machine, ou une commande qui compile sans exécuter."),
    "shell_syntax": ("Name the agent's shell in the instructions, and have long or quoted text written to a file first.", "Nommer le shell de l'agent dans les instructions, et faire écrire d'abord dans un fichier les textes longs ou à guillemets."),
    "blocked": (" Blocked: {places}.", " Bloqué : {places}."),
    "interrupted": ("Read what the user said next at each ref; if `{name}` is unwanted or too long, say so in the instructions.", "Lire ce que l'utilisateur a dit ensuite à chaque référence ; si `{name}` est indésirable ou trop long, l'écrire dans les instructions."),
    "missing_file": ("See which paths were guessed at the refs; if they are the same, name the right ones in the instructions.", "Voir aux références quels chemins ont été devinés ; si ce sont les mêmes, donner les bons dans les instructions."),
    "usage": ("Make `{name}` accept this form or name the right one in its error; else write the right form where the agent reads it.", "Faire accepter cette forme par `{name}` ou indiquer la bonne dans son erreur ; sinon l'écrire là où l'agent la lit."),
    "stuck": ("Make this failure say what to change, and have the agent read the failing code path after a second identical result.", "Faire dire à cet échec quoi changer, et faire lire à l'agent le code en cause dès le deuxième résultat identique."),
    "blocking": ("Profile `{name}`, then give the agent a narrower command or run it in the background.", "Profiler `{name}`, puis donner à l'agent une commande plus ciblée ou la lancer en arrière-plan."),
    "slow_read": ("Profile `{name}` on that repository before changing anything; slow.py gives the route.", "Profiler `{name}` sur ce dépôt avant tout changement ; slow.py donne la route."),
    "correction": ("Read the refs; if they ask for the same thing, write it down as one rule or check.", "Lire les références ; si elles demandent la même chose, en faire une règle ou une vérification."),
    "searched_again": ("Compare the two answers at the refs: mend pixel's output if it lacked something, else its prompt.", "Comparer les deux réponses aux références : corriger la sortie de pixel s'il y manquait quelque chose, sinon son prompt."),
    "passed_over": ("Check that the prompt the agent reads names `pixel {subject}` for this job.", "Vérifier que le prompt lu par l'agent indique `pixel {subject}` pour cette tâche."),
    "old_name": ("Find the old name in prompts and instructions, and replace it with the current one.", "Chercher l'ancien nom dans les prompts et les instructions, et le remplacer par le nom actuel."),
    "drift": ("Run `pixel install`, then `pixel doctor`.", "Lancer `pixel install`, puis `pixel doctor`."),
    "weak_answer": ("Improve what `{name}` prints here, with the next command to run; a louder rule will not mend it.", "Améliorer ce qu'affiche `{name}` ici, avec la commande à lancer ensuite ; une règle plus insistante n'y changera rien."),
    "unclear_error": ("If `{name}` is yours to change, make it handle this, or say what was wrong and what to run instead.", "Si vous pouvez modifier `{name}`, lui faire traiter ce cas, ou dire ce qui ne va pas et quoi lancer à la place."),
    "bug": ("Reproduce it from a ref, then fix the cause with a regression test.", "Reproduire depuis une référence, puis corriger la cause avec un test de non-régression."),
    "environment": ("Mend the set-up that the error names; no rule for the agent will.", "Corriger l'environnement que l'erreur désigne ; aucune règle pour l'agent n'y suffira."),
}  # fmt: skip
# The folders between a temp root and a file are made up anew for each run.
_TEMP_PATH = re.compile(r"(?<![\w./~-])((?:/private)?/(?:tmp|var/folders|var/tmp))(?:/[\w.+-]+){2,}(?=/[\w.])")
_SETTINGS_FIRST = frozenset({"sandbox", "sandbox_network", "not_installed"})
# What got the agent through once is not always something to tell it to do every time.
_DRASTIC = re.compile(
    r"\b(?:sudo|p?kill(?:all)?|rm|chmod|git (?:reset|clean|stash|checkout|restore))\b|(?<!\S)-[fk]\b"
    r"|--(?:force|no-verify|insecure|break-system-packages|legacy-peer-deps)"
)


def title(finding: Finding, lang: str) -> str:
    # A dropped item gathers a command's different errors, so its title names none of them.
    family = finding.reason if finding.reason and finding.reason in TITLES else finding.example.family
    return redact.one_line(pick(lang, TITLES, family if family in TITLES else "", **_values(finding)), 120)


def symptom(finding: Finding, lang: str) -> str:
    """Return the error line, or a person's words where they may be quoted."""
    if not finding.quotable:
        return say(lang, "not_quoted")
    line = redact.one_line(repos.relative(redact.mask(finding.example.error), finding.example.repo))
    return _TEMP_PATH.sub(r"\1/…", line).removesuffix(":")


def recovery(finding: Finding, lang: str) -> str | None:
    total = len(finding.occurrences)
    told = [
        say(lang, "recovered", count=count, total=total, how=pick(lang, RECOVERIES, way.kind, detail=way.detail))
        for way, count in finding.recoveries[:3]
    ]
    return "; ".join(told) or None


def rule(finding: Finding, lang: str) -> str | None:
    """Draft the instruction that would have avoided a finding, where the evidence gives one."""
    example = finding.example
    if finding.reason or example.family in _SETTINGS_FIRST or example.signal in ("weak_answer", "drift"):
        return None
    if example.tool == "cd":  # what it was to run there is the subject, and that differs each time
        return None
    if finding.recovery and _recovery_makes_a_rule(finding, *finding.recovery):
        best = finding.recovery[0]
        old, _, new = best.detail.partition(" → ")
        return pick(lang, RULES, best.kind, detail=best.detail, old=old, new=new, **_values(finding))
    if example.family == "wrong_platform":
        worked = shown(finding.recovery[0].command) if finding.recovery else ""
        return pick(lang, RULES, example.family, worked=worked) if worked and not _DRASTIC.search(worked) else None
    # "Ask before running ExitPlanMode" or "run sleep in the background" would be no advice.
    pointless = (example.family.startswith("refused") and example.host_tool) or example.tool == "sleep"
    return pick(lang, RULES, example.family, **_values(finding)) if example.family in RULES and not pointless else None


def _recovery_makes_a_rule(finding: Finding, way: Recovery, count: int) -> bool:
    if way.kind not in RULES or 2 * count <= sum(item.recovery is not None for item in finding.occurrences):
        return False
    if _DRASTIC.search(way.detail) or _was_installed(finding):  # an install is needed only once
        return False
    # A step or a flag that came before one success may be chance.
    return way.kind not in ("setup", "added") or (count > 1 and finding.example.family not in RULES)


def proposal(finding: Finding, lang: str) -> str | None:
    """Draft the smallest fix. None leaves it to the agent, where the evidence suggests nothing."""
    if finding.reason:
        return None
    if drafted := rule(finding, lang):
        return pick(lang, FIXES, "rule", rule=drafted)
    if len(finding.occurrences) == 1 and finding.kind != "drift":
        return pick(lang, FIXES, "once")
    if _was_installed(finding):
        return pick(lang, FIXES, "installed")
    if (
        finding.recovery
        and finding.recovery[0].kind == "changed"
        and finding.kind == "rule_gap"
        and finding.example.command
    ):
        return pick(lang, FIXES, "worked", worked=shown(finding.recovery[0].command))
    key = next((key for key in (finding.example.family, finding.kind) if key in FIXES), None)
    places = _blocked_places(finding) if key == "sandbox" else ""
    blocked = pick(lang, FIXES, "blocked", places=places) if places else ""
    return pick(lang, FIXES, key, blocked=blocked, **_values(finding)) if key else None


def _was_installed(finding: Finding) -> bool:
    way = finding.recovery[0] if finding.recovery else None
    missing = finding.example.family in ("missing_program", "missing_module")
    return bool(way and missing and way.kind == "setup" and any(map(commands.is_install, parse(way.detail))))


def _blocked_places(finding: Finding) -> str:
    """Name the folders and sockets that a sandbox's errors point at, commonest first."""
    places: Counter[str] = Counter()
    for item in finding.occurrences[-200:]:
        if path := re.search(r"(?<![\w.])(?:/[\w.@+-]+){2,}", item.error):
            place = re.sub(r"^/(?:home|Users)/[^/]+", "~", path[0])
            cache = re.match(r".*?/(?:Caches|\.cache)/[^/]+|~/\.[^/]+(?=/)(?!.*\.sock$)", place)
            places[".git" if "/.git/" in place else cache[0] if cache else place] += 1
        elif re.search(r"\b(?:bind|listen)\b", item.error):
            places["localhost"] += 1
    return ", ".join(place for place, _ in places.most_common(5))


def _values(finding: Finding) -> dict[str, str]:
    example = finding.example
    name, _, error = example.fingerprint.partition("|")
    if example.tool == "pixel" and name != "pixel":
        several = len({fingerprint.partition("|")[0] for fingerprint in finding.fingerprints}) > 1
        name = "pixel" if several else f"pixel {name}"
    places = ", ".join(map(repos.name_of, finding.repos[:3])) + (", …" if len(finding.repos) > 3 else "")
    values = {"name": name, "error": error, "subject": example.subject, "tool": example.tool, "repo": places}
    return {key: redact.one_line(redact.mask(value)) for key, value in values.items()}
