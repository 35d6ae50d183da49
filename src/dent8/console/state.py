"""One running console: its memory, its key, its visitor and its jobs."""

import os
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from starlette.datastructures import QueryParams

from dent8.console.access import Entrance
from dent8.console.desk import Desk
from dent8.console.jobs import Job
from dent8.console.key import Key
from dent8.console.sources import Sources
from dent8.core.state import Waiting
from dent8.log.append import Door
from dent8.memory.api import Memory, caller_of
from dent8.memory.brief import count_waiting
from dent8.memory.post.items import TEAM
from dent8.memory.review import letters
from dent8.memory.review.inbox import count_records

if TYPE_CHECKING:
    from dent8.doctor.examining import Diagnosis
    from dent8.memory.check.diff import Counts
    from dent8.memory.check.verify import Verification

DOOR = Door("console")
_STALE_MS = 60_000


class Pulse(NamedTuple):
    now: int
    size: int
    waiting: dict[str, int]


class Undo(NamedTuple):
    """A form on a notice, which takes back what the notice tells of."""

    url: str
    fields: tuple[tuple[str, str], ...] = ()


class Notice(NamedTuple):
    text: str
    refused: bool = False
    undo: Undo | None = None


class Comparison(NamedTuple):
    """It outlives its request, so it keeps ids and no value: an erasure must reach them all."""

    removed: int
    lost: "Counts"
    regained: "Counts"
    unknown: tuple[str, ...]
    changes: dict[str, tuple[str, str]]  # by fact id: lost, regained or changed, and how
    truncated: bool


class Console:
    def __init__(
        self, open_memory: Callable[[], Memory], key: Key, tell: Callable[[str], None]
    ) -> None:
        """`open_memory` gives one with no key. `tell` speaks to the person at the terminal."""
        self.open_memory, self.key, self._tell = open_memory, key, tell
        self.memory = open_memory()
        self.name = os.path.basename(self.memory.root or "") or "dent8"
        self.access = Entrance(self._link_was_reused)
        self.notice: Notice | None = None  # for the next page
        self.drafts: dict[str, QueryParams] = {}  # the unsigned forms, by their page
        self.desk = Desk()
        self.changed_files = 0  # when the inbox last looked: finding them takes git
        self.ended_branches = 0  # likewise
        self.doctor: Job[Diagnosis] = Job()
        self.verify: Job[Verification] = Job()
        self.whatif: Job[Comparison] = Job()
        self.switched_off: tuple[str, ...] = ()
        self.sources = Sources()
        self.finding_sources: Job[int] = Job()
        self.sweep: Job[int] = Job()
        self._stale = ((-1, 0), 0)
        self._from_team = ((-1, 0), 0)

    def signed(self) -> Memory:
        return self.key.signing(self.memory)

    def unsigned(self) -> Memory:
        return self.key.as_holder(self.memory)

    def pulse(self) -> Pulse:
        """What every page shows. Counting stale facts reads all trusted ones, so that is kept."""
        with caller_of(self.memory).view() as view:
            now, size = view.snapshot.now, view.snapshot.size
            epoch = view.snapshot.head.seq, now // _STALE_MS
            counts = Counter(count_waiting(view, stale=0, ended=0))
        if self._stale[0] != epoch:
            counted = count_records(caller_of(self.memory))
            self._stale = epoch, counted.get(Waiting.STALE, 0)
            self.ended_branches = counted.get(Waiting.BRANCH, 0)
        moment = size, now // _STALE_MS
        if self._from_team[0] != moment:
            self._from_team = moment, len(letters.listed(caller_of(self.unsigned()))[0])
        counts[TEAM] = self._from_team[1]
        counts[Waiting.BRANCH] = self.ended_branches
        counts.update({Waiting.STALE: self._stale[1], "file": self.changed_files})
        return Pulse(now, size, dict(+counts))

    def close(self) -> None:
        self.key.lock()
        for job in (self.doctor, self.verify, self.whatif, self.finding_sources, self.sweep):
            job.cancel()
        self.memory.close()

    def _link_was_reused(self) -> None:
        self.key.lock()
        self._tell(
            "The link was opened twice, so the console has locked. Unless that was you both "
            "times, press Enter for a new link, and read what was signed under Activity."
        )
