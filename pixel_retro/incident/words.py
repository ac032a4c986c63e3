"""Every sentence of a diagnosis, in English and French."""

from pixel_retro.report.phrases import Phrases

REPORT: Phrases = {
    "title": ("{name}: log integrity {integrity}, {label}", "{name} : intégrité du journal {integrity}, {label}"),
    "no_label": ("no fault found", "aucune faute trouvée"),
    "nothing_wrong": ("No check found a fault.", "Aucun contrôle n'a trouvé de faute."),
    "symptom": ("Symptom: ", "Symptôme : "),
    "next_action": ("Next action", "Prochaine action"),
    "log": ("The log", "Le journal"),
    "provider": ("Replay and provider", "Rejeu et fournisseur"),
    "narrative": ("The assistant's account", "Le récit de l'assistant"),
    "setup": ("Workspace and binary", "Espace de travail et binaire"),
    "projection": ("T3 Code", "T3 Code"),
    "do_not_infer": ("Do not infer", "À ne pas en déduire"),
    "tree": ("Session tree", "Arbre des sessions"),
    "evidence": ("Evidence", "Preuves"),
    "passed": ("passed", "réussi"),
    "note": ("note", "note"),
    "warning": ("WARNING", "ALERTE"),
    "failed": ("FAILED", "ÉCHEC"),
    "skipped": ("skipped", "omis"),
    "turn_answered": ("last turn answered", "dernier tour abouti"),
    "turn_failed": ("last turn failed", "dernier tour en échec"),
    "turn_interrupted": ("last turn interrupted", "dernier tour interrompu"),
    "turn_open": ("last turn not ended", "dernier tour inachevé"),
    "turn_none": ("no turn", "aucun tour"),
    "no_log": ("no log", "pas de journal"),
    "parent_says": ("its parent says {value}", "son parent dit {value}"),
    "parent": ("child of {value}", "enfant de {value}"),
    "forked_from": ("forked from {value}", "fork de {value}"),
    "fork": ("fork {value} (not checked)", "fork {value} (non vérifié)"),
    "saved": ("bundle saved in {folder}", "dossier enregistré dans {folder}"),
    "index": (
        """# Incident bundle

| File | Content |
|---|---|
| `verdict.md`, `verdict.json` | integrity, label, checks, next action, evidence paths |
| `doctor.json` | `pixir doctor --json` |
| `session-diagnosis.json` | `pixir diagnose session ID --json` |
| `inspect-replay.json` | `pixir inspect-replay ID --json` |
| `tree.json` | `pixir tree ID --json` |

Where a command did not run, its file has `"status": "skipped"`, the reason, and under `from_log` what the log shows.
Secrets and e-mail addresses are masked. Paths, ids and subagents' tasks are not: read the files before sharing them.
""",
        """# Dossier d'incident

| Fichier | Contenu |
|---|---|
| `verdict.md`, `verdict.json` | intégrité, étiquette, contrôles, prochaine action, chemins des preuves |
| `doctor.json` | `pixir doctor --json` |
| `session-diagnosis.json` | `pixir diagnose session ID --json` |
| `inspect-replay.json` | `pixir inspect-replay ID --json` |
| `tree.json` | `pixir tree ID --json` |

Si une commande n'a pas tourné, son fichier porte `"status": "skipped"`, la raison et, sous `from_log`, ce que montre le journal.
Les secrets et les adresses e-mail sont masqués, pas les chemins, les identifiants ni les tâches des sous-agents : relisez avant de partager.
""",
    ),
}  # fmt: skip

