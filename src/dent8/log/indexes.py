"""The indexes that the fold does not keep: those made from bodies, and how far they all reach.

The fold never sees a value, so two indexes are made here, from what each entry changed. The search
index holds a fact's words, in the tier that its standing gives it. The value index finds notes and
remembered texts by a digest of their wording, so that a repeat is known without reading a slot.

One row says how many entries all the indexes cover, and which release made them. It is written
with each entry's rows, and is how a build that was cut short knows where to go on.
"""

from collections.abc import Collection, Mapping, Sequence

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
from dent8.store.protocol import Document, IndexWriter, Reader, Tier, log_size

REACH_ROW = Table.SINGLE + "indexed"
_STEMMER = Table.SINGLE + "stemmer"


def indexed_size(rows: Rows) -> int:
    """How many entries the indexes cover. Those of an earlier release or another stemmer: none."""
    data = rows.get(REACH_ROW)
    if not data:
        return 0
    version, size = decode(data, tuple[int, int])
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
    target: IndexWriter,
    position: int,
    changes: Sequence[Change],
    bodies: Mapping[int, Body],
    newest_hashes: Collection[bytes] = (),
) -> None:
    """Call it once the entry is stored, and before any body that it erases is destroyed.

    `bodies` are those of the entry's own that are already known to be the committed ones.
    """
    # One entry may change a fact several times. Only its first and last states matter here.
    before = {change.after.id: change.before for change in reversed(changes)}
    after = {change.after.id: change.after for change in changes}
    for fact in after.values():
        is_new = snapshot.position(fact.origin) == position
        body = bodies.get(fact.index) if is_new else None
        _index_fact(snapshot, target, before[fact.id], fact, body)
    tree.grow(snapshot.reader, snapshot.drafts.note_rows, position + 1, newest_hashes)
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
    snapshot: DraftSnapshot,
    target: IndexWriter,
    before: Fact | None,
    after: Fact,
    body: Body | None,
) -> None:
    changes_tier = _tier(before) is not _tier(after)
    if not changes_tier and _comparable(before) == _comparable(after):
        return
    value = body.value if body else snapshot.value(after)
    if changes_tier:
        _index_words(snapshot, target, before, after, value)
    _index_value(snapshot, before, after, value)


def _index_words(
    snapshot: DraftSnapshot,
    target: IndexWriter,
    before: Fact | None,
    after: Fact,
    value: Value | None,
) -> None:
    # A write holds fewer than 2**16 events, so this is unique, and larger for a newer fact.
    number = snapshot.position(after.origin) << 16 | after.index
    old_tier, new_tier = _tier(before), _tier(after)
    if old_tier:
        target.drop_document(old_tier, number)
    if new_tier and value:
        words = " ".join(search_words(after, value))
        target.add_document(new_tier, Document(number, after.id, words))


def _index_value(
    snapshot: DraftSnapshot, before: Fact | None, after: Fact, value: Value | None
) -> None:
    rows = snapshot.drafts.note_rows
    ending = order_key(snapshot.position(after.origin), after.index) + SEP + after.id
    if before and _comparable(before):
        old_key = wording_key_of(before, value)
        if old_key:
            rows.drop(old_key + ending)
    if _comparable(after):
        new_key = wording_key_of(after, value)
        if new_key:
            exact = digest_of(value.identity if value else b"")
            rows.put(new_key + ending, encode(exact))


def _tier(fact: Fact | None) -> Tier | None:
    if fact is None or fact.set_aside or fact.erased or fact.internal:
        return None
    if not fact.open:
        return Tier.PAST
    return Tier.TRUSTED if fact.trusted else Tier.NOTES


def _comparable(fact: Fact | None) -> bool:
    """Whether a later write may need to find it by its value."""
    if fact is None or not (fact.open or fact.barred):
        return False
    # A trusted fact is found through its slot, unless its name is an opaque one.
    return fact.memo or not fact.trusted


def search_words(fact: Fact, value: Value) -> list[str]:
    texts = [value.text]
    if value.kind == "json" and "\\" in value.text:
        texts = list(value.strings())  # an escape such as \n would run into the next word
    if fact.subject != MEMO_SUBJECT:
        texts.append(fact.subject)
    if not fact.memo:
        texts.append(fact.predicate)
    return index_words("\n".join(texts))
