"""The headings of a diagnosis, its advice and its cautions."""

from pixel_retro.report.phrases import Phrase, Phrases


class Report(Phrases):
    title = Phrase("{name}: log integrity {integrity}, {label}", "{name} : intégrité du journal {integrity}, {label}")
    no_label = Phrase("no fault found in the log", "aucune faute trouvée dans le journal")
    nothing_wrong = Phrase("No check found a fault.", "Aucun contrôle n'a trouvé de faute.")
    symptom = Phrase("Your note: ", "Votre note : ")
    next_action = Phrase("Next action", "Prochaine action")
    log = Phrase("The log", "Le journal")
    provider = Phrase("The model's provider", "Le fournisseur du modèle")
    narrative = Phrase("What the agent said", "Ce que l'agent a dit")
    setup = Phrase("The folder and the pixir program", "Le dossier et le programme pixir")
    projection = Phrase("T3 Code", "T3 Code")
    do_not_infer = Phrase("Do not conclude", "À ne pas conclure")
    tree = Phrase("The session and its subagents", "La session et ses sous-agents")
    evidence = Phrase("Files read", "Fichiers lus")
    check = Phrase("{title}: {detail}", "{title} : {detail}")
    passed = Phrase("passed", "réussi")
    note = Phrase("note", "note")
    warning = Phrase("WARNING", "ALERTE")
    failed = Phrase("FAILED", "ÉCHEC")
    skipped = Phrase("skipped", "omis")
    turn_answered = Phrase("last turn answered", "dernier tour abouti")
    turn_failed = Phrase("last turn failed", "dernier tour en échec")
    turn_interrupted = Phrase("last turn interrupted", "dernier tour interrompu")
    turn_open = Phrase("last turn not ended", "dernier tour inachevé")
    turn_none = Phrase("no turn", "aucun tour")
    no_log = Phrase("no log", "pas de journal")
    parent_says = Phrase("its parent says {value}", "son parent dit {value}")
    parent = Phrase("subagent of {value}", "sous-agent de {value}")
    forked_from = Phrase("forked from {value}", "fork de {value}")
    fork = Phrase("fork {value} (not checked)", "fork {value} (non vérifié)")
    saved = Phrase("bundle saved in {folder}", "dossier enregistré dans {folder}")
    index = Phrase("""# Incident bundle

| File | Content |
|---|---|
| `verdict.md`, `verdict.json` | integrity, label, checks, next action, evidence paths |
| `doctor.json` | `pixir doctor --json` |
| `session-diagnosis.json` | `pixir diagnose session ID --json` |
| `inspect-replay.json` | `pixir inspect-replay ID --json` |
| `tree.json` | `pixir tree ID --json` |

Where a command did not run, its file has `"status": "skipped"`, the reason, and under `from_log` what the log shows.
Secrets and e-mail addresses are masked. Paths, ids and subagents' tasks are not: read the files before sharing them.
""", """# Dossier d'incident

| Fichier | Contenu |
|---|---|
| `verdict.md`, `verdict.json` | intégrité, étiquette, contrôles, prochaine action, chemins des preuves |
| `doctor.json` | `pixir doctor --json` |
| `session-diagnosis.json` | `pixir diagnose session ID --json` |
| `inspect-replay.json` | `pixir inspect-replay ID --json` |
| `tree.json` | `pixir tree ID --json` |

Si une commande n'a pas tourné, son fichier porte `"status": "skipped"`, la raison et, sous `from_log`, ce que montre le journal.
Les secrets et les adresses e-mail sont masqués, pas les chemins, les identifiants ni les tâches des sous-agents : relisez avant de partager.
""")
    account = Phrase("How {name} ends: compare what it said with what it did", "Comment finit {name} : comparez ses dires à ses actes")
    said = Phrase("Said", "Dit")
    summary = Phrase("Summary", "Résumé")
    calls = Phrase("Calls", "Appels")
    no_answer = Phrase("(the last turn has no closing message)", "(le dernier tour n'a pas de message final)")
    no_calls = Phrase("none recorded", "aucun consigné")
    some_shown = Phrase("; {count} shown: the last ones, and the last that went wrong", " ; {count} affichés : les derniers, et les derniers en échec")
    rest = Phrase("run it without --brief, or save everything with --bundle DIR", "relancez sans --brief, ou enregistrez tout avec --bundle DIR")


