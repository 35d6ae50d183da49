"""Fills a store from the branch: a new one, or one that holds less than this machine has seen."""

from msgspec.structs import replace

from dent8.core.entry import Envelope
from dent8.core.errors import Code, Refused
from dent8.log.local import LocalLog
from dent8.memory.recover import holds
from dent8.sync.branch import Branch
from dent8.sync.intake import take_in
from dent8.sync.start import founding_at
from dent8.trusted.pin import Pins


def fill(local_log: LocalLog, branch: Branch, tip: str, founding: Envelope) -> int:
    """Returns how many trusted writes are new here."""
    with local_log.unchecked() as reader:
        empty = reader.last() is None
    if empty:
        local_log.found_relayed(founding)
    return int(empty) + take_in(local_log, branch, branch.versions(None, tip))


def is_short(local_log: LocalLog) -> bool:
    """Whether the store has lost something that this machine has pinned."""
    pin = local_log.chain.pins.read()
    with local_log.unchecked() as reader:
        return pin.restored or not reader.chain(pin.seq, 1)


def fill_to_pin(local_log: LocalLog, branch: Branch, tip: str, founding: Envelope) -> int:
    """The pin follows only if the branch has given back all that was lost."""
    pins, short = local_log.chain.pins, is_short(local_log)
    # Until it is filled, the store may hold less than this machine has pinned.
    with local_log.chain.unpinned():
        taken = fill(local_log, branch, tip, founding)
        if short and _made_good(local_log, pins):
            # Writes that come back are stamped anew, so the pinned entry's hash changes.
            pins.move(local_log.chain.pin(), back=True)
    return taken


def refill(local_log: LocalLog, branch: Branch) -> int | None:
    """From what the clone has fetched already, and then from the remote, which must answer."""
    if not is_short(local_log):
        return None
    project = local_log.chain.pins.read().project
    taken = 0
    # The earlier fetch may hold what a branch that was since cut back or deleted does not.
    for find_tip in (branch.tip, branch.fetch):
        if not is_short(local_log):
            break
        tip = find_tip()
        founding = founding_at(branch, tip) if tip else None
        if tip and founding and founding.project == project:
            taken += fill_to_pin(local_log, branch, tip, founding.envelope)
    return taken


def founding_of(branch: Branch, tip: str, project: str) -> Envelope:
    founding = founding_at(branch, tip)
    if founding is None or founding.project != project:
        raise Refused(
            Code.BRANCH_DAMAGED,
            f"{branch.name} does not hold project {project}, so nothing was done. "
            "Check the id and the remote with an owner. If you ran `dent8 init` and your team has "
            "a project already, join that one: `dent8 join ID --switch`.",
        )
    return founding.envelope


def _made_good(local_log: LocalLog, pins: Pins) -> bool:
    """Whether the branch has given back every trusted write and erasure that a restore lost."""
    with local_log.snapshot() as snapshot:
        facts = map(snapshot.notes.fact, local_log.erasures.read().values())
        whole = holds(snapshot.reader, replace(pins.read(), entry=None))
        return whole and all(fact is None or fact.erased for fact in facts)
