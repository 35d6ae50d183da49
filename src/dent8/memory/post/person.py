"""Who is at this machine, when no key has been unlocked. It only chooses what to show them."""

import os
from contextlib import suppress

from dent8 import home
from dent8.core.errors import Refused
from dent8.core.governance import grant_for_key
from dent8.core.grants import Grant
from dent8.disk import write_whole
from dent8.keys import Signer, read_public_key
from dent8.log.snapshot import Snapshot

_LAST = "last-signer"


def keys_at(project: str, signer: Signer | None) -> list[str]:
    """The signer's; or else the one that this machine uses, and the one that last signed here."""
    if signer:
        return [signer.public_key]
    return list(filter(None, (_usual_key(project), _noted(project, _LAST))))


def person_at(snapshot: Snapshot, signer: Signer | None) -> Grant | None:
    keys = keys_at(snapshot.head.project, signer)
    return next(filter(None, (grant_for_key(snapshot.trusted, key) for key in keys)), None)


def note_signer(project: str, signer: Signer) -> None:
    """For a person who names their key each time."""
    if _noted(project, _LAST) != signer.public_key and os.path.exists(home.pin_file(project)):
        with suppress(OSError):
            write_whole(
                os.path.join(home.project_folder(project), _LAST), signer.public_key.encode()
            )


def _usual_key(project: str) -> str:
    reference = os.environ.get("DENT8_KEY") or _noted(project, "key")
    with suppress(Refused):
        # A keychain may put a question on the screen.
        if reference and not reference.startswith("keychain:"):
            return read_public_key(reference)
    return ""


def _noted(project: str, name: str) -> str:
    with suppress(OSError), open(os.path.join(home.project_folder(project), name), "rb") as file:
        return os.fsdecode(file.read())
    return ""
