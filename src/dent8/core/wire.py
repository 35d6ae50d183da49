"""What every type in the log shares: strict fields, and the forms of its numbers and hashes."""

from typing import Annotated

from msgspec import Meta, Struct

from dent8.core.times import MAX_TIME

Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Word = Annotated[str, Meta(pattern=r"\A[a-z0-9_.-]{1,64}\Z")]
Time = Annotated[int, Meta(ge=0, le=MAX_TIME)]
Duration = Annotated[int, Meta(gt=0, le=MAX_TIME)]
Signature = Annotated[str, Meta(max_length=4096)]
Count = Annotated[int, Meta(ge=0, lt=2**53)]


class Wire(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A field at its default is left out, so each value has exactly one canonical form."""
