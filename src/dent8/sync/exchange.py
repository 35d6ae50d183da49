"""One turn with the branch: take in what it offers, judge its tip, and push on top of it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from dent8 import home
from dent8.core import events as ev
from dent8.core import limits
from dent8.core.errors import Code, Refused
from dent8.core.notes import alarms
from dent8.core.rows import walk
from dent8.core.state import Table
from dent8.fetch_record import FetchRecord
from dent8.log.append import Door
from dent8.log.local import LocalLog
from dent8.log.snapshot import Snapshot
from dent8.log.walk import walk_chain
from dent8.memory.caller import Caller
from dent8.memory.history import acts_of, newest_first
from dent8.memory.review.branch_alarms import BRANCH_ALARMS
from dent8.sync.branch import Branch, Changes, contended
from dent8.sync.git import Git
from dent8.sync.intake import take_in
from dent8.sync.layout import files
from dent8.sync.marks import ever_granted, marks
from dent8.sync.record import RecordFile, look
from dent8.sync.tip_check import BranchDamage, check_tip
from dent8.version import __version__

DOOR = Door(alarms.BRANCH_DOOR)
SOURCE = "source:sync"
_GONE = "deleted"  # stands for the tip of a branch that has none
_PUSHES = 3
_NAMED_WRITES = 200


class BranchState(Struct, frozen=True):
    """The branch as it was found."""

    tip: str | None
    damage: BranchDamage | None = None
    continues: bool = True  # its history still holds the last sound tip
    versions: Sequence[Changes] = ()  # every file that was looked at

    def refuse_damage(self) -> None:
        if self.damage:
            raise Refused(Code.BRANCH_DAMAGED, BRANCH_ALARMS[self.damage])


class Exchange:
    """Make one inside `RecordFile.turn`, and use it only there."""

    def __init__(
        self, local_log: LocalLog, file: RecordFile, clone: str | None, online: bool
    ) -> None:
        self.local_log = local_log
        self.record = file.read()
        with local_log.snapshot() as snapshot:
            if self.record.count > snapshot.head.seq + 1:
                # A push that was never committed, or a store that was set back: read it all again.
                self.record = replace(self.record, commit=None, count=0)
        self.branch = Branch(Git(clone or self.record.clone, online), self.record.remote)
        self.received = 0
        self._file = file

    @property
    def synced_here(self) -> bool:
        """Another clone on this machine shares the record, but not the commits."""
        return self.record.clone == self.branch.git.folder

    def catch_up(self) -> BranchState:
        """Takes in what verifies, and raises an alarm over anything else."""
        record, online = self.record, self.branch.git.online
        earlier = self.branch.tip()
        tip = self.branch.fetch() if online else earlier
        if online:
            FetchRecord(self._file.project, home.locate(self.branch.git.folder)).note(True)
        if not online and (tip is None or record.has_judged(tip)):
            return BranchState(tip)
        # Another clone's last fetch may be from before the damage.
        is_latest = online or self.synced_here
        branch_state = self._survey(tip, earlier)
        if is_latest and not branch_state.damage:
            self.close_alarms()
        if branch_state.damage and (tip or _GONE) != record.alarmed:
            _report(self.local_log, branch_state.damage, (tip or _GONE)[: limits.SHORT_ID])
        if branch_state.damage:
            self._note(alarmed=tip or _GONE, alarmed_by=__version__)
        return branch_state

    def close_alarms(self) -> None:
        """Call it when the branch is sound. The log keeps each alarm, and this end of it."""
        with self.local_log.snapshot() as snapshot:
            sounding = any(walk(snapshot.notes.rows, Table.ALARM + alarms.BRANCH))
        if sounding and self.record.commit:
            _report(self.local_log, alarms.BRANCH_SOUND, self.record.commit[: limits.SHORT_ID])

    def outgoing(self, snapshot: Snapshot) -> dict[str, bytes]:
        """The files that the branch lacks, and those that an erasure among them changes."""
        seqs = set(range(self.record.count, snapshot.head.seq + 1))
        writes = (entry for _, entry in walk_chain(snapshot.reader, self.record.count))
        if any(isinstance(e, ev.Erased) for entry in writes for e in entry.message.write.events):
            seqs.update(seq for seq, _, _ in snapshot.trusted.erased())
        return files(snapshot, sorted(seqs))

    def title(self, snapshot: Snapshot) -> str:
        """Who did what in the writes that the branch lacks. Git's history is to hold no value."""
        first, last = self.record.count, snapshot.head.seq
        lacking = list(islice(newest_first(snapshot, after=first - 1), _NAMED_WRITES))
        if first != last:
            names = sorted({entry.message.write.source for _, entry in lacking})
            return f"{', '.join(names)} signed trusted writes {first}-{last}"
        ((seq, entry),) = lacking
        acts = list(acts_of(snapshot, seq, entry, True))
        source, *others = entry.message.write.signers
        title = f"{source} {acts[0].verb} {acts[0].topic}" if acts else f"{source} changed nothing"
        if acts[1:]:
            title += f", and {len(acts) - 1:,} more"
        return f"{title} (approved by {', '.join(others)})" if others else title

    def publish(self, changed: Mapping[str, bytes], count: int, title: str) -> bool:
        """Adds a commit to the last sound tip. False if the branch has moved on since."""
        message = f"{title}\n\nOnly `dent8` writes to this branch. [skip ci]\n"
        over = self.record.commit
        return self.push(self.branch.commit(changed, message, over), over, count)

    def push(self, commit: str, over: str | None, count: int) -> bool:
        """When git reports a failure the push may still have arrived, so the remote is asked."""
        for _ in range(_PUSHES):
            ran = self.branch.push(commit, over)
            if ran.ok:
                break
            try:
                tip = self.branch.fetch()
            except Refused:
                if "rejected]" in ran.said:
                    raise self._not_taken(ran.why) from None
                raise self._unconfirmed(ran.why) from None
            if tip == commit:
                break
            if tip != over:
                return False
            if contended(ran):
                continue
            if ran.cut_short:
                raise self._unconfirmed(ran.why)
            raise self._not_taken(ran.why)
        else:
            raise self._not_taken(ran.why)
        # The push stands even if this cannot be noted: the next sync then finds it again.
        with suppress(OSError):
            self._sound(commit, count)
        return True

    def note_looked_at(self, git_folder: str, state: str) -> None:
        self._note(looked_at={**self.record.looked_at, git_folder: look(state)})

    def note_repairs(self, nonces: set[str]) -> None:
        self._note(repairs=self.record.repairs | nonces)

    def _survey(self, tip: str | None, earlier: str | None) -> BranchState:
        branch, record = self.branch, self.record
        base = record.commit if record.commit and branch.has(record.commit) else None
        history = branch.history(base, tip) if tip and tip != base else []
        changes = branch.changes(base, tip) if tip and tip != base else {}
        # What an ordinary fetch brought before the branch was cut back is not to be lost.
        unread = branch.history(base, earlier) if earlier and earlier not in (base, tip) else []
        versions = [*(c.changes for c in history), changes or {}, *(c.changes for c in unread)]
        received = take_in(self.local_log, branch, versions)
        self.received += received
        with self.local_log.snapshot() as snapshot:
            if received:
                self._note(published=snapshot.head.seq + 1)
            if tip is None:
                deleted = BranchDamage.DELETED if self.record.published else None
                return BranchState(tip, deleted, continues=False, versions=versions)
            count, damage = check_tip(snapshot, branch, changes, record.count if base else 0)
            continues = base in (None, tip) or any(base in commit.parents for commit in history)
            lost = count < self.record.published
            if lost and not (damage or branch.git.online or self.synced_here):
                return BranchState(tip)  # this clone's last fetch is just an old one
            signed = marks(branch, base, tip, ever_granted(snapshot)) if history else ()
            repairs = {
                mark.nonce for mark in signed if snapshot.reader.find(bytes.fromhex(mark.head))
            }
        # The files at the tip may be sound, and yet only an owner's repair comes by a detour.
        detour = lost or not (continues or any(map(branch.cut_off, history)))
        if not damage and detour and repairs <= record.repairs:
            damage = BranchDamage.REWRITTEN
        if not damage and history and not (history[-1].changes or repairs):
            damage = BranchDamage.FORGED
        if not damage:
            self._sound(tip, count)
            self.note_repairs(repairs)
        return BranchState(tip, damage, continues, versions)

    def _sound(self, commit: str, count: int) -> None:
        clone = self.branch.git.folder
        self._note(commit=commit, count=count, published=count, clone=clone, alarmed=None)

    def _note(self, **changes: object) -> None:
        if (record := replace(self.record, **changes)) != self.record:
            self.record = record
            self._file.write(record)

    def _not_taken(self, why: str) -> Refused:
        return Refused(
            Code.REMOTE_UNAVAILABLE, f"{self.branch.name} did not take the push ({why})."
        )

    def _unconfirmed(self, why: str) -> Refused:
        return Refused(
            Code.PUSH_UNCONFIRMED,
            f"It is not known whether the push reached {self.branch.name} ({why}). "
            "If it did, the next `dent8 sync` brings it in.",
        )


def _report(local_log: LocalLog, cause: str, about: str) -> None:
    sync = Caller(local_log, source=SOURCE, door=DOOR)
    sync.write(lambda builder: builder.events.append(ev.Alarmed(cause, about)))
