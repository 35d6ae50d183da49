"""Whether a value that stands where a credential would is a real one.

Stand-ins are ruled out first: references, templates, placeholders, paths and digests. What is
left is real if it is *noise*, as a generator makes, or has the shape of a password that a person
chose. The less a place proves, the more it asks of its value. From most to least:
`is_long_noise`, `is_token`, `is_password`, `is_literal_password`.
"""

import re

# Each sign is long or rare enough that a random token all but never holds it by chance.
_PLACEHOLDER = (
    r"(?i:example|placeholder|redacted|change[-_]?(?:me|it|this)|[-_]here$|abc123|abcdef|12345678)"
    r"|^(?:your|YOUR)[-_]|x{6}|X{6}|0{12}"
)
_VARIABLE = r"(?:[A-Z_][A-Z0-9_]*+|[a-z_][a-z0-9_]*+|[A-Za-z][a-z]++(?:[A-Z][a-z]++)++\d*+)"
_STAND_IN = "|".join(
    (
        rf"^\${_VARIABLE}(?:$|[/:.$-])|\$\{{{_VARIABLE}(?:$|[}}:.-])|^\$\([a-z]|^\$env:",  # shells
        rf"^[$#]?\{{\{{|^#?\{{{_VARIABLE}(?:$|[}}.\[(])|^%\(?{_VARIABLE}(?:%|\)s)$",  # templates
        r"^<%|^<[\w .-]+>$|^\[[A-Za-z_ -]+\]$|\*\*\*|\.\.\.",  # blanks to fill in, and masks
        r"^(?:~|\.\.?)/|^/[a-z]{2,12}/|^[A-Za-z]:\\|^[a-z][a-z0-9+]{1,15}://|^arn:",  # locations
        r"\.(?:json|ya?ml|toml|txt|env|pem|key|pub|p12|crt)$|/[\w-]+\.[a-z]{2,4}$",  # files
        r"^(?i:sha-?\d{1,3}|md5)[:-]",  # digests
        r"^\$(?:\d[a-z]?|argon2\w{1,2})\$|^pbkdf2[_:]|^ENC[\[(]",  # hashed or encrypted
        r"^[A-Za-z_][\w.]*\(\)?$",  # a call
        r"^0x[0-9a-fA-F]{40}$",  # an account on a blockchain
        r"^pk_|^AAAA[A-Z]\w{1,2}(?:Nza|VjZ)|^age1",  # public keys
    )
)
_STOCK_WORDS = (
    r"(?i)(?:my|your|the|db|dev|test|testing|demo|local|admin|root|user|guest|postgres|mysql|redis"
    r"|app|secret|p[a@][s$]{2}w[o0]rd|passwd|pass|pwd|neo4j|[-_/])+\d{0,6}!?"
)
_SAYS_WHAT_IT_IS = (
    r"(?i)pass|secret|token|(?<![a-z])(?:key|pwd?)|api_?key|admin|dummy|fake|sample|test|insecure"
)
_TERM_OF_ART = (
    r"(?i)(?:sha|md|aes|rsa|[ehrp]s|ed|argon|pbkdf|base|utf|u?int|oauth|x|rfc|iso|fips|chacha)"
    r"-?\d|^1password"
)
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_DIGEST_OR_ID = "|".join(
    (
        r"(?<![A-Za-z0-9])(?:0x)?[0-9a-fA-F]{12,}+(?![A-Za-z0-9])",  # with a UUID's last part
        r"^[0-7][0-9A-HJKMNP-TV-Z]{25}$",  # a ULID
        r"^Qm\w{44}$",  # an IPFS digest
        r"^[a-z]{2,12}_[A-Za-z0-9]+$",  # price_…, cus_…
        r"^[^A-Z]*[-_/][^A-Z]*$",  # the generated name of a pod, a bucket or a branch
    )
)
_PIECE = r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|\d++"


def is_filled_in(body: str) -> bool:
    return len(set(body)) > 3 and not re.search(_PLACEHOLDER, body)


