"""`dent8 init`."""

from collections.abc import Callable

import click
from msgspec.structs import replace

from dent8 import home
from dent8.agents.clients.install import SettingsChange, WiredClient, wire
from dent8.agents.files.changes import seal_all
from dent8.agents.importing import import_file, importable
from dent8.cli.auto_memory import said_of_auto_memory
from dent8.cli.importing import listed
from dent8.cli.me_option import means_personal
from dent8.cli.mine import init_personal
from dent8.cli.model import model_option, named_model, set_up_model
from dent8.cli.output import answer, command, remark
from dent8.cli.owner_key import owner_key, recovery_key
from dent8.cli.signing import confirm, key_option, opened, signed, why_no_person
from dent8.cli.wiring import (
    agent_option,
    approve_tools_option,
    chosen_clients,
    dry_run_option,
    wire_in,
    wired_lines,
)
from dent8.core import formats
from dent8.core.errors import Refused, invalid
from dent8.core.hidden import find_hidden, visible
from dent8.keys import Signer, lasting, read_public_key
from dent8.memory import arguments
from dent8.memory.api import Memory, caller_of
from dent8.memory.results import Result
from dent8.memory.status import log_status
from dent8.project import binding, create
from dent8.proof.signatures import fingerprint
from dent8.render import files
from dent8.render.backups import moved_from
from dent8.render.payload import refusal_message
from dent8.shell_quoting import shell
from dent8.store.postgres_url import is_database

_MOST_NAMED = 5  # of the files that were sealed


class Initialised(Result, frozen=True, kw_only=True):
    project_id: str | None  # None in a dry run, if the folder has no project yet
    created: bool
    source: str | None = None
    key: str | None = None
    fingerprint: str | None = None
    agents: tuple[WiredClient, ...] = ()
    changes: tuple[SettingsChange, ...] = ()
    sealed: tuple[str, ...] = ()  # the instruction files that were signed as they stood
    imported: tuple[str, ...] = ()  # those whose rules were signed
    dry_run: bool = False


@command("init", example="dent8 init")
@key_option
@click.option("--no-passphrase", is_flag=True, help="Make a key that any of your programs can use.")
@click.option("-s", "--source", metavar="ID", help="Your name in the log. By default, from git.")
@click.option("--store", "--store-url", metavar="URL", help="Keep the log somewhere else.")
@click.option("--strict", is_flag=True, help="Hold back agents' notes that rest on no fact.")
@click.option(
    "--format",
    "log_format",
    type=click.IntRange(formats.FIRST, formats.LATEST),
    metavar="N",
    help="Create it in an earlier log format: 1 if teammates are on dent8 0.1.0.",
)
@click.option("--recovery-key", "recovery", metavar="PATH", help="Make or enrol an offline key.")
@click.option("--project", metavar="ID", help="Attach this folder to a project that exists.")
@click.option("--new", is_flag=True, help="Start afresh, though this machine knows the repository.")
@click.option(
    "--import/--no-import",
    "imports",
    default=None,
    help="Sign the rules of the instruction files. By default, a person is asked.",
)
@click.option(
    "--auto-memory/--no-auto-memory",
    "memories",
    default=None,
    help="Bring in what your agents' own memory holds, as notes. By default, a person is asked.",
)
@model_option
@agent_option
@approve_tools_option
@dry_run_option
def init(
    key: str | None,
    no_passphrase: bool,
    source: str | None,
    store: str | None,
    strict: bool,
    log_format: int | None,
    recovery: str | None,
    project: str | None,
    new: bool,
    imports: bool | None,
    memories: bool | None,
    model: str | None,
    agents: tuple[str, ...],
    approve_tools: bool | None,
    dry_run: bool,
) -> None:
    """Set up memory for this repository, and wire in your coding agents."""
    if means_personal():
        for_a_project = store, strict, log_format, recovery, agents, imports, memories, model
        if dry_run or approve_tools or any(for_a_project):
            raise invalid("--me goes only with --key, --no-passphrase, --source, --project, --new.")
        init_personal(key, no_passphrase, source, project, new)
        return
    location = home.locate()
    clients = chosen_clients(agents, location.root)
    # A settings file that cannot be merged stops the command before it has made anything.
    wired = wire(location.root, clients, dry_run=True, approve=approve_tools)
    named = named_model(model)
    synced_before = bool(location.bound and binding.syncs(location.bound))
    if dry_run:
        result, text = _planned(location, project, new)
        if imports:
            text += "\nWould import the instruction files that are not imported yet."
    elif existing := _existing(location, project, store, new):
        if strict or recovery or source:
            raise invalid(
                "--strict, --source and --recovery-key are fixed when a project is created. "
                "`dent8 identity add-recovery` adds a recovery key later."
            )
        if log_format:
            raise invalid("--format is for a new project. `dent8 upgrade` moves this one on.")
        if key:
            read_public_key(key)
            binding.note(existing, "key", lasting(key))
        result = Initialised(project_id=existing, created=False)
        text = f"This folder uses project {existing}."
        earlier = binding.left_behind(location)
        if earlier:
            text += f"\n{moved_from(earlier)}"
        text += _said_of_git(existing, store, synced_before and existing == location.bound)
        if imports:
            imported, said = _import(lambda: signed(key), wanted=True)
            result, text = replace(result, imported=imported), "\n".join([text, *said])
    else:
        name = arguments.source(source) or create.own_source(location)
        reference, signer = owner_key(key, no_passphrase)
        spare = recovery_key(recovery, offer=not (key or no_passphrase or why_no_person()))
        founded = create.create_project(
            location, signer, name, store, strict, spare, format=log_format or formats.LATEST
        )
        binding.note(founded, "key", reference)
        sealed, said = _seal(signer)
        imported, more = _import(lambda: opened().signing_with(signer), imports)
        result = Initialised(
            project_id=founded,
            created=True,
            source=name,
            key=reference,
            fingerprint=fingerprint(signer.public_key),
            sealed=sealed,
            imported=imported,
        )
        text = f"Created project {founded}.\nYou are its owner, {name}, with the key {reference}."
        text = "\n".join([text, *said, *more])
    if not dry_run:
        text += _said_to_a_guest(home.locate())
        wired = wire_in(location.root, clients, wired, approve_tools)
    lines = [text, *wired_lines(wired, agents, dry_run)]
    if not dry_run and (memories or (result.created and wired.clients) or wired.changes):
        lines += said_of_auto_memory(location.root, memories)
    if not dry_run:
        lines += set_up_model(model, named)
    if result.created:
        lines.append(_first_decision(result.key or ""))
    answer(
        replace(result, agents=tuple(wired.clients), changes=tuple(wired.changes)), "\n".join(lines)
    )


