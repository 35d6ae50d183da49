"""Wires dent8 into coding agents, and takes it out again.

The wiring is the user's and serves all their projects, so a ledger says which folders use it.
A container may mount its host's settings. Wiring found in those is the host's, and is left alone.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

import msgspec
from msgspec import Struct

from dent8 import home
from dent8.agents.clients import approvals, entries
from dent8.agents.clients.approvals import Approval
from dent8.agents.clients.table import CLIENTS, Client, server_lists, settings_path
from dent8.agents.files.known import folders_above, record_instruction_files
from dent8.agents.files.search import find_instruction_files
from dent8.agents.settings import Hollows, JsonSettings, Settings, open_settings
from dent8.core.errors import Code, Refused
from dent8.disk import lock_beside, write_whole


class SettingsChange(Struct, frozen=True):
    path: str
    action: Literal["created", "updated", "removed"]


class WiredClient(Struct, frozen=True):
    name: str
    title: str
    tested: bool
    approval: str  # what the client will still ask, as the rest of a sentence about it
    tools_approved: bool | None = None  # None if dent8 knows of no setting for that


class Wired(Struct, frozen=True):
    clients: list[WiredClient]
    changes: list[SettingsChange]
    left: list[str] = []  # the names of clients whose wiring is another home folder's


class Unwired(Struct, frozen=True):
    removed: list[str]  # the names of clients
    kept: dict[str, list[str]]  # for each client that stays wired, the folders that use it
    changes: list[SettingsChange]
    left: list[str] = []  # as in `Wired`


class _Ledger(Struct):
    users: dict[str, list[str]] = {}  # client names, by git folder or plain folder
    hollows: dict[str, Hollows] = {}  # by settings file
    made: list[str] = []  # the folders that wiring created
    approved: list[Approval] = []  # by wiring, and not by the person


def wire(
    root: str, clients: Sequence[Client], dry_run: bool = False, approve: bool | None = None
) -> Wired:
    """Every file is read and edited before any is saved, so a broken one stops the whole.

    `approve` adds the approvals of dent8's tools, or takes them out. None leaves them as they are.
    """
    location = home.locate(root)
    with _editing(dry_run) as edit:
        left = [client.name for client in clients if _is_wired_from_elsewhere(edit, client)]
        clients = [client for client in clients if client.name not in left]
        for client in clients:
            for place in server_lists(client):
                entries.add_server(edit.settings(place.file), client, place)
            entries.add_hooks(edit.hooks(client), client)
            if approve:
                _approve(edit, client, location.root)
            elif approve is False:
                _remove_approvals(edit, client)
        wired = [_described(edit, client, location.root) for client in clients]
        if clients:
            using = edit.ledger.users.setdefault(location.git or location.root, [])
            using += [client.name for client in clients if client.name not in using]
    if location.project and not dry_run:
        files = find_instruction_files(location.root)
        record_instruction_files(location.project, location.root, files)
    return Wired(wired, edit.changes(), left)


def unwire(root: str, dry_run: bool = False) -> Unwired:
    location = home.locate(root)
    removed, kept, left = [], {}, []
    with _editing(dry_run) as edit:
        users = edit.ledger.users
        named = {name for names in users.values() for name in names}
        users.pop(location.git or location.root, None)
        for folder in [folder for folder in users if not os.path.isdir(folder)]:
            del users[folder]
        for client in CLIENTS:
            others = [folder for folder, names in users.items() if client.name in names]
            if others:
                kept[client.name] = [folder.removesuffix("/.git") for folder in others]
            elif _is_wired_from_elsewhere(edit, client):
                left.append(client.name)
            elif _remove(edit, client, client.name in named):
                removed.append(client.name)
    return Unwired(removed, kept, edit.changes(), left)


class _Edit:
    """The ledger and the settings files that one operation has opened."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.files: dict[str, Settings] = {}
        try:
            with open(path, "rb") as file:
                self.ledger = msgspec.json.decode(file.read(), type=_Ledger)
        except FileNotFoundError:
            self.ledger = _Ledger()
        except msgspec.DecodeError as error:
            message = f"{path} is damaged ({error}). Remove it, then run this command again."
            raise Refused(Code.INVALID_CONFIG, message) from error

    def settings(self, file: str) -> Settings:
        path = settings_path(file)
        if path not in self.files:
            self.files[path] = open_settings(path, self.ledger.hollows.get(path, {}))
        return self.files[path]

    def hooks(self, client: Client) -> JsonSettings:
        return self.json(client.hook_file)

    def json(self, file: str) -> JsonSettings:
        settings = self.settings(file)
        if not isinstance(settings, JsonSettings):
            raise TypeError(f"{file} is not JSON")
        return settings

    def changes(self) -> list[SettingsChange]:
        return [_change(file) for file in self.files.values() if file.text != file.saved]

    def save(self) -> None:
        ledger = self.ledger
        try:
            for change in self.changes():
                missing = [f for f in folders_above(change.path) if not os.path.isdir(f)]
                self.files[change.path].save()
                ledger.made += missing
                ledger.hollows[change.path] = self.files[change.path].hollows
            for folder in sorted(ledger.made, reverse=True):
                with suppress(OSError):  # it holds wiring still, or files of the client's
                    os.rmdir(folder)
            ledger.made = list(filter(os.path.isdir, ledger.made))
        finally:
            write_whole(self.path, msgspec.json.encode(ledger))


