"""Which project a folder is bound to, and what this machine notes of each project.

`dent8.home` reads bindings, and this writes them. One rule keeps a container from harming its host:
the name in a checkout is changed only from the home folder that wrote it.
"""

import os
import re
from contextlib import suppress

from dent8 import home
from dent8.core.errors import Code, Refused, invalid
from dent8.core.hidden import visible
from dent8.core.quoting import quoted
from dent8.project import advice, plain_folders
from dent8.project.state_files import remove_state, write_state
from dent8.shell_quoting import shell
from dent8.store.postgres_url import is_database, without_password
from dent8.store.urls import default_url, has_default_store, is_server
from dent8.trusted.pin import PinFile

_ID = re.compile("[0-9a-f]{64}")
PERSONAL = "personal"  # noted of a log that is, or was, this user's personal memory


def project_id(typed: str) -> str:
    if not _ID.fullmatch(project := typed.strip().lower()):
        raise invalid(f"{quoted(typed)} is not a project id, which is 64 hex digits.")
    return project


def pinned_project(location: home.Location) -> str:
    """A folder names its project, but only this machine's own records adopt one."""
    if location.project is None:
        raise advice.no_project(location)
    project = project_id(location.project)
    if location.bound and location.bound != project:
        raise Refused(
            Code.CHAIN_BROKEN,
            f"The git config names project {project}, but this folder was set up with another. "
            f"`dent8 init --project {location.bound}` puts that right. If you have put another "
            "repository in this place, give that command the first id.",
        )
    if not PinFile(project).exists():
        raise not_here(location, project)
    if not location.bound and noted(project, PERSONAL):
        raise not_for_a_folder()
    if not (location.bound or location.git):
        raise advice.not_the_same_folder(location)
    if _is_another_homes(project) and _lacks_its_store(location, project):
        raise advice.data_not_mounted(project)
    with suppress(OSError):  # a sandbox may forbid it
        _keep_up(location, project)
    return project


def not_for_a_folder() -> Refused:
    return invalid(
        "That id is of a personal memory, which can be no folder's project. Use it with --me, "
        "and give this folder a project of its own with `dent8 init --new`."
    )


def not_here(location: home.Location, project: str) -> Refused:
    """For a project that this machine has not pinned."""
    return advice.not_pinned(location, project, known_project(location))


def own_project(location: home.Location) -> str | None:
    """The project that another must not take this folder from."""
    if location.project is None:
        return None
    if location.bound:
        return location.bound
    is_ours = PinFile(project_id(location.project)).exists()
    return location.project if is_ours else None


def is_guest(location: home.Location) -> bool:
    """Whether the name in the folder is another home folder's to change."""
    if not location.named:
        return False
    if location.git and location.bound and not location.marked:
        return location.guest
    if not _ID.fullmatch(location.named):
        return False
    return noted(location.named, "home") != home.user_home()


def _lacks_its_store(location: home.Location, project: str) -> bool:
    uses_default = store_url(location, project) == default_url(project)
    return uses_default and not has_default_store(project)


def _keep_up(location: home.Location, project: str) -> None:
    """Brings the binding up to date with a folder that has moved, or that has no marker yet."""
    if not location.bound and location.git:
        store = noted(project, "store")
        names_another_store = (location.store or "") != without_password(store)
        _bind_git(location, project, store, is_guest(location) or names_another_store)
    elif location.marked:
        plain_folders.keep_up(location.root, location.marked)
    elif not location.git:
        _bind_plain(location, project, location.bound_store)


def asked_project(location: home.Location) -> str | None:
    """The project that DENT8_PROJECT names. It never takes a folder away from another."""
    if not (typed := os.environ.get("DENT8_PROJECT", "").strip()):
        return None
    project = project_id(typed)
    bound = location.bound or location.project
    if bound not in (None, project):
        message = f"DENT8_PROJECT names another project than this folder's, {bound}. Unset it."
        raise Refused(Code.INVALID_CONFIG, message)
    return project


def is_joined(location: home.Location, project: str) -> bool:
    return location.project == project and PinFile(project).exists()


def syncs(project: str) -> bool:
    """Whether the project's trusted writes go through a git branch."""
    return os.path.exists(home.sync_file(project))


def shared_through_git(project: str) -> Refused:
    return invalid(
        "This project is shared through git, and a server beside that would split your team. "
        f"To use the branch, run `dent8 join {project}`. "
        "To move to the server, have everyone sync, back it up there, and delete the branch "
        "dent8-memory from the remote. Then each member runs `dent8 init --store`."
    )


