"""What a receipt shows, and what it does not."""

from dent8.core.authority import Authority
from dent8.core.scope import EVERYWHERE, Scope
from dent8.memory.results import Result, Valued

NOT_SHOWN = (
    "that the fact is still believed: it may since have been replaced, retracted or erased, "
    "or given another scope",
    "that no grant was revoked, or policy changed, in the writes that the receipt leaves out",
)


class Cosigner(Result, frozen=True, kw_only=True):
    key: str
    at: int


class Proved(Valued, frozen=True, kw_only=True):
    """What a receipt shows."""

    project_id: str
    fact_id: str
    subject: str
    predicate: str
    source: str
    authority: Authority
    fingerprint: str  # of the key that signed
    granted_by: str
    signed_at: int  # by the signer's clock
    position: int
    log_size: int
    witnessed: bool  # if not, only the signatures count: nothing shows that a log took the write
    quorum: int
    cosigners: tuple[Cosigner, ...]
    scope: Scope = EVERYWHERE  # that it was asserted with
    not_shown: tuple[str, ...] = NOT_SHOWN
    path: str | None = None
