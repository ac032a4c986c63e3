"""The sentences of lead time and adherence, as (English, French)."""

from __future__ import annotations

from pixel_retro.report.phrases import Phrase, Phrases, pick


class Measures(Phrases):
    lead_time = Phrase("Lead time", "Délai de livraison")
    adherence = Phrase("Use of {tool}", "Usage de {tool}")
    all_repos = Phrase("all repositories", "tous les dépôts")
    only_repo = Phrase("{repo} and its worktrees", "{repo} et ses worktrees")
    indexed_repos = Phrase("indexed repositories", "dépôts indexés")
    tool_repos = Phrase("repositories where it ran", "dépôts où il a servi")
    limits = Phrase("Limits", "Limites")
    date_outside = Phrase("the date of --compare is outside the window, so one side is empty; widen the window, or leave it out", "la date de --compare est hors de la période, donc un côté est vide ; élargissez la période, ou omettez-la")
    no_pulls = Phrase("No pull request was opened in what was read. Try a longer window, such as 30d or all.", "Aucune pull request n'a été ouverte dans ce qui a été lu. Essayez une période plus longue, comme 30d ou all.")
    no_pulls_here = Phrase("No pull request was opened in this repository.", "Aucune pull request n'a été ouverte dans ce dépôt.")
    elsewhere = Phrase("Pull requests in other repositories: {count}. --all-repos shows them.", "Pull requests dans d'autres dépôts : {count}. --all-repos les affiche.")
    silent = Phrase("{ref}: a pull request may have been opened here, but no URL was recorded; not counted", "{ref} : une pull request a peut-être été ouverte ici, mais aucune URL n'est enregistrée ; non comptée")
    existed = Phrase("{ref}: {url} existed before this call, says gh; not counted", "{ref} : {url} existait avant cet appel, d'après gh ; non comptée")
    pulls = Phrase("Pull requests", "Pull requests")
    pull = Phrase("PR", "PR")
    opened_at = Phrase("opened at", "ouverte à")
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
    span = Phrase("span", "durée")
    tool = Phrase("tool", "outil")
    model = Phrase("model", "modèle")
    idle = Phrase("idle", "attente")
    human = Phrase("human", "humain")
    total = Phrase("total", "total")
    until_open = Phrase("before opening", "avant l'ouverture")
    approval = Phrase("{time} of the human's part is calls held for approval.", "Sur la part de l'humain, {time} sont des appels en attente d'approbation.")
    blocking = Phrase("Commands that blocked longest", "Commandes qui ont bloqué le plus longtemps")
    command = Phrase("command", "commande")
    time = Phrase("time", "temps")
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
    tool_share = Phrase("tool's share", "part des outils")
    model_share = Phrase("model's share", "part du modèle")
    idle_share = Phrase("idle share", "part de l'attente")
    human_share = Phrase("human's share", "part de l'humain")
    no_sessions = Phrase("No session to count. A longer window, such as 30d or all, may hold some.", "Aucune session à compter. Une période plus longue, comme 30d ou all, peut en contenir.")
    unindexed = Phrase("Sessions left out because {tool} is not set up in their repository: {count}. --all-repos counts them.", "Sessions écartées car {tool} n'est pas en place dans leur dépôt : {count}. --all-repos les compte.")
    sessions = Phrase("Sessions", "Sessions")
    reach = Phrase("Does it reach for {tool}?", "Se tourne-t-il vers {tool} ?")
    trust = Phrase("Does it trust the answer?", "Se fie-t-il à la réponse ?")
    narrow = Phrase("Does it then read narrowly?", "Lit-il ensuite de façon ciblée ?")
    callers = Phrase("Does it look at callers first?", "Regarde-t-il d'abord les appelants ?")
    pixel_calls = Phrase("{tool} calls", "appels à {tool}")
    native_searches = Phrase("native searches", "recherches natives")
    pixel_share = Phrase("{tool}'s share of searches", "part de {tool} dans les recherches")
    sessions_with_search = Phrase("sessions that searched", "sessions avec recherche")
    sessions_with_pixel = Phrase("sessions that used {tool}", "sessions avec {tool}")
    first_search_pixel = Phrase("sessions that asked {tool} first", "sessions avec {tool} en premier")
    pixel_then_native = Phrase("{tool}, then a native search", "{tool}, puis recherche native")
    reads = Phrase("reads", "lectures")
    unbounded_reads = Phrase("unbounded reads", "lectures sans borne")
    wide_reads = Phrase("wide reads (over 150 lines)", "lectures larges (plus de 150 lignes)")
    reads_after_pixel = Phrase("reads right after {tool}", "lectures juste après {tool}")
    unbounded_after_pixel = Phrase("unbounded after {tool}", "sans borne après {tool}")
    wide_after_pixel = Phrase("wide after {tool}", "larges après {tool}")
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

_LIMITS = {
    "lead_time": (
        ("The split covers the opening session only, from the first edit to the next pull request's first edit or the session's end. It is not a split of edit → green.", "La répartition ne couvre que la session d'ouverture, de la première modification à celle de la pull request suivante ou à la fin de la session. Ce n'est pas une répartition de modif. → vert."),
        ("Idle time is a ceiling on savings, not a saving. Human time includes breaks, and a command's own time where the host does not tell it from the wait for its approval.", "L'attente est un plafond d'économie, pas une économie. Le temps de l'humain comprend les pauses, et la durée d'une commande quand l'hôte ne la distingue pas de l'attente de son approbation."),
        ("Green is when the checks of the latest commit finished, so a later push or re-run moves it. A red or pending pull request is not in the median to green.", "Le vert est la fin des checks du dernier commit : un push ou une relance le déplace. Une pull request rouge ou en cours n'entre pas dans la médiane jusqu'au vert."),
        ("Tasks differ: compare windows, not sessions.", "Les tâches diffèrent : comparez des périodes, pas des sessions."),
    ),
    "adherence": (
        ("These counts record order, not intent: a native search that follows may look for something else, and may be the right tool.", "Ces chiffres relèvent un ordre, pas une intention : la recherche native qui suit peut viser autre chose, et être le bon outil."),
        ("A call counts whatever its outcome. Subagents are left out, and with them a session that is known only by its subagents. A read's width is the lines asked for, not the lines returned.", "Un appel compte quel que soit son résultat. Les sous-agents sont écartés, et avec eux une session connue par ses seuls sous-agents. La largeur d'une lecture est le nombre de lignes demandées, pas reçues."),
        ("Agents have different tools and prompts, so their counts are never pooled.", "Les agents ont des outils et des consignes différents : leurs chiffres ne sont jamais cumulés."),
    ),
    "compare": (
        ("Before and after shows a change, not its cause. Intervals resample whole sessions and need 5 on each side; of many measures, about 1 in 20 moves by chance.", "Un avant-après montre un écart, pas sa cause. Les intervalles rééchantillonnent des sessions entières et en demandent 5 de chaque côté ; environ 1 mesure sur 20 bouge par hasard."),
    ),
}  # fmt: skip


def say(lang: str, key: str, /, **values: object) -> str:
    return pick(lang, Measures, key, **values)


def limits(lang: str, topic: str) -> list[str]:
    return [pair[lang == "fr"] for pair in _LIMITS[topic]]
