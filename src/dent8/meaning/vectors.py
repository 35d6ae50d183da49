"""One log's vectors in memory, and how near each is to a text.

A vector is kept as 8-bit numbers, which finds as much as floats do in a quarter of the room. They
lie in blocks, so that adding a few copies little, and comparing needs room for one block.
"""

import re
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dent8.meaning.model import Model, Vector
from dent8.meaning.vector_file import ID_BYTES, Damaged, Progress, VectorFile

_BLOCK = 512
_NEIGHBOURS = 3  # that one text can be paired with
_ROWS_AT_ONCE = 256
_LATELY = 1000
_ONLY_A_CODE = r"\s*[0-9A-Fa-f]{7,}\s*"  # an id or a hash


class _Table:
    """The records as they stand. Whoever holds an earlier list of blocks can go on using it."""

    def __init__(self, dimensions: int) -> None:
        fields = [("id", f"V{ID_BYTES}"), ("trusted", "?"), ("scale", "<f4")]
        self.layout = np.dtype([*fields, ("numbers", "i1", (dimensions,))])
        self.clear()

    def clear(self) -> None:
        self.blocks: list[NDArray[Any]] = []
        self.rows: dict[bytes, int] = {}  # by id

    def take(self, records: Sequence[bytes]) -> None:
        if any(len(record) != self.layout.itemsize for record in records):
            raise Damaged
        blocks, first = list(self.blocks), sum(map(len, self.blocks))
        data = b"".join(records)
        if blocks and len(blocks[-1]) < _BLOCK:
            data = blocks.pop().tobytes() + data
        step = _BLOCK * self.layout.itemsize
        for start in range(0, len(data), step):
            blocks.append(np.frombuffer(data[start : start + step], self.layout))
        self.blocks = blocks
        self.rows.update((record[:ID_BYTES], row) for row, record in enumerate(records, first))

    def has(self, raw_id: bytes) -> bool:
        return raw_id in self.rows


