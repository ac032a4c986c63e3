"""Mask secrets and private text, and make transcript text safe to print."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache

from lib.digests import Secrets as Secrets
from lib.shell import strip_heredocs

SECRET = "[secret]"
EMAIL = "[email]"
MESSAGE = "[message]"
HEREDOC = "[heredoc]"
Span = tuple[int, int]

# Chinese and Japanese go on without a space. Naming their range instead would take ten times as long to compile.
_BARE = r"""(?![\s"'`&;|,)\\])(?-i:[\x01-\u2e7f])"""
_VALUE = rf"""(?:\\?["'](?![\s|;,)]))?(?P<it>(?<=")[^"\n]{{1,2000}}?(?=\\?")|(?<=')[^'\n]{{1,2000}}(?=')|(?:{_BARE}|\\(?![\\"'nr\n])|,(?={_BARE})(?![\w.-]{{1,40}}=)){{1,5000}})"""
_OPAQUE = (
    r"""\\?["'`]?(?P<it>(?=[\w+/.-]{0,40}?(?=[a-z]{0,40}\d)(?=\d{0,40}[a-z])[a-z0-9]{12})[\w+/=.-]{1,2000}(?<!\.))"""
)
_SET = r"""\\?["']?\]?(?:=(?![=>])| +=>? +| *:= *|=>| *:(?!:) *(?=\\?["']|[!-~]{0,100}\d|[!-~]{16}))"""
_SUFFIX = r"s?(?:[_-](?!(?:file|path|dir|name|type|count|limit|usage|budget|size)s?\b)\w{1,30})?"
_IS_NAME = (
    r"(?:(?<=secret)|(?<=token)(?![\w\"']{0,30} ?[:=] ?\d{1,7}\b)|(?<=credential)|(?<=cookie)|(?<=pass)(?:w(?:or)?d|phrase)"
    r"|(?<=[_-](?:key|pwd|pat|dsn))(?<!--pwd)|(?<=[_-](?:pass|auth))|(?<=apikey)|(?<=(?:access|secret)key)|(?<=(?:private|signing|license|account)key))"
)
_NAMES = "secret token pass credential cookie key pwd _pat -pat auth dsn"
_FLAG_VALUE = rf"(?i)(?:{_IS_NAME}|(?<=secret)-string|(?<=storepass)|(?<=keypass)) +(?![-<>]){_VALUE}"
_GAP = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"  # the rest of a command, up to one of its options
_CURL_GAP = r"\b(?:[^\n|]|(?<=\\)\n){0,1000}?\s"
# What people call a password. Where the first letter is left out, it may be a capital.
_PASSWORDS = (
    "passw passphrase passcode de\xa0passe mdp kennwort contrase senha wachtwoord senord passord adgangskode salasana "
    "heslo jelsz lozinka parol sandi asło ifresi şifre Şifre khẩu арол ωδικό 密码 密碼 口令 パスワード 비밀번호 암호 "
    "รหัสผ่าน पासवर्ड المرور סיסמ"
)
_IS = r"(?: (?:is|was|to|est|ist|lautet|es|era|é|è|är|er|je|jest|là|adalah|это|هي|היא)(?: now| still)?:?\s{1,3}|'s |c'est | ?[:：=—是为為は는은] ?)"
_GAP_IN_A_SENTENCE = r"[^\W_]{0,5}(?: (?:[^\n\0.!?;,(){}=:]|\.(?=\w)){1,50}?|[\u2e80-\ud7ff]{1,12}?)??"
# In Finnish alone, "on" means "is".
_TOLD = rf"""(?i)(?:{_GAP_IN_A_SENTENCE}{_IS}|(?<=salasana){_GAP_IN_A_SENTENCE} on )["'`«“「]? ?"""
_WORD = r"(?P<it>(?:(?![\"'`])[!-~À-ž]){4,200}?)"
_WORD_END = r"""(?=[.,;!?)]*(?:[\s"'`]|[^\0-ž]|[\x80-¿]|\Z))"""
_STRONG = r"(?=[!-~À-ž]{0,40}[A-Za-z])(?=[!-~À-ž]{0,40}(?:\d|[!@#$%^&*+][A-Za-z]))"
_STRONG_WORD = rf"(?=[!-~À-ž]{{6}}){_STRONG}{_WORD}{_WORD_END}"
_TOLD_STRONG = _TOLD + _STRONG_WORD
# Letters alone or digits alone: at the end of a clause, or too long for an ordinary word.
_TOLD_PLAIN = rf"""{_TOLD}(?<!to )(?<!on )(?<![=\n])(?<!= )(?P<it>[A-Za-z][A-Za-z-]{{5,100}}|\d{{6,20}})(?=["'`»”」]?(?:[.,;!]?[ \r]*(?:\n|\Z)|[.,;!] |[。，で입])|(?<=[a-z]{{13}}) )"""
_TOLD_QUOTED = (
    rf"""(?i)[^\W_]{{0,3}}(?:{_IS}| )(?:["'`“「]|« ?)(?P<it>[^\W_](?:[^\W_]|[ -]){{4,100}}[^\W_]) ?["'`»”」]"""
)
_ABOUT_ANOTHER_THING = (
    r"(?i)ords? (?!(?:for|of|to|on|in|at|I|we|you|that|t?here|now|is|was) ).* (?:is|was) "  # "the password page is"
)
_AFTER_A_NAME = r"""(?i)(?:(?<=pass)word|(?<!pass))(?: is)? +["'`]?(?P<it>(?=[\w.+/=!#$%^*-]{0,100}\d)(?=[\w.+/=!#$%^*-]{0,100}[a-z])(?a:[\w+=-][\w.+/=!#$%^*-]{6,2000}[\w+/=-]))"""
# (hints, pattern). A pattern is tried where one of its hints ends, in any case, and its group `it` is masked.
_FORMS = (
    (_NAMES, rf"(?i){_IS_NAME}{_SUFFIX}{_SET}{_VALUE}"),
    (_NAMES, rf"(?i)(?:s|(?-i:[A-Z][a-z]{{1,12}}))?{_SET}(?<!(?-i:PASS): ){_OPAQUE}"),
    (_NAMES, rf"(?i){_IS_NAME}\w{{0,20}}>(?P<it>[^<\s][^<\n]{{0,500}})</"),
    ("pass", rf"""(?i)(?<!bypass)(?:=|["'] ?: ?(?=["'])|(?-i:(?<=\bpass)):)(?!["']?(?:\$|\d{{1,3}}\b)){_VALUE}"""),
    ("pass secret", r"(?im)(?:(?<=pass)(?:w(?:or)?d|phrase)|(?<=secret)(?:_key)?): +(?P<it>(?:(?!['\"])[!-~]){4,500})$"),
    ("token pass secret key", _AFTER_A_NAME),
    ("token pass secret key credential", r"(?a)[^\n/]{0,40}?(?<![\w./-])(?P<it>(?=\w{0,99}[a-z]\d+[A-Za-z])(?=\w{0,99}\d[A-Z])[A-Za-z0-9]{16,500})(?![\w(])"),
    (_NAMES, _FLAG_VALUE),
    (_PASSWORDS, _TOLD_STRONG),
    (_PASSWORDS, _TOLD_PLAIN),
    (_PASSWORDS, _TOLD_QUOTED),
    ("\xa0pw clave", rf"(?i)d?(?= [a-z]){_IS}{_STRONG_WORD}"),  # these mean other things too
    ("literal --var", rf"(?:(?<=from-literal)[= ][\w.-]{{1,100}}=|(?<=--var)[ =]){_VALUE}"),
    ("auth cookie", r"""(?i)(?:(?<=auth)orization|(?<=cookie))\\?["']?: *\\?["']?(?:(?:bearer|basic|token) +)?(?P<it>[^\s"'\\][^\n"'\\]{0,5000})"""),
    ("bearer", r" +(?P<it>(?![a-z]+\b)[\w.~+/=-]{8,5000})"),
    ("://", r"""[^\s/:"']{0,200}:(?!\d+[/?])(?P<it>[^\s"']{1,500})@"""),
    ("://", r"(?P<it>[\w-]{16,500})@"),
    ("hooks", r"(?:\.slack\.com/services|(?<=/api/webhooks))/(?P<it>[\w/-]{12,500})"),
    ("sig key", r"""(?i)(?:(?<=[?&]key)|(?<=[?&_-]sig)(?:nature)?)=(?P<it>[^\s&"']{1,2000})"""),
    ("pwd", rf"(?i)(?<=;pwd)={_VALUE}"),
    ("curl", rf"""{_CURL_GAP}(?:-[a-zA-Z]{{0,6}}u ?|--user[ =])["']?(?:[^\s:"']{{0,100}}:(?=[^\s"'])|(?=[^\s:"']{{8,500}}:))(?P<it>[^\s"']{{1,500}}(?<!:))"""),
    ("curl", rf"""{_CURL_GAP}-[a-zA-Z]{{0,6}}b +(?=["']?[\w.-]{{1,100}}=){_VALUE}"""),
    ("mysql mariadb", rf"{_GAP} -p{_VALUE}"),
    ("pass login redis-cli", rf"(?:(?<=sshpass)|(?<!pass)(?<!PASS))\b{_GAP} -[pa] +{_VALUE}"),
    ("sqlcmd mongo keychain", rf"{_GAP} -[pP] +{_VALUE}"),
    ("echo printf", rf"""(?: -n| ['"]?%s\S{{0,4}})? +(?=[^\n|]{{1,2000}}\|{_GAP}(?:-stdin|sudo -S|secret|login)){_VALUE}\\?["']? *\|"""),
    ("pass secret login", rf"{_GAP}<<< *{_VALUE}"),
    ("login", rf"(?:(?<=vault login)|(?<=cargo login)) +(?!-){_VALUE}"),
    ("secret -env", rf"(?:(?<=secret) set|(?<=edit-env)){_GAP} (?:--value|--body|-b)[ =]{_VALUE}"),
    ("pixel", rf" env{_GAP} --value[ =]{_VALUE}"),
)  # fmt: skip
_PATTERNS_AT = {
    hint.replace("\xa0", " "): [pattern for named, pattern in _FORMS if hint in named.split(" ")]
    for hint in dict.fromkeys(hint for hints, _ in _FORMS for hint in hints.split(" "))
}
_NARROW_HINTS = [hint for hint in _PATTERNS_AT if hint.isascii()]
_WIDE_HINTS = {hint: re.sub("[a-z]", "", hint) for hint in _PATTERNS_AT if not hint.isascii()}
_PASSWORD_HINTS = [hint for hint, patterns in _PATTERNS_AT.items() if _TOLD_PLAIN in patterns]
# Tokens that their issuer marks with a prefix.
_ISSUED = {
    r"[\w-]{16,}": "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- sk- xapp- GOCSPX- whsec_ ya29. shpat_ AIza pypi-",
    r"(?:(?<=k_)(?:live|test)_|(?<=xox)[a-z]-)[\w-]{10,}": "sk_ rk_ xox",
    r"[A-Z0-9]{16}": "AKIA ASIA",
    r"[A-Za-z0-9]{30,}": "npm_ hf_ gsk_",
    r"[\w-]{8,2000}\.[\w-]{8,}(?:\.[\w-]*)?": "eyJ SG.",
}
_PREFIXES = {prefix: f"(?a:{rest})" for rest, prefixes in _ISSUED.items() for prefix in prefixes.split()}
# In a line, lower-cased, that names a secret or holds an issued token. It spares trying the forms on most others.
MAY_NAME = re.compile(  # each choice opens with one letter, so that the search can skip the others
    rb"s(?:ecret|ig|k[-_]|hpat|g\.)|token|p(?:ass|wd|at\b|ypi-)|c(?:red|ookie)|key|a(?:uth|iza|[ks]ia)|dsn|bearer|@|login"
    rb"|-(?:-v|(?<= -)[pua])|h(?:ooks|f_)|g(?:h[pousr]_|l(?:pat|rt)-|ocspx)|rk[-_]|x(?:app|ox)|whsec|ya29|npm_|eyj"
)
_KEY_BLOCK = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z -]{0,20}(?:[^\0]{0,10000}?-----END [A-Z ]{0,40}-----"
    r"|(?:[^\0]{0,80}?[A-Za-z0-9+/=]{20,})*)"  # cut short, as by `head`
    r"|(?m:^)(?:[A-Za-z0-9+/=]{1,80}\r?\n){1,100}-----END [A-Z ]{0,30}PRIVATE KEY-----"  # or by `tail`
)
_EMAIL = r"(?<![\w.+%-])(?!git@)[\w.+%-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}(?![\w-])"
_PROSE_COMMAND = r"\b(?:git|gh|glab|jj|hg|pixel)\b[^\n|;&]{0,200}?\b(?:commit|tag|merge|stash|notes|describe|pr|mr|issue|release|publish|ship|squash-branch)\b"
_PROSE_FLAG = (
    r"""(?s)((?<![\w-])(?<!python )(?<!python3 )(?:-[a-zA-Z]{0,3}m ?|-[bt] (?=["'])|--(?:message|body|title|notes)[ =]) *)"""
    r"""(?:\$?"(?:[^"\\]|\\.)*"?|\$?'[^']*'?|\\.|[^\s"'\\;&|])+"""
)
_COMMIT_ECHO = (
    r"(?m)(^\[[^\s\]]{1,200} (?:\(root-commit\) )?[0-9a-f]{7,40}\] |ould not (?:apply|revert) [0-9a-f]{7,40}\.\.\. ).+"
)
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\))")
# Joiners, variation selectors and fillers: dropping them changes nothing that a person saw.
_UNSEEN = "[\xad\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2060-\u2065\u206a-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a]"
# What can hide or reorder text leaves a mark.
_HIDING = "[\u061c\u202a-\u202e\u2066-\u2069\U00013430-\U0001343f\U000e0000-\U000e0fff]+"
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]"
_NOT_SECRETS = frozenset("true false null none undefined required missing invalid expired yes) no)".split())
# Code, a placeholder or a path after a secret's name: masked there, but it says nothing of the same word elsewhere.
_NOT_A_LITERAL = r"(?s)(?:[/~.]|[A-Z]:[\\/])[^A-Z]*|\D*(?:[/\\_.({\[<$`]|[a-z][A-Z][a-z]{2}|(?i:token|secret|password))\D*|.*(?:\{\{|\w\(|/\w+\.[a-z]{1,4}$).*"
# What a sentence says of a password ("is incorrect"), as against the password itself.
_ORDINARY = (
    r"(?i).*(?:ed|ing|ly|ble|[ts]ion|ment|ness|[ae]n[tc]e?|ive|ous|ity|[ai]ry|al|ig|lich|[ai]d[oa]|rect[eoa]?|[aeiou]lide?"
    r"|secure|empty|blank|wrong|short|there|below|above|hidden|known|unset|falsch|requis|oire|mauvais|holder|default"
    r"|example|enough|strong|changeme|text)s?"
)
# Names with a digit that come up wherever keys and passwords are talked of.
_STANDARD = (
    r"(?i:(?:1password|(?:id_)?ed25519|argon2i?d?|pbkdf2|(?:sha|aes|[ehr]s)-?(?:128|256|384|512)(?:sum)?|base64|utf8mb4)"
    r"(?:-[a-z]+|-sha\d+)*)"
)
_NAME_IN_CODE = r"[A-Z]?[a-z]{2,}(?:\d{0,3}[A-Z][a-z]{2,})+"
# A number, a version, an address, a placeholder, a run of prose, a name in code or the start of a line from grep.
_HARMLESS_BARE = (
    r"[\d.:_v-]*|\w+://.*|.*(?:[<>`]|\$[{(]|\.\.\.).*|(?:\S*\s){4}.*|\d+:[a-z_.]+|[a-z]+\[\d+\]"
    rf"|{_NAME_IN_CODE}|{_STANDARD}"
)
# In a person's own words: letters and digits mixed as no name mixes them, or a strong word in a sentence on a password.
_MIXED = r"(?a)(?<![\w/\\.:=#@+-])(?=\w{0,30}[A-Z])(?=(?:[A-Za-z\d]{0,20}?[A-Za-z]\d+[a-z]){2})[A-Za-z\d]{10,40}(?![\w/\\(-]|\.\w)"
_BESIDE_A_PASSWORD = (
    r"(?a)(?<![\w/\\.-])(?=[\w!@#$%^&*+-]{0,40}\d)[A-Za-z\d][A-Za-z\d!@#$%^&*+-]{7,60}(?![\w/\\(]|\.\w)"
)
_MAX_LEARNT = 2000  # past this many secrets, each is still masked where it is named
_BETWEEN = "\n\0\n"
_ASCII = bytes(range(128))
_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