DETAILS: Phrases = {
    "none": ("none", "néant"),
    "not_checked": ("not checked: {path}: {why}", "non vérifié : {path} : {why}"),
    # Lines and seq
    "lines_whole": ("all readable ({count})", "toutes lisibles ({count})"),
    "bad_line": ("line {line} cannot be read ({why}), in {path}", "la ligne {line} est illisible ({why}), dans {path}"),
    "more_bad_lines": ("more unreadable lines in {path}: {count}", "autres lignes illisibles dans {path} : {count}"),
    "being_written": ("line {line} of {name} is incomplete, and may be being written", "la ligne {line} de {name} est incomplète, peut-être en cours d'écriture"),
    "empty": ("the log is empty: {path}", "le journal est vide : {path}"),
    "unknown_records": ("no turn, and records of unknown kinds ({count}), in {path}; has the format changed?", "aucun tour, et des enregistrements inconnus ({count}), dans {path} ; le format a-t-il changé ?"),
    "log_missing": ("the thread ran in {workspace}, which has no log of it: {searched}", "le fil a tourné dans {workspace}, qui n'en a pas de journal : {searched}"),
    "workspace_gone": ("the thread ran in {workspace}, which does not exist: {searched}", "le fil a tourné dans {workspace}, qui n'existe pas : {searched}"),
    "seq_whole": ("0 to {last}, each once", "de 0 à {last}, une fois chacun"),
    "seq_twice": ("duplicate seq {seqs} at {at}, so the replay order is ambiguous", "seq {seqs} en double à {at} : l'ordre du rejeu est ambigu"),
    "seq_gap": ("seq {seqs} is missing before {at}", "seq {seqs} manque avant {at}"),
    "seq_none": ("no valid seq at {at}", "pas de seq valide à {at}"),
    "seq_shuffled": ("the lines of {name} are not in seq order; Pixir sorts them", "les lignes de {name} ne suivent pas seq ; Pixir les trie"),
    "foreign_events": ("events of another session start at {at}", "des événements d'une autre session commencent à {at}"),
    # Calls and turns
    "paired": ("every call has one result ({count})", "chaque appel a un résultat ({count})"),
    "call_open": ("the log ends with no result for {at}, and shows no live writer", "le journal finit sans résultat pour {at}, et rien n'indique qu'il s'écrit encore"),
    "call_left_behind": ("the session went on with no result for {at}", "la session a continué sans résultat pour {at}"),
    "call_running": ("no result yet for {at}", "pas encore de résultat pour {at}"),
    "call_cut": ("no result is due for {at}: an interrupt, an error, a fork or the parent came first", "aucun résultat n'est dû pour {at} : une interruption, une erreur, un fork ou le parent l'a devancé"),
    "stray_result": ("a result has no call, or repeats another, at {at}", "un résultat est sans appel, ou en répète un autre, à {at}"),
    "closed": ("the host made up a result for {at}", "l'hôte a fabriqué un résultat pour {at}"),
    "ended_answered": ("the last turn has its answer", "le dernier tour a sa réponse"),
    "ended_failed": ("the last turn of {name} ended in a recorded failure", "le dernier tour de {name} finit sur un échec consigné"),
    "ended_interrupted": ("the last turn of {name} was interrupted", "le dernier tour de {name} a été interrompu"),
    "ended_none": ("{name} has no turn of its own", "{name} n'a aucun tour propre"),
    "turn_running": ("the last turn is under way at {at}", "le dernier tour est en cours à {at}"),
    "turn_open": ("the log stops mid-turn at {at}, with no answer and no recorded failure: the client was killed, closed or hung", "le journal s'arrête en plein tour à {at}, sans réponse ni échec consigné : le client a été tué, fermé ou s'est figé"),
    "failed_configuration": ("the configuration failed the turn at {at}: {quote}", "la configuration a fait échouer le tour à {at} : {quote}"),
    "failed_tool": ("a tool failed the turn at {at}: {quote}", "un outil a fait échouer le tour à {at} : {quote}"),
    "failed_denial": ("a policy ended the turn at {at}: {quote}", "une règle a mis fin au tour à {at} : {quote}"),
    # The writer
    "no_lease": ("none: there is no lease", "aucun : il n'y a pas de bail"),
    "live_lease": ("the session is open: its lease was refreshed {seconds} s ago", "la session est ouverte : son bail a été renouvelé il y a {seconds} s"),
    "stale_lease": ("none: the lease is {seconds} s old, as a killed process leaves it", "aucun : le bail date de {seconds} s, comme après un processus tué"),
    "own_session": ("this is the session that is running this command", "c'est la session qui lance cette commande"),
    "recent": ("possible: the last event is recent ({time}), and this host keeps no lease", "possible : le dernier événement est récent ({time}), et cet hôte n'a pas de bail"),
    "quiet_since": ("no sign of one; the last event is from {time}", "aucun signe ; le dernier événement date de {time}"),
    # Replay and provider
    "no_failure": ("no failure recorded", "aucun échec consigné"),
    "provider_failed": ("the provider failed at {at}: {quote}", "le fournisseur a échoué à {at} : {quote}"),
    "provider_recovered": ("the provider failed at {at}, and the session went on: {quote}", "le fournisseur a échoué à {at}, puis la session a continué : {quote}"),
    "retried": ("the session went on after provider errors at {at}", "la session a continué après des erreurs du fournisseur à {at}"),
    "more_failures": ("earlier failures of the same kinds in {name}: {count}", "échecs antérieurs du même genre dans {name} : {count}"),
    "output_unknown_id": ("the provider names a call that is nowhere in the log, at {at}: {quote}", "le fournisseur cite un appel absent du journal, à {at} : {quote}"),
    "output_unpaired": ("the provider misses a result that the log lacks too, at {at}: {quote}", "le fournisseur réclame un résultat qui manque aussi au journal, à {at} : {quote}"),
    "output_paired": ("the log holds the result of {call}, yet the provider did not get it, at {at}: {quote}", "le journal contient le résultat de {call}, mais le fournisseur ne l'a pas reçu, à {at} : {quote}"),
    "misplaced_result": ("replay drops the result at {at}, which is before its call or too long after it", "le rejeu écarte le résultat à {at}, placé avant son appel ou trop loin après"),
    "no_resets": ("no connection trouble in the model calls ({count})", "aucun incident de connexion dans les appels au modèle ({count})"),
    "resets": ("the whole history was sent again after connection trouble ({reasons}) at {at}", "tout l'historique a été renvoyé après un incident de connexion ({reasons}) à {at}"),
    "truncated": ("the provider cut its output short at {at}", "le fournisseur a tronqué sa sortie à {at}"),
    # Subagents
    "children_agree": ("each has its log, and agrees with its parent ({count})", "chacun a son journal, d'accord avec son parent ({count})"),
    "child_missing": ("{at} says child {child} is {state}, but its log is missing", "{at} dit l'enfant {child} {state}, mais son journal manque"),
    "child_starting": ("{at} says a child is {state}; it has no log yet", "{at} dit un enfant {state} ; il n'a pas encore de journal"),
    "child_never_started": ("{at} says a child is {state}; it never started", "{at} dit un enfant {state} ; il n'a jamais démarré"),
    "child_damaged": ("child {child} is not compared with {at}: its log is damaged", "l'enfant {child} n'est pas comparé à {at} : son journal est abîmé"),
    "child_running": ("child {child} of {at} is still at work", "l'enfant {child} de {at} travaille encore"),
    "child_just_ended": ("child {child} has just ended; {at} has yet to record it", "l'enfant {child} vient de finir ; {at} ne l'a pas encore noté"),
    "child_stalled": ("{at} says child {child} is {state}; it never ended, and nothing is running it", "{at} dit l'enfant {child} {state} ; il n'a jamais fini, et rien ne l'exécute"),
    "child_stopped": ("{at} says child {child} is {state}, which its log does not contradict", "{at} dit l'enfant {child} {state}, ce que son journal ne contredit pas"),
    "child_answered": ("{at} says child {child} is {state}, but its log ends in an answer", "{at} dit l'enfant {child} {state}, mais son journal finit sur une réponse"),
    "child_failed": ("{at} says child {child} is {state}, but its log ends in a failure", "{at} dit l'enfant {child} {state}, mais son journal finit sur un échec"),
    "child_interrupted": ("{at} says child {child} is {state}, but it was interrupted", "{at} dit l'enfant {child} {state}, mais il a été interrompu"),
    "child_open": ("{at} says child {child} is {state}, but its log stops mid-turn", "{at} dit l'enfant {child} {state}, mais son journal s'arrête en plein tour"),
    "child_none": ("{at} says child {child} is {state}, but its log has no turn", "{at} dit l'enfant {child} {state}, mais son journal n'a aucun tour"),
    "false_wait": ("the wait at {at} says completed, but counts children that are not", "l'attente à {at} dit completed, mais compte des enfants qui ne le sont pas"),
    "too_deep": ("the children of {name} are past the limit of {depth} levels", "les enfants de {name} dépassent la limite de {depth} niveaux"),
    # The assistant's account
    "no_contradiction": ("no plain claim that the results contradict", "aucune affirmation nette que les résultats contredisent"),
    "claims_failure": ("{at} says “{quote}”, but the call at {call} succeeded", "{at} dit « {quote} », mais l'appel à {call} a réussi"),
    "claims_success": ("{at} says “{quote}”, but the call at {call} did not succeed", "{at} dit « {quote} », mais l'appel à {call} n'a pas réussi"),
    # Workspace and binary
    "moved": ("recorded in {recorded}, read from {here}", "enregistré dans {recorded}, lu depuis {here}"),
    "stale_copy": ("this is an old copy; the session went on in {path}", "c'est une ancienne copie ; la session a continué dans {path}"),
    "delegate_copy": ("this log is a delegate run's copy, outside any workspace", "ce journal est la copie d'une délégation, hors de tout espace de travail"),
    "wrong_workspace": ("the session is not in {given} but in {there}; Pixir looks only where it is run", "la session n'est pas dans {given} mais dans {there} ; Pixir ne cherche que là où il est lancé"),
    "other_workspace": ("run in {here}, the binary works in {there}", "lancé dans {here}, le binaire travaille dans {there}"),
    "binary_option": ("{path}, version {version}, from --pixir", "{path}, version {version}, d'après --pixir"),
    "binary_t3_setting": ("{path}, version {version}, from T3's setting", "{path}, version {version}, d'après le réglage de T3"),
    "binary_source_checkout": ("{path}, version {version}, from the source checkout", "{path}, version {version}, du dépôt des sources"),
    "binary_path": ("{path}, version {version}, from PATH", "{path}, version {version}, d'après PATH"),
    "versions_differ": ("the versions differ: {versions}", "les versions diffèrent : {versions}"),
    "stale_build": ("{path} is version {version}, but its sources are {source}", "{path} est en version {version}, mais ses sources en {source}"),
    "setting_dangles": ("T3's setting names {path}, which is not an executable file", "le réglage de T3 désigne {path}, qui n'est pas un exécutable"),
    "local_not_run": ("{path} was not run, since this is not Pixir's source checkout; --pixir runs it", "{path} n'a pas été lancé, car ce n'est pas le dépôt des sources de Pixir ; --pixir le lance"),
    "no_version": ("{path} --version gave no version: {quote}", "{path} --version n'a pas donné de version : {quote}"),
    "no_binary": ("no pixir binary found", "aucun binaire pixir trouvé"),
    "no_usable_binary": ("no pixir binary answered --version", "aucun binaire pixir n'a répondu à --version"),
    "no_pixir": ("--no-pixir was given", "--no-pixir a été donné"),
    "no_doctor": ("--no-doctor was given", "--no-doctor a été donné"),
    "no_log_to_ask": ("there is no log to ask about", "il n'y a pas de journal à examiner"),
    "no_commands": ("this host has no such command", "cet hôte n'a pas cette commande"),
    "unusable_id": ("Pixir does not accept this id", "Pixir n'accepte pas cet identifiant"),
    "doctor_probe": ("doctor writes and removes a probe file in .pixir/sessions; --no-doctor skips it", "doctor écrit puis supprime un fichier témoin dans .pixir/sessions ; --no-doctor l'évite"),
    "command_clean": ("ran, and flags nothing", "a tourné, et ne signale rien"),
    "command_flags": ("ran, and flags {checks}", "a tourné, et signale {checks}"),
    "command_stopped": ("{why}", "sans résultat : {why}"),
    "command_crashed": ("crashed (exit {code}), as it does on any corrupt log: {quote}", "a planté (code {code}), comme sur tout journal corrompu : {quote}"),
    "command_unknown": ("the binary does not take the documented form (exit {code}): {quote}", "le binaire refuse la forme documentée (code {code}) : {quote}"),
    "command_refused": ("refused: {quote}", "refus : {quote}"),
    "replay_lacks_output": ("replay has no output for {ids}, although the log pairs every call", "le rejeu n'a pas de sortie pour {ids}, alors que le journal apparie chaque appel"),
    # T3 Code
    "t3_pixir_only": ("not checked: T3's storage is compared with Pixir sessions only", "non vérifié : le stockage de T3 n'est comparé qu'aux sessions Pixir"),
    "no_thread": ("not checked: nothing readable for this thread ({why}); looked in {folders}", "non vérifié : rien de lisible pour ce fil ({why}) ; cherché dans {folders}"),
    "other_session": ("the thread ran session {session}, not this one", "le fil a exécuté la session {session}, pas celle-ci"),
    "log_lacks_answer": ("the first layer without the answer is Pixir's log, so T3 had none to show", "la première couche sans la réponse est le journal de Pixir : T3 n'avait rien à montrer"),
    "chunks_found": ("the last turn's text reached T3", "le texte du dernier tour est parvenu à T3"),
    "chunks_unlogged": ("no text for the last turn, yet its row has the answer", "aucun texte pour le dernier tour, mais sa ligne en base a la réponse"),
    "chunks_missing": ("Pixir's log has the answer; T3's provider log is the first layer without it", "le journal de Pixir a la réponse ; le journal fournisseur de T3 est la première couche sans elle"),
    "row_found": ("an assistant row holds the answer", "une ligne assistant contient la réponse"),
    "row_missing": ("Pixir's log has the answer, but T3's projection has no assistant row for it (turn: {state})", "le journal de Pixir a la réponse, mais la projection de T3 n'a pas de ligne assistant (tour : {state})"),
    "row_is_marker": ("Pixir's log has the answer, but T3's projection holds only a failure marker (turn: {state})", "le journal de Pixir a la réponse, mais la projection de T3 n'a qu'un marqueur d'échec (tour : {state})"),
    "row_differs": ("T3's projection holds other or shorter text than Pixir's answer (turn: {state})", "la projection de T3 contient un texte autre ou plus court que la réponse de Pixir (tour : {state})"),
    "row_streaming": ("T3's projection holds the answer, but still marks it as streaming (turn: {state})", "la projection de T3 contient la réponse, mais la dit encore en cours (tour : {state})"),
    "screen_left": ("not checked: T3 stored the answer, so only the screen can lack it", "non vérifié : T3 a stocké la réponse, elle ne peut donc manquer qu'à l'écran"),
}  # fmt: skip

