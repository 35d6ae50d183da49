"""What every command shares: the output flags, its example, and how it answers."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from dent8.core.errors import BAD_USAGE, Code, Refused
from dent8.core.quoting import quoted
from dent8.memory.results import Effects
from dent8.render.me_commands import with_me
from dent8.render.payload import (
    DONE,
    payload,
    plain,
    refusal_message,
    refusal_payload,
    refusal_text,
)

_COLOURS = {
    "[trusted]": "green",
    "[personal]": "cyan",
    "[note]": "yellow",
    "[proposal]": "magenta",
    "[quarantined]": "red",
    "[warning]": "red",
    "[edit]": "magenta",
    "[ok]": "green",
    "[warn]": "yellow",
    "[fail]": "red",
    "Refused": "red",
    "Error": "red",
    "Quarantined": "red",
    "Signed": "green",
    "Noted": "yellow",
}
_ABOUT_BOTH = (Code.BAD_BACKUP,)  # such a refusal says itself where --me belongs
# Nothing was judged: the command, or the fact that it names, was not understood.
_MISTAKES = BAD_USAGE | {Code.NOT_FOUND, Code.AMBIGUOUS_ID}


class Cancelled(Refused):
    """The person said no. `outcome` says what has not happened."""

    def __init__(self, outcome: str = "") -> None:
        super().__init__(Code.OPERATION_FAILED, f"Cancelled. {outcome}".strip())


class OutputSettings:
    def __init__(self, json: bool = False) -> None:
        self.json = json
        self.color = "auto"
        self.tool: str | None = None
        self.exit_code = 0
        self.personal: bool | None = None  # whether it is about personal memory, once that is known
        self.effects: list[Effects] = []  # that were foretold


def settings() -> OutputSettings:
    return click.get_current_context().ensure_object(OutputSettings)


def _set(ctx: click.Context, option: click.Parameter, value: str | None) -> None:
    chosen = ctx.ensure_object(OutputSettings)
    chosen.tool = ctx.command_path.removeprefix("dent8").strip() or None
    if value and option.name == "output":
        chosen.json = value == "json"
    elif value:
        chosen.color = value


class CliCommand(click.Command):
    """Takes the output flags, so that they work in any position. Its help ends in an example."""

    def __init__(self, *args: Any, example: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.example = example
        self.context_settings.setdefault("help_option_names", ["-h", "--help"])
        for names, choices, text in (
            (["-o", "--output"], ["text", "json"], "With json, print one object, for errors too."),
            (["--color"], ["auto", "always", "never"], "When to use colour."),
        ):
            kind = click.Choice(choices, case_sensitive=False)
            self.params.append(
                click.Option(
                    names, type=kind, help=text, expose_value=False, callback=_set, is_eager=True
                )
            )

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.example:
            with formatter.section("Example"):
                formatter.write("".join(f"  {line}\n" for line in self.example.splitlines()))


class Group(CliCommand, click.Group):
    command_class = CliCommand
    group_class = type

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not (ctx.resilient_parsing or args[0].startswith("-")):
            self.require_command(ctx, args[0])
        return super().resolve_command(ctx, args)

    def require_command(self, ctx: click.Context, typed: str) -> click.Command:
        found = self.get_command(ctx, typed)
        if found:
            return found
        message = f"{quoted(typed)} is not a command of `{ctx.command_path}`."
        likely = self.suggestions(ctx, typed.lower())
        if likely:
            message += f" Did you mean {' or '.join(f'`{one}`' for one in likely)}?"
        raise click.UsageError(message, ctx)

    def suggestions(self, ctx: click.Context, typed: str) -> list[str]:
        from difflib import get_close_matches

        close = get_close_matches(typed, self.list_commands(ctx), n=2, cutoff=0.7)
        return [f"{ctx.command_path} {name}" for name in close]


def command(name: str, example: str) -> Callable[[Callable[..., Any]], click.Command]:
    return click.command(name, cls=CliCommand, example=example)


def group(name: str, example: str) -> Callable[[Callable[..., Any]], click.Group]:
    """A command with subcommands. Its function runs first, and also when none is given."""
    return click.group(name, cls=Group, example=example, invoke_without_command=True)


def answer(result: object, text: str) -> None:
    """Prints a result as text or as JSON. Its `status` decides the exit code."""
    chosen = settings()
    # These show stored text outside quotes, and suggest no command.
    if chosen.personal and chosen.tool not in ("explain", "replay"):
        text = with_me(text)
    if getattr(result, "status", "ok") not in DONE:
        chosen.exit_code = 1
    if chosen.json:
        fields = payload(chosen.tool or "", result, text)
        if chosen.effects:
            fields["effects"] = plain(chosen.effects)
        _print_json(fields)
    else:
        _print(chosen, text.removesuffix("\n"), err=False)


def foretell(foreseen: Effects) -> None:
    """Says what a write is about to do. In JSON that waits for the one answer."""
    chosen = settings()
    if foreseen == Effects() or foreseen in chosen.effects:
        return
    from dent8.render.effects import effects

    chosen.effects.append(foreseen)
    if not chosen.json:
        _print(chosen, "\n".join(effects(foreseen)), err=False)


def remark(text: str) -> None:
    """Tells the person something that is no part of the result."""
    _print(settings(), text, err=True)


def error_text(error: Refused) -> str:
    """Only what dent8 has judged, or could not do, is called refused."""
    if isinstance(error, Cancelled):
        return error.message
    if error.code in _MISTAKES:
        return f"Error: {refusal_message(error)}"
    return refusal_text(error)


def fail(chosen: OutputSettings, error: Refused) -> int:
    usage = error.code in BAD_USAGE
    if chosen.personal and error.code not in _ABOUT_BOTH and not isinstance(error, Cancelled):
        error = Refused(error.code, with_me(error.message), error.holder, error.proposal)
    if chosen.json:
        _print_json(refusal_payload(chosen.tool, error))
    else:
        _print(chosen, error_text(error), err=True)
    return 2 if usage else 1


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """At a terminal, a function to call with (done, total). The bar appears for long jobs only."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True)
    task = bar.add_task(label)

    def advance(done: int, total: int) -> None:
        if done % 1000 == 0:
            bar.start()
            bar.update(task, completed=done, total=total)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


def _print(chosen: OutputSettings, text: str, err: bool) -> None:
    wanted = chosen.color == "always"
    if chosen.color == "auto" and not os.environ.get("NO_COLOR"):
        wanted = (sys.stderr if err else sys.stdout).isatty()
    if wanted:
        # Only what starts a line is coloured, and stored text never does.
        leads = "|".join(map(re.escape, _COLOURS))
        text = re.sub(
            f"(?m)^({leads})", lambda m: click.style(m[0], _COLOURS[m[0]], bold=True), text
        )
    click.echo(text.encode(errors="backslashreplace"), err=err)


def _print_json(fields: object) -> None:
    import json

    click.echo(json.dumps(fields))
