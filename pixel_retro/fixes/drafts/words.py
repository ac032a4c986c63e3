"""The sentences of a drafted change."""

from pixel_retro.report.phrases import Phrase, Phrases


class Why(Phrases):
    line = Phrase("No file that was checked says this. One line, read at the start of each session, is the smallest change that can.", "Aucun fichier consulté ne le dit. Une ligne, lue au début de chaque session, est le plus petit changement qui le puisse.")
    read_too = Phrase("Read `{file}` too: its instructions apply here.", "Lire aussi `{file}` : ses instructions s'appliquent ici.")
    removes = Phrase("Removes: {text}", "Retire : {text}")
    correction = Phrase("The instructions send the agent to `{words}`, which fails. The line that is wrong changes, and none is added.", "Les instructions envoient l'agent vers `{words}`, qui échoue. La ligne fautive change, et aucune n'est ajoutée.")
    corrected_since = Phrase("{file} no longer names `{words}`, so there is nothing left to change.", "{file} ne mentionne plus `{words}` ; il n'y a donc plus rien à changer.")
    part_of_more = Phrase("{file}:{line} names `{words}` among other things, and the history does not show what it should say. Ask the user, and edit that line.", "{file}:{line} mentionne `{words}` parmi d'autres choses, et l'historique ne montre pas ce qu'il faudrait écrire. Demander à l'utilisateur, et modifier cette ligne.")
    not_loaded = Phrase("The rule is in {file}, which {hosts} may not load. This leads there from the file that it does load; the rule is not copied.", "La règle est dans {file}, que {hosts} ne charge peut-être pas. Ceci y mène depuis le fichier qu'il charge ; la règle n'est pas copiée.")
    read_late = Phrase("The rule is in {file}, which is not read at the start of a session. This moves it to a file that is.", "La règle est dans {file}, qui n'est pas lu au début d'une session. Ceci la déplace dans un fichier qui l'est.")
    only_in_a_skill = Phrase("The rule is at {file}:{line}, which is read only when that skill starts. The user must decide whether it holds for all work, and if so move it to the instruction file.", "La règle figure à {file}:{line}, qui n'est lu qu'au lancement de ce skill. À l'utilisateur de décider si elle vaut pour tout travail, et si oui de la déplacer dans le fichier d'instructions.")
    buried = Phrase("The rule is written, but far down, at {file}:{line}. This moves it to the top.", "La règle est écrite, mais loin, à {file}:{line}. Ceci la remonte en tête.")
    cannot_move = Phrase("The rule is already at {file}:{line}, and a second copy would not help. No hook can check it from the history alone: the user must decide whether to reword it, or to name a command that tests it.", "La règle figure déjà à {file}:{line}, et une seconde copie n'y changerait rien. L'historique seul ne permet pas de la vérifier par un hook : à l'utilisateur de décider s'il la reformule, ou nomme une commande qui la teste.")
    skill = Phrase("The request is typed again each time. The steps are the commands that the agent ran for it, in this many of {sessions} sessions: {steps}.", "La demande est retapée à chaque fois. Les étapes sont les commandes que l'agent a lancées pour elle, dans ce nombre de sessions sur {sessions} : {steps}.")
    bare_skill = Phrase("The request is typed again each time. The {sessions} sessions share no command, so the skill holds only the request; add the steps that the user wants.", "La demande est retapée à chaque fois. Les {sessions} sessions n'ont aucune commande en commun ; le skill ne contient donc que la demande. Y ajouter les étapes que veut l'utilisateur.")
    skill_used = Phrase("The agent already answers this with the skill `{name}`. Start that by name; a second skill would add nothing.", "L'agent y répond déjà avec le skill `{name}`. Le lancer par son nom ; un second skill n'apporterait rien.")
    skill_exists = Phrase("The skill `{name}` exists already, in {file}. Start it by name; if it stops short of what the user asks for, add that step to it.", "Le skill `{name}` existe déjà, dans {file}. Le lancer par son nom ; s'il ne va pas au bout de la demande, y ajouter l'étape qui manque.")
    check = Phrase("The hook runs `{command}` when the agent ends its turn, if a file has changed since it last ran. The user waits for it then, in place of running it afterwards.", "Le hook lance `{command}` quand l'agent finit son tour, si un fichier a changé depuis la dernière fois. L'utilisateur l'attend à ce moment-là, au lieu de le lancer après coup.")
    set_up = Phrase("Work failed in new checkouts until `{command}` had run. The hook runs it once in each, before the agent starts.", "Le travail échouait dans les nouvelles copies tant que `{command}` n'avait pas tourné. Le hook le lance une fois dans chacune, avant que l'agent ne commence.")
    guard = Phrase("The rule is written, and was not followed. The guard stops `{command}` before it runs, and says what works.", "La règle est écrite, et n'a pas été suivie. Le garde-fou arrête `{command}` avant son exécution, et dit ce qui marche.")
    hook_exists = Phrase("{file} exists already. If the trouble came back since, check that the agent's settings run it.", "{file} existe déjà. Si le problème est revenu depuis, vérifier que les réglages de l'agent le lancent.")
    sandbox = Phrase("The sandbox stays on, and the user makes this change themselves.", "Le bac à sable reste actif, et l'utilisateur fait ce changement lui-même.")
    spared = Phrase("- `{rule}` would have spared {count} prompts. {note}", "- `{rule}` aurait évité {count} demandes. {note}")
    allowed_already = Phrase("The settings name each of these rules already.", "Les réglages mentionnent déjà chacune de ces règles.")


