"""The log's formats, and each file or request that writes to it. `verify` must go on passing."""

import io
import json
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

import msgspec
from assurance.targets import target
from golden.answers import NOW, entries, opened
from golden.story import key_of
from support.forging import WIRE

from dent8.agents.importing import import_file
from dent8.core import envelopes
from dent8.core.body import Body, check_body
from dent8.core.entry import Entry, Envelope
from dent8.core.errors import Refused
from dent8.mcp.tools import TOOLS
from dent8.memory.api import caller_of
from dent8.memory.check.verify import verify_log
from dent8.memory.transfer.original_log import read_log
from dent8.proof.canonical import SALT_BYTES, WRITE_TAG, commitment, frame
from dent8.remote import wire
from dent8.render.payload import payload
from dent8.server.replies import decoded
from dent8.store import lines
from dent8.store.in_memory import MemoryStore
from dent8.store.sqlite import SqliteStore
from dent8.sync import layout
from dent8.trusted.pin import Pin

SLOT = {"subject": "repo:shop", "predicate": "database"}
_WRITES_BETWEEN_CHECKS = 40
_SALT = bytes(SALT_BYTES)
_stored = cache(entries)
_memory = cache(opened)


@contextmanager
def golden(source=None):
    """The golden log, and what earlier inputs added. Now and then it is verified and renewed."""
    memory = _memory()
    try:
        yield memory.signing_with(source and key_of(source))
    finally:
        if caller_of(memory).log.store.last().position >= len(_stored()) + _WRITES_BETWEEN_CHECKS:
            _memory.cache_clear()
            _check_sound(memory)


def _check_sound(memory):
    try:
        assert memory.verify().findings == ()
        memory.context(), memory.conflicts(), memory.inbox()
    except Refused as refused:
        raise AssertionError("what was let in has broken a read") from refused


def _envelopes():
    messages = ((Entry.parse(link.data).message, bodies) for link, bodies in _stored())
    return [Envelope(message.data, message.signature, bodies) for message, bodies in messages]


def _lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@target(lambda: [link.data for link, _ in _stored()], Refused)
def entry(data):
    assert Entry.parse(data).encode() == data


@target(lambda: [one[SALT_BYTES:] for _, bodies in _stored() for one in bodies.values()], Refused)
def body(data):
    check_body(parsed := Body.parse(_SALT + data))
    assert parsed.salted(_SALT) == _SALT + data
    assert parsed.value is None or (parsed.value.identity and list(parsed.strings()))


def _short_backup():
    lines.write_log(file := io.BytesIO(), _stored()[:6])
    return [file.getvalue()]


@target(_short_backup, (Refused, lines.BadLine), cost=20)
def backup(data):
    """Also the file store. Whatever verifies is a first part of the genuine log."""
    read = [item for item in lines.read_log(io.BytesIO(data)) if type(item) is tuple]
    with MemoryStore().writing() as store:
        for stored, bodies in read:
            store.append(stored, bodies)
        if verify_log(store, Pin.of_founding(_stored()[0][0].write_id.hex()), None).ok:
            assert read == _stored()[: len(read)]


@target(lambda: [layout.path_of(12_345), *map(envelopes.encode, _envelopes()[::4])])
def sync_layout(data):
    if (seq := layout.seq_of(data.decode(errors="replace"))) is not None:
        assert layout.path_of(seq).encode() == data
    if envelope := envelopes.decode(data):
        assert envelopes.encode(envelope) == data


def _unsealed():
    for envelope in _envelopes()[1:]:
        write = json.loads(envelope.write)
        for index, salted in envelope.bodies.items():
            write["events"][index]["body"] = json.loads(salted[SALT_BYTES:])
        yield json.dumps(write)


@target(_unsealed, Refused, cost=20)
def signed_write(data):
    """A member with a key may sign anything. This seals and signs the input, to get past both."""
    with golden() as memory:
        with caller_of(memory).view() as view:
            head = view.snapshot.head
        try:
            write, bodies = msgspec.json.decode(data), {}
            for index, event in enumerate(write["events"]):
                if isinstance(event.get("body"), dict):
                    bodies[index] = _SALT + msgspec.json.encode(event["body"], order="sorted")
                    event["body"] = commitment(bodies[index])
            write |= {"at": NOW, "nonce": sha256(data).hexdigest()[:32]}
            write |= {"prev": head.id} if "prev" in write else {}
            sealed, key = msgspec.json.encode(write, order="sorted"), key_of(write["source"])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return
        enrolled = write["source"].startswith(("user:", "source:ci", "source:rec", "agent:bot"))
        signature = key.sign(frame(WRITE_TAG, sealed)) if enrolled else None
        caller_of(memory).log.submit(Envelope(sealed, signature, bodies), WIRE)


def _captured():
    new = {"subject": "repo:shop", "predicate": "port"}
    return [
        _lines({**new, "value": {"a": [1]}, "ttl": "7d", "authority": "low", "source": "agent:a"}),
        _lines({**new, "op": "supersede", "value": "1", "valid_from": 1, "valid_to": "+1d"}),
        _lines({**SLOT, "op": "used_in_decision", "decision": "x"}, {**new, "op": "retract"}),
        _lines(
            {**new, "op": "derive", "value": "2", "basis": _ids()[:1], "write_path": "reflection"}
        ),
    ]


