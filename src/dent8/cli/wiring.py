"""`dent8 uninstall`, and the part of `dent8 init` that wires agents in."""

import os

import click

from dent8 import home
from dent8.agents.clients.install import SettingsChange, Unwired, Wired, unwire, wire
from dent8.agents.clients.table import CLIENTS, Client, client_named, detect_clients
from dent8.cli.output import answer, command, remark
from dent8.cli.signing import confirm, why_no_person
from dent8.core.errors import invalid
from dent8.core.hidden import visible
from dent8.memory.results import Result
from dent8.project.mine import store_path

NO_AGENT = "none"
_PLANNED = {"created": "Would create", "updated": "Would update", "removed": "Would remove"}
_DONE = {"created": "Created", "updated": "Updated", "removed": "Removed"}

agent_option = click.option(
    "--agent",
    "agents",
    multiple=True,
    type=click.Choice([*(client.name for client in CLIENTS), NO_AGENT], case_sensitive=False),
    help="Wire in this agent (VS Code is copilot); may be repeated. By default, those you have.",
)
approve_tools_option = click.option(
    "--approve-tools/--no-approve-tools",
    default=None,
    help="Let your agents use dent8's own tools without asking. By default, a person is asked.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change.")


class Uninstalled(Result, frozen=True, kw_only=True):
    removed: list[str]
    kept: dict[str, list[str]]
    changes: list[SettingsChange]
    dry_run: bool


@command("uninstall", example="dent8 uninstall --dry-run")
@dry_run_option
def uninstall(dry_run: bool) -> None:
    """Take dent8 out of your coding agents. The memory stays."""
    done = unwire(home.locate().root, dry_run)
    result = Uninstalled(
        removed=done.removed, kept=done.kept, changes=done.changes, dry_run=dry_run
    )
    lines = _unwired_lines(done, dry_run)
    if home.personal_project():
        where = _short(store_path(home.personal_project()))
        lines.append(f"Your personal memory is kept, in {where}.")
    answer(result, "\n".join(lines))


def chosen_clients(names: tuple[str, ...], root: str) -> list[Client]:
    if NO_AGENT in names and set(names) != {NO_AGENT}:
        raise invalid(f"`--agent {NO_AGENT}` wires nothing, so give no other agent with it.")
    if not names:
        return detect_clients(root)
    return [client_named(name) for name in dict.fromkeys(names) if name != NO_AGENT]


def wire_in(root: str, clients: list[Client], planned: Wired, approve: bool | None) -> Wired:
    """`planned` is its dry run. Someone who has said no is not asked until the wiring changes."""
    asking = _still_asking(planned)
    may_ask = approve is None and asking and planned.changes and not why_no_person()
    if may_ask and _agrees_to_approve(asking):
        approve = True
    return wire(root, clients, approve=approve)


def _still_asking(wired: Wired) -> list[str]:
    return [client.title for client in wired.clients if client.tools_approved is False]


def _agrees_to_approve(titles: list[str]) -> bool:
    remark(
        "dent8's tools search memory, keep notes and make proposals. None can change a decision."
    )
    return confirm(f"Let {', '.join(titles)} use them without asking you each time?", default=True)


def wired_lines(wired: Wired, names: tuple[str, ...], dry_run: bool) -> list[str]:
    if not (wired.clients or wired.left or names):
        return ["Found no coding agent. Once you have one, run `dent8 init` again."]
    verb = "Would wire" if dry_run else "Wired"
    lines = [
        f"{verb} {each.title}{'' if each.tested else ' (untested)'}. It {each.approval}."
        for each in wired.clients
    ]
    lines += [
        f"{_left_alone(name)} To wire it here, give it settings of its own." for name in wired.left
    ]
    lines += _change_lines(wired.changes, dry_run)
    if _still_asking(wired):
        lines.append("To let agents use dent8's tools without asking: dent8 init --approve-tools")
    return lines


def _unwired_lines(done: Unwired, dry_run: bool) -> list[str]:
    verb = "Would unwire" if dry_run else "Unwired"
    lines = [f"{verb} {client_named(name).title}." for name in done.removed]
    lines += _change_lines(done.changes, dry_run)
    lines += [
        f"{client_named(name).title} stays wired, here too, until you also uninstall in "
        f"{', '.join(map(_short, folders))}."
        for name, folders in done.kept.items()
    ]
    lines += [f"{_left_alone(name)} Uninstall it there." for name in done.left]
    if done.removed and not dry_run:
        lines.append("The memory is kept. `dent8 init` wires it in again.")
    return lines or ["No agent is wired."]


def _left_alone(name: str) -> str:
    return (
        f"{client_named(name).title} is left as it is: its settings are shared with another home "
        "folder, such as a container's host, which wired dent8 in."
    )


def _change_lines(changes: list[SettingsChange], dry_run: bool) -> list[str]:
    verbs = _PLANNED if dry_run else _DONE
    return [f"  {verbs[each.action]} {_short(each.path)}" for each in changes]


def _short(path: str) -> str:
    user = os.path.expanduser("~/")
    return visible(f"~/{path.removeprefix(user)}" if path.startswith(user) else path)
