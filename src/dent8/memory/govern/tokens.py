"""Tokens for a server. The log holds each one's hash, in a record that an owner signs.

So every server over a store sees the same tokens, a backup keeps them, and no edit of the store
can add one or bring one back.
"""

import base64
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta

import msgspec

from dent8.core import events as ev
from dent8.core.body import Value
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact, Freshness, short
from dent8.core.quoting import quoted
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.details import Details
from dent8.memory.results import Result
from dent8.memory.write import Statement, add_statement
from dent8.trusted.snapshot import TrustedSnapshot

TOKEN = re.compile("dent8_[A-Za-z0-9_-]{43}")
_KIND = "token:"
_PREDICATE = ev.TOKEN


class Token(Result, frozen=True, kw_only=True):
    token_id: str
    source: str
    read_only: bool
    issued_by: str
    issued_at: int
    expires_at: int | None


class Tokens(Result, frozen=True, kw_only=True):
    tokens: tuple[Token, ...]


class NewToken(Result, frozen=True, kw_only=True):
    token: str  # shown once, and kept nowhere
    token_id: str
    source: str
    read_only: bool


class _Terms(msgspec.Struct):
    source: str
    read_only: bool


def create_token(
    caller: Caller, source: str, *, read_only: bool | None = None, ttl: arguments.Span | None = None
) -> NewToken:
    """Lets a source read this project through a server and, unless `read_only`, write notes.

    A term that is not named is that of the source's last token. A first one writes, and lasts.
    """
    name = str(arguments.source(source))
    token = "dent8_" + base64.urlsafe_b64encode(os.urandom(32)).decode().rstrip("=")

    def build(builder: WriteBuilder) -> NewToken:
        _as_owner(builder)
        last = _last_token(builder.snapshot, name)
        reads_only = read_only
        if reads_only is None:
            reads_only = last is not None and last.read_only
        if builder.snapshot.trusted.grant(name) and not reads_only:
            raise invalid(f"{name} is enrolled, so its writes need its key. Choose another name.")
        terms = Value.of(msgspec.to_builtins(_Terms(name, reads_only)))
        details: Details = {"ttl": ttl or _lifetime(last)}
        statement = Statement("assert", _subject(token), _PREDICATE, terms, details)
        fact_id = add_statement(caller, builder, statement).fact_id
        return NewToken(token=token, token_id=short(fact_id), source=name, read_only=reads_only)

    try:
        return caller.write(build)[0]
    except Refused as error:
        if error.code is not Code.AWAITING_REVIEW or error.proposal is None:
            raise
        message = f"{error.message} Keep this token, which works from then on: {token}"
        raise Refused(error.code, message, proposal=error.proposal) from None


def list_tokens(caller: Caller) -> Tokens:
    """The tokens that a server would accept now, oldest first."""
    with caller.view() as view:
        found = (token for _, token in _in_force(view.snapshot, _KIND))
        return Tokens(tokens=tuple(sorted(found, key=lambda token: token.issued_at)))


def revoke_token(caller: Caller, which: str) -> Tokens:
    """Ends the token with an id, or every token of a source."""
    wanted = arguments.source(which) if ":" in which else which.strip().lower()

    def build(builder: WriteBuilder) -> Tokens:
        _as_owner(builder)
        records = _records(builder.snapshot, _KIND)
        ended = {fact.id: t for fact, t in records if wanted in (t.token_id, t.source)}
        if not ended:
            message = f"No token has the id or source {quoted(which)}. See `dent8 token list`."
            raise Refused(Code.NOT_FOUND, message)
        builder.events += (ev.Retracted(fact_id, "user_deleted", None) for fact_id in ended)
        return Tokens(tokens=tuple(ended.values()))

    return caller.write(build)[0]


def recognise(snapshot: TrustedSnapshot, token: str) -> Token | None:
    return next((found for _, found in _in_force(snapshot, _subject(token))), None)


def _subject(token: str) -> str:
    return _KIND + hashlib.sha256(token.encode()).hexdigest()


def _as_owner(builder: WriteBuilder) -> None:
    grant = builder.signed("Changing tokens")
    if grant.role is not ev.Role.OWNER or not grant.ceiling.trusted:
        raise Refused(Code.IDENTITY_REJECTED, "Only an owner changes tokens. Ask one.")
    builder.authority = grant.ceiling


def _in_force(snapshot: TrustedSnapshot, prefix: str) -> Iterator[tuple[Fact, Token]]:
    """A token ends with its term, and with the standing of the owner who issued it."""
    for fact, token in _records(snapshot, prefix):
        issuer = snapshot.trusted.grant(token.issued_by)
        by_owner = issuer and issuer.role is ev.Role.OWNER and issuer.active(snapshot.now)
        if by_owner and fact.freshness(snapshot.now) is Freshness.FRESH:
            yield fact, token


def _last_token(snapshot: Snapshot, source: str) -> Token | None:
    """The newest that a source was given, though it may have expired or been revoked."""
    ids = {event.fact for event in snapshot.trusted.history(_KIND)}
    facts = sorted(
        map(snapshot.require_fact, ids), key=lambda fact: fact.origin.order, reverse=True
    )
    return next((token for _, token in _tokens(snapshot, facts) if token.source == source), None)


def _lifetime(token: Token | None) -> arguments.Span:
    if token is None or token.expires_at is None:
        return "never"
    return timedelta(milliseconds=token.expires_at - token.issued_at)


def _records(snapshot: TrustedSnapshot, prefix: str) -> Iterator[tuple[Fact, Token]]:
    return _tokens(snapshot, snapshot.trusted.believed(prefix))


def _tokens(snapshot: TrustedSnapshot, facts: Iterable[Fact]) -> Iterator[tuple[Fact, Token]]:
    for fact in facts:
        if fact.predicate != _PREDICATE or not (value := snapshot.value(fact)):
            continue
        try:
            terms = msgspec.json.decode(value.text, type=_Terms)
        except ValueError:
            continue
        token = Token(
            token_id=short(fact.id),
            source=terms.source,
            read_only=terms.read_only,
            issued_by=fact.origin.source,
            issued_at=fact.origin.time,
            expires_at=fact.expires_at,
        )
        yield fact, token
