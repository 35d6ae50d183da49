"""What every write that governs shares: a signature at the signer's ceiling, on the head."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from dent8.core.entry import Entry
from dent8.core.errors import Code, Refused
from dent8.log.snapshot import Snapshot
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.store.protocol import whole_chain

T = TypeVar("T")


def at_ceiling(builder: WriteBuilder, what: str) -> WriteBuilder:
    builder.authority = builder.signed(what).ceiling
    return builder


def govern(self: Caller, what: str, build: Callable[[WriteBuilder], T]) -> T:
    """`build` runs again on the new head if another write came first, so none is undone."""
    return self.write(lambda builder: build(at_ceiling(builder, what)))[0]


def trusted_writes(snapshot: Snapshot) -> Iterator[Entry]:
    """The chain in order. Read it to its end: only the verified head vouches for the rest."""
    previous = None
    for link in whole_chain(snapshot.reader):
        entry = Entry.parse(link.data)
        if entry.message.write.prev != previous:
            break
        yield entry
        if (previous := entry.message.id) == snapshot.head.id:
            return
    message = "A trusted write has been altered in the store. `dent8 verify` shows the damage."
    raise Refused(Code.CHAIN_BROKEN, message)