def mask(text: str, known: Iterable[str] | Secrets = ()) -> str:
    """Mask secrets and e-mail addresses. `known` are values already seen as secrets elsewhere.

    >>> mask("API_TOKEN=abc123 notify ann@example.com")
    'API_TOKEN=[secret] notify [email]'
    """
    return mask_together([text], known)[0] if known or len(text) > 2000 else _mask_short(text)


@lru_cache(maxsize=4096)  # the same names and errors come up again and again
def _mask_short(text: str) -> str:
    return mask_together([text])[0]


def mask_together(texts: Sequence[str], known: Iterable[str] | Secrets = ()) -> list[str]:
    """Mask several texts, each with the secrets that any of them names.

    >>> mask_together(["deploy --token s3same-street", "s3same-street refused"])
    ['deploy --token [secret]', '[secret] refused']
    """
    texts, named = mask_named(texts)
    if isinstance(known, Secrets):
        known = known.found_in("\n".join(texts))
    values = longest_first({*known, *named}) if known or named else []
    return [mask_personal(mask_values(text, values)) for text in texts]


def mask_named(texts: Sequence[str]) -> tuple[list[str], set[str]]:
    """Mask the secrets that something beside them gives away. Also return those worth masking wherever they recur."""
    seen = [text if text.isascii() and "\x1b" not in text else visible(text) for text in texts]
    whole = _BETWEEN.join([text.replace("\0", "\ufffd") for text in seen])
    kept, values, done = [], set[str](), 0
    for start, end in _spans(whole):
        value = whole[start:end]
        # A cookie or a key block may come back in pieces.
        pieces = [one for one in re.split(r"[\s;=,]+|\\n", value[:10_000]) if len(one) > 7 and re.search(r"\d", one)]
        values.update(filter(_is_distinctive, [value, *pieces] if len(values) < _MAX_LEARNT else ()))
        if start >= done:
            kept += [whole[done:start], SECRET]
        done = max(done, end)
    return "".join([*kept, whole[done:]]).split(_BETWEEN)[: len(texts)], values


