"""Text that a model reads and a person does not see: finding it, and showing it.

Invisible characters have honest uses: they join emoji, and Persian or Thai cannot be spelt without
them. So each run of them is judged by the characters on either side, and a run that no emoji or
script accounts for is "needless". `visible` spells out every needless run. `find_hidden` objects
only to those that could carry a message or disguise a word.

The ranges here are spelt out, so that the answers are the same on every Python. `isprintable`
differs between Pythons, and is only a shortcut past searches that would find nothing.
"""

import re
from collections.abc import Iterator

from dent8.core.name_form import INVISIBLE
from dent8.core.unicode14 import is_latin_or_digit

JOINERS = "\u200c\u200d"

# Patterns stay strings until they are used: `re` compiles and caches them then.
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)"
_STARTS_AN_ESCAPE = "\x1b\x9b\x9d"
_OFF_THE_LINE = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+"
_RIGHT_TO_LEFT = r"[\u05d0-\u05f4\u0620-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_SELECTOR = r"[\ufe00-\ufe0f\U000e0100-\U000e01ef]"
# What a needless run may hold, with its name. The first that matches is reported.
_ALWAYS_HIDING = (
    (r"[\U000e0000-\U000e007f]", "Unicode tag characters"),
    (r"[\u202a-\u202e\u2066-\u2069]", "bidirectional overrides"),
    (_SELECTOR + "{2}", "a run of variation selectors"),
    (r"..", "a run of zero-width characters"),
    (r"[\ufe00-\ufe0d\U000e0100-\U000e01ef]", "a variation selector that selects nothing"),
)
_DIRECTION_MARKS = "\u200e\u200f\u061c"
_MONGOLIAN_SELECTORS = "\u180b\u180c\u180d\u180e\u180f"
_KEYCAP = "\u20e3"
# The flags of England, Scotland and Wales are a black flag, then tag characters.
_BLACK_FLAG = "\U0001f3f4"
_FLAG_TAGS = frozenset(
    "".join(chr(0xE0000 + ord(letter)) for letter in region + "\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
)
# Text copied from a web page brings the odd zero-width character along. Many can spell a message.
_MOST_STRAYS = 16


def find_hidden(text: str) -> str | None:
    """Name what hides text from a reader, if anything does."""
    if not text.isprintable():
        control = re.search(_CONTROL, text)
        if control and control[0] in _STARTS_AN_ESCAPE:
            return "terminal escapes"
        if control:
            return "control characters"
    if text.isascii():
        return None
    for count, (start, end) in enumerate(_needless_runs(text), 1):
        for pattern, name in _ALWAYS_HIDING:
            if re.search(pattern, text[start:end]):
                return name
        if _inside_latin_word(text[start - 1 : start], text[end : end + 1]):
            return "a zero-width character inside a word"
        if count > _MOST_STRAYS:
            return "scattered zero-width characters"
    return None


def visible(text: str) -> str:
    """The text on one line, with whatever would not show written as an escape."""
    # These go first: an escape ends in a letter or digit, which changes what may stand beside it.
    if not text.isprintable():
        text = re.sub(_OFF_THE_LINE, lambda match: escaped(match[0]), text)
    if text.isascii():
        return text
    pieces, shown = [], 0
    for start, end in _needless_runs(text):
        pieces += [text[shown:start], escaped(text[start:end])]
        shown = end
    return "".join(pieces) + text[shown:]


def without_invisible(text: str) -> str:
    if text.isascii():
        return text
    return re.sub(f"[{INVISIBLE}]+", "", text)


def takes_joiners(char: str) -> bool:
    """Whether the character is of a script that spells with ZWJ and ZWNJ, as Persian does."""
    return (
        "\u0620" <= char <= "\u0dff"  # Arabic to Sinhala
        or "\u0f00" <= char <= "\u109f"  # Tibetan and Myanmar
        or "\u1780" <= char <= "\u18af"  # Khmer and Mongolian
    )


def escaped(text: str) -> str:
    """In ASCII, with escapes as Python writes them, but never the short one that names a byte."""
    return text.encode("unicode_escape").decode("ascii").replace("\\x", "\\u00")


def _needless_runs(text: str) -> Iterator[tuple[int, int]]:
    """The spans of invisible characters that no emoji or script accounts for."""
    right_to_left = re.search(_RIGHT_TO_LEFT, text) is not None
    for match in re.finditer(f"[{INVISIBLE}]+", text):
        start, end = match.span()
        before, run, after = text[start - 1 : start], match[0], text[end : end + 1]
        if not (_in_emoji(before, run, after) or _in_writing(before, run, after, right_to_left)):
            yield start, end


def _in_emoji(before: str, run: str, after: str) -> bool:
    if run in ("\ufe0e", "\ufe0f"):  # draw it as text, or in colour
        is_keycap = after == _KEYCAP and before in tuple("#*0123456789")
        return is_keycap or _is_pictograph(before)
    if run in ("\u200d", "\ufe0f\u200d"):  # draw the two as one
        return _is_pictograph(before) and _is_pictograph(after)
    return before == _BLACK_FLAG and run in _FLAG_TAGS


def _in_writing(before: str, run: str, after: str, right_to_left: bool) -> bool:
    if len(run) > 2:
        return False
    if run == "\u00ad":  # a soft hyphen
        return True
    if run == "\ufeff":  # a byte order mark, which only starts a text
        return not before
    if len(run) == 1 and run in _DIRECTION_MARKS:
        return right_to_left and not _inside_latin_word(before, after)
    if set(run) <= set(JOINERS + _DIRECTION_MARKS):
        return takes_joiners(before) or takes_joiners(after)
    if run in ("\u200b", "\u2060"):  # a line may break here, or may not
        return _is_unspaced(before) or _is_unspaced(after)
    if re.fullmatch(_SELECTOR, run):  # one shape of an ideograph or a symbol
        return _is_han(before) or (run <= "\ufe02" and _is_pictograph(before))
    follows_mongolian = "\u1820" <= before <= "\u18af"
    return follows_mongolian and set(run) <= set(_MONGOLIAN_SELECTORS)


def _is_pictograph(char: str) -> bool:
    return (
        "\U0001f000" <= char <= "\U0001faff"
        or "\u2190" <= char <= "\u2bff"
        or char in tuple("\u00a9\u00ae\u203c\u2049\u2122\u2139\u3030\u303d\u3297\u3299")
    )


def _is_han(char: str) -> bool:
    return (
        "\u3400" <= char <= "\u9fff"
        or "\uf900" <= char <= "\ufaff"
        or "\U00020000" <= char <= "\U0003ffff"
    )


def _is_unspaced(char: str) -> bool:
    """Whether the character is of a script in which only ZWSP shows where a line may break."""
    return (
        "\u0e00" <= char <= "\u109f"  # Thai, Lao, Tibetan and Myanmar
        or "\u1780" <= char <= "\u17ff"  # Khmer
        or "\u3001" <= char <= "\u30ff"  # CJK punctuation and kana
        or "\uac00" <= char <= "\ud7a3"  # Hangul
        or _is_han(char)
    )


def _inside_latin_word(before: str, after: str) -> bool:
    return is_latin_or_digit(before) and is_latin_or_digit(after)
