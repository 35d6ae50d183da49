"""Arguments and flags that several commands share."""

import os
import shlex
from collections.abc import Callable
from functools import reduce
from typing import Any, cast

import click

from dent8 import home
from dent8.cli.signing import confirm, key_option, why_no_person
from dent8.core.authority import Authority
from dent8.core.errors import invalid
from dent8.core.globs import escaped
from dent8.core.quoting import quoted
from dent8.core.scope import Scope
from dent8.memory.citations import is_url
from dent8.memory.details import OF_ANY_WRITE, OFFERS, PlaceDetails, ScopeDetails

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
LEVEL = click.Choice([level.value for level in Authority], case_sensitive=False)


def together(*decorators: Decorator) -> Decorator:
    return lambda function: reduce(lambda done, add: add(done), reversed(decorators), function)


slot_or_id = together(
    click.argument("subject", metavar="SUBJECT"),
    click.argument("predicate", metavar="PREDICATE | ID", required=False),
)
# `cli/by_words.py` tells the three apart.
ANY_NAME = "WORDS... | ID | SUBJECT PREDICATE"
words_or_id = click.argument("named", metavar="WORDS... | ID", nargs=-1, required=True)
any_name = click.argument("named", metavar=ANY_NAME, nargs=-1, required=True)


def _detail(name: str) -> Decorator:
    """The option that `Details` declares for one of its fields, if it declares any."""
    offer = OFFERS[name]
    option = offer.option
    if option is None:
        return together()
    settings: dict[str, Any] = {"help": option.help, "metavar": option.metavar}
    if option.choices:
        settings["type"] = click.Choice(option.choices, case_sensitive=False)
    elif offer.json_type is bool:
        settings["is_flag"] = True
    elif offer.json_type is int:
        settings["type"] = int
    elif option.is_path:
        settings["type"] = _from_here
    elif option.is_glob:
        settings["type"] = _from_root
    elif option.metavar == "PATTERN":
        settings["type"] = _pattern_from_root
    if name == "every_call":
        settings["callback"] = _confirmed
    spellings = filter(None, (option.short, f"--{name.replace('_', '-')}"))
    return click.option(*spellings, multiple=offer.repeats, **settings)


def _pattern_from_root(pattern: str) -> str:
    kind, colon, glob = pattern.partition(":")
    if kind in ("edit", "read"):
        return kind + colon + _from_root(glob)
    return pattern


def _from_here(path: str) -> str:
    return path if is_url(path) else os.path.join(os.getcwd(), path)


def _from_root(glob: str) -> str:
    """`./tests` means this folder's, as it does to the shell. Other globs start at the root."""
    sign = "!" if glob.startswith("!") else ""
    path = glob.removeprefix("!")
    if path.partition("/")[0] not in (".", ".."):
        return glob
    location = home.locate()
    here = escaped(os.path.relpath(location.start, location.root))
    inside = os.path.normpath(os.path.join(here, path))
    if inside == "." or inside.startswith(".."):
        return glob  # which is refused by name
    return f"{sign}/{inside}" + ("/" if path.endswith("/") else "")


def _confirmed(ctx: click.Context, option: click.Parameter, given: bool) -> bool:
    """An option that was not given is handled last, so the patterns are known by now."""
    typed = [*ctx.params.get("deny", ()), *ctx.params.get("ask", ())]
    if given or not typed or ctx.resilient_parsing or why_no_person():
        return given
    from dent8.core.typed_patterns import typed_patterns
    from dent8.memory.scoping import catching_all

    wide = catching_all(Scope(deny=typed_patterns(typed, home.locate().root)))
    question = f"{', '.join(map(quoted, wide))} matches every call of its kind. Is that meant?"
    return bool(wide) and confirm(question)


place = together(*map(_detail, PlaceDetails.__annotations__))
scope = together(*map(_detail, ScopeDetails.__annotations__))


def scope_as_typed(given: Scope) -> str:
    words = ["--always"] if given.always else []
    lists = {"path": given.paths, "branch": given.branches, "deny": given.deny, "ask": given.ask}
    for option, globs in lists.items():
        words += (f"--{option} {shlex.quote(glob)}" for glob in globs)
    if given.when:
        words.append(f"--when {given.when}")
    return " ".join(words)


def scope_from_typed(line: str) -> ScopeDetails:
    """A whole scope from a line of its options, so that what the line leaves out is dropped."""
    parser = click.command(add_help_option=False)(scope(lambda: None))
    try:
        given = parser.make_context("scope", shlex.split(line)).params
    except (ValueError, click.ClickException):
        message = "Give --always, or --path GLOB and --branch GLOB; --deny or --ask; or nothing."
        raise invalid(f"{quoted(line)} is not a scope. {message}") from None
    return cast(ScopeDetails, {**given, "everywhere": True, "no_patterns": True})


writer = together(key_option, *map(_detail, OF_ANY_WRITE))
details = together(key_option, *map(_detail, OFFERS))

signer = together(
    key_option,
    click.option(
        "-a", "--authority", type=LEVEL, help="By default your key's level, at most high."
    ),
)

previewing = together(
    click.option("--dry-run", is_flag=True, help="Show what it would reach, and change nothing."),
    click.option("-y", "--yes", is_flag=True, help="Do not ask first at a terminal."),
)

at_time = together(
    click.option(
        "--as-of", metavar="TIME", help="As memory stood then: 2026-03-01, -7d, RFC 3339."
    ),
    click.option("--valid-at", metavar="TIME", help="Judge what is stale as at this time."),
)

narrowing = together(
    click.option("--kind", help="Only subjects of this kind."),
    click.option("--key", help="Only subjects with this key (the part after the colon)."),
    click.option("--predicate", help="Only this predicate."),
)


def limit(default: int) -> Decorator:
    return click.option("--limit", type=int, default=default, show_default=True, help="How many.")