class Outcomes(Phrases):
    ok = Phrase("succeeded", "réussi")
    failed = Phrase("failed", "en échec")
    benign = Phrase("ran and answered no", "a répondu non")
    denied = Phrase("refused", "refusé")
    timeout = Phrase("timed out", "hors délai")
    interrupted = Phrase("interrupted", "interrompu")
    unanswered = Phrase("with no result", "sans résultat")
    unknown = Phrase("with no outcome recorded", "sans issue consignée")


# By the keys of verdict.CAUSES.
class Actions(Phrases):
    stale_copy = Phrase("Diagnose the session again in its own workspace.", "Refaites le diagnostic dans l'espace de travail de la session.")
    corrupt = Phrase("Keep this log as it is, and report the lines named to {agent}'s maintainers.", "Gardez ce journal intact, et signalez les lignes citées aux mainteneurs de {agent}.")
    log_missing = Phrase("Unless the log was deleted, report to {agent}'s maintainers that it was never written.", "Sauf si le journal a été supprimé, signalez aux mainteneurs de {agent} qu'il n'a pas été écrit.")
    open_call = Phrase("Check what the unfinished call did before running it again. If nobody killed or closed {agent}, report it to its maintainers.", "Vérifiez ce qu'a fait l'appel inachevé avant de le relancer. Si personne n'a tué ni fermé {agent}, signalez-le à ses mainteneurs.")
    workspace_gone = Phrase("Pass --workspace with the folder's new place.", "Passez --workspace avec le nouvel emplacement du dossier.")
    unreadable = Phrase("Get a readable copy of the log named, and diagnose again.", "Obtenez une copie lisible du journal cité, et refaites le diagnostic.")
    incomplete = Phrase("Unless the log was edited, report the lost or extra events to {agent}'s maintainers.", "Sauf si le journal a été modifié, signalez les événements perdus ou en trop aux mainteneurs de {agent}.")
    lifecycle = Phrase("Check what the subagent really finished. Unless {agent} was killed, report to its maintainers how it recorded this subagent.", "Vérifiez ce que le sous-agent a vraiment terminé. Sauf si {agent} a été tué, signalez à ses mainteneurs comment il l'a consigné.")
    replay = Phrase("Report to {agent}'s maintainers that what it sends to the provider differs from its log.", "Signalez aux mainteneurs de {agent} que ce qu'il envoie au fournisseur diffère de son journal.")
    provider = Phrase("Retry the turn. If it fails again, keep the provider's error and its time for a report.", "Relancez le tour. S'il échoue encore, gardez l'erreur du fournisseur et son heure pour un signalement.")
    configuration = Phrase("Fix the setting that the error names, and retry the turn.", "Corrigez le réglage cité par l'erreur, et relancez le tour.")
    tool_error = Phrase("Read the calls just before the failure, with `recall.py show` and the ref above.", "Lisez les appels qui précèdent l'échec, avec `recall.py show` et la référence ci-dessus.")
    unfinished = Phrase("Find out whether {agent} was closed or hung, and check the files that it was working on before you resume.", "Voyez si {agent} a été fermé ou s'est figé, et vérifiez les fichiers en cours avant de reprendre.")
    past_provider = Phrase("Nothing to do: the session got past this failure. Keep the provider's error if it comes back.", "Rien à faire : la session a surmonté cet échec. Gardez l'erreur du fournisseur s'il revient.")
    narrative = Phrase("Go by the calls, not by the message. Correct any note, issue or summary that repeats its claim.", "Fiez-vous aux appels, pas au message. Corrigez toute note, tout ticket ou résumé qui reprend son affirmation.")
    workspace = Phrase("Run again with the workspace and session that the check names.", "Relancez avec l'espace de travail et la session que cite le contrôle.")
    binary = Phrase("Rebuild, reinstall or reconfigure pixir so that one working binary is used everywhere, then retry.", "Recompilez, réinstallez ou reconfigurez pixir pour qu'un seul binaire sain serve partout, puis réessayez.")
    t3 = Phrase("Report it to the maintainers of T3 Code or of its Pixir adapter, naming the first place that lacks the answer.", "Signalez-le aux mainteneurs de T3 Code ou de son adaptateur Pixir, en citant le premier endroit où manque la réponse.")
    screen = Phrase("Reload the thread. If the stored answer still does not show, the fault is in T3 Code's display.", "Rechargez le fil. Si la réponse stockée n'apparaît toujours pas, la faute est dans l'affichage de T3 Code.")
    maybe_running = Phrase("Wait, and diagnose again after ten quiet minutes. If the client is already gone, it was killed mid-turn.", "Attendez, et refaites le diagnostic après dix minutes de silence. Si le client a déjà disparu, il a été tué en plein tour.")
    running = Phrase("Wait: the session is still running.", "Attendez : la session tourne encore.")
    closure = Phrase("Nothing to repair: {agent} has already closed that call in its log.", "Rien à réparer : {agent} a déjà clos cet appel dans son journal.")
    healthy = Phrase("The log needs no repair. If the closing message agrees with the calls beside it, stop here.", "Le journal n'a rien à réparer. Si le message final concorde avec les appels cités, arrêtez là.")
    child_missing = Phrase("Look for the subagent's log: it may have been cleaned up, or left out of a copy. If it was never written, report that to {agent}'s maintainers.", "Cherchez le journal du sous-agent : il a pu être nettoyé, ou oublié dans une copie. S'il n'a jamais été écrit, signalez-le aux mainteneurs de {agent}.")
    refusal = Phrase("Read the parent's message beside the refused call, and check whether that work still has to be done.", "Lisez le message du parent à côté de l'appel refusé, et vérifiez si ce travail reste à faire.")
    no_results = Phrase("Look at the session in {agent} itself: its transcript cannot show what went wrong.", "Regardez la session dans {agent} : sa transcription ne peut pas montrer ce qui a échoué.")
    compare = Phrase("Compare the closing message with the calls beside it. It is wrong if it says that one of them failed, but it may speak of a bug or of another run.", "Comparez le message final aux appels cités. Il se trompe s'il dit que l'un d'eux a échoué, mais il peut parler d'un bogue ou d'une autre exécution.")
    symptom = Phrase("No check found a fault, but none tested what you saw: compare it with the closing message and the calls. If you saw it in T3 Code, add --t3-thread.", "Aucun contrôle n'a trouvé de faute, mais aucun n'a testé ce que vous avez vu : comparez-le au message final et aux appels. Si c'était dans T3 Code, ajoutez --t3-thread.")


