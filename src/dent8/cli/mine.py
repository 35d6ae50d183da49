"""The commands that are special for personal memory: `init --me`, and the moves to it and back."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

from dent8 import home
from dent8.cli.me_option import means_personal
from dent8.cli.output import answer, remark, settings
from dent8.cli.owner_key import owner_key
from dent8.cli.signing import (
    named_key,
    opened_personal,
    opened_project,
    signed,
    signed_personal,
    why_no_person,
)
from dent8.core.body import Value
from dent8.core.errors import Refused, invalid
from dent8.core.hidden import visible
from dent8.keys import Signer, lasting, read_public_key
from dent8.memory import moves
from dent8.memory.api import Memory, caller_of
from dent8.memory.caller import Caller
from dent8.memory.details import ScopeDetails
from dent8.memory.results import Result
from dent8.memory.scoping import named_scope
from dent8.memory.shown import Shown
from dent8.memory.status import source_of_key
from dent8.project import binding, mine
from dent8.render.moves import moved


class PersonalReady(Result, frozen=True, kw_only=True):
    project_id: str
    created: bool
    key: str | None


def init_personal(
    key: str | None, no_passphrase: bool, source: str | None, project: str | None, new: bool
) -> None:
    """Starts personal memory, names its key, or goes back to one whose store is here."""
    if project and new:
        raise invalid("Give --project or --new, not both.")
    earlier, created = home.personal_project(), False
    if project:
        mine.take_up(binding.project_id(project))
    elif new or not earlier:
        usual = None if no_passphrase or named_key(key) else mine.persons_key() or None
        reference, signer = owner_key(key or usual, no_passphrase)
        created = mine.found_personal(signer, source, reference, afresh=new)
    memory = opened_personal()
    if key and not created:
        mine.require_enrolled(memory, key)
        binding.note(memory.project_id, "key", lasting(key))
    noted = binding.noted(memory.project_id, "key")
    lines = [f"Your personal memory is in {visible(mine.store_path(memory.project_id))}."]
    if noted:
        lines.append(f"You sign it with {visible(noted)}.")
    if earlier not in ("", memory.project_id) and os.path.exists(mine.store_path(earlier)):
        lines.append(f"The earlier one is kept. To go back: dent8 init --me --project {earlier}")
    if created:
        lines.append('Next, sign something of your own: dent8 remember --me "Answer briefly"')
    result = PersonalReady(project_id=memory.project_id, created=created, key=noted or None)
    answer(result, "\n".join(lines))


class NoteKeeper:
    """Approves a project's notes as personal. The personal key is unlocked once, when needed."""

    def __init__(self, project: Memory, key: str | None, authority: str | None) -> None:
        self._project, self._key, self._authority = project, key, authority

    @cached_property
    def _personal(self) -> Memory:
        return _signed_beside(self._project, self._key)

    def personal(self) -> Caller:
        return caller_of(self._personal)

    def keep(
        self, ids: Sequence[str | Shown], edit: Value | None = None, **where: Any
    ) -> moves.Moved:
        project = caller_of(self._project)
        moves.notes_to_keep(project, ids)  # a wrong id asks for no passphrase, and makes no log
        personal = caller_of(self._personal)
        if project.signer is None and _is_enrolled(self._project, personal.signer):
            project = project.signing_with(personal.signer)
        return moves.approve_as_personal(project, personal, ids, edit, self._authority, **where)


def move(ids: Sequence[str], key: str | None, authority: str | None, **where: Any) -> None:
    """Moves decisions out of the log that they are in, and into the other."""
    to_team = means_personal()
    settings().personal = False  # a next step may be about either log
    project = opened_project()
    source = opened_personal() if to_team else project
    # A wrong id or glob asks for no passphrase, and makes no log.
    moves.decisions_to_move(caller_of(source), ids)
    named_scope(cast(ScopeDetails, where), project.root)
    project = signed(key, project)
    project.whoami()
    team, personal = caller_of(project), caller_of(_signed_beside(project, key))
    if to_team:
        result = moves.move_decisions(personal, team, ids, authority, **where)
    else:
        result = moves.move_decisions(team, personal, ids, authority, **where)
    answer(result, moved(result))


def _signed_beside(project: Memory, key: str | None) -> Memory:
    """Personal memory under a key. The project's serves if it can, so one unlock covers both."""
    if project.signer is None:
        return signed_personal(key)
    if not home.personal_project():
        return signed_personal(key, unlocked=project.signer)
    personal = opened_personal()
    if _is_enrolled(personal, project.signer):
        return personal.signing_with(project.signer)
    # A key that was named is the project's. A person who is there can unlock the other.
    return signed_personal(key, ignore_named=why_no_person() is None)


def _is_enrolled(memory: Memory, signer: Signer | None) -> bool:
    return bool(signer and source_of_key(caller_of(memory), signer.public_key))


def mention_old_key(old_public_key: str) -> None:
    """A key that is replaced in a project goes on signing personal memory, until told otherwise."""
    if means_personal() or not home.personal_project():
        return
    with suppress(Refused):
        if read_public_key(binding.noted(home.personal_project(), "key")) == old_public_key:
            remark("Your personal memory still uses the old key. Run this again with --me.")
