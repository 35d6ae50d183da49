"""The places where a credential with no format of its own stands.

Most are a name and then a value: in a variable, a file of settings, a header, a flag or a
sentence. There the name decides how much is asked of the value. `DB_PASSWORD` asks little,
`API_KEY` asks for noise, and `KEY_ID` holds no secret. The other places are known by position,
such as the password in a URL.
"""

import base64
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from dent8.core.secrets.values import is_literal_password, is_long_noise, is_password, is_token

Match = re.Match[str]

# A value is read in a lookahead, so that a harmless one cannot swallow the name after it.
_QUOTED = r"""\\?(?P<quote>["'`])(?P<quoted>(?:(?!\\?(?P=quote))[ -~]){6,128}+)"""
_BARE = r"""(?P<bare>(?:(?![\\"'`,;]|</|&\w{1,32}=)[!-~]){6,128}+)"""
_VALUE = rf"(?={_QUOTED}|{_BARE})"

# A name: any at all, or one that ends in a word for a credential.
_PASSWORD_WORDS = "password|passwd|passphrase|passcode|passwort|pass|pwd|pw"
_TOKEN_WORDS = "token|secret|key|auth|authorization|bearer|credentials?|sig"
_MARKERS = ("pass", "pw", "token", "secret", "key", "auth", "bearer", "cred", "sig")
_ANY_MARKER = re.compile("|".join(_MARKERS))
_CAPITAL_THEN_SIGN = re.compile(r"[A-Z][^A-Za-z:=]*+[:=]")
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{2,80}+)"
_CLOSERS = r"""[\\"'`*\]]{0,4}"""
_CREDENTIAL_NAME = (
    rf"(?<![\w.-])(?P<name>[\w.-]{{0,60}}?(?i:{_PASSWORD_WORDS}|{_TOKEN_WORDS}))(?![\w-]){_CLOSERS}"
)

# What stands between a name and its value, in settings and in a sentence.
_GAP = r"[ \t]{0,24}+"
_ASSIGNS = rf"{_GAP}(?:: ?(?i:str|string|bytes) ?=|:=|=>|=|:)\**{_GAP}"
_SCHEME = r"""(?:["']?(?i:bearer|token|api-?key|bot) )?"""
_WHOSE = r"(?: (?:for|of|on|to|in|at|from)(?: [^\s:]{1,40}+){1,6}?| \([^()\n]{1,40}\))?"
_VERB = r"(?:'s|,? it's|, it is| is| ist| was| has been)"
_IS = rf"(?:{_VERB}(?: now| still| \w{{3,7}} to)?:?| \w{{3,7}}ed to| to|:| [-=|])"

# These are searched for in a name's words. A variant changes nothing: DB_PASSWORD_PROD.
_VARIANT = (
    r"(?: (?:\d+|v|prod|production|staging|stage|dev|test|live|ci|old|new|base|data|value))+$"
)
_ABOUT_A_VALUE = (
    r"\b(?:u?u?ids?|hash|sha|md|digest|checksum|integrity|commit|rev|fingerprint|nonce|etag|name"
    r"|file|path|dir|url|version|address|cert|certificate|signature|pubkey)(?: \d+)?$"
)
_NOT_SECRET = (
    r"\b(?:public|publishable|pub)\b(?!.*(?:secret|pass))"
    r"|\b(?:cache|idempotency|primary|foreign|partition|sort|row|object|site|host|gpg|pgp|recv"
    r"|project|issue|dedupe?) key$|\b(?:page|next|continuation|cursor|sync|progress) token$"
)
_NAMES_A_PASSWORD = (
    r"(?:password|passwd|passphrase|passcode|passwort|pwd|(?:\b|bind|root)pw|(?<!by)(?<!com)pass)$"
)
_NAMES_A_TOKEN = (
    r"(?:token|\bauth|authorization|bearer|credentials?|\bsig|(?:api|access|secret"
    r"|private|master|admin|auth|encryption|license|app|account|client|subscription) ?key)$"
)


def _value(match: Match) -> str:
    if match["quoted"]:
        return match["quoted"]
    # What ends the sentence or the bracket around a value is no part of it.
    value = re.sub(r"(?<=[\w!#*])[.:)}\]]{1,2}$", "", match["bare"])
    return value.removeprefix("**").removesuffix("**")


def _words(match: Match) -> str:
    """The name as small words: `dbPassword_PROD` is "db password"."""
    name = match["name"]
    if name.lower() in ("key", "token"):
        # The word before says what kind it is: "API key", "cache key".
        before = match.string[max(0, match.start("name") - 16) : match.start("name")]
        name = "".join(re.findall(r"[A-Za-z]+ \Z", before)) + name
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)
    return re.sub(_VARIANT, "", " ".join(words).lower())


