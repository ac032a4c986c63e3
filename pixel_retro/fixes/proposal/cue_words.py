"""Patterns by which a proposal's wording is judged, in English and French. All are searched ignoring case."""

from pixel_retro.transcripts.calls.commands import words

VAGUE = (
    r"\b(?:be (?:more |very |extra )?(?:careful|mindful|thorough|diligent|smart|concise|consistent|aware|thoughtful|rigorous|efficient|helpful)|careful(?:ly)?|thoroughly"
    r"|(?:best|good) practices?|(?:good|best|your) judge?ment|common sense|pay (?:\w+ )?attention|take care|keep in mind|think|try (?:to|harder)|strive|aim (?:to|for)|do your best"
    r"|(?:clean|good|better|readable|maintainable|robust|elegant) (?:code|tests|work|solutions)|quality|properly|correctly|appropriate(?:ly)?|as needed|(?:where|when|if) (?:possible|necessary|needed)"
    r"|mistakes|double-check|right (?:thing|tools?|commands?)|keep (?:it|things|(?:the )?code) \w+|everything works|communicate"
    r"|(?:fai\w+|prête\w*) attention|prudent\w*|bonnes pratiques|bon sens|réfléchi\w+|essa[yi]\w+ de|code propre|qualité|correctement|proprement|si possible|au besoin|soigneu\w+|rigoureu\w+)\b"
)
ANCHOR = r"`[^`]+`|\d|\w[/_.]\w|(?<!\w)--?[a-z]"  # a command, a number, a path or a flag
ACTION = r"\b(?:run|use|call|pass|set|add|read|open|ask|put|quote|start|stop|install|import|edit|keep|(?:lance|utilise|appele|passe|ajoute|demande|exécute)[rz]?|lire|définir|mettre)\b"
PROHIBITION = (
    r"^\W*(?:do not|don['’]t|never|avoid|no |ne |n['’]|jamais|évite|interdit)|\b(?:must|should) (?:not|never)\b"
)
TRIGGER = r"\b(?:when|whenever|before|after|use (?:it |this |this skill )?(?:for|to|if|on)|if (?:the user|asked)|quand|lorsqu\w*|avant|après|utiliser pour)\b"
SUCCESS = r"\b(?:succe\w+|worked|works|working|well|recovered|passed|réussi\w*|succès|fonctionn\w+|marché|bien|résolus?|rétabli\w*)\b"
INVENTORY = {
    "its scope": r"\b(?:scope|window|périmètre|période|portée)\b",
    "the sources checked": r"\b(?:sources?|checked|consulté\w*)\b",
    "what is installed and what is merely present": r"\binstall",
}
# Each of these starts a line or a sentence, and group 1 is what follows its colon.
_LABEL = r"(?m)(?:^|[.;] )[\s>*_#-]*(?:{})[*_ ]*[:—][*_ ]*(.+)"
HIGH_COST = _LABEL.format(
    r"(?:(?:one |single |stated )?(?:incident,? )?(?:of )?)high[- ]cost(?: incident)?|coût élevé|cost(?=[*_ ]*:[*_ ]*high)"
)
REMOVES = _LABEL.format("removes?|removed|drops?|supprime|retire")
APPROVAL = _LABEL.format("approved|approval|approuvé|approbation")
NO = r"\W*(?:no|none|not|n/a|pending|awaiting|declined|refused|todo|tbd|non|aucun|pas|en attente|refusé)\b"
POINTER = r"@\S+|(?:Read|Lire) (?:aussi )?`[\w./]+\.md`[^`]*"  # a whole line
EXPERIMENT = r"\bexp(?:eriment|érience)\b[ :=`]+\w"

# Words that make a rule's meaning when it is reworded, and words that do not.
NEGATIONS = words(
    "not never no don't dont avoid instead rather missing absent unavailable isn't doesn't ne pas jamais plutôt"
)
CONDITIONS = words("unless except only if when before after until sauf seulement si quand avant après")
FILLERS = words(
    "a an the to of in on at for with and or is are be it its this that these those as by from do does you your we our "
    "always please must should use using run running call prefer than here than so all any every each "
    "le la les un une des de du et ou en dans pour avec est sont ce cette il toujours utiliser utilise lancer lance"
)
