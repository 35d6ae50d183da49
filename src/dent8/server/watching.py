"""Which resources have changed since a subscriber last looked."""

from collections.abc import Iterable
from itertools import islice

from dent8.core import events as ev
from dent8.core.entry import Entry
from dent8.core.errors import invalid
from dent8.core.fact import Fact
from dent8.log.snapshot import Snapshot
from dent8.mcp.connection import resource_slot
from dent8.memory import arguments
from dent8.memory.describe import SHOWN
from dent8.server.limits import SUBSCRIPTIONS
from dent8.server.projects import Project
from dent8.store.protocol import all_entries


class Watch:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._size: int | None = None
        self._seen: dict[str, list[Fact]] = {}

    def add(self, uris: Iterable[str]) -> None:
        if len({*uris, *self._seen}) > SUBSCRIPTIONS:
            raise invalid(f"A client watches {SUBSCRIPTIONS} resources at most. Drop some.")
        with self.project.local_log.snapshot() as snapshot:
            self._size = self._size or snapshot.size
            for uri in uris:
                self._seen.setdefault(uri, _believed(snapshot, uri))

    def remove(self, uri: str) -> None:
        self._seen.pop(uri, None)

    def changes(self) -> tuple[list[str], bool]:
        """The resources that changed, and whether the list of all may have."""
        with self.project.local_log.snapshot() as snapshot:
            if (start := self._size or 0) == snapshot.size:
                return [], False
            now = {uri: _believed(snapshot, uri) for uri in list(self._seen)}
            changed = [uri for uri, facts in now.items() if facts != self._seen.get(uri, facts)]
            # Reading a resource is itself logged, and must not make its reader read it again.
            entries = (Entry.parse(stored.data) for stored in all_entries(snapshot.reader, start))
            events = (event for entry in entries for event in entry.message.write.events)
            listed = not all(isinstance(event, ev.Audit) for event in events)
            self._size = snapshot.size
            self._seen.update((uri, now[uri]) for uri in changed)
            return changed, listed


def _believed(snapshot: Snapshot, uri: str) -> list[Fact]:
    return list(islice(snapshot.notes.live(*arguments.slot(*resource_slot(uri))), SHOWN))
