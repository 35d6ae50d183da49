"""The table of commands, and the one place where a failure becomes an exit code."""

import os
from importlib import import_module
from itertools import pairwise, takewhile

import click

from dent8.cli.me_option import hinting_at_me, offer_me
from dent8.cli.output import Group, OutputSettings, fail
from dent8.core.errors import Code, Refused
from dent8.version import __version__

# Each command is `module:function`, imported only when it runs. `--help` keeps this order.
SECTIONS = {
    "Start here": {
        "init": "init:init",
        "remember": "writes:remember",
        "review": "review:review",
        "context": "context:context",
        "search": "reads:search",
        "log": "history:log",
    },
    "Write": {
        "assert": "writes:assert_",
        "supersede": "writes:supersede",
        "contradict": "writes:contradict",
        "derive": "writes:derive",
        "reinforce": "writes:reinforce",
        "retract": "writes:retract",
        "expire": "writes:expire",
        "scope": "scope:scope",
        "rules": "rules:rules",
    },
    "Read": {
        "explain": "reads:explain",
        "replay": "reads:replay",
        "facts": "reads:facts",
        "conflicts": "reads:conflicts",
    },
    "Judge": {
        "ui": "ui:ui",
        "approve": "review:approve",
        "keep": "review:keep",
        "reject": "review:reject",
        "leave": "review:leave",
        "quarantine": "removing:quarantine",
        "erase": "removing:erase",
    },
    "Govern": {
        "identity": "identity:identity",
        "policy": "policy:policy",
        "upgrade": "upgrade:upgrade",
    },
    "Check and keep": {
        "doctor": "doctor:doctor",
        "verify": "verify:verify",
        "prove": "prove:prove",
        "witness": "witness:witness",
        "whatif": "audits:whatif",
        "audit": "audits:audit",
        "backup": "backups:backup",
        "restore": "backups:restore",
        "recover": "backups:recover",
        "keep-private": "keep_private:keep_private",
    },
    "Move in and out": {
        "import": "importing:import_",
        "capture": "capture:capture",
        "export": "export:export",
    },
    "Connect": {
        "sync": "sync:sync",
        "join": "join:join",
        "share": "history:share",
        "mcp": "mcp:mcp",
        "hook": "hook:hook",
        "uninstall": "wiring:uninstall",
        "serve": "serve:serve",
        "token": "tokens:token",
        "schema": "serve:schema",
        "completions": "completions:completions",
    },
    "Try it": {
        "demo": "demo:demo",
        "eval": "evaluate:evaluate",
    },
}
COMMANDS = {name: target for section in SECTIONS.values() for name, target in section.items()}


class Commands(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, function = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"dent8.cli.{module}"), function)
        offer_me(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            found = ((name, self.get_command(ctx, name)) for name in section)
            if rows := [(f"{name:<12}", c.get_short_help_str(200)) for name, c in found if c]:
                with formatter.section(title):
                    formatter.write_dl(rows)


@click.group("dent8", cls=Commands, invoke_without_command=True)
@click.version_option(__version__, prog_name="dent8", message="%(prog)s %(version)s")
@click.pass_context
def dent8(ctx: click.Context) -> None:
    """A memory firewall for coding agents: people sign decisions, agents leave notes."""
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


def run(arguments: list[str]) -> int:
    settings = OutputSettings(json=_asks_for_json(arguments))
    try:
        ended = dent8.main(arguments, "dent8", standalone_mode=False, obj=settings)
    except Refused as error:
        return fail(settings, hinting_at_me(settings, error))
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "dent8"
        dashed = isinstance(error, click.NoSuchOption) and not error.option_name.startswith("--")
        hint = " Put -- before a value that starts with a dash." if dashed else ""
        message = f"{error.format_message()}{hint} See `{command} --help`."
        return fail(settings, Refused(Code.INVALID_ARGUMENT, message))
    except click.ClickException as error:
        return fail(settings, Refused(Code.INVALID_ARGUMENT, error.format_message()))
    except click.Abort:
        return fail(settings, Refused(Code.OPERATION_FAILED, "Cancelled."))
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        return fail(settings, Refused(Code.OPERATION_FAILED, f"{where}{error.strerror or error}."))
    return ended if isinstance(ended, int) else settings.exit_code


def _asks_for_json(arguments: list[str]) -> bool:
    """Known before parsing, so that a usage error is answered in JSON too."""
    words = [word.lower() for word in takewhile("--".__ne__, arguments)]
    spelt = {*words, *(f"{flag}={value}" for flag, value in pairwise(words))}
    return bool(spelt & {"--output=json", "-o=json", "-ojson"})
