"""Every source that has written to the log. No index lists them, so the log is read, once."""

import threading

from dent8.core.entry import Entry
from dent8.log.walk import Progress
from dent8.memory.caller import Caller

_STRIDE = 1000  # entries that one read takes


class Sources:
    def __init__(self) -> None:
        self.read = 0  # entries
        self._last_wrote: dict[str, int] = {}
        self._lock = threading.Lock()

    def catch_up(self, caller: Caller, progress: Progress | None = None) -> list[str]:
        """Reads the entries that are new, and gives all names, the last to write first."""
        while True:
            with self._lock, caller.log.snapshot() as snapshot:
                entries, size = snapshot.reader.entries(self.read, _STRIDE), snapshot.size
                for stored in entries:
                    source = Entry.parse(stored.data).message.write.source
                    self._last_wrote[source] = stored.position
                    self.read = stored.position + 1
                if len(entries) < _STRIDE:
                    return sorted(self._last_wrote, key=self._last_wrote.__getitem__, reverse=True)
            if progress:
                progress(self.read, size)
