"""What a start tells the person once, and not again."""

import os
from contextlib import suppress

from dent8 import home
from dent8.agents.sessions.events import Event
from dent8.agents.sessions.greeting import Greeting
from dent8.core.fact import short
from dent8.disk import write_whole
from dent8.log.beside_pin import AT_A_START, ToldFile
from dent8.memory.brief import Signed
from dent8.memory.cataloguing import named

_NAMED = 3
_NEWS = 8


def once(event: Event, greeting: Greeting) -> list[str]:
    """A probe has no session. Where a notice cannot be noted as given, it is not given."""
    lines: list[str] = []
    if event.session:
        with suppress(OSError):
            lines += _news(event, greeting)
            lines += _dropped_out(greeting.signed) if greeting.signed else []
            lines += _new_hooks(event.client)
    return lines


def _news(event: Event, greeting: Greeting) -> list[str]:
    if not (greeting.news and greeting.signed):
        return []
    from dent8.render.history import news

    found, told = greeting.news
    ToldFile(greeting.signed.team.catalog.log, AT_A_START).write(told)
    # What teammates send is held from agents, and these clients' agents are asked to pass this on.
    return news(found, _NEWS, with_answers=not event.tells_through_agent)


def _dropped_out(signed: Signed) -> list[str]:
    """A teammate's write can push a decision out, and so can the clock."""
    decisions = signed.team.decisions
    path = os.path.join(home.project_folder(signed.team.catalog.log), f"served-{decisions.budget}")
    before, now = _read(path).split(), [short(fact.id) for fact, _ in decisions.served]
    if before == now:
        return []
    write_whole(path, " ".join(now).encode())
    dropped = [(fact, body) for fact, body in decisions.passed_over if short(fact.id) in before]
    lines = [
        f"No longer fits the brief: {named(fact, body.value)}. "
        f"To keep it there: dent8 scope {short(fact.id)} --always"
        for fact, body in dropped[:_NAMED]
    ]
    left_out = {*(short(fact.id) for fact, _ in decisions.left_out), *decisions.rest}
    count = len(left_out.intersection(before))
    if count > len(lines):
        more = count - len(lines)
        lines.append(f"{more:,} more no longer fit. `dent8 facts --left-out` lists them.")
    return lines


def _new_hooks(client: str) -> list[str]:
    path = home.started_clients_file()
    offered = _read(path).split()
    if not client or client in offered:
        return []
    from dent8.agents.clients.status import lacks_newer_hooks

    lacks = lacks_newer_hooks(client)
    write_whole(path, " ".join([*offered, client]).encode())
    if not lacks:
        return []
    return [
        "Run `dent8 init` to add new hooks. They brief subagents, and bring a decision when a "
        "prompt is about it."
    ]


def _read(path: str) -> str:
    with suppress(FileNotFoundError), open(path, encoding="ascii", errors="replace") as file:
        return file.read()
    return ""
