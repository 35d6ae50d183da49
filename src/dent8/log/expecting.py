"""Tells a distant store what a write is about to read, so that one round trip fetches it all.

These are guesses. The plan and the fold ask their own questions whatever is said here, and a row
that was not expected costs one more trip. tests/store/test_round_trips.py keeps the guesses right.
"""

from dent8.core import events as ev
from dent8.core.body import Value
from dent8.core.state import Table, slot_key
from dent8.log import tree
from dent8.log.screen import Screened
from dent8.log.snapshot import wording_key
from dent8.store.protocol import Distant


def expect_statement(store: Distant, subject: str, predicate: str, value: Value) -> None:
    """What its slot holds, and the notes that read like it."""
    holders = Table.LIVE + slot_key(subject, predicate)
    store.expect([holders, wording_key(subject, predicate, value)])


def expect_append(store: Distant, screened: Screened, position: int) -> None:
    write = screened.message.write
    for index, event in enumerate(write.events):
        if not isinstance(event, ev.Asserted):
            continue
        body = screened.bodies.get(index)
        if body and body.value:
            expect_statement(store, event.subject, event.predicate, body.value)
        if write.in_trusted_chain:
            store.expect([Table.PROPOSAL + slot_key(event.subject, event.predicate)])
        else:
            store.expect(
                [Table.FACT + ev.fact_id(event, write.nonce, write.source, write.authority)]
            )
    keys, leaves = tree.read_to_grow(position + 1)
    store.expect(keys, newest=leaves)
