"""The indexes that the fold does not keep: those made from bodies, and how far they all reach."""

from collections.abc import Mapping, Sequence

from dent8.core.body import Body, Value
from dent8.core.errors import Code, Refused
from dent8.core.fact import MEMO_SUBJECT, Fact
from dent8.core.rows import Rows, walk
from dent8.core.state import ROWS_VERSION, SEP, Table, decode, encode, order_key
from dent8.core.step import Change
from dent8.log import tree
from dent8.log.snapshot import DraftSnapshot, digest_of, value_prefix, wording_key_of
from dent8.log.stems import stemmer_version
from dent8.log.words import index_words
from dent8.store.protocol import Document, Reader, Tier, Writer, log_size

REACH_ROW = Table.SINGLE + "indexed"
_STEMMER = Table.SINGLE + "stemmer"


def indexed_size(rows: Rows) -> int:
    """How many entries the indexes cover. Those of an earlier release or another stemmer: none."""
    data = rows.get(REACH_ROW)
    version, size = decode(data, tuple[int, int]) if data else (ROWS_VERSION, 0)
    if version > ROWS_VERSION:
        raise Refused(Code.UPGRADE_REQUIRED, "A later dent8 has written this store. Upgrade dent8.")
    if version < ROWS_VERSION or rows.get(_STEMMER) != stemmer_version():
        return 0
    return size


def first_unindexed(reader: Reader) -> int | None:
    """The position of the first entry that the indexes lack, if there is one."""
    indexed, size = indexed_size(reader), log_size(reader)
    if indexed > size:
        message = "The log is shorter than its indexes: entries are gone. Run `dent8 verify`."
        raise Refused(Code.CORRUPT_INDEX, message)
    if indexed == size:
        return None
    return indexed


def rows_that_cover(size: int) -> dict[str, bytes]:
    """The rows which say that this release has indexed so many entries."""
    return {REACH_ROW: encode((ROWS_VERSION, size)), _STEMMER: stemmer_version()}


def index_entry(
    snapshot: DraftSnapshot,
    target: Writer,
    position: int,
    changes: Sequence[Change],
    bodies: Mapping[int, Body],
) -> None:
    """Call it once the entry is stored, and before any body that it erases is destroyed.

    `bodies` are those of the entry's own that are already known to be the committed ones.
    """
    first = {change.after.id: change.before for change in reversed(changes)}
    for fact in {change.after.id: change.after for change in changes}.values():
        body = bodies.get(fact.index) if snapshot.position(fact.origin) == position else None
        _index_fact(snapshot, target, first[fact.id], fact, body)
    tree.grow(snapshot.reader, snapshot.drafts.note_rows, position + 1)
    snapshot.drafts.note_rows.put(REACH_ROW, encode((ROWS_VERSION, position + 1)))
    if position == 0:
        snapshot.drafts.note_rows.put(_STEMMER, stemmer_version())


def forget_lost_value(snapshot: DraftSnapshot, fact: Fact) -> None:
    """A tampered body no longer says which digest it was indexed under, so the slot is searched."""
    if fact.body and not snapshot.verified_body(fact):
        rows = walk(snapshot.notes.rows, value_prefix(fact.subject, fact.predicate))
        for key in [key for key, _ in rows if key.endswith(fact.id)]:
            snapshot.drafts.note_rows.drop(key)


def _index_fact(
    snapshot: DraftSnapshot, target: Writer, before: Fact | None, after: Fact, body: Body | None
) -> None:
    old_tier, new_tier = _tier(before), _tier(after)
    was_comparable, comparable = _comparable(before), _comparable(after)
    if (old_tier, was_comparable) == (new_tier, comparable):
        return
    value = body.value if body else snapshot.value(after)
    if old_tier is not new_tier:
        number = snapshot.position(after.origin) << 16 | after.index
        if old_tier:
            target.drop_document(old_tier, number)
        if new_tier and value:
            words = " ".join(search_words(after, value))
            target.add_document(new_tier, Document(number, after.id, words))
    row = order_key(snapshot.position(after.origin), after.index) + SEP + after.id
    if before and was_comparable and (key := wording_key_of(before, value)):
        snapshot.drafts.note_rows.drop(key + row)
    if comparable and (key := wording_key_of(after, value)):
        exact = digest_of(value.identity if value else b"")
        snapshot.drafts.note_rows.put(key + row, encode(exact))


def _tier(fact: Fact | None) -> Tier | None:
    if fact is None or fact.set_aside or fact.erased or fact.internal:
        return None
    if not fact.open:
        return Tier.PAST
    return Tier.TRUSTED if fact.trusted else Tier.NOTES


def _comparable(fact: Fact | None) -> bool:
    """Whether a later write may need to find it by its value."""
    return fact is not None and (fact.open or fact.barred) and (fact.memo or not fact.trusted)


def search_words(fact: Fact, value: Value) -> list[str]:
    texts = list(value.strings()) if value.kind == "json" and "\\" in value.text else [value.text]
    if fact.subject != MEMO_SUBJECT:
        texts.append(fact.subject)
    if not fact.memo:
        texts.append(fact.predicate)
    return index_words("\n".join(texts))