class ByHand(Phrases):
    joiner = Phrase(" and ", " et ")
    save = Phrase("Save this as `{file}`:", "Enregistrer ceci sous `{file}` :")
    add = Phrase("Add this to `{file}`:", "Ajouter ceci à `{file}` :")
    add_unseen = Phrase("Add this to {files}, once if one imports the other. A new CLAUDE.md must begin with `@AGENTS.md` if that file exists, and a new AGENTS.md must say to read an existing CLAUDE.md:", "Ajouter ceci à {files}, une seule fois si l'un importe l'autre. Un nouveau CLAUDE.md doit commencer par `@AGENTS.md` si ce fichier existe, et un nouvel AGENTS.md doit dire de lire un CLAUDE.md existant :")
    merge = Phrase("Merge this into `{file}`, keeping what is there:", "Fusionner ceci dans `{file}`, en gardant ce qui s'y trouve :")
    merged = Phrase("Merged into `{file}`, which keeps what it has:", "Fusionné dans `{file}`, qui garde son contenu :")
    replace = Phrase("In `{file}`, replace `{words}` with:", "Dans `{file}`, remplacer `{words}` par :")
    remove = Phrase("In `{file}`, correct or remove the instruction that names this:", "Dans `{file}`, corriger ou retirer l'instruction qui mentionne ceci :")
    extend_script = Phrase("Add this to the end of the set-up script in `{file}`:", "Ajouter ceci à la fin du script de préparation dans `{file}` :")
    pre_push = Phrase("For an agent without hooks, save this as `.git/hooks/pre-push` and make it executable, or add its last line to the one that is there:", "Pour un agent sans hooks, enregistrer ceci sous `.git/hooks/pre-push` et le rendre exécutable, ou ajouter sa dernière ligne à celui qui existe :")
    post_checkout = Phrase("Save this as `.git/hooks/post-checkout` and make it executable; git runs it in each new worktree:", "Enregistrer ceci sous `.git/hooks/post-checkout` et le rendre exécutable ; git le lance dans chaque nouveau worktree :")


class Skill(Phrases):
    quoted = Phrase("“{text}”", "« {text} »")
    review = Phrase("Fetch the review comments on this branch's pull request, check each against the code, and fix those that are right.", "Récupérer les commentaires de revue de la pull request de cette branche, vérifier chacun dans le code, et corriger ceux qui sont fondés.")
    for_theme = Phrase("{job} Use when the user asks for this.", "{job} À utiliser quand l'utilisateur le demande.")
    for_request = Phrase("Use when the user asks: {said}.", "À utiliser quand l'utilisateur demande : {said}.")
    for_review = Phrase("Use when a pull request has review comments to address.", "À utiliser quand une pull request a des commentaires de revue à traiter.")
    goal = Phrase("Do what the user used to type: {said}.", "Faire ce que l'utilisateur tapait : {said}.")
    how = Phrase("Give each command the arguments that the task needs, and leave out a step that does not apply.", "Donner à chaque commande les arguments qu'il faut, et passer une étape qui ne s'applique pas.")
    run = Phrase("Run `{command}`.", "Lancer `{command}`.")
    follow = Phrase("Follow the skill `{command}`.", "Suivre le skill `{command}`.")
    call = Phrase("Use the tool `{command}`.", "Utiliser l'outil `{command}`.")
    report = Phrase("Say what was done and what is left. If a step fails, stop and say so.", "Dire ce qui a été fait et ce qui reste. Si une étape échoue, s'arrêter et le dire.")
    start = Phrase("In {host}, type `{typed}` in place of the request.", "Dans {host}, taper `{typed}` à la place de la demande.")


class Hooks(Phrases):
    failed = Phrase("`{command}` fails. Fix it before you finish:", "`{command}` échoue. Le corriger avant de finir :")
    restart = Phrase("Start a new Claude Code session, and see the hook listed under `/hooks`.", "Ouvrir une nouvelle session de Claude Code, et voir le hook dans `/hooks`.")
    trust = Phrase("In Codex, open `/hooks` and trust the hook; until then it does not run.", "Dans Codex, ouvrir `/hooks` et approuver le hook ; d'ici là il ne tourne pas.")
    commit = Phrase("Commit the files: a new worktree has only what is committed.", "Commiter les fichiers : un nouveau worktree ne contient que ce qui est commité.")