def mask_values(text: str, values: Iterable[str]) -> str:
    for value in values:
        if value in text:
            text = text.replace(value, SECRET)
    return text


def longest_first(values: Iterable[str]) -> list[str]:
    return sorted(values, key=lambda value: (-len(value), value))


def mask_personal(text: str) -> str:
    """Mask e-mail addresses, and the commit subjects that git echoes."""
    if "@" in text:
        text = " ".join([_compiled(_EMAIL).sub(EMAIL, word) if "@" in word else word for word in text.split(" ")])
    may_echo = "ould not " in text or ("] " in text and (text[0] == "[" or "\n[" in text))
    return _compiled(_COMMIT_ECHO).sub(rf"\1{MESSAGE}", text) if may_echo else text


def secrets_in(text: str) -> set[str]:
    """Return the secret values in a text that are distinctive enough to be masked wherever they recur."""
    return mask_named([text])[1]


def told_in(said: str) -> set[str]:
    """Return the passwords in a person's own words, where less than a name gives them away.

    >>> sorted(told_in("Użyj Tr0ub4dor3xq. Use winter2024x as the password."))
    ['Tr0ub4dor3xq', 'winter2024x']
    """
    found = set(_compiled(_MIXED).findall(said))
    lowered = said.lower()
    if hints := [hint for hint in _PASSWORD_HINTS if hint in lowered]:
        for sentence in re.split(r"[.?]\s|[\n。]", said):
            if len(sentence) < 200 and any(hint in sentence.lower() for hint in hints):
                found.update(_compiled(_BESIDE_A_PASSWORD).findall(sentence))
    return set(filter(is_unmistakable, found))


