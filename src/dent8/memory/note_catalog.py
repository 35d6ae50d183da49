"""Makes the catalog from which the hooks tell `local` notes (`delivery/notes.py`)."""

from collections.abc import Iterator
from itertools import islice

from dent8.core.body import Body
from dent8.core.fact import Fact, short
from dent8.core.fact_text import note_line
from dent8.core.globs import escaped
from dent8.core.grouped_lines import Line, size
from dent8.core.origins import NoteOrigin
from dent8.core.times import MAX_TIME, show_time
from dent8.delivery.catalog import NOTES, Catalog, Contents, Entry, Globs
from dent8.memory import local_notes
from dent8.memory.as_of import AsOf
from dent8.memory.cataloguing import named, stems_of
from dent8.memory.citations import cited, doubt

MOST_NOTES = 1000
_LONGEST_LINE = 2000  # bytes. Of a longer note, an agent is told the start.


def line_of(view: AsOf, note: Fact, body: Body) -> str:
    """With its day, so that an agent can tell where work left off."""
    lost = doubt(view.citations(note, body))
    marks = [show_time(note.origin.time)[:10], *filter(None, [lost])]
    line = note_line(note, body.value, marks)
    if size(line) > _LONGEST_LINE:
        return f"- [note] {named(note, body.value)}. `explain` gives all of it.\n"
    return line


def note_catalog(view: AsOf) -> Catalog:
    entries, stems = [], []
    about: dict[Globs, list[int]] = {}
    for number, (note, body) in enumerate(islice(_given(view), MOST_NOTES)):
        name, link = short(note.id), view.links.get(note.id) if view.links else None
        writers = (link.session.id,) if link and link.session.id else ()
        entries.append(
            Entry(name, [Line(name, line_of(view, note, body))], (), "", "", writers, {})
        )
        stems.append((name, number, stems_of(note, body.value)))
        files = (item.locator.rpartition(":")[0] for item in cited(body.evidence))
        for paths in filter(None, (note.scope.paths, tuple(f"/{escaped(one)}" for one in files))):
            about.setdefault(paths, []).append(number)
    scopes = [(paths, tuple[str, ...](), numbers) for paths, numbers in about.items()]
    version = str(view.snapshot.size)
    return Catalog(Contents.of(entries, stems, {}, {}), NOTES, version, False, "", 0, scopes)


def next_lapse(view: AsOf, catalog: Catalog) -> int:
    """When the time of one of its notes will next run out."""
    names = map(catalog.contents.id_of, range(len(catalog.contents)))
    ends = (view.snapshot.resolve(name).expires_at for name in names)
    return min(filter(None, ends), default=MAX_TIME)


def _given(view: AsOf) -> Iterator[tuple[Fact, Body]]:
    if view.snapshot.trusted.policy.brief_notes == "none" or view.as_of is not None:
        return
    for note in (fact for holder in local_notes.in_use(view) for fact in view.in_force(holder)):
        if view.origin_of(note) is NoteOrigin.LOCAL and local_notes.is_sound(note, view.valid_at):
            body = view.snapshot.verified_body(note)
            if body and body.value and local_notes.is_given(view, note, body):
                yield note, body
