"""`dent8 policy`: the project's signed settings."""

from collections.abc import Mapping
from typing import Any

import click

from dent8.cli.output import answer, group
from dent8.cli.signing import key_option, opened, signed
from dent8.memory.govern.policy import RULE_SETTINGS, SETTINGS, Setting
from dent8.render import governance

kind_option = click.option("--kind", help="Only for subjects of this kind, such as repo.")


def _table(title: str, settings: Mapping[str, Setting]) -> str:
    rows = (f"  {name:<22}{setting.takes}" for name, setting in settings.items())
    return "\n".join(["\b", title, *rows])


@group("policy", example="dent8 policy set floor high --predicate database")
@click.pass_context
def policy(ctx: click.Context) -> None:
    """See and change the project's signed settings."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(show)


@policy.command("show", example="dent8 policy show")
def show() -> None:
    """Show the policy in force."""
    current = opened().policy()
    answer(current, governance.policy(current))


@policy.command(
    "set",
    example="dent8 policy set brief.notes titles\n"
    "dent8 policy set default_ttl 7d --predicate status --kind build",
    help=f"Sign a change of one setting.\n\n{_table('Settings:', SETTINGS)}\n\n"
    + _table("With --predicate:", RULE_SETTINGS),
)
@click.argument("name")
@click.argument("value")
@click.option("--predicate", help="Set it for this predicate only.")
@kind_option
@click.option("--subject", multiple=True, help="With approvals 2: only for this one, or repo:*.")
@click.option(
    "--path", metavar="GLOB", multiple=True, help="With approvals 2: only for these files."
)
@key_option
def set_(name: str, value: str, key: str | None, **given: Any) -> None:
    result = signed(key).set_policy(name, value, **given)
    answer(result, governance.policy_changed(result))


@policy.command("remove", example="dent8 policy remove database")
@click.argument("predicate")
@kind_option
@key_option
def remove(predicate: str, kind: str | None, key: str | None) -> None:
    """Remove the settings of one predicate."""
    result = signed(key).remove_rule(predicate, kind=kind)
    answer(result, governance.policy_changed(result))
