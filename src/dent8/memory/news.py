"""What teammates have changed since the person was last told, and the verdicts on their letters.

A small file beside the pin says how far the person has been told (`log/beside_pin.py`). So it makes
no difference which command or hook happened to take a write in.
"""

from itertools import islice

from dent8.core.entry import Entry
from dent8.log.append import RELAY
from dent8.log.base import Log
from dent8.log.beside_pin import Told, ToldFile
from dent8.memory.caller import Caller
from dent8.memory.history import Logged, acts_of, logged, newest_first
from dent8.memory.post.box import has_letters
from dent8.memory.post.items import Answer, answers_to, waiting_for
from dent8.memory.post.person import keys_at, person_at
from dent8.memory.results import Result

_MOST = 200  # writes that are described


class News(Result, frozen=True, kw_only=True):
    writes: tuple[Logged, ...] = ()  # the newest first
    more: bool = False
    answers: tuple[Answer, ...] = ()
    waiting: int = 0  # teammates' letters that this person can approve


def news(caller: Caller, channel: str) -> tuple[News, Told]:
    """And how far that goes, to be noted once the person has been told."""
    log = caller.log
    with log.snapshot() as snapshot:
        now = Told(snapshot.head.seq, snapshot.size)
        told = ToldFile(caller.project_id, channel).read() or now
        me = person_at(snapshot, caller.signer)
        source = me.source if me else None
        entries = newest_first(snapshot, after=told.seq)
        theirs = ((seq, entry) for seq, entry in entries if not _is_own(log, entry, source))
        found = list(islice(theirs, _MOST + 1))
        writes = tuple(
            logged(seq, entry, acts_of(snapshot, seq, entry, for_agents=True))
            for seq, entry in found[:_MOST]
        )
        keys = keys_at(caller.project_id, caller.signer)
        answers = tuple(answers_to(snapshot, me, keys, told.position))
        waiting = len(waiting_for(snapshot, me)) if me else 0
    return News(writes=writes, more=len(found) > _MOST, answers=answers, waiting=waiting), now


def unread_answers(caller: Caller, channel: str) -> tuple[tuple[Answer, ...], Told]:
    """The verdicts alone. A channel that has told of none yet has all that are still kept."""
    with caller.log.snapshot() as snapshot:
        now = Told(snapshot.head.seq, snapshot.size)
        if not has_letters(snapshot) or caller.is_agent(snapshot):
            return (), now
        told = ToldFile(caller.project_id, channel).read() or Told(0, 0)
        me, keys = person_at(snapshot, caller.signer), keys_at(caller.project_id, caller.signer)
        return tuple(answers_to(snapshot, me, keys, told.position)), now


def _is_own(log: Log, entry: Entry, me: str | None) -> bool:
    """One's own request is news once somebody has approved it."""
    if log.in_git and entry.stamp.door_name != RELAY.name:
        return True
    return entry.message.write.signers[-1] == me