def _named(match: Match, is_real_password: Callable[[str], bool] = is_password) -> str | None:
    """Judges a value by what its name says that it is."""
    words, value = _words(match), _value(match)
    if re.search(_NOT_SECRET, words):
        return None
    if re.search(_NAMES_A_PASSWORD, words):
        if is_real_password(value):
            return "a password"
        return None
    is_variable = match["name"].isupper()
    if words.endswith("secret") or (is_variable and words.endswith(" auth")):
        if is_password(value):
            return "a secret value"
        return None
    if re.search(_NAMES_A_TOKEN, words) or (is_variable and words.endswith(" key")):
        if is_token(value):
            return "a key or token"
        return None
    if re.search(_ABOUT_A_VALUE, words):
        return None
    if is_variable or re.search(rf"\b(?:{_PASSWORD_WORDS}|{_TOKEN_WORDS})\b", words):
        if is_long_noise(value):
            return "a key or token"
        return None
    return None


def _is_quoted_passphrase(match: Match) -> bool:
    return bool(match["quoted"]) and match["name"].lower().endswith("passphrase")


def _is_subject(match: Match) -> bool:
    """A subject such as `secret:prod-db2` names a secret, and does not give it."""
    is_whole_text = match.start() == 0 and match.end("bare") == len(match.string)
    return is_whole_text and match["sign"] == ":" and not re.search("(?i)pass|pw", match["name"])


def _assigned(match: Match) -> str | None:
    if _is_subject(match) and not is_long_noise(match["bare"]):
        return None
    is_variable = match["name"].isupper() and match["sign"] == "="
    has_digit = re.search(r"\d", _value(match))  # so it is no word of a sentence
    if is_variable or has_digit or _is_quoted_passphrase(match):
        return _named(match, is_literal_password)
    return _named(match)


def _said(match: Match) -> str | None:
    if match["name"].lower() in ("pass", "auth", "sig"):  # everyday words, where no sign follows
        return None
    if _is_quoted_passphrase(match):
        return _named(match, is_literal_password)
    return _named(match)


def _password(match: Match) -> str | None:
    if is_password(_value(match)):
        return "a password"
    return None


def _token(match: Match) -> str | None:
    if is_token(_value(match)):
        return "a key or token"
    return None


def _basic(match: Match) -> str | None:
    encoded = match["encoded"]
    try:
        login = base64.b64decode(encoded + "==").decode("ascii")
    except ValueError:
        return None
    user, _, password = login.partition(":")
    is_real = is_literal_password(password) or is_token(user)
    if ":" in login and is_real:
        return "a password"
    return None


def _in_url(match: Match) -> str | None:
    user, password, host = match["user"], match["password"][:128], match["host"]
    if re.match(r"\d{1,5}[/?#]", password) or re.match(r"sha\d{3}:[0-9a-f]{32}", host):
        return None  # a port and a path, or an image's tag and digest
    if password.rstrip("0123456789!").lower() == user.rstrip("0123456789").lower() != "":
        return None  # made from the user's name, as in a development set-up
    is_local = re.match(r"(?:localhost|127\.0\.0\.1)(?![\w.-])", host)
    if is_local and re.fullmatch(r"[a-z_-]{1,15}\d{0,4}", password):
        return None
    if is_literal_password(password):
        return "a URL with a password"
    return None


def _in_oracle_url(match: Match) -> str | None:
    if is_password(match["password"]):
        return "a URL with a password"
    return None


def _as_url_user(match: Match) -> str | None:
    is_real = is_token(match["user"]) and "sentry" not in match["host"]  # a Sentry DSN is public
    if is_real:
        return "a URL with a token"
    return None


class _Place(NamedTuple):
    markers: tuple[str, ...]  # the pattern is run only for text that holds one, in either case
    pattern: str
    judge: Callable[[Match], str | None] = _password
    # Compiling a pattern costs more than a whole write, and every subject holds a colon.
    is_possible: Callable[[str], bool] = lambda text: True


def _may_name_a_credential(text: str) -> bool:
    """`_named` finds one only under a name in capitals, or one with a word for a credential."""
    return bool(_CAPITAL_THEN_SIGN.search(text) or _ANY_MARKER.search(text.lower()))


def _has_five_fields(text: str) -> bool:
    return text.count(":") >= 4


def _flag(programs: str, flag: str) -> _Place:
    """A short flag means a password to some programs only: to others `-p` is a port."""
    names = programs.split(",")
    return _Place(tuple(names), rf"\b(?:{'|'.join(names)})[^\n|;&]{{0,160}}? {flag}{_VALUE}")


