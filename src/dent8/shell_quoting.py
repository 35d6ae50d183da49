"""Commands for a person to copy, spelt so that no name in them can change what they do."""

import os

from dent8.core.hidden import visible
from dent8.core.unicode14 import is_printable


def shell(*words: str) -> str:
    """A command on one line, which a shell splits into these very words."""
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    if not is_printable(word) or visible(word) != word:
        # Spelt out, since a terminal would not show it, and a copy would lose it.
        return "$'" + "".join(map(_shell_byte, os.fsencode(word))) + "'"
    if "'" in word and set(word).isdisjoint('"$`\\!'):
        return f'"{word}"'
    import shlex  # only an error's advice needs it, and every command loads this file

    return shlex.quote(word)


def _shell_byte(byte: int) -> str:
    is_plain = 0x20 <= byte < 0x7F and chr(byte) not in "'\\!"
    return chr(byte) if is_plain else f"\\{byte:03o}"