_NOT_THE_LOG = ("That the log lost anything: a provider's message describes what it received, not what was recorded.", "Que le journal a perdu quelque chose : le message d'un fournisseur décrit ce qu'il a reçu, pas ce qui a été consigné.")  # fmt: skip
_WHICH_BINARY = ("That this binary ran the session: neither the workspace nor the log says which did.", "Que ce binaire a exécuté la session : ni l'espace de travail ni le journal ne disent lequel.")  # fmt: skip
# By cause, or by the key of a detail that was shown.
class Traps(Phrases):
    stale_copy = Phrase("That the session ended where this copy does.", "Que la session a fini là où finit cette copie.")
    corrupt = Phrase("That the provider or a UI is at fault, or that what cannot be read did not happen.", "Que le fournisseur ou une interface est en cause, ou que ce qui est illisible n'a pas eu lieu.")
    log_missing = Phrase("That T3 lost the answer: there is no log to compare it with.", "Que T3 a perdu la réponse : il n'y a pas de journal auquel la comparer.")
    workspace_gone = Phrase("That the log was never written: it moves with its workspace.", "Que le journal n'a jamais été écrit : il suit son espace de travail.")
    open_call = Phrase("That the open call failed or never ran. Its effect is unknown, and a client left waiting for an approval can look the same.", "Que l'appel ouvert a échoué ou n'a pas tourné. Son effet est inconnu, et un client qui attend un accord peut laisser la même trace.")
    unreadable = Phrase("That the log is corrupt: it could not be read here.", "Que le journal est corrompu : il n'a pas pu être lu ici.")
    incomplete = Phrase("That the log is whole because the agent still opens it.", "Que le journal est complet parce que l'agent l'ouvre encore.")
    lifecycle = Phrase("That the parent's status or summary is what happened: the subagent's own log decides.", "Que le statut ou le résumé du parent dit ce qui s'est passé : le journal du sous-agent tranche.")
    replay = Phrase(*_NOT_THE_LOG)
    provider = Phrase("That a tool result was lost, or that partial text is an answer.", "Qu'un résultat d'outil a été perdu, ou qu'un texte partiel est une réponse.")
    past_provider = Phrase("That this failure explains anything after it.", "Que cet échec explique quoi que ce soit par la suite.")
    configuration = Phrase("That the provider is down.", "Que le fournisseur est en panne.")
    tool_error = Phrase("That the provider or a UI is at fault.", "Que le fournisseur ou une interface est en cause.")
    unfinished = Phrase("That nothing ran after the last line: some clients write a call only once it has ended.", "Que rien n'a tourné après la dernière ligne : certains clients n'écrivent un appel qu'une fois fini.")
    narrative = Phrase("That the tools did what the assistant says: its account never outweighs the log.", "Que les outils ont fait ce que dit l'assistant : son récit ne l'emporte jamais sur le journal.")
    workspace = Phrase("That a session is lost because Pixir does not find it from another folder.", "Qu'une session est perdue parce que Pixir ne la trouve pas depuis un autre dossier.")
    binary = Phrase("That the mismatch caused the incident; rule it out first.", "Que cet écart a causé l'incident ; éliminez-le d'abord.")
    t3 = Phrase("That the agent gave no answer: its log has one.", "Que l'agent n'a pas répondu : son journal a une réponse.")
    maybe_running = Phrase("That the client is alive, or dead: the log cannot tell yet.", "Que le client est vivant, ou mort : le journal ne peut pas encore le dire.")
    running = Phrase("That an open call is a lost result.", "Qu'un appel ouvert est un résultat perdu.")
    closure = Phrase("That a result is being lost now: the made-up result is a repair. What that call did is unknown.", "Qu'un résultat se perd en ce moment : le résultat fabriqué est une réparation. L'effet de cet appel est inconnu.")
    healthy = Phrase("That the work is right: this checks the record, not the result.", "Que le travail est juste : on vérifie la trace, pas le résultat.")
    symptom_untested = Phrase("That what you saw did or did not happen: it was not tested.", "Que ce que vous avez vu a eu lieu ou non : cela n'a pas été testé.")
    command_flags = Phrase("That Pixir's own warnings are faults: subagent_terminal_states and continuation fire on healthy sessions.", "Que les alertes de Pixir sont des fautes : subagent_terminal_states et continuation se déclenchent sur des sessions saines.")
    not_checked = Phrase("Anything from what was not checked.", "Quoi que ce soit de ce qui n'a pas été vérifié.")
    no_thread = Phrase("That T3 is at fault, or cleared: its storage was not read.", "Que T3 est en cause, ou hors de cause : son stockage n'a pas été lu.")
    binary_option = binary_t3_setting = binary_source_checkout = binary_path = Phrase(*_WHICH_BINARY)
    child_missing = Phrase("That the subagent failed, or did what its parent says: without its log, neither was checked.", "Que le sous-agent a échoué, ou fait ce que dit son parent : sans son journal, rien n'a été vérifié.")
    not_judged = Phrase("That the closing message is true: the script judges only bare claims such as “both calls failed”.", "Que le message final est vrai : le script ne juge que des affirmations nues comme « les deux appels ont échoué ».")