_HOST = r"@(?![\w!#%&*-]{0,64}+@)(?=(?P<host>[\w\[$<{][^\s/]{0,80}))"  # after the last @
_USER = r"[\w.@-]{1,64}+"
_PLACES = (
    # postgres://app:…@db. A password may hold any mark that its writer forgot to encode.
    _Place(
        ("://",),
        rf"""://(?=(?P<user>[^\s:/"'`]{{0,128}}+):(?P<password>(?:(?!://)[^\s"`]){{6,}}?){_HOST})""",
        _in_url,
    ),
    # https://…@host
    _Place(("://",), rf"://(?P<user>[\w-]{{20,128}}+)(?::[\w-]{{0,16}})?{_HOST}", _as_url_user),
    # app:…@tcp(db)
    _Place(
        ("@tcp(",),
        rf"(?<!\w)(?P<user>\w{{1,64}}+):(?P<password>\S{{6,128}}?)(?=@tcp\(){_HOST}",
        _in_url,
    ),
    _Place(
        ("oracle",), rf"oracle:\w{{3,4}}:{_USER}/(?P<password>[^\s@]{{6,128}}+)@", _in_oracle_url
    ),
    # NAME=…, "name": "…", Header: Bearer …, --name=…
    _Place(
        ("=", ":"),
        rf"{_NAME}{_CLOSERS}(?P<sign>{_ASSIGNS}){_SCHEME}{_VALUE}",
        _assigned,
        _may_name_a_credential,
    ),
    # The password for staging is …
    _Place(_MARKERS, rf"{_CREDENTIAL_NAME}{_WHOSE}{_IS} {_GAP}{_VALUE}", _said),
    # --token …, .netrc, SQL's PASSWORD '…'
    _Place(_MARKERS, rf"{_CREDENTIAL_NAME}[ \t]{_GAP}(?:--(?:body|value) )?{_VALUE}", _said),
    # A name and a colon, with the value alone on the next line
    _Place(
        _MARKERS,
        rf"{_CREDENTIAL_NAME}(?: is)?:(?: [>|]-?)?\r?\n(?:\s{{0,24}}```\w{{0,12}})?\s{{0,24}}+"
        rf"{_VALUE}[^\s:]{{6,128}}+(?:\r?\n|$)",
        _said,
    ),
    # … is the password
    _Place(
        (" is ", " as "),
        rf"(?<!\S)(?=\S{{6,130}}+ [ia]s (?:the|our|my) (?:\w{{1,20}} ){{0,2}}?"
        rf"(?P<name>password|token|API key)(?: for| of| to|[.,]|$)){_VALUE}",
        _named,
    ),
    _Place(
        ("密码", "パスワード", "пароль"),
        rf"(?:密码[是为]?|パスワードは?|[Пп]ароль)[:\uff1a]? ?{_VALUE}",
    ),
    # <password>…, setPassword("…") and ("api_key", "…")
    _Place(
        _MARKERS,
        rf"""{_CREDENTIAL_NAME}(?:>|\((?="[^"]{{6,128}}+"\))|(?<=["']), ?(?=["'])){_VALUE}""",
        _named,
    ),
    # A name and a value as two fields, as in Kubernetes
    _Place(("value",), rf"""{_CREDENTIAL_NAME},?\s{{1,24}}"?value"?[:=] ?{_VALUE}""", _named),
    _Place(("basic ",), r"\b(?i:basic) (?P<encoded>[A-Za-z0-9+/]{12,512}+)", _basic),
    _Place(("cookie",), rf"(?i:cookie)[: ][^\n]{{0,160}}?(?i:sess\w{{0,8}}|sid)={_VALUE}", _token),
    _Place(("identified ",), rf"(?i:identified (?:with \w{{1,32}} )?by) {_VALUE}"),
    # .pgpass
    _Place(
        (":",),
        rf"(?<![\w.*:-])[\w.*-]{{1,128}}+:(?:\d{{4,5}}|\*)(?::[A-Za-z*][\w*-]*+){{2}}:{_VALUE}",
        is_possible=_has_five_fields,
    ),
    # A user and a password side by side
    _Place(("auth", "login"), rf"""(?i:auth|login)=?\(["']{_USER}["'], ?(?=["']){_VALUE}"""),
    _Place(
        ("cred", "login"), rf"(?i:credentials|creds|login)(?::| is| are) {_USER} ?[/:] ?{_VALUE}"
    ),
    _Place((" -u", " --user"), rf""" (?:-[uU] ?|--user[ =])["']?{_USER}[:%]{_VALUE}"""),
    _Place(("in ",), rf"(?i:sign|log) ?in [^\n]{{0,60}}?(?:with|as) {_USER} (?:and|/) {_VALUE}"),
    # Command lines
    _Place(("--password-stdin",), rf"\becho {_VALUE}[^\n|]{{1,140}}+\|[^\n|]{{1,120}}?-stdin"),
    _flag("mysql,mariadb", "-p"),
    _flag("sshpass,mongo,login", "-p ?"),
    _flag("redis-cli", "-a "),
    _flag("sqlcmd,bcp", "-P ?"),
    _flag("ldap", "-w "),
    _flag("htpasswd", r"-\w{0,3}b\w{0,3} \S{1,80}+ \S{1,64}+ "),
    _flag("vault", "login "),
)
_ALL_MARKERS = tuple({marker for place in _PLACES for marker in place.markers})


@lru_cache(maxsize=256)
def _places_marked_by(present: tuple[str, ...]) -> list[_Place]:
    return [place for place in _PLACES if not set(present).isdisjoint(place.markers)]


def find_in_place(text: str) -> str | None:
    lowered = text.lower()
    present = tuple([marker for marker in _ALL_MARKERS if marker in lowered])
    for _, pattern, judge, is_possible in _places_marked_by(present):
        if not is_possible(text):
            continue
        for match in re.finditer(pattern, text, re.ASCII):
            secret = judge(match)
            if secret:
                return secret
    return None
