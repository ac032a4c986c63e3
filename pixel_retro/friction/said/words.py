"""The sentences about what a person keeps saying."""

from pixel_retro.report.phrases import Phrase, Phrases


class Titles(Phrases):
    request = Phrase("You keep asking: {said}", "Vous redemandez souvent : {said}")
    preference = Phrase("You keep having to say: {said}", "Vous devez souvent répéter : {said}")
    answer = Phrase("The agent keeps asking what you answer the same way: {said}", "L'agent repose des questions auxquelles vous répondez toujours pareil : {said}")
    link = Phrase("You keep handing the agent a link (…/{kind}/…) to look into", "Vous donnez souvent à l'agent un lien (…/{kind}/…) à examiner")
    link_said = Phrase("You keep handing the agent a link (…/{kind}/…) with: {said}", "Vous donnez souvent à l'agent un lien (…/{kind}/…) avec : {said}")
    red_check = Phrase("You bring back a failing check after the agent has finished", "Vous signalez une vérification en échec après que l'agent a fini")
    named_check = Phrase("You find `{check}` failing after the agent has finished", "Vous trouvez `{check}` en échec après que l'agent a fini")
    review = Phrase("You pass review comments to the agent by hand", "Vous transmettez à la main les commentaires de revue")
    review_said = Phrase("You keep sending the agent to review comments: {said}", "Vous renvoyez souvent l'agent aux commentaires de revue : {said}")
    quoted = Phrase("“{text}”", "« {text} »")


class Notes(Phrases):
    grouped = Phrase("The agent grouped these turns; the script counted them.", "L'agent a regroupé ces messages ; le script les a comptés.")
    pattern = Phrase("Its pattern matches {refs} of its {total} turns, and {others} outside it{examples}.", "Son motif reconnaît {refs} de ses {total} messages, et {others} en dehors{examples}.")
    named_fix = Phrase("You typed this fix yourself in {sessions}, for example at {ref}.", "Vous avez donné ce remède vous-même dans {sessions}, par exemple à {ref}.")
    other_language = Phrase("{count} of your {total} longer messages are not in English or French, so single corrections in them are not detected. Repeated requests are found in any language, and `recall.py said` lists every message.", "{count} de vos {total} messages longs ne sont ni en anglais ni en français : les corrections isolées n'y sont pas repérées. Les demandes répétées le sont dans toutes les langues, et `recall.py said` liste tous les messages.")
    no_topic = Phrase("No finding in this window mentions {topic}. `recall.py said --topic` lists single messages that do.", "Aucun constat de cette période ne mentionne {topic}. `recall.py said --topic` liste les messages isolés qui en parlent.")


class Listing(Phrases):
    heading = Phrase("What you said: {turns}, page {page} of {pages}. A ref is a session's name and a line's #number: `{example}`. (+5/3): 5 more turns say the same, 3 sessions in all, and this ref stands for them. [answer] replies to the agent's question; [refusal] and [approval] were typed at a permission prompt.", "Ce que vous avez dit : {turns}, page {page} sur {pages}. Une référence est le nom d'une session et le #numéro d'une ligne : `{example}`. (+5/3) : 5 autres messages disent la même chose, 3 sessions en tout, et cette référence les représente. [answer] répond à une question de l'agent ; [refusal] et [approval] ont été tapés à une demande de permission.")
    left_out = Phrase("Not listed: {counts}.", "Non listés : {counts}.")
    earlier_themes = Phrase("Themes answered before (reuse the title if you find the same one): {titles}", "Thèmes déjà tranchés (reprendre le titre pour le même thème) : {titles}")
    more = Phrase("Next: the same command with --page {page}", "Suite : la même commande avec --page {page}")
    nothing = Phrase("Nothing to list: you typed no request in this window.", "Rien à lister : vous n'avez tapé aucune demande dans cette période.")
    no_topic = Phrase("Nothing that you said in this window mentions {topic}.", "Rien de ce que vous avez dit dans cette période ne mentionne {topic}.")
    pasted = Phrase("pasted", "collé")


class NotListed(Phrases):
    go_ahead = Phrase("{count} go-aheads such as “yes”", "{count} feux verts comme « oui »")
    scripted = Phrase("{count} written by a program", "{count} écrits par un programme")
    resend = Phrase("{count} sent again", "{count} renvoyés")
    button = Phrase("{count} pasted by a button", "{count} collés par un bouton")
    off_topic = Phrase("{count} off the topic", "{count} hors sujet")