def is_unmistakable(value: str) -> bool:
    """Whether a secret is unlike any ordinary word, so that it may be masked far from where it was named."""
    if not _is_distinctive(value) or _compiled(_HARMLESS_BARE).fullmatch(value):
        return False
    return bool(_compiled(_STRONG).match(value)) or (len(value) > 10 and not _compiled(_ORDINARY).fullmatch(value))


def without_keys(text: str) -> str:
    """Drop private keys, whose lines mean nothing once one of them is picked out."""
    return _compiled(_KEY_BLOCK).sub("", text) if "PRIVATE KEY" in text else text


def mask_command(command: str, known: Iterable[str] | Secrets = ()) -> str:
    """Mask a command line: secrets, and also heredoc bodies and commit or PR messages.

    >>> mask_command("git commit -am 'Fix the Acme invoice' && git push")
    'git commit -am [message] && git push'
    """
    command = strip_heredocs(command, HEREDOC)
    if "@'" in command or '@"' in command:  # PowerShell's here-string
        command = _compiled(r"""(?s)@(['"])\r?\n.*?(?:\n\1@|\Z)""").sub(HEREDOC, command)
    if "*** Begin Patch" in command:
        command = command.partition("*** Begin Patch")[0] + HEREDOC
    if "-" in command and (start := _compiled(_PROSE_COMMAND).search(command)):
        rest = command[start.end() :]
        command = command[: start.end()] + _compiled(_PROSE_FLAG).sub(rf"\1{MESSAGE}", rest)
    return mask(command, known)


