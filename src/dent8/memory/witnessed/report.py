"""How the log stands with its witnesses. A project that has none loads no more than this."""

import os
from contextlib import suppress

from dent8 import home
from dent8.core.errors import Refused
from dent8.log.base import Log
from dent8.memory.witnessed.status import Witnessed


def witness_report(log: Log, ask: bool, sound: bool = True) -> Witnessed:
    if not has_witnesses(log):
        return Witnessed()
    from dent8.memory.witnessed.send import Witnesses

    return Witnesses(log).ask(sound) if ask else Witnesses(log).last_heard()


def has_witnesses(log: Log) -> bool:
    if was_witnessed(log.chain.pins.read().project):
        return True
    with suppress(Refused), log.snapshot() as snapshot:
        return bool(snapshot.trusted.policy.witnesses)
    return False


def was_witnessed(project: str) -> bool:
    """Whether this machine may have signed a checkpoint of the project."""
    return any(map(os.path.exists, (home.witnessing_folder(project), home.witnessed_file(project))))
