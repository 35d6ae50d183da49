"""What is read when an agent starts: the brief for it, and what needs a look from the person.

It is read in stages, and the failure of one costs only itself and those after it: all that is
signed; then notes, counts and alarms; then changes to instruction files; then the catalogs for the
later hooks. No lock is waited for longer than `LOCK_SECONDS`, and all share one deadline.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from dent8 import home
from dent8.agents.background import BackgroundTask, Deadline
from dent8.agents.files.cautions import Cautions, check_files
from dent8.agents.files.known import moved_memory, record_instruction_files
from dent8.agents.files.search import find_instruction_files, memory_folders
from dent8.agents.files.signs import Signs
from dent8.agents.sessions.refresh import forget_if_damaged, loads_of, refresh
from dent8.core.errors import Refused
from dent8.core.events import LETTER_SLOT
from dent8.core.fact import short
from dent8.core.hidden import visible
from dent8.core.notes.alarms import Alarm, open_alarms
from dent8.core.state import slot_key
from dent8.delivery.catalog import NOTES
from dent8.delivery.telling import Heard
from dent8.log.beside_pin import AT_A_START, Told, ToldFile
from dent8.memory import brief
from dent8.memory.brief import Signed, Unsigned
from dent8.memory.caller import Caller
from dent8.memory.cataloguing import wanted_by
from dent8.trusted.shortlist import decisions_at_a_start

if TYPE_CHECKING:
    from dent8.memory.news import News

MOST_SECONDS = 10
LOCK_SECONDS = 1

Opener = Callable[[], Caller]


class Greeting(NamedTuple):
    first: str  # the team's decisions, or why there are none
    later: str  # the rest of the brief
    to_person: list[str]
    signed: Signed | None = None
    news: "tuple[News, Told] | None" = None
    signs: Signs | None = None  # of the instruction files, from before they were checked
    unsealed: Sequence[str] = ()


def greet(
    location: home.Location, open_memory: Opener, client: str, in_all: int | None
) -> Greeting:
    """It never raises or signs, and adds nothing to the log. `in_all` caps the brief's bytes."""
    deadline = Deadline(MOST_SECONDS)
    search = BackgroundTask(lambda: _search(location), deadline)
    try:
        caller, signed = deadline.run(lambda: _signed(open_memory, client, in_all))
    except Exception as error:
        with suppress(Exception):
            forget_if_damaged(location.bound, error)
            search.result()
        return _without_brief(error)
    said, cautions, signs = [], Cautions([], []), None
    told = None
    if signed.own_fault:
        said.append(f"WARNING: your own decisions could not be read. {signed.own_fault[:1000]}")
    try:
        unsigned, alarms = deadline.run(lambda: _unsigned(caller, signed))
    except Exception as error:
        unsigned = brief.without_unsigned(_why(error))
        said.append(f"WARNING: only the team's decisions could be read. {_why(error)}")
    else:
        try:
            files, signs = search.result()
            cautions = deadline.run(lambda: check_files(caller, files))
        except Exception as error:
            said.append(f"WARNING: the instruction files were not checked. {_why(error)}")
        said = [*_alarm_lines(alarms), *said, *cautions.to_person, *_waiting_lines(unsigned)]
        with suppress(Exception):  # the next start tells it
            told = deadline.run(lambda: _news(caller))
    with suppress(Exception):  # a later hook tries again
        deadline.run(lambda: _leave_catalogs(caller, client, location.root))
    later = brief.later_sections(signed, unsigned, cautions.to_agent)
    signed.heard[NOTES] = Heard("", dict.fromkeys((short(note.id) for note in later.notes), ""))
    return Greeting(
        signed.team.catalog.opening, later.text, said, signed, told, signs, cautions.unsealed
    )


def _search(location: home.Location) -> tuple[list[str], Signs]:
    files = find_instruction_files(location.root)
    if location.bound:
        with suppress(OSError):  # a sandbox may forbid it
            record_instruction_files(location.bound, location.root, files)
    memories = memory_folders(location.root, location.git)
    memories += moved_memory(location.root, location.start)
    return files, Signs.taken(location.root, location.start, files, memories)


def _signed(open_memory: Opener, client: str, in_all: int | None) -> tuple[Caller, Signed]:
    with ExitStack() as on_failure:
        caller = on_failure.enter_context(open_memory())
        signed = brief.read_signed(
            caller,
            wanted_by(client),
            in_all=in_all,
            loads=loads_of(client, caller.root),
            decide=decisions_at_a_start,
        )
        on_failure.pop_all()
        return caller, signed


def _unsigned(caller: Caller, signed: Signed) -> tuple[Unsigned, list[Alarm]]:
    with caller.view(patience=brief.PATIENCE) as view:
        return brief.read_unsigned(view, signed), open_alarms(view.snapshot.notes)


def _news(caller: Caller) -> "tuple[News, Told] | None":
    with caller.log.snapshot(brief.PATIENCE) as snapshot:
        told = ToldFile(caller.project_id, AT_A_START).read()
        is_alone = len(list(islice(snapshot.trusted.grants(), 2))) < 2
        has_letters = any(snapshot.notes.history(slot_key(*LETTER_SLOT)))
        if not has_letters and (is_alone or (told and told.seq >= snapshot.head.seq)):
            return None
    from dent8.memory.news import news  # most starts have none

    return news(caller, AT_A_START)


def _leave_catalogs(caller: Caller, client: str, root: str) -> None:
    with caller:
        refresh(caller, client, root)
        if os.path.exists(home.links_file(caller.project_id)):
            with suppress(Refused):
                refresh(caller, NOTES, root)
        personal = caller.personal()
        if personal:
            refresh(personal, client, root)


def _without_brief(error: Exception) -> Greeting:
    why = _why(error)
    return Greeting(
        f"dent8 has no brief for this session. {why}\n"
        "The team's decisions are missing from your context. Say so before you rely on them.\n",
        "",
        [f"The agent got no brief. {why} `dent8 doctor` says more."],
    )


def _why(error: Exception) -> str:
    return brief.cause_of(error)[:1000]


def _alarm_lines(alarms: list[Alarm]) -> list[str]:
    causes = ", ".join(sorted({visible(alarm.cause)[:40] for alarm in alarms})[:5])
    return [f"ALARM ({causes}). Run `dent8 review` now."] if alarms else []


def _waiting_lines(unsigned: Unsigned) -> list[str]:
    waiting = {kind: count for kind, count in unsigned.waiting.items() if kind != "alarm"}
    return [f"Waiting for `dent8 review`: {brief.show_waiting(waiting)}."] if waiting else []
