"""`--me`: which commands take it, and how a command comes to mean personal memory.

No command reads the flag. It is added from the table here, and `opened` in `signing.py` then gives
the personal log in place of the folder's. So does the id of a personal fact, with no flag.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import click

from dent8 import home
from dent8.cli.output import OutputSettings, settings
from dent8.core.errors import Code, Refused
from dent8.render.me_commands import TAKE_ME

HELP = "Use your personal memory, which follows you to every project and is never shared."
# With a signature, these make the personal log if there is none. The others have nothing to act on.
_FOUNDING = ("remember", "assert", "supersede", "contradict", "import", "policy set")
_ON_A_HELD_SLOT = ("reinforce", "retract", "expire", "quarantine", "erase")
_NOT_ABOUT_A_LOG = ("keygen",)


def offer_me(command: click.Command) -> None:
    """Gives the option to a command of the table, and to its subcommands."""
    if command.name not in TAKE_ME or any(param.name == "me" for param in command.params):
        return
    inner = getattr(command, "commands", {}).values()
    for each in (command, *inner):
        if each.name not in _NOT_ABOUT_A_LOG:
            option = click.Option(
                ["--me"], is_flag=True, help=HELP, expose_value=False, callback=_set
            )
            each.params.append(option)


def _set(ctx: click.Context, option: click.Parameter, given: bool) -> None:
    if given:
        ctx.ensure_object(OutputSettings).personal = True


def means_personal() -> bool:
    """Whether the command that is running has `--me`, or names a personal fact by its id."""
    chosen = settings()
    if chosen.personal is None:
        chosen.personal = _are_personal(_ids_in(click.get_current_context().params))
    return chosen.personal


def founds_personal() -> bool:
    """Whether the command that is running is the first write of a personal log."""
    params = click.get_current_context().params
    could_found = settings().tool in _FOUNDING and not params.get("replaces")
    return could_found and means_personal() and not home.personal_project()


def hinting_at_me(chosen: OutputSettings, error: Refused) -> Refused:
    """A slot, unlike an id, may be in both logs. So a write to one never guesses which is meant."""
    is_miss = error.code is Code.NOT_FOUND and chosen.tool in _ON_A_HELD_SLOT
    is_miss |= error.code is Code.NO_PROJECT and chosen.tool in TAKE_ME
    if not is_miss or chosen.personal or not home.personal_project():
        return error
    return Refused(error.code, f"{error.message} For a personal fact, add --me.")


def _ids_in(params: Mapping[str, Any]) -> list[str]:
    if params.get("replaces"):
        return [params["replaces"]]
    if len(params.get("named") or ()) == 1:
        return list(params["named"])
    if params.get("subject") and params.get("predicate") is None:
        return [params["subject"]]
    return list(params.get("ids") or ())


def _are_personal(ids: list[str]) -> bool:
    if not (ids and home.personal_project()):
        return False
    from dent8.log.append import Door
    from dent8.memory.api import caller_of
    from dent8.project.mine import open_personal

    with suppress(Refused, OSError):  # the project's facts stay in reach, whatever is wrong here
        memory = open_personal(Door("cli"))
        if memory:
            with memory:
                return all(map(caller_of(memory).has_fact, ids))
    return False