class Nearness:
    """The cosine of one text with each fact that has a vector."""

    def __init__(self, blocks: list[NDArray[Any]], rows: dict[bytes, int], vector: Vector) -> None:
        self._blocks = blocks
        self._rows = rows
        each = ((block["numbers"].astype(np.float32) @ vector) * block["scale"] for block in blocks)
        self._cosines = np.concatenate([np.zeros(0, np.float32), *each])
        self._trusted = np.concatenate([np.zeros(0, bool), *(block["trusted"] for block in blocks)])

    def of(self, fact_id: str) -> float | None:
        """None for a fact with no vector, or one whose text the model cannot read."""
        row = self._rows.get(bytes.fromhex(fact_id), len(self._cosines))
        # `rows` may have grown since the blocks were taken.
        if row >= len(self._cosines):
            return None
        return float(self._cosines[row]) or None

    def best(self, trusted: bool, least: float) -> Iterator[tuple[str, float]]:
        """Of decisions or of notes, nearest first, as far down as `least`. Some may have closed."""
        cosines = self._cosines
        (near,) = np.nonzero((cosines >= least) & (self._trusted == trusted))
        for row in near[np.argsort(-cosines[near])]:
            record = self._blocks[row // _BLOCK][row % _BLOCK]
            yield record["id"].tobytes().hex(), float(cosines[row])


class Vectors:
    """With no `path`, or one that cannot be written, they last as long as the process."""

    def __init__(self, model: Model, key: bytes, path: str | None) -> None:
        self.model = model
        self.key = key
        self.was_damaged = False  # its file has been thrown away, and nobody has been told
        self.checked_at: object = None  # see `memory/search/catch_up.py`
        self._lock = threading.RLock()
        self._table = _Table(model.dimensions)
        self._file = VectorFile(path, key, self._table) if path else None
        self._progress = Progress()
        self._lately: dict[str, Vector] = {}

    def __len__(self) -> int:
        return len(self._table.rows)

    @property
    def progress(self) -> Progress:
        return self._file.progress if self._file else self._progress

    def has(self, fact_id: str) -> bool:
        return bytes.fromhex(fact_id) in self._table.rows

    def follow(self) -> None:
        """Takes in what other processes have added or removed."""
        with self._lock, suppress(OSError):
            try:
                if self._file:
                    self._file.follow()
            except Damaged:
                self.was_damaged = True

    def record(self, fact_id: str, trusted: bool, text: str) -> bytes:
        """Runs the model. The record is then for `add`."""
        vector = self.model.embed(text)
        numbers = np.rint(vector * (127 / (float(np.abs(vector).max()) or 1.0)))
        scale = 1 / (float(np.linalg.norm(numbers)) or 1.0)
        fields = bytes.fromhex(fact_id), trusted, scale, numbers
        return np.array([fields], self._table.layout).tobytes()

    def add(self, records: Sequence[bytes], since: Progress, progress: Progress) -> None:
        with self._lock:
            try:
                if self._file:
                    self._file.add(records, since, progress)
                    return
            except Damaged:
                self.was_damaged = True
                return
            except OSError:  # a sandbox may forbid it
                self.follow()
                self._progress, self._file = self.progress, None
            self._table.take([one for one in records if not self._table.has(one[:ID_BYTES])])
            if self._progress == since:
                self._progress = progress

    def forget(self, fact_ids: Collection[str]) -> None:
        """From memory. `vector_file.forget_in_file` does the rest, and comes first."""
        gone = set(map(bytes.fromhex, fact_ids))
        with self._lock:
            self._lately = {}
            self.follow()
            if self._file is None and not gone.isdisjoint(self._table.rows):
                records = [record.tobytes() for block in self._table.blocks for record in block]
                self._table.clear()
                self._table.take([one for one in records if one[:ID_BYTES] not in gone])

    def vector_of(self, text: str, fact_id: str | None = None) -> Vector:
        """The one that is kept for the fact, if there is one."""
        with self._lock:
            record = fact_id and _record_of(self._table.blocks, self._table.rows, fact_id)
        if isinstance(record, np.void):
            return _vector_in(record)
        if fact_id is None:
            return self.model.embed(text)
        # Review asks for a note's several times, and does not wait for it to be stored.
        vector = self._lately.get(fact_id)
        if vector is None:
            if len(self._lately) >= _LATELY:
                self._lately = {}
            vector = self._lately[fact_id] = self.model.embed(text)
        return vector

    def nearness(self, text: str, fact_id: str | None = None) -> Nearness | None:
        """None if the model can make nothing of the text."""
        if re.fullmatch(_ONLY_A_CODE, text) or not self.model.can_read(text):
            return None
        vector = self.vector_of(text, fact_id)
        with self._lock:
            blocks, rows = self._table.blocks, self._table.rows
        return Nearness(blocks, rows, vector)


def close_pairs(vectors: Sequence[Vector], least: float) -> dict[tuple[int, int], float]:
    """By their places in the list, each vector with its few nearest, and their cosine."""
    pairs: dict[tuple[int, int], float] = {}
    if len(vectors) < 2:
        return pairs
    matrix = np.stack(vectors)
    most = min(_NEIGHBOURS, len(vectors) - 1)
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        for one, cosines in enumerate(matrix[start : start + _ROWS_AT_ONCE] @ matrix.T, start):
            cosines[one] = -1
            for other in np.argpartition(cosines, -most)[-most:].tolist():
                if cosines[other] >= least:
                    pairs[min(one, other), max(one, other)] = float(cosines[other])
    return pairs


def _record_of(blocks: list[NDArray[Any]], rows: dict[bytes, int], fact_id: str) -> np.void | None:
    row = rows.get(bytes.fromhex(fact_id))
    if row is None:
        return None
    record: np.void = blocks[row // _BLOCK][row % _BLOCK]
    return record


def _vector_in(record: np.void) -> Vector:
    vector: Vector = record["numbers"].astype(np.float32) * record["scale"]
    return vector