def _ids():
    return [fact.fact_id for fact in _memory().facts(include_closed=True).facts]


@target(_captured, Refused, cost=20)
def capture_file(data):
    with golden("user:ada" if len(data) % 2 else None) as memory:
        done = memory.capture(io.BytesIO(data))
    assert done.total == len(done.results)


def _audited():
    first, second, *_ = _ids()
    record = {"id": first, "write_path": "human_edit", "derived_from": [second[:12]], "value": "a"}
    return [_lines(record, {"id": "own", "derived_from": [first, "own"], "value": {"a": 1}})]


@target(_audited, Refused, cost=8)
def audit_file(data):
    with golden() as memory:
        msgspec.json.encode(payload("audit", memory.audit(io.BytesIO(data))))


def _original():
    who = {"source": "source:ada", "actor": "actor:cli", "recorded_at": 1}
    event = {
        "fact_id": "a",
        "kind": "Asserted",
        "subject": {"kind": "repo", "key": "shop"},
        "predicate": "port",
        "value": {"Text": "80"},
        "confidence": 900,
        "authority": {"level": "high"},
        "ttl": "Never",
        "provenance": who,
        "evidence": [{"id": "e", "kind": "DerivedFrom", "locator": "b"}],
    }
    attestation = {"algorithm": "ed25519", "public_key": "00" * 32, "signature": "00" * 64}
    histories = (
        [{"ttl": {"ExpiresAt": 2 * NOW}, "valid_from": 1, "valid_to": 2 * NOW, "observed_at": 1}],
        [{}, {"fact_id": "b", "value": {"Json": "[1]"}}, {"kind": {"Superseded": {"by": "b"}}}],
        [{}, {"kind": {"Contradicted": {"by": "b"}}}, {"kind": {"Reinforced": {"by": "a"}}}],
        [{"ttl": {"DurationMillis": NOW}}, {"kind": {"Retracted": {"reason": "UserDeleted"}}}],
        [{"provenance": {**who, "attestation": attestation}}],
    )
    return [
        _lines(*({"event_id": str(n), **event, **change} for n, change in enumerate(changes)))
        for changes in histories
    ]


@target(_original, Refused, cost=3)
def original_log(data):
    read_log(io.BytesIO(data), NOW)


def _imported():
    entity = {"type": "entity", "name": "Ada", "entityType": "person", "observations": ["Codes"]}
    relation = {"type": "relation", "from": "Ada", "to": "Shop", "relationType": "owns"}
    return [_lines(entity, relation), *_original()[:2], "# Rules\n\n- Use pnpm\n- Test first\n"]


@target(_imported, Refused, cost=40)
def imported_file(data):
    (path := Path("memory.jsonl" if data.startswith(b"{") else "AGENTS.md")).write_bytes(data)
    with golden("user:ada" if len(data) % 2 else None) as memory:
        import_file(memory, path)


@cache
def _sqlite():
    memory = opened(SqliteStore("", create=True))
    memory.context()
    return caller_of(memory).log.store


def _requests():
    queries = [
        *(wire.Entries(0, 2), wire.Chain(1, 2), wire.Find(bytes(32)), wire.Body(9, 0)),
        *(wire.Bodies(9, 2), wire.Get("shead"), wire.Scan("f", "g", 2, True)),
        *(wire.Match("notes", ("redis",), 2), wire.Documents("trusted", 0, 2)),
    ]
    requests = [*(wire.Ask([query]) for query in queries), wire.Submit(_envelopes()[-1])]
    return map(msgspec.json.encode, requests)


@target(_requests, Refused, cost=3)
def http_wire(data):
    with suppress(Refused), golden() as memory:
        caller_of(memory).log.submit(decoded(data, wire.Submit).envelope, WIRE)
    with _sqlite().reading() as reader:
        for query in decoded(data, wire.Ask).queries:
            msgspec.json.encode(query.answer(reader))


def _calls():
    given = {**SLOT, "value": "[1]", "is_json": True, "ttl": "1d", "limit": 2, "as_of": "-1d"}
    given |= {"valid_to": "+1d", "reason": "A reason", "basis_ids": _ids()[:1], "decision": "x"}
    for name, tool in TOOLS.items():
        needed = {key: "redis" for key, takes in tool.parameters.items() if takes.required}
        known = {key: value for key, value in given.items() if key in tool.parameters}
        yield json.dumps({"tool": name, **needed, **known})


@target(_calls, Refused, cost=20)
def tool_call(data):
    """The arguments of a tool, over MCP or HTTP."""
    arguments = decoded(data, dict[str, object])
    if tool := TOOLS.get(str(arguments.get("tool"))):
        with golden() as memory:
            result = tool.run(memory, **tool.parse(arguments))
        msgspec.json.encode(payload(tool.name, result, tool.text(result)))