def left_behind(before: home.Location) -> str | None:
    """The store that a folder named before, if it has since been given another."""
    now = home.locate(before.root)
    if now.guest and not before.bound:
        return None  # that store is the host's
    if not before.project or before.project != now.project or before.store == now.store:
        return None
    return without_password(before.store or default_url(before.project))


def moved_to(project: str, url: str) -> str | None:
    """The store that this machine last chose for the project, if a folder still names another."""
    newest = noted(project, "store") or default_url(project)
    if newest == url or os.environ.get("DENT8_STORE_URL") or _is_another_homes(project):
        return None
    return visible(without_password(newest))


def store_url(location: home.Location, project: str) -> str:
    """Notes, tokens and passwords go only to a host or socket that this machine was told of."""
    if given := os.environ.get("DENT8_STORE_URL"):
        return given
    if not location.bound:
        # A checkout that has only just turned up, by a move or from an archive, chooses no store.
        return noted(project, "store") or default_url(project)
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
    if noted(project, PERSONAL):
        raise not_for_a_folder()
    store = "" if url == default_url(project) else url
    location = home.Location(location.root, location.git)  # the caller's may be out of date
    check_git_accepts(location)
    guest = is_guest(location)
    if not (guest and _is_another_homes(project)):
        note(project, "store", store)
    if not location.git:
        _bind_plain(location, project, store)
        return
    _bind_git(location, project, store, guest)
    if location.marked and location.marked.home == home.user_home():
        remove_state(location.marked.file)  # from before `git init`
    if not guest:
        _name_in_git_config(location, project, store)
    known = {*noted(project, "repositories").splitlines(), *_marks(location.root)}
    note(project, "repositories", "\n".join(sorted(known)))
    if not is_server(url):
        _sync_if_shared(location, project)


def check_git_accepts(location: home.Location) -> None:
    """Git ignores another user's repository, and `git config` then says only that there is none."""
    from dent8.git import run_git

    if not location.git or is_guest(location):
        return  # its git config is not written
    if "safe.directory" in run_git(location.root, "rev-parse", "--git-dir").said:
        raise Refused(
            Code.OPERATION_FAILED,
            "Git refuses this repository, since another user owns it. If you trust them, run "
            f"`git config --global --add safe.directory {shell(location.root)}`.",
        )


def _bind_git(location: home.Location, project: str, store: str, guest: bool) -> None:
    folder = location.git or location.root
    if guest:
        write_state(home.guest_file(folder), location.named)
    else:
        remove_state(home.guest_file(folder))
    write_state(home.binding_file(folder), f"{project}\n{store}")


def _name_in_git_config(location: home.Location, project: str, store: str) -> None:
    git(location.root, "config", "--local", "dent8.project", project)
    if store:
        git(location.root, "config", "--local", "dent8.store", without_password(store))
    elif location.store:
        with suppress(Refused):  # the store may have been named by the binding alone
            git(location.root, "config", "--local", "--unset-all", "dent8.store")
    _claim(project)


def _bind_plain(location: home.Location, project: str, store: str) -> None:
    if is_guest(location):
        plain_folders.bind(location, location.named, project, store)
    else:
        plain_folders.bind(location, project, project, store)
        _claim(project)


def _is_another_homes(project: str) -> bool:
    """Whether the state folder is mounted from the home folder that set the project up."""
    return noted(project, "home") not in ("", home.user_home())


def _claim(project: str) -> None:
    """Notes the home folder that names the project in folders, and so may name another there."""
    note(project, "home", home.user_home())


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
    write_state(os.path.join(home.project_folder(project), name), text)


def noted(project: str, name: str) -> str:
    with suppress(OSError), open(os.path.join(home.project_folder(project), name), "rb") as file:
        return os.fsdecode(file.read())
    return ""


def git(folder: str, *arguments: str) -> str:
    from dent8.git import run_git

    done = run_git(folder, *arguments)
    if done.ok:
        return os.fsdecode(done.out)
    if done.code is None:
        raise Refused(Code.OPERATION_FAILED, f"{done.said}. Check that git is on the PATH.")
    why = "it took too long" if done.cut_short else quoted(done.said.strip())
    raise Refused(Code.OPERATION_FAILED, f"`git {arguments[0]}` failed: {why}")


def _sync_if_shared(location: home.Location, project: str) -> None:
    """However a machine came by a shared project, its writes must not fork the team's chain."""
    from dent8.sync.start import fetched_project, start_syncing

    if syncs(project):
        return
    found = fetched_project(location)
    if found and found[1].project == project:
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
