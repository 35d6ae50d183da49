"""The fetch that runs while an agent works (`fetch_record.py`). It never pushes, signs or asks."""

import os

from dent8 import home
from dent8.core.errors import Refused
from dent8.fetch_record import FetchRecord, is_turned_off
from dent8.git import run_git
from dent8.log.append import Door
from dent8.memory.api import caller_of
from dent8.project.open import open_memory
from dent8.sync.branch import Branch
from dent8.sync.git import Git
from dent8.sync.post import exchange_letters
from dent8.sync.record import RecordFile


def is_wanted(place: home.Location) -> bool:
    setting = run_git(place.root, "config", "--type=bool", "--get", "dent8.fetch")
    return not is_turned_off() and setting.out.strip() != b"false"


def fetch(root: str) -> None:
    """It takes no turn with the branch while it waits, so no signed write waits for it."""
    place = home.locate(root)
    if not (place.bound and is_wanted(place)):
        return
    os.environ["GIT_ASKPASS"] = ""  # an editor sets it to a program that opens a dialog
    try:
        branch = Branch(Git(place.root, online=True), RecordFile(place.bound).read().remote)
        branch.fetch()
    except Refused:
        FetchRecord(place.bound, place).note(has_fetched=False)
        raise
    FetchRecord(place.bound, place).note(has_fetched=True)
    with open_memory(Door("hook"), cwd=place.root) as memory:
        exchange_letters(caller_of(memory).log, branch, sends=False)