def _first_decision(key: str) -> str:
    step = 'Next, sign a decision: dent8 remember "Use pnpm, never npm"'
    # With no person to ask, a command signs only with a key that it is given.
    return f"{step} {shell('--key', key)}" if why_no_person() else step


def _said_of_git(project: str, store: str | None, synced_before: bool) -> str:
    syncs = binding.syncs(project)
    if synced_before and not syncs:
        return "\nThe shared branch is gone, so signed writes no longer go through git."
    if syncs and store and is_database(store):
        return (
            "\nSigned writes still go through git. If your team is moving to this database, "
            "run this again once the branch dent8-memory is deleted from the remote."
        )
    return ""


def _said_to_a_guest(location: home.Location) -> str:
    if location.named in ("", location.bound):
        return ""
    return (
        "\nThat holds for this home folder alone. Where the folder was first set up, "
        f"it keeps project {visible(location.named)}."
    )


def _seal(signer: Signer) -> tuple[tuple[str, ...], list[str]]:
    """Only a new project is sealed here. Running `init` again must not bless what has changed."""
    try:
        sealed = seal_all(caller_of(opened().signing_with(signer)))
    except Refused as error:
        return (), [f"Instruction files wait in `dent8 review`, unsealed: {refusal_message(error)}"]
    names = tuple(change.name for change in sealed)
    if not names:
        return (), []
    shown = ", ".join(names[:_MOST_NAMED])
    if names[_MOST_NAMED:]:
        shown += f" and {len(names) - _MOST_NAMED:,} more"
    said = [f"Sealed as they stand: {shown}."]
    for change in sealed:
        hidden = change.now and find_hidden(change.now.text or "")
        if hidden:
            said.append(
                f"Warning: {change.name} holds {hidden}, which agents read and you may not see."
            )
    return names, said


def _import(
    signing: Callable[[], Memory], wanted: bool | None
) -> tuple[tuple[str, ...], list[str]]:
    """The files whose rules were signed, and what to say. The project stands whatever they hold."""
    if wanted is False:
        return (), []
    try:
        every = importable(opened())
        found = [one for one in every if not one.is_imported]
        # Any of them may come in through an include, and `init` signs no change unseen.
        waiting = [one for one in every if one.is_unapproved]
        said = listed([one for one in found if one.refusal]).splitlines()
        said = [line.strip() for line in said]
        sound = [one for one in found if not one.refusal]
        if not any(one.rules for one in sound):
            return (), said
        if waiting:
            names = visible(", ".join(one.name for one in waiting))
            return (), [*said, f"Nothing is imported while this waits in `dent8 review`: {names}."]
        if wanted is None and not _agrees_to_import(listed(sound)):
            return (), [*said, "To sign the rules of your instruction files: dent8 import"]
        done = import_file(signing(), [one.path for one in sound if not one.is_included])
    except Refused as error:
        return (), [f"Nothing was imported. {refusal_message(error)} Then run `dent8 import`."]
    return done.files, [*said, files.imported(done)]


def _agrees_to_import(listing: str) -> bool:
    if why_no_person():
        return False
    remark(f"These instruction files hold rules, which every agent can be told:\n{listing}")
    return confirm("Import them all?", default=True)


def _planned(location: home.Location, project: str | None, new: bool) -> tuple[Initialised, str]:
    known = None if new else project or location.project or binding.known_project(location)
    chosen = binding.project_id(known) if known else None
    text = f"Would use project {chosen}." if chosen else "Would create a project."
    return Initialised(project_id=chosen, created=False, dry_run=True), text


def _existing(
    location: home.Location, project: str | None, store: str | None, new: bool
) -> str | None:
    """The project that the folder has, or is now attached to."""
    if project and new:
        raise invalid("Give --project or --new, not both.")
    if new:
        return None
    if location.project and not (project or store):
        return log_status(caller_of(opened())).project_id
    named = project or location.project or _offered(location)
    if not named:
        from dent8.cli.join import refuse_if_shared

        refuse_if_shared(location)
        return None
    chosen = binding.project_id(named)
    create.attach(location, chosen, store)
    return chosen


def _offered(location: home.Location) -> str | None:
    known = binding.known_project(location)
    if known is None:
        return None
    if why_no_person():
        raise invalid(
            f"This machine already has a project for this repository. Share its memory with "
            f"`dent8 init --project {known}`, or start another with --new."
        )
    question = f"This machine already has project {known[:12]} for this repository. Use it here?"
    return known if click.confirm(question, default=True, err=True) else None