# By the keys of verdict.CAUSES.
ACTIONS: Phrases = {
    "stale_copy": ("Diagnose the session again in its own workspace.", "Refaites le diagnostic dans l'espace de travail de la session."),
    "corrupt": ("Patch the host: keep this log as it is, and report the lines named to {agent}'s maintainers.", "Corrigez l'hôte : gardez ce journal intact, et signalez les lignes citées aux mainteneurs de {agent}."),
    "log_missing": ("Patch the host: unless the log was deleted, report to {agent}'s maintainers that it was never written.", "Corrigez l'hôte : sauf si le journal a été supprimé, signalez aux mainteneurs de {agent} qu'il n'a pas été écrit."),
    "open_call": ("Check what the open call did before running it again. Patch the host only if nobody killed or closed {agent}.", "Vérifiez ce qu'a fait l'appel ouvert avant de le relancer. Ne corrigez l'hôte que si personne n'a tué ni fermé {agent}."),
    "workspace_gone": ("Pass --workspace with the folder's new place.", "Passez --workspace avec le nouvel emplacement du dossier."),
    "unreadable": ("Collect evidence: get a readable copy of the log named, and diagnose again.", "Rassemblez des preuves : obtenez une copie lisible du journal cité, et refaites le diagnostic."),
    "incomplete": ("Patch the host: unless the log was edited, report the lost or surplus events to {agent}'s maintainers.", "Corrigez l'hôte : sauf si le journal a été modifié, signalez les événements perdus ou en trop aux mainteneurs de {agent}."),
    "lifecycle": ("Patch the host: unless it was killed or a log was deleted, report how {agent} recorded this subagent.", "Corrigez l'hôte : sauf s'il a été tué ou qu'un journal a été supprimé, signalez comment {agent} a consigné ce sous-agent."),
    "replay": ("Patch the host: report that what {agent} sends to the provider differs from its log.", "Corrigez l'hôte : signalez que ce que {agent} envoie au fournisseur diffère de son journal."),
    "provider": ("Collect stream evidence: retry the turn, and keep the provider's error and its time if it fails again.", "Rassemblez des preuves sur le flux : relancez le tour, et gardez l'erreur du fournisseur et son heure s'il échoue encore."),
    "configuration": ("Fix the setting that the error names, and retry the turn.", "Corrigez le réglage cité par l'erreur, et relancez le tour."),
    "tool_error": ("Collect evidence: read the calls just before the failure with `recall.py show`.", "Rassemblez des preuves : lisez les appels qui précèdent l'échec avec `recall.py show`."),
    "unfinished": ("Collect stream evidence: see how the client's process ended, and check the workspace before resuming.", "Rassemblez des preuves sur le flux : voyez comment le processus du client a fini, et vérifiez l'espace de travail avant de reprendre."),
    "past_provider": ("Stop: the session got past this failure. Collect stream evidence if it comes back.", "Arrêtez là : la session a surmonté cet échec. Rassemblez des preuves sur le flux s'il revient."),
    "narrative": ("Clean misleading docs: correct any note, issue or summary that repeats this claim.", "Nettoyez la documentation trompeuse : corrigez toute note, tout ticket ou résumé qui reprend cette affirmation."),
    "workspace": ("Run again with the workspace and session that the check names.", "Relancez avec l'espace de travail et la session que cite le contrôle."),
    "binary": ("Rebuild, reinstall or reconfigure pixir so that one working binary is used everywhere, then retry.", "Recompilez, réinstallez ou reconfigurez pixir pour qu'un seul binaire sain serve partout, puis réessayez."),
    "t3": ("Patch the adapter or UI, at the first layer that lacks the answer.", "Corrigez l'adaptateur ou l'interface, à la première couche où manque la réponse."),
    "screen": ("Collect evidence: reload the thread. If the stored answer still does not show, the fault is in T3's UI.", "Rassemblez des preuves : rechargez le fil. Si la réponse stockée n'apparaît toujours pas, la faute est dans l'interface de T3."),
    "maybe_running": ("Wait, and diagnose again after ten quiet minutes. If the client is already gone, it was killed mid-turn.", "Attendez, et refaites le diagnostic après dix minutes de silence. Si le client a déjà disparu, il a été tué en plein tour."),
    "running": ("Wait: the session is still running.", "Attendez : la session tourne encore."),
    "closure": ("Stop: the host has already repaired the log.", "Arrêtez là : l'hôte a déjà réparé le journal."),
    "healthy": ("Stop: there is nothing to fix.", "Arrêtez là : il n'y a rien à corriger."),
    "healthy_with_symptom": ("Stop: the log does not bear the symptom out. If it was seen in T3 Code, run again with --t3-thread.", "Arrêtez là : le journal ne confirme pas le symptôme. S'il a été vu dans T3 Code, relancez avec --t3-thread."),
}  # fmt: skip

