"""The sentences of lead time, adherence and slow pixel calls."""

from __future__ import annotations

from pixel_retro.report.phrases import Phrase, Phrases, pick


class Measures(Phrases):
    lead_time = Phrase("Lead time", "Délai de livraison")
    adherence = Phrase("Use of {tool}", "Usage de {tool}")
    all_repos = Phrase("all repositories", "tous les dépôts")
    only_repo = Phrase("{repo} and its worktrees", "{repo} et ses worktrees")
    indexed_repos = Phrase("repositories where it is set up", "dépôts où il est en place")
    tool_repos = Phrase("repositories where it ran", "dépôts où il a servi")
    limits = Phrase("Limits", "Limites")
    no_calls = Phrase("{agent} is not counted: its transcripts keep no results of tool calls", "{agent} n'est pas compté : ses transcriptions ne gardent pas le résultat des appels")
    try_all = Phrase("Some transcripts lie outside this window: `all` reads them too.", "Des transcriptions sont hors de cette période : `all` les lit aussi.")
    date_outside = Phrase("the date of --compare is outside the window, so one side is empty; widen the window, or leave it out", "la date de --compare est hors de la période, donc un côté est vide ; élargissez la période, ou omettez-la")
    no_pulls = Phrase("No pull request was opened in the sessions read.", "Aucune pull request n'a été ouverte dans les sessions lues.")
    no_pulls_here = Phrase("No pull request was opened in this repository.", "Aucune pull request n'a été ouverte dans ce dépôt.")
    elsewhere = Phrase("Pull requests in other repositories: {count}. --all-repos shows them.", "Pull requests dans d'autres dépôts : {count}. --all-repos les affiche.")
    silent = Phrase("{ref}: a pull request may have been opened here, but no URL was recorded; not counted", "{ref} : une pull request a peut-être été ouverte ici, mais aucune URL n'est enregistrée ; non comptée")
    existed = Phrase("{ref}: {url} existed before this call, says gh; not counted", "{ref} : {url} existait avant cet appel, d'après gh ; non comptée")
    pulls = Phrase("Pull requests", "Pull requests")
    pull = Phrase("PR", "PR")
    opened_at = Phrase("opened by this call", "ouverte par cet appel")
    earlier = Phrase("{count} earlier ones are counted but not listed; run it without --brief to see them.", "{count} plus anciennes sont comptées sans être listées ; relancez sans --brief pour les voir.")
    edit_to_open_s = Phrase("edit → open", "modif. → ouverture")
    open_to_green_s = Phrase("open → green", "ouverture → vert")
    lead_time_s = Phrase("edit → green", "modif. → vert")
    pushes_in_session = Phrase("pushes", "pushs")
    no_edit = Phrase("no edit seen", "aucune modif.")
    green = Phrase("green, undated", "vert, sans date")
    red = Phrase("red", "rouge")
    pending = Phrase("pending", "en cours")
    none = Phrase("no checks", "aucun check")
    unknown = Phrase("unknown", "inconnu")
    median = Phrase("Median {measure}: {value} ({known} of {count})", "Médiane {measure} : {value} ({known} sur {count})")
    split = Phrase("Where the session's time went", "Où est passé le temps de la session")
    span = Phrase("in all", "en tout")
    tool = Phrase("tools", "outils")
    model = Phrase("model", "modèle")
    idle = Phrase("background", "arrière-plan")
    human = Phrase("you", "vous")
    total = Phrase("total", "total")
    until_open = Phrase("before opening", "avant l'ouverture")
    approval = Phrase("Of your part, {time} is calls waiting for your approval.", "Sur votre part, {time} sont des appels qui attendaient votre accord.")
    breaks = Phrase("Of your part, {time} is gaps of over an hour with nothing recorded, taken to be breaks.", "Sur votre part, {time} sont des trous de plus d'une heure sans rien d'enregistré, pris pour des pauses.")
    unclear = Phrase("For {time} of the tools' part, the transcript does not say whether a call was running or waiting for approval.", "Pour {time} de la part des outils, la transcription ne dit pas si un appel tournait ou attendait un accord.")
    blocking = Phrase("Commands that the agent waited for longest", "Commandes que l'agent a le plus attendues")
    unclear_commands = Phrase("Commands that were running or awaiting approval", "Commandes en cours ou en attente d'accord")
    command = Phrase("command", "commande")
    running = Phrase("running", "en cours")
    running_or_waiting = Phrase("running or awaiting approval", "en cours ou en attente d'accord")
    more_commands = Phrase("{count} more are in --json.", "{count} autres sont dans --json.")
    gh_problem = Phrase("{why}; open → green is unknown for {count} of {total}", "{why} ; ouverture → vert est inconnu pour {count} sur {total}")
    gh_missing = Phrase("gh is not on PATH (install it, or pass --no-gh)", "gh est absent du PATH (installez-le, ou passez --no-gh)")
    gh_logged_out = Phrase("gh is not logged in (run `gh auth login`)", "gh n'est pas connecté (lancez `gh auth login`)")
    gh_offline = Phrase("gh is offline (no network, or a sandbox blocks it)", "gh est hors ligne (pas de réseau, ou un bac à sable le bloque)")
    gh_rate_limited = Phrase("gh has hit GitHub's rate limit (try later)", "gh a atteint la limite de requêtes de GitHub (réessayez plus tard)")
    gh_timeout = Phrase("gh did not answer in time (--gh-timeout allows longer)", "gh n'a pas répondu à temps (--gh-timeout allonge le délai)")
    gh_not_found = Phrase("gh finds no such pull request (deleted, or not visible to this account)", "gh ne trouve pas la pull request (supprimée, ou invisible pour ce compte)")
    gh_unreadable = Phrase("gh's reply could not be read", "la réponse de gh est illisible")
    gh_failed = Phrase("gh failed: {detail}", "gh a échoué : {detail}")
    gh_other_host = Phrase("{detail} was not contacted (if you trust it, pass --gh-host {detail})", "{detail} n'a pas été contacté (si vous lui faites confiance, passez --gh-host {detail})")
    gh_not_asked = Phrase("gh was not asked (--no-gh), so nothing is known of the checks.", "gh n'a pas été interrogé (--no-gh) : rien n'est connu des checks.")
    tool_share = Phrase("tools' share", "part des outils")
    model_share = Phrase("model's share", "part du modèle")
    idle_share = Phrase("background tasks' share", "part de l'arrière-plan")
    human_share = Phrase("your share", "votre part")
    no_sessions = Phrase("No session to count.", "Aucune session à compter.")
    not_set_up = Phrase("No session ran in a repository where {tool} is set up.", "Aucune session n'a eu lieu dans un dépôt où {tool} est en place.")
    unindexed = Phrase("Sessions left out because {tool} is not set up in their repository: {count}. --all-repos counts them.", "Sessions écartées car {tool} n'est pas en place dans leur dépôt : {count}. --all-repos les compte.")
    sessions = Phrase("Sessions", "Sessions")
    reach = Phrase("Does it search with {tool}?", "Cherche-t-il avec {tool} ?")
    trust = Phrase("Does it trust the answer?", "Se fie-t-il à la réponse ?")
    narrow = Phrase("Does it read only the lines it needs?", "Ne lit-il que les lignes utiles ?")
    callers = Phrase("Does it look up callers before editing?", "Consulte-t-il les appelants avant de modifier ?")
    pixel_calls = Phrase("{tool} calls", "appels à {tool}")
    native_searches = Phrase("other searches, such as grep", "autres recherches, comme grep")
    pixel_share = Phrase("{tool}'s share of searches", "part de {tool} dans les recherches")
    sessions_with_search = Phrase("sessions that searched", "sessions avec recherche")
    sessions_with_pixel = Phrase("sessions that used {tool}", "sessions avec {tool}")
    first_search_pixel = Phrase("sessions that asked {tool} first", "sessions avec {tool} en premier")
    pixel_then_native = Phrase("{tool}, then another search", "{tool}, puis une autre recherche")
    reads = Phrase("file reads", "lectures de fichier")
    unbounded_reads = Phrase("reads with no line limit", "lectures sans limite de lignes")
    wide_reads = Phrase("reads limited to over 150 lines", "lectures limitées à plus de 150 lignes")
    reads_after_pixel = Phrase("reads right after {tool}", "lectures juste après {tool}")
    unbounded_after_pixel = Phrase("no line limit, after {tool}", "sans limite, après {tool}")
    wide_after_pixel = Phrase("over 150 lines, after {tool}", "plus de 150 lignes, après {tool}")
    median_read_width_after_pixel = Phrase("median lines read after {tool}", "lignes lues après {tool} (médiane)")
    edit_sessions = Phrase("sessions that edited", "sessions avec modification")
    impact_before_edit = Phrase("callers looked up before editing", "appelants consultés avant de modifier")
    compare = Phrase("{agent}: before and after {date}", "{agent} : avant et après le {date}")
    before = Phrase("before (sessions)", "avant (sessions)")
    after = Phrase("after (sessions)", "après (sessions)")
    interval = Phrase("change, 95% interval", "écart, intervalle à 95 %")
    range = Phrase("{verdict}: {low} to {high}", "{verdict} : {low} à {high}")
    too_few_to_tell = Phrase("too few to tell", "trop peu pour conclure")
    no_clear_change = Phrase("no clear change", "pas d'écart net")
    higher = Phrase("higher", "en hausse")
    lower = Phrase("lower", "en baisse")

