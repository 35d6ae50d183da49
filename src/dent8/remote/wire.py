"""What a client and a server say to each other about a log. It is JSON, with bytes in base64."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from dent8.core import limits
from dent8.core.authority import WritePath
from dent8.core.entry import Envelope
from dent8.core.errors import Code
from dent8.core.origins import NoteOrigin
from dent8.core.rows import Row
from dent8.core.state import ROWS_VERSION
from dent8.store.protocol import Document, Reader, Stored, StoredBody, Tier
from dent8.store.residue import Residue

WIRE_VERSION = 1  # of these messages. The entries in them may be of any format.
LARGEST_WRITE = 2 * limits.WRITE_BYTES  # with its bodies, as it is sent
LARGEST_REPLY = 3 * limits.WRITE_BYTES
MOST_QUERIES = 1024
MOST_PER_PAGE = 2048

Number = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Limit = Annotated[int, Meta(ge=0, le=MOST_PER_PAGE)]
Key = Annotated[str, Meta(max_length=8192)]


def project_path(project: str) -> str:
    return f"/v{WIRE_VERSION}/projects/{project}"


class Answer(Struct, omit_defaults=True):
    data: bytes | None = None
    entries: list[Stored] = []
    bodies: list[StoredBody] = []
    rows: list[Row] = []
    documents: list[Document] = []
    lines: list[str] = []


class _Query(Struct, frozen=True, tag_field="ask", tag=str.lower):
    """One call of a `Reader`."""


class Entries(_Query, frozen=True):
    start: Number
    limit: Limit

    def answer(self, reader: Reader) -> Answer:
        return Answer(entries=reader.entries(self.start, self.limit))


class Chain(_Query, frozen=True):
    start: Number
    limit: Limit

    def answer(self, reader: Reader) -> Answer:
        return Answer(entries=reader.chain(self.start, self.limit))


class Find(_Query, frozen=True):
    write_id: bytes

    def answer(self, reader: Reader) -> Answer:
        return Answer(entries=[found] if (found := reader.find(self.write_id)) else [])


class Body(_Query, frozen=True):
    position: Number
    event: Number

    def answer(self, reader: Reader) -> Answer:
        return Answer(data=reader.body(self.position, self.event))


class Bodies(_Query, frozen=True):
    start: Annotated[int, Meta(ge=-(2**63), le=2**62)]
    limit: Limit

    def answer(self, reader: Reader) -> Answer:
        return Answer(bodies=reader.bodies(self.start, self.start + self.limit))


class Get(_Query, frozen=True):
    key: Key

    def answer(self, reader: Reader) -> Answer:
        return Answer(data=reader.get(self.key))


class Scan(_Query, frozen=True):
    start: Key
    stop: Key
    limit: Limit
    reverse: bool = False

    def answer(self, reader: Reader) -> Answer:
        return Answer(rows=reader.scan(self.start, self.stop, self.limit, self.reverse))


class Match(_Query, frozen=True):
    tier: Tier
    words: Annotated[
        tuple[Annotated[str, Meta(pattern=r"^[^\x00]+$")], ...], Meta(max_length=MOST_QUERIES)
    ]
    limit: Annotated[int, Meta(ge=0, le=100_000)]

    def answer(self, reader: Reader) -> Answer:
        return Answer(lines=reader.match(self.tier, self.words, self.limit))


class Documents(_Query, frozen=True):
    tier: Tier
    start: Number
    limit: Limit

    def answer(self, reader: Reader) -> Answer:
        return Answer(documents=reader.documents(self.tier, self.start, self.limit))


class Damage(_Query, frozen=True):
    def answer(self, reader: Reader) -> Answer:
        return Answer(lines=reader.damage())


Query = Entries | Chain | Find | Body | Bodies | Get | Scan | Match | Documents | Damage


class Ask(Struct):
    """The first query is answered. The others are, in order, while the reply stays small."""

    queries: Annotated[list[Query], Meta(max_length=MOST_QUERIES)]
    rows_version: int = ROWS_VERSION  # the shape of the rows that the client reads


class Asked(Ask):
    """As the server parses it. A client on 0.1.0 names no version."""

    rows_version: int = 1


class Answers(Struct):
    answers: list[Answer]


class Begin(Struct):
    indexed: bool = True  # the indexes must cover the whole log
    chain_from: Number | None = None  # asks for a page of the trusted chain with the reply
    patience: Annotated[float, Meta(ge=0)] | None = None  # seconds to spend on the indexes


class Begun(Struct):
    read: Annotated[str, Meta(pattern="^[0-9a-f]{32}$")]
    last: Stored | None
    source: str | None  # the one name that the caller's unsigned writes may carry
    chain: list[Stored] | None = None


class Submit(Struct):
    envelope: Envelope
    paths: list[WritePath] = []  # narrows what the door allows, and cannot widen it
    origin: NoteOrigin = NoteOrigin.UNKNOWN  # by the client's hooks, which the server cannot see


class Left(Struct):
    """What the server's store still holds of erased text."""

    residue: Residue | None = None


class Done(Struct):
    status: Literal["ok"] = "ok"


class Failure(Struct):
    """A refusal, as `--output json` prints it."""

    code: Code
    message: str
    holder: str | None = None
    proposal: str | None = None