_NOT_THE_LOG = ("That the log lost anything: a provider's message describes what it received, not what was recorded.", "Que le journal a perdu quelque chose : le message d'un fournisseur décrit ce qu'il a reçu, pas ce qui a été consigné.")  # fmt: skip
_WHICH_BINARY = ("That this binary ran the session: neither the workspace nor the log says which did.", "Que ce binaire a exécuté la session : ni l'espace de travail ni le journal ne disent lequel.")  # fmt: skip
# By cause, or by the key of a detail that was shown.
TRAPS: Phrases = {
    "stale_copy": ("That the session ended where this copy does.", "Que la session a fini là où finit cette copie."),
    "corrupt": ("That the provider or a UI is at fault, or that what cannot be read did not happen.", "Que le fournisseur ou une interface est en cause, ou que ce qui est illisible n'a pas eu lieu."),
    "log_missing": ("That T3 lost the answer: there is no log to compare it with.", "Que T3 a perdu la réponse : il n'y a pas de journal auquel la comparer."),
    "workspace_gone": ("That the log was never written: it moves with its workspace.", "Que le journal n'a jamais été écrit : il suit son espace de travail."),
    "open_call": ("That the open call failed or never ran. Its effect is unknown, and a client left waiting for an approval can look the same.", "Que l'appel ouvert a échoué ou n'a pas tourné. Son effet est inconnu, et un client qui attend un accord peut laisser la même trace."),
    "unreadable": ("That the log is corrupt: it could not be read here.", "Que le journal est corrompu : il n'a pas pu être lu ici."),
    "incomplete": ("That the log is whole because the host accepts it.", "Que le journal est complet parce que l'hôte l'accepte."),
    "lifecycle": ("That the parent's status or summary is what happened: the child's own log decides.", "Que le statut ou le résumé du parent dit ce qui s'est passé : le journal de l'enfant tranche."),
    "replay": _NOT_THE_LOG,
    "provider": ("That a tool result was lost, or that partial text is an answer.", "Qu'un résultat d'outil a été perdu, ou qu'un texte partiel est une réponse."),
    "past_provider": ("That this failure explains anything after it.", "Que cet échec explique quoi que ce soit par la suite."),
    "configuration": ("That the provider is down.", "Que le fournisseur est en panne."),
    "tool_error": ("That the provider or a UI is at fault.", "Que le fournisseur ou une interface est en cause."),
    "unfinished": ("That nothing ran after the last line: some clients write a call only once it has ended.", "Que rien n'a tourné après la dernière ligne : certains clients n'écrivent un appel qu'une fois fini."),
    "narrative": ("That the tools did what the assistant says: its account never outweighs the log.", "Que les outils ont fait ce que dit l'assistant : son récit ne l'emporte jamais sur le journal."),
    "workspace": ("That a session is lost because Pixir does not find it from another folder.", "Qu'une session est perdue parce que Pixir ne la trouve pas depuis un autre dossier."),
    "binary": ("That the mismatch caused the incident; rule it out first.", "Que cet écart a causé l'incident ; éliminez-le d'abord."),
    "t3": ("That the agent gave no answer: its log has one.", "Que l'agent n'a pas répondu : son journal a une réponse."),
    "maybe_running": ("That the client is alive, or dead: the log cannot tell yet.", "Que le client est vivant, ou mort : le journal ne peut pas encore le dire."),
    "running": ("That an open call is a lost result.", "Qu'un appel ouvert est un résultat perdu."),
    "closure": ("That a result is being lost now: a synthetic closure is a repair. What the closed call did is unknown.", "Qu'un résultat se perd en ce moment : une clôture synthétique est une réparation. L'effet de l'appel clos est inconnu."),
    "healthy": ("That the work is right: this checks the record, not the result.", "Que le travail est juste : on vérifie la trace, pas le résultat."),
    "symptom": ("That “no tool output” on a screen is a missing result: only the log shows that.", "Que « no tool output » à l'écran est un résultat manquant : seul le journal le montre."),
    "command_flags": ("That Pixir's own warnings are faults: subagent_terminal_states and continuation fire on healthy sessions.", "Que les alertes de Pixir sont des fautes : subagent_terminal_states et continuation se déclenchent sur des sessions saines."),
    "not_checked": ("Anything from what was not checked.", "Quoi que ce soit de ce qui n'a pas été vérifié."),
    "no_thread": ("That T3 is at fault, or cleared: its storage was not read.", "Que T3 est en cause, ou hors de cause : son stockage n'a pas été lu."),
    **dict.fromkeys(("binary_option", "binary_t3_setting", "binary_source_checkout", "binary_path"), _WHICH_BINARY),
}  # fmt: skip
