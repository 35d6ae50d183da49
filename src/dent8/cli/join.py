"""`dent8 join`, and what `dent8 init` says in a clone whose team has a project already."""

import click
import msgspec

from dent8 import home
from dent8.agents.clients.install import SettingsChange, WiredClient, wire
from dent8.cli.model import model_option, named_model, set_up_model
from dent8.cli.output import answer, command
from dent8.cli.owner_key import owner_key
from dent8.cli.signing import confirm, opened, why_no_person
from dent8.cli.sync import remote_option, synced_lines, synced_log
from dent8.cli.wiring import (
    agent_option,
    approve_tools_option,
    chosen_clients,
    wire_in,
    wired_lines,
)
from dent8.core.errors import invalid
from dent8.core.quoting import quoted
from dent8.keys import lasting, read_public_key
from dent8.memory import arguments
from dent8.memory.api import Memory, caller_of
from dent8.memory.post.items import LetterItem
from dent8.memory.post.person import person_at
from dent8.memory.review.letters import Sent, ask_to_join
from dent8.memory.status import source_of_key
from dent8.project import binding
from dent8.project.create import own_source
from dent8.project.join import join_project, project_meant
from dent8.proof.signatures import BadKey, fingerprint
from dent8.render.backups import moved_from
from dent8.render.facts import counted
from dent8.sync.share import Synced, sync
from dent8.sync.start import fetched_project


class Joined(Synced, frozen=True, kw_only=True):
    source: str | None  # whom the key speaks for, if it is enrolled
    request: LetterItem | None  # to be enrolled, if one was sent
    agents: tuple[WiredClient, ...]
    changes: tuple[SettingsChange, ...]


@command(
    "join", example="dent8 join PROJECT_ID\ndent8 join PROJECT_ID --request --key ~/.ssh/id_ed25519"
)
@click.argument("project_id")
@click.option("--key", metavar="PATH", help="The key that you will sign with. Readers need none.")
@click.option("--request/--no-request", default=None, help="Ask an owner to let you sign.")
@click.option("-s", "--source", metavar="ID", help="The name to ask under. By default, from git.")
@click.option("--no-passphrase", is_flag=True, help="Ask with a new key that any program can use.")
@click.option("--switch", is_flag=True, help="Leave the project that this folder has.")
@remote_option
@model_option
@agent_option
@approve_tools_option
def join(
    project_id: str,
    key: str | None,
    request: bool | None,
    source: str | None,
    no_passphrase: bool,
    switch: bool,
    remote: str | None,
    model: str | None,
    agents: tuple[str, ...],
    approve_tools: bool | None,
) -> None:
    """Join your team's project in this clone, and connect your agents."""
    location = home.locate()
    project, name = project_meant(location, project_id, remote), arguments.source(source)
    if request is None and (name or no_passphrase):
        request = True
    public_key = read_public_key(key) if key else None
    clients = chosen_clients(agents, location.root)
    # A settings file that cannot be merged stops the command before it has made anything.
    planned = wire(location.root, clients, dry_run=True, approve=approve_tools)
    named = named_model(model)
    before = binding.own_project(location)
    join_project(location, project, remote, switch=switch)
    if key:
        binding.note(project, "key", lasting(key))
    synced = sync(synced_log(memory := opened()))
    wired = wire_in(location.root, clients, planned, approve_tools)
    source = source_of_key(caller_of(memory), public_key) if public_key else None
    sent, asked = None, []
    if source is None and _wants_to_ask(memory, request, key):
        reference, signer = owner_key(key, no_passphrase)
        binding.note(project, "key", reference)
        source = source_of_key(caller_of(memory), signer.public_key)
        if source is None:
            asking = caller_of(memory.signing_with(signer))
            sent = ask_to_join(asking, name or own_source(location))
            asked = _asked(sent, reference)
    earlier = binding.left_behind(location)
    lines = [
        f"Joined project {project}: {counted(synced.trusted_writes, 'signed write')}.",
        *([moved_from(earlier)] if earlier else ()),
        *([_left(before)] if before and before != project else ()),
        *(synced_lines(synced) if synced.alarm else ()),
        *wired_lines(wired, agents, dry_run=False),
        *set_up_model(model, named),
        *(asked or [_next_step(source, key)]),
    ]
    result = Joined(
        **msgspec.structs.asdict(synced),
        source=source,
        request=sent.item if sent else None,
        agents=tuple(wired.clients),
        changes=tuple(wired.changes),
    )
    answer(result, "\n".join(lines))


def refuse_if_shared(location: home.Location) -> None:
    """Anyone who can push can plant a project, so `init` never adopts the one that it finds."""
    if (found := fetched_project(location)) is None:
        return
    branch, founding = found
    try:
        owners = ", ".join(f"{quoted(o.source)} {fingerprint(o.key)}" for o in founding.owners[:5])
    except BadKey:
        return
    raise invalid(
        f"Your team shares a project on {branch.name}, founded by {owners}. Check that with an "
        f"owner, then run `dent8 join {founding.project}`. Or start another with --new."
    )


def _wants_to_ask(memory: Memory, request: bool | None, key: str | None) -> bool:
    if request is not None or why_no_person():
        return bool(request)
    with caller_of(memory).log.snapshot() as snapshot:
        if not key and person_at(snapshot, None):
            return False
    with_key = "with that key" if key else "with a key of your own"
    return confirm(f"You can read now. Ask an owner to let you sign too, {with_key}?", default=True)


def _left(project: str) -> str:
    return f"This folder's earlier project is kept. To go back: dent8 init --project {project}"


def _asked(sent: Sent, key: str) -> list[str]:
    return [
        f"Asked to sign as {sent.item.source}, with the key {key}.",
        "Until an owner approves that, you read.",
        f"Tell them your key's fingerprint, by another way than git: {sent.item.fingerprint}",
        *sent.remarks,
    ]


def _next_step(source: str | None, key: str | None) -> str:
    if source:
        return f"You sign as {source}."
    if key:
        return "Your key is not enrolled yet, so you read. To ask an owner, add --request."
    return "To sign too, join again with --request."
