"""Tells a teammate's log from a rewrite of this machine's own, when a store is changed.

In a team that shares through git, every machine has the same trusted chain in a log of its own,
with its own notes and stamps. The pin holds the hash of one entry, which covers this machine's log
up to there. A teammate's log cannot match that hash, and neither can a log whose notes were
rewritten. So the pin lets go of the hash only when both of these hold:

1. The store that is being left still has the pinned entry and all that was witnessed.
2. The new log received some trusted write at another time or by another way. A copy did not.
"""

from contextlib import closing, nullcontext, suppress

from msgspec.structs import replace

from dent8.core.entry import Entry
from dent8.core.errors import Refused
from dent8.log.append import RELAY
from dent8.memory.recover import holds
from dent8.memory.witnessed.rehash import Rehashed
from dent8.project.binding import noted
from dent8.proof.checkpoint import Checkpoint
from dent8.store.protocol import Reader, Stored, whole_chain
from dent8.store.urls import default_url, is_server, open_store
from dent8.trusted.pin import Pin, Pins
from dent8.witness.own_log import OwnLog
from dent8.witness.verdict import HeadVerdict, compare


def differs_in_entries_alone(new: Reader, pin: Pin) -> bool:
    """Whether a log runs through the pinned write, and not through the pinned entry."""
    return holds(new, replace(pin, entry=None)) and not holds(new, pin)


def is_a_teammates(new: Reader, pin: Pin) -> bool:
    """Ask before the new store is noted as this machine's."""
    if not differs_in_entries_alone(new, pin):
        return False
    # The default store is asked too, for a machine that has moved and still pins its old log.
    earlier = {noted(pin.project, "store"), default_url(pin.project)}
    for url in earlier:
        if not url or is_server(url):
            continue
        with (
            suppress(Refused),
            closing(open_store(url, pin.project)) as store,
            store.reading() as old,
        ):
            if any(link.hash.hex() == pin.entry for link in whole_chain(old)):
                return _were_kept_apart(old, new) and is_as_witnessed(old, pin.project)
    return False


def let_go(pins: Pins) -> None:
    """The next read pins the new log. Witnesses would take it for a fork under the old origin."""
    pin = pins.read()
    if _cosigned(pin.project):
        OwnLog(pin.project).start_anew()
    pins.move(replace(pin, entry=None))


def is_as_witnessed(log: Reader, project: str) -> bool:
    """Whether a log holds all that this machine has had cosigned."""
    tree = Rehashed(lambda: nullcontext(log))
    return all(
        compare(head, tree.size(), tree.root) is HeadVerdict.OK for head in _cosigned(project)
    )


def _cosigned(project: str) -> list[Checkpoint]:
    answers = OwnLog(project).heard().values()
    return [heard.checkpoint for heard in answers if heard.checkpoint]


def _were_kept_apart(old: Reader, new: Reader) -> bool:
    pairs = zip(whole_chain(old), whole_chain(new), strict=False)
    return any(_arrival(ours) != _arrival(theirs) for ours, theirs in pairs)


def _arrival(link: Stored) -> tuple[int, bool]:
    stamp = Entry.parse(link.data).stamp
    return stamp.recorded_at, stamp.door == RELAY.name
