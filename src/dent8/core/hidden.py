"""Text that a model reads and a person does not see: finding it, and showing it."""

import re
import unicodedata
from collections.abc import Iterator

# Unicode's default-ignorable code points, and the format characters that draw nothing. They are
# spelt out so that the answer does not depend on the interpreter's version of Unicode.
INVISIBLE = (
    r"\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U00013430-\U0001343f"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
JOINERS = "\u200c\u200d"

# Patterns stay strings until they are used: `re` compiles and caches them then.
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)"
_OFF_THE_LINE = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+"
_RIGHT_TO_LEFT = r"[\u05d0-\u05f4\u0620-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_SELECTOR = r"[\ufe00-\ufe0f\U000e0100-\U000e01ef]"
_ALWAYS_HIDING = (
    (r"[\U000e0000-\U000e007f]", "Unicode tag characters"),
    (r"[\u202a-\u202e\u2066-\u2069]", "bidirectional overrides"),
    (_SELECTOR + "{2}", "a run of variation selectors"),
    (r"..", "a run of zero-width characters"),
    (r"[\ufe00-\ufe0d\U000e0100-\U000e01ef]", "a variation selector that selects nothing"),
)
_DIRECTION_MARKS = "\u200e\u200f\u061c"
_BLACK_FLAG = "\U0001f3f4"
_FLAG_TAGS = frozenset(
    "".join(chr(0xE0000 + ord(letter)) for letter in region + "\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
)
# Text copied from a web page brings the odd zero-width character along. Many can spell a message.
_MOST_STRAYS = 16


def find_hidden(text: str) -> str | None:
    """Name what hides text from a reader, if anything does."""
    if not text.isprintable() and (control := re.search(_CONTROL, text)):
        return "terminal escapes" if control[0] in "\x1b\x9b\x9d" else "control characters"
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
    if not text.isascii():
        pieces, shown = [], 0
        for start, end in _needless_runs(text):
            pieces += [text[shown:start], escaped(text[start:end])]
            shown = end
        text = "".join(pieces) + text[shown:]
    if text.isprintable():
        return text
    return re.sub(_OFF_THE_LINE, lambda match: escaped(match[0]), text)


def without_invisible(text: str) -> str:
    return text if text.isascii() else re.sub(f"[{INVISIBLE}]+", "", text)


def takes_joiners(char: str) -> bool:
    """Whether the character is of a script that spells with ZWJ and ZWNJ, as Persian does."""
    return (
        "\u0620" <= char <= "\u0dff"  # Arabic to Sinhala
        or "\u0f00" <= char <= "\u109f"  # Tibetan and Myanmar
        or "\u1780" <= char <= "\u18af"  # Khmer and Mongolian
    )


def escaped(text: str) -> str:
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
    if run in ("\ufe0e", "\ufe0f"):
        return _is_pictograph(before) or (after == "\u20e3" and before in tuple("#*0123456789"))
    if run in ("\u200d", "\ufe0f\u200d"):
        return _is_pictograph(before) and _is_pictograph(after)
    return before == _BLACK_FLAG and run in _FLAG_TAGS


def _in_writing(before: str, run: str, after: str, right_to_left: bool) -> bool:
    if len(run) > 2:
        return False
    if run == "\u00ad" or (run == "\ufeff" and not before):
        return True
    if len(run) == 1 and run in _DIRECTION_MARKS:
        return right_to_left and not _inside_latin_word(before, after)
    if not run.strip(JOINERS + _DIRECTION_MARKS):
        return takes_joiners(before) or takes_joiners(after)
    if run in ("\u200b", "\u2060"):
        return _is_unspaced(before) or _is_unspaced(after)
    if re.fullmatch(_SELECTOR, run):
        return _is_han(before) or (run <= "\ufe02" and _is_pictograph(before))
    return not run.strip("\u180b\u180c\u180d\u180e\u180f") and "\u1820" <= before <= "\u18af"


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
    return all(
        char.isalnum() and (char.isascii() or "LATIN" in unicodedata.name(char, ""))
        for char in (before, after)
    )
