"""The imported files whose signed rules are no longer what the file says."""

from collections.abc import Iterator

from dent8.agents.drift import drifted
from dent8.agents.files.changes import FileChanges
from dent8.doctor.checks import Check, warn
from dent8.memory.caller import Caller
from dent8.shell_quoting import shell

_SAID = {
    "differs": "{} no longer matches the rules that were signed from it.",
    "no_outline": "The rules of {} are told one by one, without its sections or its own scope.",
    "deleted": "{} was deleted, and the rules imported from it still stand.",
}


def check_imports(caller: Caller) -> Iterator[Check]:
    for drift in drifted(caller, FileChanges(caller)):
        words = ["dent8", "import", drift.imported_through]
        if drift.cause == "deleted":
            words = ["dent8", "import", "--remove", drift.name]
        elif drift.keeps_removed:
            words.append("--keep-removed")
        message = _SAID[drift.cause].format(drift.name)
        yield warn("imports", message, f"Run `{shell(*words)}` in the repository's root.")
