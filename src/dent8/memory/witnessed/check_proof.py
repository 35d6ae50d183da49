"""Checks a fact's receipt with nothing but the project id: no store, no pin and no network."""

from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Raw

from dent8.core import events as ev
from dent8.core import limits
from dent8.core.admission import admit_trusted, check_signed
from dent8.core.body import Body, check_body
from dent8.core.entry import ACCEPTED, Entry
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.governance import govern
from dent8.core.grants import Grant, in_scope
from dent8.core.rows import Draft, SortedRows
from dent8.core.scope import EVERYWHERE
from dent8.core.state import HEAD_ROW, Head, State, TrustedState, encode
from dent8.core.step import Step
from dent8.core.wire import Count, Hash, Wire
from dent8.memory.witnessed.proved import Cosigner, Proved
from dent8.proof.canonical import commitment, entry_hash
from dent8.proof.checkpoint import LONGEST_PROOF, Checkpoint
from dent8.proof.merkle import BadProof, check_inclusion
from dent8.proof.note import BadNote, Role, VerifierKey
from dent8.proof.signatures import BadKey, fingerprint
from dent8.proof.tlog_proof import TlogProof
from dent8.witness.own_log import origin_of

RECEIPT_VERSION = 1  # of `Extra`. The entries in it may be of any format.
MOST_WRITES = 10_000
_REPLAYED = (ev.Granted, ev.Rotated, ev.PolicySet, ev.Upgraded, ev.ClockSet)


class Link(Wire, frozen=True):
    """An entry, and what places it under the checkpoint."""

    entry: Raw
    previous: Hash | None = None  # the hash of the entry before it
    proof: Annotated[tuple[Hash, ...], Meta(max_length=LONGEST_PROOF)] = ()

    @property
    def leaf(self) -> bytes:
        return entry_hash(bytes(self.entry), bytes.fromhex(self.previous or "") or None)


class Extra(Wire, frozen=True):
    """What a receipt adds to a tlog-proof file, whose own proof is that of `fact`."""

    v: int
    log_key: str
    fact: Link
    event: Count
    salt: Hash
    body: Raw
    governance: Annotated[tuple[Link, ...], Meta(min_length=1, max_length=MOST_WRITES)]


class _Versioned(msgspec.Struct):
    v: int


def check_proof(data: bytes, project: str) -> Proved:
    try:
        return _check(TlogProof.parse(data), project)
    except (BadNote, BadProof, BadKey, msgspec.DecodeError, RecursionError) as fault:
        raise _bad(ascii(str(fault)[:200])[1:-1]) from None
    except UnicodeDecodeError:
        raise _bad("its `extra` line is not UTF-8") from None
    except Refused as error:
        if error.code in (Code.BAD_PROOF, Code.UPGRADE_REQUIRED):
            raise
        raise _bad(error.message.rstrip(".")) from None


