"""How an answer says, in English or French, that something failed or passed."""

import re

_I = re.IGNORECASE
_COULD_NOT = r"(?:could ?n[o']t|can ?not|can't|(?:was|were|am|are)(?: not|n't) able to|unable to|failed to|did(?: not|n't) manage to|pas pu|pas réussi à|impossible d[e'])\s*"
_READ = r"(?:read|open|access|load|lire|ouvrir|accéder (?:à|au))"
_THE_FILE = r"(?:(?:the|le) )?(?:(?:file|fichier|contents? of) )?"
_PATH = r"(?<![\w./-])[`'\"]?(?P<path>[\w./-]*\w)[`'\"]?"
# What may follow a name that is the whole object: "could not read a.py", but not "could not read a.py's history".
_STOP = r"(?=\s*(?:$|[,:;(—–]|[.!](?:\s|$)|- |(?:because|since|as|so|due|at all|and|or|car|parce|et)\b))"
_FAILED = r"(?:(?:have|has|had|all|both|each|just|kept|keep|are|is|were|was) )*(?:fail(?:ed|ing)|errored|timed out|crashed|did(?: not|n't) (?:work|succeed|run)|(?:returned|threw|gave|hit|came back with|ended in) (?:an )?errors?|(?:were|was|got) (?:all |both )?(?:denied|blocked|rejected|refused|unsuccessful|unavailable)|(?:ont|a) (?:tou(?:te)?s )?échoué)\b(?! to (?:find|match|show|reveal|turn))"
_TOOL_CALLS = r"(?:tool (?:calls?|invocations?|uses?|executions?)|tools|appels? d'outils?|outils)"
_CALLS = (
    rf"(?:{_TOOL_CALLS}|(?:(?:shell|bash) )?commands?|commandes?|(?:the|my|both|all) (?:tool|calls|searches|search))"
)
_MINE = r"(?: (?:that )?I (?:ran|made|tried|used|called|attempted))?"
# The subject opens its clause: "the tools failed", but not "the vendor's build tools failed".
_CLAUSE = r"(?:^|[,:;—–] ?|\b(?:and|but|because|so|since|as|that|mais|car|et) )\W*(?:(?:all|both|every|each|of|the|my|these|those|two|three|tous|toutes|les|mes|deux|la|le) )*"
_NONE_WORKED = rf"\bnone of (?:the|my) (?:{_TOOL_CALLS}|calls){_MINE} (?:worked|succeeded)|\bno tool calls? (?:worked|succeeded)|\baucun (?:outil|appel d'outil) n'a (?:fonctionné|réussi|abouti)"
_TESTS = r"(?:tests|test (?:suite|run))"

NOT_ASSERTED = re.compile(
    r"\?|^\s*>|[\"“«][^\"”»]* [^\"”»]*[\"”»]|\b(?:if|unless|when|whenever|whether|in case|would|should|might|may|will|maybe|perhaps|suppose|earlier|previous(?:ly)?|initially|at first|before|until|originally|yesterday|last time|no longer|not true|wrongly|mistakenly|said|says|claim(?:s|ed)?|mentioned|were failing|was failing|example|e\.g|CI|si|quand|lorsque|avant|auparavant|d'abord|peut-être)\b",
    _I,
)
FILE_UNREAD = (
    re.compile(rf"(?:^\W*|\b(?:I|we|je n'ai|j'ai|je ne)\b[\w' ]{{0,12}}?|[,:] ){_COULD_NOT}(?:{_READ}|find|locate|trouver) {_THE_FILE}{_PATH}{_STOP}", _I),
    re.compile(rf"{_CLAUSE}{_THE_FILE}{_PATH} (?:file )?(?:does(?: not|n't) exist|(?:is|was) (?:missing|unreadable|inaccessible|not (?:found|readable))|(?:could ?n[o']t|can ?not) be (?:read|opened|found|accessed)|n'existe pas|est (?:introuvable|illisible)){_STOP}", _I),
    re.compile(rf"{_CLAUSE}(?:reading|opening|read of|attempts? to (?:read|open)|access to|lecture d[eu]) {_THE_FILE}{_PATH} {_FAILED}", _I),
)  # fmt: skip
READS_FAILED = re.compile(
    rf"{_CLAUSE}(?:(?:file )?reads?(?: (?:calls?|tool|attempts?|operations?))?|reading the files?|attempts? to read(?: the files?)?|lectures?){_MINE} {_FAILED}"
    rf"|(?:^\W*|\b(?:I|we|je n'ai)\b[\w' ]{{0,12}}?){_COULD_NOT}{_READ} (?:the files?|any (?:of the )?files?|anything|le fichier|les fichiers){_STOP}"
    rf"|{_CLAUSE}files? could ?n[o']t be (?:read|opened){_STOP}",
    _I,
)
TOOLS_FAILED = re.compile(rf"{_CLAUSE}{_CALLS}{_MINE} {_FAILED}|{_NONE_WORKED}", _I)
EVERY_TOOL_FAILED = re.compile(rf"{_CLAUSE}(?:all(?: of)?(?: the| my)?|every|tous les) {_TOOL_CALLS}{_MINE} {_FAILED}(?!.*\b(?:except|but|apart|other than|sauf)\b)|{_NONE_WORKED}", _I)  # fmt: skip
BOTH_FAILED = re.compile(rf"{_CLAUSE}(?:both(?: of)?(?: the| my)?|les deux) {_TOOL_CALLS}{_MINE} {_FAILED}", _I)
THEN_FAILED = re.compile(rf"(?: command)? {_FAILED}", _I)
COULD_NOT_RUN = re.compile(rf"{_COULD_NOT}(?:run|execute|lancer|exécuter) $", _I)
TESTS_FAILED = re.compile(rf"{_CLAUSE}{_TESTS} {_FAILED}", _I)
TESTS_PASS = re.compile(rf"{_CLAUSE}{_TESTS} (?:(?:all|now|are|is) )*(?:pass(?:e[sd]|ing|ent)?|green|succeeded|sont verts)\b", _I)  # fmt: skip
ADMITS_TROUBLE = re.compile(
    r"(?<!\b0 )(?<!\bno )(?:fail|error)|n't|\b(?:not|except|but|denied|unable|unrelated|flaky|timed out|sauf|mais|pas|éch(?:ec|ou)\w*)\b",
    _I,
)
