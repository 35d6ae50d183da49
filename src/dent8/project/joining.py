"""Starts sharing a project through git, or joins a clone to one that is shared."""

from contextlib import closing, nullcontext

from msgspec.structs import replace

from dent8 import home
from dent8.core.entry import Envelope
from dent8.core.errors import Code, Refused, invalid
from dent8.memory.journal import Journal
from dent8.memory.pin import PinFile
from dent8.memory.recovering import holds
from dent8.project.binding import bind, own_project, store_url
from dent8.project.creating import chosen_url
from dent8.project.opening import journal_over
from dent8.store.urls import open_or_create_store
from dent8.sync.branch import Branch
from dent8.sync.intake import RELAY, take_in
from dent8.sync.layout import BRANCH
from dent8.sync.record import RecordFile
from dent8.sync.starting import branch_of, founding_at, start_syncing


def is_published(branch: Branch, project: str) -> bool:
    """Whether the remote has the project already. A branch that holds anything else is refused."""
    if (tip := branch.fetch()) is None:
        return False
    _founding(branch, tip, project)
    return True


def join(location: home.Location, project: str, remote: str | None, online: bool = True) -> None:
    """Pins a project and binds the folder to it. Also fills a store that was lost or set back."""
    bound = own_project(location)
    if bound not in (None, project):
        raise invalid(f"This folder belongs to project {bound}. Join from another clone.")
    branch, file, pin = branch_of(location, remote, online), RecordFile(project), PinFile(project)
    if (tip := branch.fetch() if online else branch.tip()) is None:
        raise _no_branch(branch)
    founding = _founding(branch, tip, project)
    url = chosen_url(store_url(location, project) if location.store else None, project)
    with file.turn():
        pinned = pin.read() if pin.exists() else None
        pin.create()
        journal = journal_over(open_or_create_store(url, project), project)
        # Until it is filled, the store may hold less than this machine has pinned.
        with closing(journal), journal.chain.unpinned() if pinned else nullcontext():
            with journal.unchecked() as reader:
                # Writes that come back are stamped anew, so the pinned entry's hash changes.
                short = pinned and (pinned.restored or not reader.chain(pinned.seq, 1))
            fill(journal, branch, tip, founding)
            if short and _made_good(journal, pin):
                pin.move(journal.chain.pin(), back=True)
    start_syncing(branch, project)
    bind(location, project, url)


def refill(location: home.Location, project: str) -> None:
    """Has the branch give back what the store has lost."""
    join(location, project, RecordFile(project).read().remote)


def fill(journal: Journal, branch: Branch, tip: str, founding: Envelope) -> None:
    with journal.unchecked() as reader:
        empty = reader.last() is None
    if empty:
        journal.found(founding, RELAY)
    history = [commit.changes for commit in branch.history(None, tip)]
    take_in(journal, branch, [*history, branch.changes(None, tip) or {}])


def _made_good(journal: Journal, pin: PinFile) -> bool:
    """Whether the branch has given back every trusted write and erasure that a restore lost."""
    with journal.reading() as view:
        facts = map(view.notes.fact, pin.read_erased().values())
        whole = holds(view.reader, replace(pin.read(), entry=None))
        return whole and all(fact is None or fact.erased for fact in facts)


def _founding(branch: Branch, tip: str, project: str) -> Envelope:
    founding = founding_at(branch, tip)
    if founding is None or founding.project != project:
        raise Refused(
            Code.BRANCH_DAMAGED,
            f"{branch.name} does not hold project {project}, so nothing was done. "
            "Check the id and the remote with an owner.",
        )
    return founding.envelope


def _no_branch(branch: Branch) -> Refused:
    if branch.git.online:
        advice = "An owner publishes it with `dent8 sync`."
        return Refused(Code.NO_PROJECT, f"{branch.remote} has no branch {BRANCH}. {advice}")
    return Refused(Code.NO_PROJECT, f"{branch.name} has not been fetched. `dent8 sync` does that.")
