"""Reads a log, and saves the catalog that the hooks tell from."""

import json
import os
from contextlib import suppress

from dent8 import home
from dent8.agents.guard.rulebook import gets_news, is_shared, looked_file
from dent8.core.errors import Code, Refused
from dent8.delivery.catalog import NOTES
from dent8.delivery.catalog_file import CatalogFile
from dent8.disk import write_whole
from dent8.log.beside_pin import drop_catalogs
from dent8.memory.caller import Caller
from dent8.memory.cataloguing import Loaded, Loads, wanted_by, whole_catalog
from dent8.trusted.decisions import team_decisions
from dent8.trusted.shortlist import next_change

_DAMAGE = (Code.CHAIN_BROKEN, Code.CORRUPT_EVENT, Code.UPGRADE_REQUIRED)
_CLOCK_SLACK = 60_000  # a clock that is set back by more than this ends a catalog
_NOTES_LAST = 3_600_000
_PATIENCE = 1.5  # seconds, for indexes that are behind


def loads_of(client: str, root: str | None) -> Loads:
    def loads(imported: list[str]) -> Loaded:
        from dent8.agents.files.loading import loaded_by  # only a project with imports needs it

        return loaded_by(client, root, imported)

    return loads


def refresh(caller: Caller, reader: str, root: str) -> None:
    """`reader` is the client, as `Event.reader` names it, and `root` the checkout that it is in."""
    file = CatalogFile(caller.project_id, reader, root)
    try:
        if reader == NOTES:
            _save_notes(caller, file)
        else:
            _save(caller, file, reader, root)
    except Refused as error:
        if reader != NOTES:  # damage among the notes must not cost the decisions
            forget_if_damaged(file.project, error)
        raise
    with suppress(FileNotFoundError):
        os.remove(file.marker)


def forget_if_damaged(project: str, error: Exception) -> None:
    """While no read serves a decision, no hook may."""
    if isinstance(error, Refused) and error.code in _DAMAGE:
        drop_catalogs(project)


def _save(caller: Caller, file: CatalogFile, reader: str, root: str) -> None:
    log, location = caller.log, caller.location
    # Taken before the read, so that a fetch in between ends the catalog.
    signs = home.file_signs(log.signs_of_news())
    with log.trusted_snapshot() as trusted:
        path = file.path_for(log.chain.pin().head)
        is_preview = trusted.head != log.chain.state.head  # of a fetch
        if location and gets_news(file.project, location) and not is_preview:
            write_whole(looked_file(file.project, location), json.dumps(signs).encode())
        if file.stands() and os.path.exists(path):
            os.utime(path)
            return
        decisions = team_decisions(trusted, wanted_by(reader))
        catalog, _, files = whole_catalog(trusted, decisions, loads_of(reader, root))
        since, until = trusted.now - _CLOCK_SLACK, next_change(trusted)
    signs |= home.file_signs(list(files))
    write_whole(path, file.packed(catalog, since, until, signs, shared=_is_shared(location)))
    # A write that came meanwhile may have erased a text, and has not seen this file to delete it.
    drop_catalogs(file.project, apart_from=log.chain.pins.read().head)


def _save_notes(caller: Caller, file: CatalogFile) -> None:
    """It ends with any write on this machine, with any move of the checkout, and with time."""
    from dent8.memory.note_catalog import next_lapse, note_catalog

    log, location, sign = caller.log, caller.location, home.notes_sign_file(file.project)
    os.close(os.open(sign, os.O_CREAT | os.O_WRONLY, 0o600))
    checkout = location.moving_files if location else []
    signs = home.file_signs([sign, home.links_file(file.project), *checkout, *log.signs_of_news()])
    with caller.view(patience=_PATIENCE) as view:
        path, saved = file.path_for(log.chain.pin().head), file.load()
        if saved and saved.catalog.version == str(view.snapshot.size) and os.path.exists(path):
            os.utime(path)
            return
        catalog, now = note_catalog(view), view.snapshot.now
        until = min(now + _NOTES_LAST, next_lapse(view, catalog))
    write_whole(path, file.packed(catalog, now - _CLOCK_SLACK, until, signs, _is_shared(location)))
    if signs[sign] != home.file_signs([sign])[sign]:
        drop_catalogs(file.project)  # that write may have erased a text


def _is_shared(location: home.Location | None) -> bool:
    return location is not None and is_shared(location)