def _change(file: Settings) -> SettingsChange:
    if file.text is None:
        return SettingsChange(file.path, "removed")
    return SettingsChange(file.path, "created" if file.saved is None else "updated")


@contextmanager
def _editing(dry_run: bool) -> Iterator[_Edit]:
    path = os.path.join(home.state_folder(), "wiring.json")
    if dry_run:
        yield _Edit(path)
        return
    os.makedirs(home.state_folder(), mode=0o700, exist_ok=True)
    with lock_beside(path):
        edit = _Edit(path)
        yield edit
        edit.save()


def _is_wired_from_elsewhere(edit: _Edit, client: Client) -> bool:
    """Whether dent8 is in settings that are mounted or linked in, and that it never wrote here."""

    def is_borrowed(file: str) -> bool:
        path = settings_path(file)
        return path not in edit.ledger.hollows and home.comes_from_outside(path)

    with suppress(Refused):  # a file that cannot be read is reported when it is edited
        if is_borrowed(client.hook_file):
            hooks = edit.hooks(client)
            if any(entries.find_hooks(hooks, client, *hook) for hook in client.hooks):
                return True
        places = (place for place in server_lists(client) if is_borrowed(place.file))
        return any(entries.find_server(edit.settings(at.file), client, at) for at in places)
    return False


def _approve(edit: _Edit, client: Client, root: str) -> None:
    for approval in approvals.wanted(client, root):
        is_added = approvals.add(edit.json(approval.file), approval)
        if is_added and approval not in edit.ledger.approved:
            edit.ledger.approved.append(approval)


def _remove_approvals(edit: _Edit, client: Client) -> None:
    for approval in reversed(edit.ledger.approved):
        if approval.client == client.name:
            approvals.remove(edit.json(approval.file), approval)
    edit.ledger.approved = [one for one in edit.ledger.approved if one.client != client.name]


def _described(edit: _Edit, client: Client, root: str) -> WiredClient:
    wanted = approvals.wanted(client, root)
    is_approved = None
    if wanted:
        try:
            is_approved = all(approvals.is_in(edit.json(one.file), one) for one in wanted)
        except Refused:  # a broken file matters only to someone who asks for it to be changed
            is_approved = False
    asks = client.once_approved if is_approved else client.approval
    return WiredClient(client.name, client.title, client.tested, asks, is_approved)


def _remove(edit: _Edit, client: Client, was_wired: bool) -> bool:
    """Looks even where the ledger knows of no wiring, which may have outlived it."""
    before = edit.changes()
    try:
        _remove_approvals(edit, client)
        entries.remove_hooks(edit.hooks(client), client)
        for place in server_lists(client):
            entries.remove_server(edit.settings(place.file), client, place)
    except Refused:
        if was_wired:
            raise
    return edit.changes() != before
