"""Compares the branch's tip with the trusted chain, once all that could be taken in has been."""

from enum import StrEnum
from typing import NamedTuple

from dent8.core.entry import Envelope, Message
from dent8.core.envelopes import decode
from dent8.core.errors import Code, Refused
from dent8.log.screen import screen_relayed
from dent8.log.snapshot import Snapshot
from dent8.proof.canonical import WRITE_TAG, digest, frame
from dent8.sync.branch import Branch, Changes, object_id
from dent8.sync.layout import FILE_BYTES, file_of, held, seq_of, write_in
from dent8.sync.marks import ever_granted, signed_by


class BranchDamage(StrEnum):
    """Each is also the cause of an alarm."""

    FORGED = "branch-forged"
    FORKED = "branch-forked"
    REWRITTEN = "branch-rewritten"
    DELETED = "branch-deleted"
    OVERSIZED = "branch-oversized"
    NEWER = "branch-newer"


class TipCheck(NamedTuple):
    writes: int  # at the tip
    damage: BranchDamage | None = None


def check_tip(snapshot: Snapshot, branch: Branch, changes: Changes | None, before: int) -> TipCheck:
    """`changes` lead to the tip from a sound commit that held `before` writes."""
    sizes = branch.sizes(changes.values()) if changes else {}
    if changes is None or max(sizes.values(), default=0) > FILE_BYTES:
        return TipCheck(0, BranchDamage.OVERSIZED)
    blobs = {seq: blob for path, blob in changes.items() if (seq := seq_of(path)) is not None}
    present = set(range(before)).union(blobs) - {seq for seq, blob in blobs.items() if not blob}
    count, known = len(present), snapshot.head.seq + 1

    def expected(seq: int, blob: str) -> bool:
        return seq < known and object_id("blob", file_of(snapshot, seq), like=blob) == blob

    odd = sorted((seq, blob) for seq, blob in blobs.items() if blob and not expected(seq, blob))
    if any(blob not in sizes for _, blob in odd):
        return TipCheck(count, BranchDamage.FORGED)
    found = None
    for (seq, _), data in zip(odd, branch.read([blob for _, blob in odd], sizes), strict=True):
        if found and seq != known:
            continue
        damage = _judge(snapshot, seq, write_in(data), behind=count < known)
        damage = damage or _judge_wrapping(snapshot, data)
        # A later release may have erased text from earlier files, which then only look forged.
        if damage is BranchDamage.NEWER:
            return TipCheck(count, damage)
        found = found or damage
    if found:
        return TipCheck(count, found)
    if len(blobs) < len(changes) or max(present, default=-1) >= count:
        return TipCheck(count, BranchDamage.FORGED)
    return TipCheck(count)


def _judge_wrapping(snapshot: Snapshot, data: bytes) -> BranchDamage | None:
    """The write that a file is wrapped in, if any, is one of the chain's too."""
    outer = decode(data)
    if outer and snapshot.reader.find(bytes.fromhex(digest(WRITE_TAG, outer.write))):
        return None
    return BranchDamage.FORGED


def signed_by_its_source(snapshot: Snapshot, message: Message) -> bool:
    """Or by its approver, if it has one."""
    signer = message.write.signers[-1]
    keys = {grant.key for grant in ever_granted(snapshot) if grant.source == signer}
    return signed_by(keys, frame(WRITE_TAG, message.data), message.signature)


def _judge(
    snapshot: Snapshot, seq: int, theirs: Envelope | None, behind: bool
) -> BranchDamage | None:
    """A file that is not, byte for byte, the one that this store would write."""
    if theirs is None:
        return BranchDamage.FORGED
    try:
        message = screen_relayed(theirs).message
    except Refused as error:
        keys = (grant.key for grant in snapshot.trusted.grants() if grant.active(snapshot.now))
        by_a_member = signed_by(keys, frame(WRITE_TAG, theirs.write), theirs.signature)
        if error.code is Code.UPGRADE_REQUIRED and by_a_member:
            return BranchDamage.NEWER
        return BranchDamage.FORGED
    if seq > snapshot.head.seq or not signed_by_its_source(snapshot, message):
        return BranchDamage.FORGED
    ours = held(snapshot, seq)
    if theirs.write != ours.write:
        follows = seq and message.write.prev == snapshot.reader.chain(seq - 1, 1)[0].write_id.hex()
        return BranchDamage.FORKED if follows else BranchDamage.FORGED
    # One write can have two good signatures, and a tip that is behind may not have met an erasure.
    if theirs.bodies == ours.bodies or (behind and theirs.bodies.keys() > ours.bodies.keys()):
        return None
    return BranchDamage.FORGED
