"""Which project a folder is bound to, and what this machine notes of each project."""

import os
import re
from contextlib import suppress

from dent8 import home
from dent8.core.errors import Code, Refused, invalid
from dent8.core.hidden import visible
from dent8.core.quoting import quoted
from dent8.disk import write_whole
from dent8.memory.pin import PinFile
from dent8.store.urls import default_url, is_database, is_server, without_password


def project_id(typed: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", project := typed.strip().lower()):
        raise invalid(f"{quoted(typed)} is not a project id, which is 64 hex digits.")
    return project


def pinned_project(location: home.Location) -> str:
    """A checkout's git config names its project, but only this machine's own records adopt one."""
    if location.project is None:
        raise Refused(Code.NO_PROJECT, "This folder has no dent8 project. Run `dent8 init`.")
    project = project_id(location.project)
    if location.bound and location.bound != project:
        raise Refused(
            Code.CHAIN_BROKEN,
            f"The git config names project {project}, but this folder was set up with another. "
            f"`dent8 init --project {location.bound}` puts that right.",
        )
    if not PinFile(project).exists():
        raise Refused(
            Code.NO_PROJECT,
            f"This folder names project {project}, which is not pinned on this machine. "
            f"If it is yours, run `dent8 init --project {project}`.",
        )
    if not location.bound:
        with suppress(OSError):  # the repository has moved; a sandbox may forbid noting that
            _write(home.binding_file(location.git or location.root), project)
    return project


def asked_project(location: home.Location) -> str | None:
    """The project that DENT8_PROJECT names. It never takes a folder away from another."""
    if not (typed := os.environ.get("DENT8_PROJECT", "").strip()):
        return None
    project = project_id(typed)
    if (bound := location.bound or location.project) not in (None, project):
        message = f"DENT8_PROJECT names another project than this folder's, {bound}. Unset it."
        raise Refused(Code.INVALID_CONFIG, message)
    return project


def is_joined(location: home.Location, project: str) -> bool:
    return location.project == project and PinFile(project).exists()


def syncs(project: str) -> bool:
    """Whether the project's trusted writes go through a git branch."""
    return os.path.exists(home.sync_file(project))


def shared_through_git() -> Refused:
    return invalid(
        "This project is shared through git, and a server beside that would split your team. "
        "To move it there, have everyone sync, back it up to the server, and delete the branch "
        "dent8-memory from the remote. Then each member runs `dent8 init --store`."
    )


def left_behind(before: home.Location) -> str | None:
    """The store that a folder named before, if it has since been given another."""
    now = home.locate(before.root)
    if not before.project or before.project != now.project or before.store == now.store:
        return None
    return without_password(before.store or default_url(before.project))


def moved_to(project: str, url: str) -> str | None:
    """The store that this machine last chose for the project, if a folder still names another."""
    newest = noted(project, "store") or default_url(project)
    if newest == url or os.environ.get("DENT8_STORE_URL"):
        return None
    return visible(without_password(newest))


def store_url(location: home.Location, project: str) -> str:
    """Notes, tokens and passwords go only to a host or socket that this machine was told of."""
    if given := os.environ.get("DENT8_STORE_URL"):
        return given
    named = location.store or default_url(project)
    if not (is_server(named) or is_database(named)):
        return named
    for known in (location.bound_store, noted(project, "store")):
        if named in (known, without_password(known)):
            return known
    raise Refused(
        Code.INVALID_CONFIG,
        f"The git config names the store {quoted(without_password(named))}, which this folder was "
        "not set up with. If it is yours, run `dent8 init --store` with it.",
    )


def bind(location: home.Location, project: str, url: str) -> None:
    """Makes a folder, and every worktree of its repository, part of a pinned project."""
    store = "" if url == default_url(project) else url
    _write(home.binding_file(location.git or location.root), f"{project}\n{store}")
    note(project, "store", store)
    if location.git:
        git(location.root, "config", "--local", "dent8.project", project)
        if store:
            git(location.root, "config", "--local", "dent8.store", without_password(store))
        elif location.store:
            git(location.root, "config", "--local", "--unset-all", "dent8.store")
        known = {*noted(project, "repositories").splitlines(), *_marks(location.root)}
        note(project, "repositories", "\n".join(sorted(known)))
        if not is_server(url):
            _sync_if_shared(location, project)


def known_project(location: home.Location) -> str | None:
    """A project of this machine whose repository the folder is a clone of."""
    projects = os.path.dirname(home.project_folder("any"))
    if not location.git or not os.path.isdir(projects):
        return None
    marks = _marks(location.root) - {location.root}
    for project in sorted(os.listdir(projects)):
        known = set(noted(project, "repositories").splitlines())
        # A repository may have gained its first commit, or its remote, since it was bound.
        bound = [
            mark for mark in known if os.path.isdir(mark) and home.locate(mark).bound == project
        ]
        if marks & known.union(*map(_marks, bound)) and PinFile(project).exists():
            return project
    return None


def note(project: str, name: str, text: str) -> None:
    """Keeps a setting of this machine beside the project's pin."""
    _write(os.path.join(home.project_folder(project), name), text)


def noted(project: str, name: str) -> str:
    with suppress(OSError), open(os.path.join(home.project_folder(project), name), "rb") as file:
        return os.fsdecode(file.read())
    return ""


def git(folder: str, *arguments: str) -> str:
    import subprocess

    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True)
    except FileNotFoundError:
        raise Refused(Code.OPERATION_FAILED, "git is not on the PATH. Install it.") from None
    except subprocess.CalledProcessError as error:
        said = quoted(os.fsdecode(error.stderr).strip())
        raise Refused(Code.OPERATION_FAILED, f"`git {arguments[0]}` failed: {said}") from None
    return os.fsdecode(done.stdout)


def _sync_if_shared(location: home.Location, project: str) -> None:
    """However a machine came by a shared project, its writes must not fork the team's chain."""
    from dent8.sync.starting import fetched_project, start_syncing

    if not syncs(project) and (found := fetched_project(location)) and found[1].project == project:
        start_syncing(found[0], project)


def _marks(root: str) -> set[str]:
    """What a repository shares with its clones: first commits, and where it lives."""
    marks = {root}
    with suppress(Refused):
        marks.update(git(root, "rev-list", "--max-parents=0", "HEAD").split())
    with suppress(Refused):
        origin = git(root, "config", "remote.origin.url").strip()
        marks.add(re.sub("//[^/]*@", "//", origin).removesuffix(".git").rstrip("/"))
    return marks


def _write(path: str, text: str) -> None:
    os.makedirs(home.state_folder(), mode=0o700, exist_ok=True)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    write_whole(path, os.fsencode(text))
