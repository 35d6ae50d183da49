"""Binds a folder that is no git checkout.

The folder gets a marker file that names its project, and so carries the name along when it moves.
The marker proves nothing: `home.MarkedBinding` is how this machine tells the folder from a copy.
"""

import os
from collections.abc import Iterator
from contextlib import suppress

from dent8 import home
from dent8.disk import write_whole
from dent8.project.state_files import remove_state, write_state


def bind(location: home.Location, named: str, project: str, store: str) -> None:
    """`named` is for the marker. It differs from `project` where this home folder is a guest."""
    by_path = home.binding_file(location.root)
    try:
        if location.named != named:
            _write_marker(location.root, named)
    except OSError:
        named = location.named
    if not named:
        # A folder that cannot take a marker is known by its path and its age.
        if (project, store) != (location.bound, location.bound_store):
            write_state(by_path, f"{project}\n{store}")
        return
    _record(location.root, named, project, store, replacing=location.marked)
    remove_state(by_path)


def keep_up(root: str, binding: home.MarkedBinding) -> None:
    """Notes a sign of the folder that has changed, so that the next may change too."""
    if binding.signs != home.signs_of(root):
        named = os.path.basename(os.path.dirname(binding.file))
        _record(root, named, binding.project, binding.store, replacing=binding)


def lost_folders(here: str) -> Iterator[tuple[str, str]]:
    """The path and project of each plain folder that `here` may be, though it has no marker."""
    with suppress(OSError):
        for named in sorted(os.listdir(home.marked_folder(""))):
            for binding in home.marked_bindings(named):
                if binding.signs[:2] == [here, str(os.stat(here).st_ino)]:
                    yield here, binding.project
    top = os.path.dirname(home.binding_file("/")).rstrip("/")
    for folder, _, _ in sorted(os.walk(top)):
        path = folder.removeprefix(top)
        project, _ = home.read_binding(path)
        is_plain = ".git" not in path.split("/") and not path.endswith(".git")
        if project and is_plain and path != here and not home.is_bound_by_path(path):
            yield path, project


def _write_marker(root: str, named: str) -> None:
    path = os.path.join(root, home.MARKER)
    write_whole(path, f"{named}\n".encode())
    os.chmod(path, 0o644)  # a container reads it as another user


def _record(
    root: str, named: str, project: str, store: str, replacing: home.MarkedBinding | None
) -> None:
    folder = home.marked_folder(named)
    file = os.path.join(folder, os.urandom(8).hex())
    # A container that mounts the state folder sees its host's binding, and adds one of its own.
    old = replacing.file if replacing and replacing.home == home.user_home() else None
    if old and os.path.dirname(old) == folder:
        file = old
    write_state(file, "\0".join([project, store, home.user_home(), *home.signs_of(root)]))
    if old and old != file:
        remove_state(old)