def is_long_noise(value: str) -> bool:
    """Noise that has none of the usual shapes of a digest or an id."""
    if not re.fullmatch(r"[\w+/!@#$%^&*-]{20,}={0,2}", value):
        return False
    return not re.search(_DIGEST_OR_ID, value) and is_token(value)


def is_token(value: str) -> bool:
    if len(value) < 12 or " " in value or _is_stand_in(value):
        return False
    return _is_noise(value) or _holds_long_noise(value)


def is_password(value: str) -> bool:
    """Noise, or a word with digits or marks. A plain word could be prose, or a name in code."""
    if len(value) < 6 or " " in value or _is_stand_in(value):
        return False
    return _is_noise(value) or _holds_long_noise(value) or _is_chosen(value)


def is_literal_password(value: str) -> bool:
    """For a place that can hold nothing but the password itself, where plain words count too."""
    if is_password(value):
        return True
    if len(value) < 6 or _is_stand_in(value):
        return False
    if value.isdigit():
        return not "1234567890".startswith(value)
    if re.search(_SAYS_WHAT_IT_IS, value) or re.match(_TERM_OF_ART, value):
        return False
    if not re.search("[a-z]", value):  # the name of a variable, a ticket or a date
        return False
    if re.fullmatch(r"[A-Za-z]+", value):
        return len(value) >= 10 or bool(re.search("[a-z][A-Z]", value))
    is_phrase = re.fullmatch(r"[A-Za-z]{3,}(?:[ .-][A-Za-z]{3,}){3,}", value)
    return bool(is_phrase or re.fullmatch(r"[\w+!#%&*@^-]*\d[\w+!#%&*@^-]*", value))


def _is_stand_in(value: str) -> bool:
    if not is_filled_in(value):
        return True
    return bool(re.search(_STAND_IN, value) or re.fullmatch(_STOCK_WORDS, value))


def _is_noise(value: str) -> bool:
    """Noise keeps switching between capitals, small letters and digits, and spells few words."""
    if re.fullmatch(_UUID, value) or re.fullmatch(r"(?i)(?=.*[a-f])[0-9a-f]{16,}", value):
        return True
    pieces = re.findall(_PIECE, value)
    if re.fullmatch(r"[a-z0-9]{16,}|[A-Z0-9]{16,}", value) and len(pieces) >= 5:
        return True  # in one letter case, the runs between digits are long enough to read as words
    spelt = sum(len(piece) for piece in pieces if _is_word(piece))
    if spelt > 0.6 * len(value):
        return False
    if value.isalnum() and len(value) >= 16 and spelt < 0.2 * len(value):
        return not value.isdigit()
    switches = len(pieces) - len(re.findall(r"[A-Za-z0-9]+", value))
    marks = len(re.findall(r"[!#$%&*+=?@^~]", value))
    return switches + marks >= max(3, len(value) / 5)


def _holds_long_noise(value: str) -> bool:
    """Words around noise, as in `staging-deploy-…`, do not make it harmless."""
    return any(map(_is_noise, re.findall(r"[A-Za-z0-9]{16,}", value)))


def _is_word(piece: str) -> bool:
    letters = piece.lower()
    if len(letters) < 3 or not re.search("[aeiouy]", letters):
        return False
    return not re.search("[^aeiouy]{5}|q[^ul]|[jvz][^aeiouy]", letters)


def _is_chosen(value: str) -> bool:
    """Such as `Harbor2031!`, but not `argon2id`, `SHOP-4312` or `newPassword2`."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9!#$%&*+?@^]+(?:[-_.]\d+[!#$%&*?]*)?", value):
        return False
    if re.match(_TERM_OF_ART, value) or re.fullmatch(r"[A-Z]+-\d+|v?[\d.]+[A-Za-z]{0,7}", value):
        return False
    if re.fullmatch(r"[a-z]\w+", value) and re.search(_SAYS_WHAT_IT_IS, value):
        return False
    return bool(re.search("[A-Za-z]", value) and re.search(r"\d|[#$%&*@^][A-Za-z]", value))
