"""What every write that governs shares: a signature at the signer's ceiling, on the head."""

from collections.abc import Callable
from typing import TypeVar

from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller

T = TypeVar("T")


def at_ceiling(builder: WriteBuilder, what: str) -> WriteBuilder:
    builder.authority = builder.signed(what).ceiling
    return builder


def govern(caller: Caller, what: str, build: Callable[[WriteBuilder], T]) -> T:
    """`build` runs again on the new head if another write came first, so none is undone."""
    return caller.write(lambda builder: build(at_ceiling(builder, what)))[0]
