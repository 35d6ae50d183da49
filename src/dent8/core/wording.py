"""When two texts are one statement, typed twice: they differ only in letter case or spacing.

Such texts are stored as given, since `-f` is not `-F`. But review shows them as one item, and a
person's rejection of one bars them all. No rule of the trusted chain uses this.

An index finds a fact by the digest of its loose wording, so that is the same on every Python.
"""

from dent8.core import unicode14
from dent8.core.body import Value


def loosely(value: Value) -> bytes:
    """Equal for texts that read alike. In JSON, case and spacing inside a string do count."""
    if value.kind == "json":
        return value.exact
    folded = value.text.lower()
    if not value.text.isascii():
        folded = unicode14.casefold(unicode14.normalize("NFKC", value.text))
    sentence = " ".join(folded.split()).removesuffix(".")
    return b"t" + sentence.encode()  # as in `Value.exact`, the first byte says that it is text
