"""Whose write a door has in hand, and what that session had read by then."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from dent8 import home
from dent8.agents.watch import live, processes, tickets
from dent8.agents.watch.reading import CHECKED, SHELL, SHOWN, Reading, state_of
from dent8.agents.watch.starts import WATCHED_CLIENTS
from dent8.agents.watch.taint import outside_reads_of
from dent8.agents.wired import SERVER_SHELL
from dent8.core.origins import NoteOrigin, Session, worst
from dent8.core.outside_reads import host_of

# Each client's word for the session of a shell. The model can set these, so none decides alone.
ID_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID", "COPILOT_AGENT_SESSION_ID")
_MOST_READS = 200  # that are kept with a note, beside one for each further host


def session_of_call(tool: str, arguments: Mapping[str, object], place: home.Location) -> Session:
    """For a call of the MCP server. Ask once for each call, since this takes its ticket."""
    named = tickets.take(tool, arguments)
    if not named:
        return _unwatched(session_of_process(place))
    # A server that an agent's shell has started may be sent tickets of that agent's making.
    hosts = {one.identity for one in list(processes.ancestors())[1:]}
    own_hosts = {one.host for one in live.running() if one.session in named}
    own_parent = processes.described(os.getppid())
    if own_parent and SERVER_SHELL in own_parent.words:
        own_parent = processes.described(own_parent.parent)
    if own_parent and own_parent.identity not in own_hosts:
        named += (one.session for one in live.running() if one.is_client and one.host in hosts)
    return _together(named, place)


def session_of_served_call(tool: str, arguments: Mapping[str, object]) -> Session:
    """For `dent8 serve`, which has a ticket only from an agent of its own user and machine."""
    readings = map(Reading, tickets.take(tool, arguments))
    reads = [read for reading in readings for read in outside_reads_of(reading)]
    return Session(NoteOrigin.OUTSIDE, read=_kept(reads)) if reads else Session()


def session_of_process(place: home.Location) -> Session:
    """For the command line and the library, in an agent's shell."""
    claimed = [os.environ[name] for name in ID_VARIABLES if os.environ.get(name)]
    running = live.running()
    hosts = {one.identity for one in processes.ancestors()}
    above = [one for one in running if one.host in hosts]
    certain = [one.session for one in above if one.is_client]
    on_record = [name for name in claimed if Reading(name).exists]
    if certain:
        return _together([*(_with_a_shell(certain) or certain), *on_record], place)
    here = [one.session for one in running if one.checkout == live.checkout_of(place)]
    possible = list(dict.fromkeys([*(one.session for one in above), *here]))
    if claimed and set(claimed) <= set(possible):
        # Its word holds, unless another session has begun a command since it last did.
        since = min(Reading(name).stamped_at(SHELL) for name in claimed)
        return _together([*claimed, *_with_a_shell(possible, since)], place)
    session = _together([*possible, *on_record], place)
    is_geminis = not claimed and session.client == "gemini" and "GEMINI_CLI" in os.environ
    return session if is_geminis else _unwatched(session)


def _with_a_shell(sessions: Sequence[str], since: float = 0) -> list[str]:
    stamps = {name: Reading(name).stamped_at(SHELL) for name in sessions}
    return [name for name, stamp in stamps.items() if stamp and stamp >= since]


def _unwatched(session: Session) -> Session:
    """No hook has seen this write coming. The sessions around it can only make it worse."""
    if session.origin is NoteOrigin.OUTSIDE:
        return Session(session.origin, (*session.ids, ""), session.client, session.read)
    return Session()


def _together(names: Sequence[str], place: home.Location) -> Session:
    readings = [Reading(name) for name in dict.fromkeys(names)]
    if not readings:
        return Session()
    reads = [read for reading in readings for read in _reads_by_now(reading, place)]
    clients = {reading.client for reading in readings}
    origins = [NoteOrigin.LOCAL]
    if not clients <= set(WATCHED_CLIENTS):
        origins.append(NoteOrigin.UNKNOWN)
    if reads:
        origins.append(NoteOrigin.OUTSIDE)
    client = clients.pop() if len(clients) == 1 else ""
    return Session(worst(origins), tuple(one.session for one in readings), client, _kept(reads))


def _reads_by_now(reading: Reading, place: home.Location) -> list[str]:
    """One command may both switch the branch and write a note."""
    has_news = reading.of(SHOWN) or state_of(place) not in reading.of(CHECKED)
    if place.git and reading.is_whole and has_news:
        from dent8.agents.watch import commits

        with suppress(OSError):
            commits.check(reading, place, state_of(place), reading.of(SHOWN))
    return outside_reads_of(reading)


def _kept(reads: list[str]) -> tuple[str, ...]:
    reads = list(dict.fromkeys(reads))
    by_host = {host_of(read): read for read in reads[_MOST_READS:]}
    return (*reads[:_MOST_READS], *by_host.values())
