"""What to tell someone whose folder has no project that this machine can open.

Each refusal gives the one step that works from where they stand. None of those steps takes a
project away from another folder, or from another home folder that shares this one.
"""

from itertools import islice

from dent8 import home
from dent8.core.errors import Code, Refused
from dent8.core.hidden import visible
from dent8.core.quoting import quoted
from dent8.project.plain_folders import lost_folders
from dent8.store.urls import has_default_store

_LISTED = 3


def no_project(location: home.Location) -> Refused:
    sentences = ["This folder has no dent8 project. Run `dent8 init`."]
    if not location.git:
        sentences += (
            f"If it is the folder that was set up at {visible(path)}, "
            f"run `dent8 init --project {project}`."
            for path, project in islice(lost_folders(location.root), _LISTED)
        )
    return Refused(Code.NO_PROJECT, " ".join(sentences))


def not_the_same_folder(location: home.Location) -> Refused:
    originals = home.marked_bindings(location.named)
    project = originals[0].project if originals else location.named
    return Refused(
        Code.NO_PROJECT,
        "This folder is a copy of one that has a dent8 project, or was moved from another disk. "
        f"To use that memory here, run `dent8 init --project {project}`. "
        "For a memory of its own, run `dent8 init --new`.",
    )


def data_not_mounted(project: str) -> Refused:
    return Refused(
        Code.STORE_UNAVAILABLE,
        f"Project {project} was set up in another home folder, and its store is not here. "
        f"Mount or copy that home's data folder to {visible(home.data_folder())}.",
    )


def not_pinned(location: home.Location, project: str, known: str | None) -> Refused:
    """`known` is a project that this machine has for the same repository."""
    is_unbound_plain = location.named == project and not (location.git or location.bound)
    if is_unbound_plain and home.marked_bindings(project):
        return not_the_same_folder(location)
    return Refused(
        Code.NO_PROJECT,
        f"This machine has not joined project {project}. {_way_in(location, project, known)}",
    )


def _way_in(location: home.Location, project: str, known: str | None) -> str:
    from dent8.sync.start import fetched_project

    attach = f"dent8 init --project {project}"
    if has_default_store(project):
        return f"If it is yours, run `{attach}`."
    fetched = fetched_project(location)
    if fetched and fetched[1].project == project:
        return f"It is shared through git. If it is yours, run `dent8 join {project}`."
    if location.project != project:
        return f"Name its store with `{attach} --store URL`, or use `dent8 restore FILE`."
    if known:
        return f"This machine has another for the repository: `dent8 init --project {known}`."
    if location.store:
        return (
            f"Its store is {quoted(location.store)}. If that is yours, make it reachable from "
            f"here, and run `{attach} --store URL` with it."
        )
    by_socket = (
        "run `dent8 serve --socket PATH` there, mount the socket's folder here, "
        f"and run `{attach} --store unix:PATH`"
    )
    where = "It was set up in another home folder, such as a container's host."
    if not location.git:
        return f"{where} To use it, {by_socket}. With a backup, run `dent8 restore FILE`."
    return (
        f"{where} To use it, run `dent8 sync` there, then `dent8 join {project}` here. "
        f"With no git remote, {by_socket}."
    )