def strip_escapes(text: str) -> str:
    """Remove terminal colour and title sequences."""
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def visible(text: str) -> str:
    r"""Remove what a reader cannot see, though a model can.

    >>> visible("a\u200bb\U000e0068\U000e0069")
    'ab�'
    """
    if not text.isascii() and _compiled(_UNSEEN[:-1] + _HIDING[1:-1]).search(_beyond_ascii(text)):
        text = _compiled(_HIDING).sub("\ufffd", _compiled(_UNSEEN).sub("", text))
    return strip_escapes(text)


def printable(text: str) -> str:
    r"""Make text inert in a terminal; newlines and tabs stay.

    >>> printable("a\x1b[31mb\x07")
    'ab�'
    """
    text = visible(text)
    return text if text.isprintable() else _compiled(_CONTROLS).sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    """Flatten and shorten text that is masked already (cutting first could split a secret)."""
    flat = " ".join(text[: limit * 20].split())
    flat = flat if flat.isascii() and flat.isprintable() else printable(flat)
    return flat if len(flat) <= limit else flat[: limit - 1] + "…"


def _beyond_ascii(text: str) -> str:
    return text.encode(errors="surrogatepass").translate(None, _ASCII).decode(errors="surrogatepass")


def _spans(text: str) -> list[Span]:
    narrow = text.encode("ascii", "replace").decode()  # quicker to search, and its positions agree in either case
    found = [span for span in _hinted(text, narrow.lower()) if not _is_harmless(text[span[0] : span[1]])]
    for prefix in [prefix for prefix in _PREFIXES if prefix in narrow]:
        issued = rf"{re.escape(prefix)}(?<![A-Za-z0-9]{re.escape(prefix)}){_PREFIXES[prefix]}"
        found += [match.span() for match in _compiled(issued).finditer(text)]
    if "PRIVATE KEY" in narrow:
        found += [match.span() for match in _compiled(_KEY_BLOCK).finditer(text)]
    return sorted(set(found))


