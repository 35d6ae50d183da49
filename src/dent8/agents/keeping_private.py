"""`keep-private`: takes what release 0.1.0 wrote of personal files out of a log.

Each text is first kept in the state folder. Seals and waiting edits that this machine uses are then
written again in today's form, so review goes on as before. Only then are the old records erased.
A run that is cut short has lost nothing, and the next one finishes it.
"""

from dent8.agents import edits
from dent8.agents.files import kept_texts, seals
from dent8.agents.files.seals import Seal
from dent8.core import events as ev
from dent8.core.body import Value
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact
from dent8.keys.machine import Machine
from dent8.log import personal
from dent8.log.snapshot import Snapshot
from dent8.memory.api import Memory, caller_of
from dent8.memory.batches import close_all, require_reach, writer
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.results import Result


class KeptPrivate(Result, frozen=True, kw_only=True):
    erased: tuple[str, ...]  # the seals and proposed edits that left the log
    folder: str  # where their texts are now
    not_kept: tuple[str, ...]  # other people whose seals were erased. Their text is not yours.


def keep_private(memory: Memory) -> KeptPrivate:
    """Moves personal files' text from the log to the state folder. It takes a key."""
    caller = caller_of(memory)
    with caller.log.snapshot() as snapshot:
        origin = writer(caller, snapshot, None, "Erasing personal text")
        used_here = Machine(caller.project_id).has_salt
        machine = Machine(caller.project_id, create=True)
        old = _old_records(snapshot, machine)
        require_reach(origin, (fact for fact, _ in old))
        not_kept = {
            fact.origin.source
            for fact, value in old
            if not _keep_text(machine, fact, value, origin.source)
        }
        in_use = _seals_in_use(snapshot, machine, {fact.id for fact, _ in old})
        waiting = [
            edits.Proposal.read(snapshot, fact, machine)
            for fact, _ in old
            if used_here and fact.predicate == ev.EDIT and fact.open and fact.proposed
        ]
    seals.write_seals(caller, machine, in_use, shared=False)
    for proposal in waiting:
        _propose_again(caller, proposal)
    if not close_all(caller, [fact for fact, _ in old], _erasure, None):
        caller.log.scrub()  # which an earlier run may have been kept from
    return KeptPrivate(
        erased=tuple(fact.id for fact, _ in old),
        folder=kept_texts.folder(caller.project_id),
        not_kept=tuple(sorted(not_kept)),
    )


def _old_records(snapshot: Snapshot, machine: Machine) -> list[tuple[Fact, Value]]:
    """All that hold a text, and this machine's seals that show only a path and a plain digest."""
    found = []
    for fact, value in personal.records(snapshot):
        seal = seals.seal_in_clear(value) if fact.predicate == personal.SEAL else None
        own = seal is not None and seals.is_own(fact, seal, machine)
        if own or personal.holds_personal_text(snapshot, fact.subject, fact.predicate, value):
            found.append((fact, value))
    return found


def _keep_text(machine: Machine, fact: Fact, value: Value, signer: str) -> bool:
    """False for another person's seal: a copy here would be the same leak."""
    seal = seals.seal_in_clear(value) if fact.predicate == personal.SEAL else None
    if seal is None:
        kept_texts.keep(machine, fact.subject, value.text)
        return True
    if fact.origin.source != signer and not seals.is_own(fact, seal, machine):
        return False
    if seal.content and seal.content.text is not None:
        kept_texts.keep(machine, fact.subject, seal.content.text)
    return True


def _seals_in_use(snapshot: Snapshot, machine: Machine, among: set[str]) -> list[Seal]:
    """Only those that review believes now, so that signing them again blesses nothing new."""
    newest = seals.read_seals(snapshot, "/", machine).values()
    return [sealed.seal for sealed in newest if sealed.fact.id in among]


def _propose_again(caller: Caller, proposal: edits.Proposal) -> None:
    """Under the agent's name, unless that takes a key that is not here."""
    if proposal.edit is None:
        return
    origin = proposal.fact.origin
    source = None if origin.signed else origin.source
    try:
        edits.propose_privately(
            caller.signing_with(None), proposal.edit, proposal.reason, source, proposal.tainted
        )
    except Refused as error:
        # Today's checks may refuse what 0.1.0 let in. Its text is kept, and must still leave.
        if error.code not in (Code.CONTENT_REJECTED, Code.UNAUTHENTICATED_WRITE):
            raise


def _erasure(builder: WriteBuilder, fact: Fact) -> ev.Event | None:
    return None if fact.erased else ev.Erased(fact.id)
