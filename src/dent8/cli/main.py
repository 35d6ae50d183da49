"""The table of commands, their help, and the one place where a failure becomes an exit code."""

import os
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise, takewhile

import click

from dent8.cli.me_option import hinting_at_me, offer_me
from dent8.cli.output import Cancelled, Group, OutputSettings, answer, command, fail
from dent8.core.errors import Code, Refused
from dent8.version import __version__

# Each command is `module:function`, imported only when it runs. The help keeps this order.
# `dent8 --help` shows the first section alone, which has room for 14.
EVERYDAY = "Everyday commands"
SECTIONS = {
    EVERYDAY: {
        "init": "init:init",
        "remember": "writes:remember",
        "forget": "writes:forget",
        "review": "review:review",
        "search": "reads:search",
        "facts": "reads:facts",
        "explain": "reads:explain",
        "context": "context:context",
        "scope": "scope:scope",
        "log": "history:log",
        "import": "importing:import_",
        "sync": "sync:sync",
        "doctor": "doctor:doctor",
        "demo": "demo:demo",
    },
    "Review and clean up": {
        "ui": "ui:ui",
        "approve": "review:approve",
        "keep": "review:keep",
        "reject": "review:reject",
        "leave": "review:leave",
        "conflicts": "reads:conflicts",
        "quarantine": "removing:quarantine",
        "erase": "removing:erase",
    },
    "Facts with a subject and a predicate": {
        "assert": "writes:assert_",
        "supersede": "writes:supersede",
        "contradict": "writes:contradict",
        "derive": "writes:derive",
        "reinforce": "writes:reinforce",
        "retract": "writes:retract",
        "expire": "writes:expire",
        "replay": "reads:replay",
    },
    "Team and settings": {
        "join": "join:join",
        "share": "history:share",
        "rules": "rules:rules",
        "identity": "identity:identity",
        "policy": "policy:policy",
        "upgrade": "upgrade:upgrade",
    },
    "Check and back up": {
        "verify": "verify:verify",
        "prove": "prove:prove",
        "witness": "witness:witness",
        "whatif": "audits:whatif",
        "audit": "audits:audit",
        "eval": "evaluate:evaluate",
        "backup": "backups:backup",
        "restore": "backups:restore",
        "recover": "backups:recover",
        "keep-private": "keep_private:keep_private",
    },
    "Connect other programs": {
        "capture": "capture:capture",
        "export": "export:export",
        "mcp": "mcp:mcp",
        "hook": "hook:hook",
        "uninstall": "wiring:uninstall",
        "serve": "serve:serve",
        "token": "tokens:token",
        "schema": "serve:schema",
    },
    "Help": {
        "help": "main:help_",
        "completions": "completions:completions",
    },
}
COMMANDS = {name: target for section in SECTIONS.values() for name, target in section.items()}
# What other tools call these. They are suggested, and never run.
_OTHER_NAMES = {
    "add": "dent8 remember",
    "delete": "dent8 forget",
    "remove": "dent8 forget",
    "rm": "dent8 forget",
    "list": "dent8 facts",
    "ls": "dent8 facts",
    "show": "dent8 explain",
    "status": "dent8",
    "version": "dent8 --version",
}


class Commands(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, function = COMMANDS[cmd_name].partition(":")
        found: click.Command = getattr(import_module(f"dent8.cli.{module}"), function)
        offer_me(found)
        return found

    def suggestions(self, ctx: click.Context, typed: str) -> list[str]:
        if typed in _OTHER_NAMES:
            return [_OTHER_NAMES[typed]]
        return list(self._subcommands_named(ctx, typed)) or super().suggestions(ctx, typed)

    def _subcommands_named(self, ctx: click.Context, typed: str) -> Iterator[str]:
        for name in COMMANDS:
            found = self.get_command(ctx, name)
            if isinstance(found, click.Group) and typed in found.commands:
                yield f"dent8 {name} {typed}"

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_section(ctx, formatter, EVERYDAY)
        formatter.write_paragraph()
        formatter.write_text(
            "`dent8 help --all` lists the rest. `dent8 help COMMAND` explains one."
        )

    def format_section(
        self, ctx: click.Context, formatter: click.HelpFormatter, title: str
    ) -> None:
        found = ((name, self.get_command(ctx, name)) for name in SECTIONS[title])
        rows = [(f"{name:<12}", one.get_short_help_str(200)) for name, one in found if one]
        with formatter.section(title):
            formatter.write_dl(rows)


@click.group("dent8", cls=Commands, invoke_without_command=True)
@click.version_option(__version__, prog_name="dent8", message="%(prog)s %(version)s")
@click.pass_context
def dent8(ctx: click.Context) -> None:
    """A memory firewall for coding agents: people sign decisions, agents leave notes.

    With no command, it shows the state of this project and the next step.
    """
    if ctx.invoked_subcommand is None:
        from dent8.cli.overview import overview

        overview()


@command("help", example="dent8 help --all\ndent8 help identity grant")
@click.argument("names", metavar="[COMMAND]...", nargs=-1)
@click.option("--all", "lists_all", is_flag=True, help="List every command.")
@click.pass_context
def help_(ctx: click.Context, names: tuple[str, ...], lists_all: bool) -> None:
    """Explain a command, or list them all."""
    if names and lists_all:
        raise click.UsageError("Give a command or --all, not both.")
    about = ctx.find_root()
    for name in names:
        if not isinstance(about.command, Group):
            raise click.UsageError(f"`{about.command_path}` has no subcommands.", about)
        inner = about.command.require_command(about, name)
        about = click.Context(inner, about, name, **inner.context_settings)
    text = _every_command(about) if lists_all else about.get_help()
    answer({"help": text}, text)


def _every_command(root: click.Context) -> str:
    formatter = root.make_formatter()
    for title in SECTIONS:
        dent8.format_section(root, formatter, title)
    return formatter.getvalue()


def run(arguments: list[str]) -> int:
    settings = OutputSettings(json=_asks_for_json(arguments))
    try:
        ended = dent8.main(arguments, "dent8", standalone_mode=False, obj=settings)
    except Refused as error:
        return fail(settings, hinting_at_me(settings, error))
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "dent8"
        dashed = isinstance(error, click.NoSuchOption) and not error.option_name.startswith("--")
        hint = " Put -- before a value that starts with a dash." if dashed else ""
        said = " ".join(error.format_message().split())  # click lists choices a line each
        if not said.endswith((".", "?", "?)")):
            said += "."
        message = f"{said}{hint} See `{path} --help`."
        return fail(settings, Refused(Code.INVALID_ARGUMENT, message))
    except click.ClickException as error:
        return fail(settings, Refused(Code.INVALID_ARGUMENT, error.format_message()))
    except click.Abort:
        return fail(settings, Cancelled())
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        return fail(settings, Refused(Code.OPERATION_FAILED, f"{where}{error.strerror or error}."))
    return ended if isinstance(ended, int) else settings.exit_code


def _asks_for_json(arguments: list[str]) -> bool:
    """Known before parsing, so that a usage error is answered in JSON too."""
    words = [word.lower() for word in takewhile("--".__ne__, arguments)]
    spelt = {*words, *(f"{flag}={value}" for flag, value in pairwise(words))}
    return bool(spelt & {"--output=json", "-o=json", "-ojson"})