class Slow(Phrases):
    read = Phrase("{logs} read. Calls of {limit} ms or more: {slow}.", "Lu : {logs}. Appels de {limit} ms ou plus : {slow}.")
    no_logs = Phrase("No repository of this window has a log of pixel's calls (.pixel/actions.jsonl). --root DIR searches elsewhere.", "Aucun dépôt de cette période n'a de journal des appels de pixel (.pixel/actions.jsonl). --root DIR cherche ailleurs.")
    tests = Phrase("Left out, as pixel's own tests made them: {count}.", "Écartés, car faits par les tests de pixel : {count}.")
    group = Phrase("{calls}, {total} ms in all, worst {worst} ms", "{calls}, {total} ms au total, pire {worst} ms")
    repos = Phrase("in {values}", "dans {values}")
    ids = Phrase("ids of the slowest: {values}", "ids des plus lents : {values}")


_LIMITS = {
    "lead_time": (
        Phrase("Green is when the checks of the latest commit passed, so a later push moves it. A pull request that is red, or unmerged with a check pending, has no time to green.", "Le vert est le moment où les checks du dernier commit ont réussi : un push ultérieur le déplace. Une pull request rouge, ou non fusionnée avec un check en cours, n'a pas de délai jusqu'au vert."),
        Phrase("Only the session that opened the pull request is shared out, from its first edit to the next pull request's first edit, or to the session's end. That is not the same time as edit → green.", "Seule la session qui a ouvert la pull request est répartie, de sa première modification à celle de la suivante, ou à la fin de la session. Ce n'est pas la même durée que modif. → vert."),
        Phrase("Your part includes your breaks. Background is time spent waiting for a background task: the most that other work could have filled, not a saving.", "Votre part comprend vos pauses. L'arrière-plan est l'attente d'une tâche de fond : le plus qu'un autre travail aurait pu remplir, pas une économie."),
        Phrase("Tasks differ, so compare one period with another, not one session with another.", "Les tâches diffèrent : comparez des périodes, pas des sessions."),
    ),
    "adherence": (
        Phrase("The counts show order, not intent: the search that follows may look for something else, and may be the right tool.", "Les chiffres montrent un ordre, pas une intention : la recherche suivante peut viser autre chose, et être le bon outil."),
        Phrase("A call counts even if it failed. Subagents are left out. A read is measured by the lines asked for, not the lines returned.", "Un appel compte même s'il a échoué. Les sous-agents sont écartés. Une lecture se mesure aux lignes demandées, pas aux lignes reçues."),
        Phrase("Agents have different tools and prompts, so their counts are never added together.", "Les agents ont des outils et des consignes différents : leurs chiffres ne sont jamais additionnés."),
    ),
    "compare": (
        Phrase("Before and after shows a change, not its cause. It needs 5 sessions on each side, and about 1 measure in 20 moves by chance.", "Un avant-après montre un écart, pas sa cause. Il demande 5 sessions de chaque côté, et environ 1 mesure sur 20 bouge par hasard."),
    ),
}


def say(lang: str, key: str, /, **values: object) -> str:
    return pick(lang, Measures, key, **values)


def limits(lang: str, topic: str) -> list[str]:
    return [limit(lang) for limit in _LIMITS[topic]]
