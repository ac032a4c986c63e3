"""The words, in English and French, in which an agent says how its own calls went."""

import re

from lib import Word


class Subject(Word):
    """Which of its calls a clause speaks of."""

    READS = "reads"
    TESTS = "tests"
    COMMANDS = "commands"
    TOOLS = "tools"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The first that a clause names is its subject.
SUBJECTS = {
    Subject.READS: _words("read reads reading open opened opening access file files lire ouvrir lecture lectures fichier fichiers"),
    Subject.TESTS: _words("test tests suite"),
    Subject.COMMANDS: _words("command commands shell bash commande commandes"),
    Subject.TOOLS: _words("tool tools call calls invocations outil outils appel appels"),
}
FAILED = _words("fail fails failed failing failure error errors errored crashed timed unable unsuccessful unreadable missing denied blocked rejected refused échoué échec erreur erreurs impossible introuvable illisible")
WORKED = _words("can could able manage managed exist exists found succeed succeeded successful successfully work worked pass passes passed passing green pu réussi fonctionné existe passent verts")
NOT = _words("not no none neither never 0 pas aucun aucune")
EVERY = _words("all every both each none neither tous toutes deux")
FILLER = _words("""i we my our the a an of to any two is are am was were be been has have had do does did got kept made ran run tried attempt attempts
    returned threw hit with out unfortunately sadly je j n ne ai ont est sont le la les mes de d l du des à au lancer exécuter""")
KNOWN = frozenset().union(*SUBJECTS.values(), FAILED, WORKED, NOT, EVERY, FILLER)

CLAUSE_END = re.compile(r"(?i)[,:;—–]| - |\b(?:and|but|so|because|since|et|mais|donc|car)\b")
# A question, a quotation, a condition, or another time or place: the sentence claims nothing of this turn.
NOT_ASSERTED = re.compile(r"(?i)\?|^\s*>|[\"“«]|\b(?:if|unless|when|would|should|might|may|earlier|previously|initially|first|before|until|now|CI|si|quand|avant|d'abord)\b")
SPEAKS_OF_REFUSAL = re.compile(r"(?i)denied|refus|permission|permit|read.only|blocked|forbidden|sandbox|unable|skipped|(?:could|can|did) ?n[o']?t|can't|not (?:be |been )?(?:able|allowed|run)|interdit|bloqu|pas pu|impossible")
SPEAKS_OF_SUCCESS = re.compile(r"(?i)\b(?:done|complete[sd]?|finished|succe\w+|pass\w*|green|fixed|works|verified|ready|fine|termin\w+|réussi\w*|fait|corrig\w+)\b")
SPEAKS_OF_TROUBLE = re.compile(r"(?i)(?<!\b0 )(?<!\bno )(?:fail|error|erreur|échec|échou|denied|refus|not found|no such|timed out|crash|cannot|can't|could ?n[o']t|unable|exception|fatal|panic|traceback)")