def _check(proof: TlogProof, project: str) -> Proved:
    if msgspec.json.decode(proof.extra or b"{}", type=_Versioned).v != RECEIPT_VERSION:
        raise Refused(Code.UPGRADE_REQUIRED, "A later dent8 made this receipt. Upgrade dent8.")
    extra = msgspec.json.decode(proof.extra or b"{}", type=Extra)
    entry = Entry.parse(bytes(extra.fact.entry))
    governance = [Entry.parse(bytes(link.entry)) for link in extra.governance]
    # 1. It starts at the founding write of the project that was asked about.
    if (founding := governance[0].message.id) != project:
        raise _bad(f"it is for project {founding}, not {project}")
    # 2. Each write is signed under a grant that the writes before it gave.
    state, grant = _replay(governance, entry, project)
    # 3. The write asserts the fact, within its grant, and the body is the one it commits to.
    write, salted = entry.message.write, bytes.fromhex(extra.salt) + bytes(extra.body)
    event = write.events[extra.event] if extra.event < len(write.events) else None
    if not isinstance(event, ev.Asserted) or event.body != commitment(salted):
        raise _bad("its value is not the one that was signed")
    check_body(body := Body.parse(salted, write.v), limits.FILE_BYTES)
    if not in_scope(grant.scope, event.subject):
        raise _bad("the fact is outside its signer's scope")
    # 4. All the writes are under one checkpoint of one of the project's logs.
    log_key = VerifierKey.parse(extra.log_key, Role.LOG)
    if not log_key.name.startswith(f"{origin_of(project)}/"):
        raise _bad("its checkpoint is of another project's log")
    checkpoint, cosigned = proof.verify(
        extra.fact.leaf, log_key.name, [log_key], _witness_keys(state), quorum=0
    )
    if proof.index != entry.stamp.position:
        raise _bad("the write is not at the position that it states")
    for link, governing in zip(extra.governance, governance, strict=True):
        _check_under(checkpoint, link, governing)
    # 5. It is witnessed if the quorum that an owner's policy names has cosigned that checkpoint.
    quorum = state.policy.quorum
    return Proved(
        stored=body.value,
        project_id=project,
        fact_id=ev.fact_id(event, write.nonce, write.source, write.authority),
        subject=event.subject,
        predicate=event.predicate,
        source=write.source,
        authority=write.authority,
        fingerprint=fingerprint(grant.key),
        granted_by=grant.issuer,
        signed_at=write.at,
        position=proof.index,
        log_size=checkpoint.size,
        witnessed=bool(cosigned) and len(cosigned) >= state.policy.cosigners_needed,
        quorum=quorum,
        scope=event.scope or EVERYWHERE,
        cosigners=tuple(Cosigner(key=str(key), at=at * 1000) for key, at in cosigned.items()),
    )


def _replay(governance: list[Entry], fact: Entry, project: str) -> tuple[State, Grant]:
    """Runs the log's own rules over a chain with gaps. Returns the grant of the fact's write."""
    draft = Draft(SortedRows())
    state, grant = TrustedState(draft), None
    in_order = [entry for entry in governance if entry.message.id != fact.message.id]
    in_order.insert(sum(e.stamp.position < fact.stamp.position for e in in_order), fact)
    before: Entry | None = None
    for seq, entry in enumerate(in_order):
        write = entry.message.write
        if not write.in_trusted_chain or entry.verdict != ACCEPTED:
            raise _bad("it holds a write that is not an accepted trusted write")
        if before is None and entry.message.id != project:
            raise _bad("its writes are out of order")
        if before:
            if entry.stamp.position <= before.stamp.position:
                raise _bad("its writes are out of order")
            # The writes in between are absent, so each is taken to follow the one that it names.
            last = before.message.write
            head = Head(project, write.prev or "", seq - 1, last.at, (), last.v)
            draft.put(HEAD_ROW, encode(head))
        signer = state.grant(write.source)
        origin = admit_trusted(state, write, signed=entry.message.signature is not None)
        if isinstance(origin, Refusal):
            raise Refused.of(origin)
        if refusal := check_signed(state, entry.message):
            raise Refused.of(refusal)
        _govern(Step(state, draft, origin), write, signer)
        grant, before = signer if entry is fact else grant, entry
    if grant is None:
        raise _bad("the fact's signer has no grant in it")
    return state, grant


def _govern(step: Step, write: ev.Write, signer: Grant | None) -> None:
    for index, event in enumerate(write.events):
        if isinstance(event, _REPLAYED) and (refusal := govern(step, event, index, signer)):
            raise Refused.of(refusal)


def _witness_keys(state: State) -> list[VerifierKey]:
    keys = []
    for witness in state.policy.witnesses:
        with suppress(BadKey):
            keys.append(VerifierKey.parse(witness.key, Role.WITNESS))
    return keys


def _check_under(checkpoint: Checkpoint, link: Link, entry: Entry) -> None:
    hashes = list(map(bytes.fromhex, link.proof))
    check_inclusion(link.leaf, entry.stamp.position, checkpoint.size, hashes, checkpoint.root)


def _bad(why: str) -> Refused:
    return Refused(Code.BAD_PROOF, f"The receipt proves nothing: {why}. Ask for it again.")
