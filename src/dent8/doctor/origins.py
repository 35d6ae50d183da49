"""Whether each client's notes can come back with no review, and what keeps them from it here."""

from collections import Counter
from collections.abc import Iterator

from dent8.agents.clients.status import ClientState
from dent8.agents.watch.starts import WATCHED_CLIENTS
from dent8.core import formats
from dent8.core.origins import NoteOrigin
from dent8.core.outside_reads import FILE, FORGE, HOST, PAGE, SERVER, host_of, in_words
from dent8.doctor.checks import Check, ok
from dent8.memory.caller import Caller

_COMMONEST = 3


def check_client(state: ClientState) -> Iterator[Check]:
    """It is silent while a hook is missing, off or untrusted, which the hooks' checks report."""
    client, name = state.client, f"{state.client.name}.notes"
    if client.name not in WATCHED_CLIENTS:
        why = "its hooks are not known to see every call"
        yield ok(name, f"{client.title}'s notes wait for review, since {why}.")
        return
    is_skipped = state.hooks_off_in or state.hooks_approved is False
    if is_skipped or not (state.guard and state.session_start):
        return
    if client.name == "copilot":
        yield ok(name, "Copilot CLI's notes can come back with no review. VS Code's cannot.")
    else:
        yield ok(name, f"{client.title}'s notes can come back with no review.")


def check_notes(caller: Caller) -> Iterator[Check]:
    with caller.log.snapshot() as snapshot:
        if not formats.holds(snapshot.head.format, formats.ORIGINS):
            yield ok("notes", "Notes wait for review until an owner runs `dent8 upgrade`.")
        elif snapshot.trusted.policy.brief_notes == "none":
            yield ok("notes", "No note is given unasked, since policy `brief.notes` is none.")
        is_agent = caller.is_agent(snapshot)
    sessions = [link.session for link in caller.log.links.all().values()]
    outside = [session for session in sessions if session.origin is NoteOrigin.OUTSIDE]
    if not outside:
        return
    message = f"{len(outside):,} of the {len(sessions):,} notes from sessions here were held."
    causes = Counter(cause for one in outside for cause in set(map(_cause, one.read)))
    if causes and not is_agent:  # an agent chose part of that text
        said = (f"{n:,} {in_words(read)}" for read, n in causes.most_common(_COMMONEST))
        message += f" Most were written so: {'; '.join(said)}."
        if any(read.startswith((HOST, FORGE, SERVER, FILE)) for read in causes):
            message += " To count a place as inside: dent8 policy set origin.allow HOST"
    yield ok("notes.held", message)


def _cause(read: str) -> str:
    return f"{HOST}:{host_of(read)}" if read.startswith(PAGE) else read
