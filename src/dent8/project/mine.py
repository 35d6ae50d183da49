"""Personal memory: the one log on this machine that is a person's own, and no project's.

It is an ordinary log with an ordinary pin, whose first write says that it is personal. The state
folder notes which one it is. It always lies in the default store, whatever the environment says,
and it is opened in no folder. So its facts carry no branch and cite no file, and it has no remote.

`log/personal.py` is about another thing: a person's own instruction files, inside a project.
"""

import os
from contextlib import closing, suppress

from dent8 import home
from dent8.core.entry import Entry, Message
from dent8.core.errors import Code, Refused
from dent8.core.events import Founded, Write
from dent8.disk import lock_beside
from dent8.keys import Signer, lasting, read_public_key, usual_key
from dent8.log.append import Door
from dent8.log.base import wall_clock
from dent8.memory import arguments
from dent8.memory.api import Memory
from dent8.memory.caller import Caller
from dent8.project.binding import PERSONAL, note, noted
from dent8.project.logs import open_log
from dent8.project.state_files import write_state
from dent8.store.protocol import Reader
from dent8.store.urls import default_url, has_default_store, open_store
from dent8.trusted.pin import PinFile


def open_personal(
    door: Door, signer: Signer | None = None, wait_seconds: int | None = None
) -> Memory | None:
    """This user's personal memory, or None if they have none. It never makes one."""
    project = home.personal_project()
    if not project:
        return None
    if not has_default_store(project):
        raise Refused(
            Code.STORE_UNAVAILABLE,
            f"The store of your personal memory, {store_path(project)}, is gone. Bring it back "
            "with `dent8 restore --me FILE`, or start afresh with `dent8 init --me --new`.",
        )
    log = open_log(project, default_url(project), wait_seconds=wait_seconds)
    return Memory(Caller(log, signer, door=door))


def store_path(project: str) -> str:
    return default_url(project).removeprefix("sqlite:")


def none_yet() -> Refused:
    return Refused(
        Code.NO_PROJECT,
        'You have no personal memory on this machine. `dent8 remember --me "..."` starts one, '
        "and `dent8 restore --me FILE` brings one from a backup.",
    )


def found_personal(
    signer: Signer, source: str | None, key: str | None, afresh: bool = False
) -> bool:
    """Makes the personal log. False if there is one already, as for the loser of a race.

    `key` is where later commands find the signer's key. `afresh` sets any earlier log aside.
    """
    from dent8.memory.govern.found import founding_write
    from dent8.project.create import own_source, start_log

    name = arguments.source(source) or own_source(home.locate())
    # Signing may wait for a person, so it comes before the lock.
    founding = founding_write(signer, name, wall_clock(), personal=True)
    project = Message.parse(founding.write, founding.signature).id
    os.makedirs(home.state_folder(), mode=0o700, exist_ok=True)
    with lock_beside(home.personal_file()):
        if not afresh:
            if home.personal_project():
                return False
            _refuse_if_forgotten()
        start_log(project, default_url(project), founding)
        if key:
            note(project, "key", lasting(key))
        adopt(project)
    return True


def persons_key() -> str:
    """Where the key for personal memory is: as noted; else the folder's; else the usual one."""
    for project in (home.personal_project(), home.locate().bound):
        reference = project and noted(project, "key")
        if reference:
            return reference
    usual = (usual_key(no_passphrase) for no_passphrase in (False, True))
    return next(filter(os.path.exists, usual), "")


def require_enrolled(personal: Memory, reference: str) -> None:
    """Asked before the key is unlocked. A project's key need not be the personal one."""
    public_key = read_public_key(reference)
    try:
        grants = personal.grants().grants
    except Refused:
        return  # as after a restore: what can be done then is for the operation to say
    if any(grant.public_key == public_key for grant in grants):
        return
    own = noted(personal.project_id, "key")
    if not own or own == lasting(reference):
        own = "the key that `dent8 identity list --me` shows"
    raise Refused(
        Code.IDENTITY_REJECTED,
        f"The key {reference} is not enrolled in your personal memory. Sign with {own}, or have "
        f"that key enrol this one: `dent8 identity grant --me user:NAME '{public_key}'`.",
    )


def adopt(project: str) -> None:
    """Makes a pinned personal log the one that this machine uses."""
    note(project, PERSONAL, "yes")
    write_state(home.personal_file(), project)


def take_up(project: str) -> None:
    """Goes back to a personal log whose store is here, after its pin or its note was lost."""
    if not _holds_personal_log(project):
        raise Refused(
            Code.NO_PROJECT,
            f"This machine has no personal memory with the id {project}. "
            "`dent8 restore --me FILE` brings one from a backup.",
        )
    PinFile(project).create()
    with closing(open_log(project, default_url(project))) as log, log.snapshot():
        adopt(project)


def founds_personal_log(write: Write) -> bool:
    first = write.events[0]
    return isinstance(first, Founded) and first.personal


def is_personal_log(reader: Reader) -> bool:
    """By the first entry alone, for whoever has not checked the log against a pin yet."""
    first = reader.entries(0, 1)
    return bool(first) and founds_personal_log(Entry.parse(first[0].data).message.write)


def _holds_personal_log(project: str) -> bool:
    with (
        suppress(Refused),
        closing(open_store(default_url(project), project)) as store,
        store.reading() as reader,
    ):
        return is_personal_log(reader)
    return False


def _refuse_if_forgotten() -> None:
    """With the state folder lost, a second log would silently hide all that the first one holds."""
    if not os.path.isdir(home.data_folder()):
        return
    for project in sorted(filter(home.is_project_id, os.listdir(home.data_folder()))):
        if _holds_personal_log(project):
            raise Refused(
                Code.NO_PROJECT,
                f"This machine has lost track of the personal memory in {store_path(project)}. "
                f"Go on with it by `dent8 init --me --project {project}`, or start another "
                "with `dent8 init --me --new`.",
            )
