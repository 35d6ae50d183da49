"""Which protections hold here: of the key, of the store, of history and of the project's owners."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from dent8 import home
from dent8.core import approvals
from dent8.core.errors import Refused
from dent8.core.events import Role
from dent8.core.grants import Grant
from dent8.core.rows import walk
from dent8.core.state import Table
from dent8.doctor.checks import Check, Finding, fail, ok, suggest, tried, warn
from dent8.keys import protection, read_public_key
from dent8.keys.ssh_agent import AgentSigner
from dent8.memory.api import Memory, caller_of
from dent8.memory.review.branch_alarms import BRANCH_ALARMS
from dent8.memory.witnessed.status import ALARMS
from dent8.project.binding import noted, syncs
from dent8.render.facts import counted
from dent8.store.postgres_url import is_database
from dent8.store.urls import absolute_url
from dent8.sync.record import RecordFile
from dent8.sync.unpushed import unpushed

_ROTATE = "Move to a key with a passphrase: `dent8 identity keygen`, then `dent8 identity rotate`."
_CONFIRM = "Take it out with `ssh-add -d`, or add it with `ssh-add -c` so that each use asks you."


def check_protections(memory: Memory, url: str) -> Iterator[Finding]:
    with caller_of(memory).log.snapshot() as snapshot:
        grants = [grant for grant in snapshot.trusted.grants() if grant.active(snapshot.now)]
        mode = snapshot.trusted.policy.guard
        lacks_an_approver = approvals.is_deadlocked(snapshot.trusted, snapshot.now)
    if lacks_an_approver:
        message = "Policy asks for a second person, and nobody is left to approve."
        yield fail("approvals", message, "docs/reference/approvals.md says how to go on.")
    if mode == "watch":
        message = "Policy only watches, so agents can change instruction files."
        yield warn("guard", message, "Run `dent8 policy set guard ask`.")
    own = noted(memory.project_id, "key")
    yield from tried(
        "key", "Name yours with `dent8 identity use PATH`.", partial(_key, own, grants)
    )
    yield from _other_keys(own, grants)
    yield from tried("daemon", "Start it with `dent8 serve`.", partial(_daemon, url))
    yield from tried("witness", "Run `dent8 witness status`.", partial(_witnesses, memory))
    yield from tried("sync", "Run `dent8 sync`.", partial(_sync, memory, url))
    yield from _owners(grants, _is_shared(memory.project_id, url, grants))


def _key(reference: str, grants: list[Grant]) -> Iterator[Finding]:
    """It never signs, so it cannot tell whether an ssh-agent would ask first."""
    if not reference:
        message = "You have no key for this project here, so you can only write notes."
        yield suggest("key", message, "Run `dent8 identity keygen`, and send an owner its output.")
        return
    public, kind = read_public_key(reference), protection(reference)
    if public not in {grant.key for grant in grants}:
        yield fail("key", f"Your key {reference} may not sign here.", "Ask an owner to grant it.")
    elif kind == "none":
        message = f"Your key {reference} has no passphrase: any program of yours can sign with it."
        yield warn("key", message, _ROTATE)
    elif kind == "keychain":
        message = f"While the keychain is unlocked, any program of yours may read {reference}."
        yield warn("key", message, _ROTATE)
    elif kind != "hardware" and _in_ssh_agent(public):
        message = "ssh-agent holds your key. Unless it asks first, any program of yours can sign."
        yield warn("key", message, _CONFIRM)
    elif kind == "agent":
        yield warn("key", "Your key signs through an ssh-agent that lacks it.", "Run `ssh-add -c`.")
    else:
        unlock = "a touch" if kind == "hardware" else "your passphrase"
        yield ok("key", f"A signature takes {unlock}.")


def _in_ssh_agent(public_key: str) -> bool:
    with suppress(Refused):
        return bool(AgentSigner(public_key))
    return False


def _other_keys(own: str, grants: list[Grant]) -> Iterator[Check]:
    if os.environ.get("DENT8_KEY"):
        message = "DENT8_KEY is exported, and agents started from this shell inherit it."
        yield warn("key.exported", message, "Unset it here. It is for CI.")
    sources = {grant.key: grant.source for grant in grants}
    usual = glob.glob(os.path.join(glob.escape(home.config_folder()), "keys", "*"))
    for path in (*sorted(usual), os.path.expanduser("~/dent8-recovery-key")):
        with suppress(Refused):
            source = sources.get(read_public_key(path))
            if source and path != own and protection(path) == "none":
                message = f"{path} signs for {source}, and has no passphrase."
                yield warn("key.spare", message, "Move it off this machine.")


def _daemon(url: str) -> Iterator[Finding]:
    scheme, _, path = absolute_url(url).partition(":")
    fix = "Run `dent8 serve` as another user, and point `dent8 init --store` at its socket."
    if scheme in ("http", "https"):
        yield ok("daemon", "The store is behind a server, which checks each write.")
    elif scheme != "unix":
        yield suggest("daemon", "A daemon would stop your programs from deleting the store.", fix)
    elif os.stat(path).st_uid == os.geteuid():
        yield suggest(
            "daemon", "The daemon runs as you, so your programs can reach its store.", fix
        )
    else:
        yield ok("daemon", "The store is behind a daemon that runs as another user.")


def _witnesses(memory: Memory) -> Iterator[Finding]:
    """By what was last heard: asking a witness can add an alarm to the log."""
    witnesses = memory.witness_status(ask=False).witnesses
    if not witnesses:
        message = "A witness would notice if this whole machine were set back to an older state."
        yield suggest("witness", message, "Add one with `dent8 witness add`.")
    for each in witnesses:
        if each.status in ALARMS:
            yield fail("witness", f"{each.url}: {each.message}", "Run `dent8 verify`.")
        elif each.status != "ok":
            yield warn("witness", f"{each.url}: {each.message}", "Run `dent8 witness status`.")
        elif each.lag:
            message = f"{each.url} lags by {counted(each.lag, 'write')}."
            yield warn("witness", message, "Run `dent8 witness send`.")
        else:
            yield ok("witness", f"{each.url} has cosigned the whole log.")


def _sync(memory: Memory, url: str) -> Iterator[Finding]:
    """By what was last heard, too: a fetch would add a teammate's writes to the log."""
    if not syncs(memory.project_id) and _is_hosted(url):
        yield ok("sync", "Memory is shared through its store, and not through git.")
        return
    if not syncs(memory.project_id):
        yield suggest("sync", "Memory can be shared with a team through git.", "Run `dent8 sync`.")
        return
    record = RecordFile(memory.project_id).read()
    with caller_of(memory).log.snapshot() as snapshot:
        alarms = [
            name for name in BRANCH_ALARMS if any(walk(snapshot.notes.rows, Table.ALARM + name))
        ]
        refused = len(unpushed(snapshot))
        unpublished = snapshot.head.seq + 1 - record.count
    if alarms and not record.alarmed:
        message = "The branch is sound again, and its alarm is still open."
        yield warn("sync", message, "`dent8 sync` closes it.")
    elif alarms:
        yield fail("sync", BRANCH_ALARMS[alarms[0]], "Run `dent8 sync`.")
    elif refused:
        message = f"{counted(refused, 'signed write')} could not be pushed."
        yield warn("sync", message, "Sign again in `dent8 review`.")
    elif unpublished > 0:
        message = f"The branch lacks {counted(unpublished, 'signed write')}."
        yield warn("sync", message, "Run `dent8 sync`.")
    else:
        yield ok("sync", f"When last heard of, {record.remote} held every signed write.")


