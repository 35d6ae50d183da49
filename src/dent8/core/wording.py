"""When two texts are one statement, typed twice: they differ only in letter case or spacing.

Such texts are stored as given, since `-f` is not `-F`. But review shows them as one item, and a
person's rejection of one bars them all. No rule of the trusted chain uses this.
"""

import unicodedata

from dent8.core.body import Value


def loosely(value: Value) -> bytes:
    """Equal for texts that read alike. In JSON, case and spacing inside a string do count."""
    if value.kind == "json":
        return value.exact
    words = unicodedata.normalize("NFKC", value.text).casefold().split()
    return b"t" + " ".join(words).removesuffix(".").encode()