def _hinted(text: str, lowered: str) -> Iterator[Span]:
    wide = "" if text.isascii() else _beyond_ascii(text)
    hints = [hint for hint in _NARROW_HINTS if hint in lowered]
    hints += [hint for hint, letters in _WIDE_HINTS.items() if letters in wide] if wide else []
    for hint in hints:
        patterns = [(_compiled(pattern).match, pattern) for pattern in _PATTERNS_AT[hint]]
        start, searched = 0, lowered if hint.isascii() else text
        while (found := searched.find(hint, start)) >= 0:
            start = after = found + len(hint)
            for match_at, pattern in patterns:
                if (match := match_at(text, after)) and _is_meant(pattern, match):
                    yield match.span("it")
                    start = max(start, match.end() if match.start("it") < after + 3 else after)


def _is_meant(pattern: str, match: re.Match[str]) -> bool:
    if pattern is _FLAG_VALUE:
        return bool(re.search(r"(?<![\w-])-[\w-]*\Z", match.string[max(match.start() - 50, 0) : match.start()]))
    value, lead = match["it"], match.string[match.start() : match.start("it")]
    if pattern is _TOLD_STRONG:
        in_prose = "=" not in lead and ":" not in lead and _compiled(_NAME_IN_CODE).fullmatch(value)
        return _is_distinctive(value) and bool(in_prose or not _compiled(_HARMLESS_BARE).fullmatch(value))
    if pattern is _TOLD_PLAIN or pattern is _TOLD_QUOTED:
        is_word = " " not in value and _compiled(_ORDINARY).fullmatch(value)
        return not is_word and not _compiled(_ABOUT_ANOTHER_THING).match(lead)
    return pattern is not _AFTER_A_NAME or not _compiled(_STANDARD).fullmatch(value)


def _is_distinctive(value: str) -> bool:
    is_short = len(value) < (9 if value.isalpha() else 6)
    return not is_short and len(value) <= 500 and not _compiled(_NOT_A_LITERAL).fullmatch(value)


def _is_harmless(value: str) -> bool:
    is_variable = _compiled(r"\$\{?[A-Z_][A-Z_\d]*\}?|\$\(.*|\$\{\{.*|\*+|[{\[]").fullmatch(value)
    return value.lower() in _NOT_SECRETS or value.startswith((SECRET, MESSAGE, HEREDOC)) or bool(is_variable)