def _is_hosted(url: str) -> bool:
    """A daemon's socket does not count: it serves one person as often as several."""
    return is_database(url) or url.startswith(("http:", "https:"))


def _is_shared(project: str, url: str, grants: list[Grant]) -> bool:
    signers = [grant for grant in grants if grant.role is not Role.RECOVERY]
    return len(signers) > 1 or syncs(project) or _is_hosted(url)


def _owners(grants: list[Grant], is_shared: bool) -> Iterator[Finding]:
    """One lost key must not strand a team. A second owner prevents that, as a recovery key does."""
    owners = [grant.source for grant in grants if grant.role is Role.OWNER]
    named = "".join(owners)
    has_one_owner = len(owners) == 1
    if not owners:
        yield warn("owners", "No owner's grant is in force.", "Enrol one with the recovery key.")
    elif has_one_owner:
        fix = "To make a member one too: `dent8 identity grant NAME --owner --max canonical`."
        yield suggest("owners", f"{named} is the only owner.", fix)
    else:
        yield ok("owners", f"There are {len(owners)} owners.")
    fix = "An owner runs `dent8 identity add-recovery PATH`, and keeps that key offline."
    if any(grant.role is Role.RECOVERY for grant in grants):
        yield ok("recovery", "A recovery key can replace the owners.")
    elif has_one_owner and is_shared:
        message = (
            f"If {named} loses their key, nobody can add or remove a teammate again: "
            "this shared project has no other owner and no recovery key."
        )
        yield warn("recovery", message, fix)
    else:
        yield suggest("recovery", "A recovery key could replace an owner's lost key.", fix)
