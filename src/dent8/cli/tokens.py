"""`dent8 token`."""

import click

from dent8.cli.output import answer, group, remark
from dent8.cli.signing import key_option, opened, signed
from dent8.core.times import show_time
from dent8.memory.govern.tokens import Token


@group("token", example="dent8 token create source:ci --ttl 90d")
@click.pass_context
def token(ctx: click.Context) -> None:
    """Let a program read this project, or write notes, through a server."""
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


@token.command("create", example="dent8 token create source:dashboard --read-only")
@click.argument("source")
@click.option("--read-only/--read-write", default=None, help="It writes nothing, or writes notes.")
@click.option("--ttl", metavar="DURATION", help="It ends after this long, as in 90d, or never.")
@key_option
def create(source: str, read_only: bool | None, ttl: str | None, key: str | None) -> None:
    """Make a token whose notes carry the name SOURCE, and print it.

    Terms that you do not name are those of that source's last token.
    """
    made = signed(key).create_token(source, read_only=read_only, ttl=ttl)
    answer(made, made.token)
    remark(f"That is token {made.token_id}, for {made.source} ({_access(made.read_only)}).")
    remark("It is not shown again.")


@token.command("list", example="dent8 token list")
def list_() -> None:
    """List the tokens that are in force."""
    found = opened().list_tokens()
    answer(found, "\n".join(map(_line, found.tokens)) or "No tokens.")


@token.command("revoke", example="dent8 token revoke source:ci")
@click.argument("which", metavar="ID | SOURCE")
@key_option
def revoke(which: str, key: str | None) -> None:
    """End one token, or all of a source's."""
    ended = signed(key).revoke_token(which)
    answer(ended, "\n".join(f"Revoked {_line(token)}" for token in ended.tokens))


def _access(read_only: bool) -> str:
    return "read-only" if read_only else "writes notes"


def _line(token: Token) -> str:
    until = f", until {show_time(token.expires_at)}" if token.expires_at else ""
    access = _access(token.read_only)
    return f"{token.token_id} {token.source} ({access}, from {token.issued_by}{until})"
