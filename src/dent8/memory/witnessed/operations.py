"""The operations on witnesses and published heads. Each loads the witness code when it runs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dent8.core.errors import Code, Refused, invalid
from dent8.core.policy import Policy, Witness, check_quorum
from dent8.keys import Signer, agent_marker
from dent8.memory.caller import Caller
from dent8.memory.govern.policy import change_policy
from dent8.memory.results import Result
from dent8.memory.witnessed.report import witness_report
from dent8.memory.witnessed.status import Witnessed

if TYPE_CHECKING:
    from dent8.witness.own_log import OwnLog
    from dent8.witness.published import HeadsReport


class Published(Result, frozen=True, kw_only=True):
    status: str  # ok, tamper or rollback
    message: str
    heads: int
    covered: int  # entries under the largest head
    public_key: str | None = None  # what checks the head that was just published


def add_witness(
    caller: Caller, url: str, key: str, *, quorum: int | None = None, monitor: str | None = None
) -> Witnessed:
    """Logs a witness, or a new key for one, accepts it on this machine and sends it the head."""
    added = Witness(_url(url), _key(key))
    monitor = monitor and _url(monitor)  # refused before anything is signed

    def change(old: Policy) -> Policy:
        others = [witness for witness in old.witnesses if witness.url != added.url]
        if any(_same_witness(witness.key, added.key) for witness in others):
            raise invalid("A witness at another URL has that name or key. Remove it first.")
        needed = max(old.quorum, 1) if quorum is None else quorum
        listed = sorted([*others, added], key=lambda witness: witness.url)
        return replace(old, witnesses=tuple(listed), quorum=_quorum(needed, len(listed)))

    change_policy(caller, change)
    return accept_witness(caller, url, monitor=monitor)


def remove_witness(caller: Caller, url: str, *, quorum: int | None = None) -> Witnessed:
    """Takes a witness out of the policy if it is there, and stops contacting it."""
    url, own = _url(url), _own(caller)

    def change(old: Policy) -> Policy:
        left = tuple(witness for witness in old.witnesses if witness.url != url)
        if quorum is None and 0 < len(left) < old.quorum:
            raise invalid(
                f"A receipt needs {old.quorum} witnesses, and {len(left)} would be left. "
                f"Add another first, or lower the quorum with `--quorum {len(left)}`."
            )
        needed = min(old.quorum, len(left)) if quorum is None else quorum
        return replace(old, witnesses=left, quorum=_quorum(needed, len(left)))

    if logged_witness(caller, url):
        change_policy(caller, change)
    else:
        _not_for_agents()
        if url not in own.accepted():
            raise _unknown(url)
    own.accept(url, None)
    return witness_report(caller.log, ask=False)


def accept_witness(caller: Caller, url: str, *, monitor: str | None = None) -> Witnessed:
    """Lets this machine contact a witness that the policy names, and sends it the head."""
    _not_for_agents()
    if (witness := logged_witness(caller, url)) is None:
        raise _unknown(url)
    _own(caller).accept(witness.url, _key(witness.key), monitor and _url(monitor))
    return send_to_witnesses(caller)


def send_to_witnesses(caller: Caller) -> Witnessed:
    """Has the head cosigned now. A write does this by itself, in the background."""
    from dent8.memory.witnessed.send import Witnesses

    with caller.log.snapshot():
        pass  # a log that does not verify is refused, and not sent
    return Witnesses(caller.log).send()


def witness_status(caller: Caller, *, ask: bool = True) -> Witnessed:
    """Each witness's verdict and lag. Without `ask`: what was last heard, with no network call."""
    return witness_report(caller.log, ask)


def publish_head(
    caller: Caller, path: str | os.PathLike[str], *, key: Signer | bytes | None = None
) -> Published:
    """Appends the signed head to a file. `key` is a signer, an HMAC secret, or the log's own."""
    from dent8.memory.witnessed.rehash import Rehashed
    from dent8.witness.own_log import origin_of
    from dent8.witness.published import HmacAnchor, publish

    with caller.log.snapshot():
        own, tree = _own(caller), Rehashed(caller.log.unchecked)
    signer = HmacAnchor(key) if isinstance(key, bytes) else key or own.signer()
    origin = origin_of(own.project)
    report = publish(Path(path), origin, tree.size, tree.root, signer, own.public_keys())
    return replace(_published(report), public_key=getattr(signer, "public_key", None))


def verify_published(
    caller: Caller, path: str | os.PathLike[str], *, keys: Sequence[str | bytes] = ()
) -> Published:
    """Holds the log against every head in a file. `keys` are public keys or HMAC secrets."""
    from dent8.memory.witnessed.rehash import Rehashed
    from dent8.witness import published
    from dent8.witness.own_log import origin_of

    own, tree = _own(caller), Rehashed(caller.log.unchecked)
    given = [published.HmacAnchor(key) if isinstance(key, bytes) else key for key in keys]
    origin, known = origin_of(own.project), given or own.public_keys()
    return _published(published.verify_published(Path(path), origin, tree.size, tree.root, known))


def logged_witness(caller: Caller, url: str) -> Witness | None:
    url = _url(url)
    with caller.log.snapshot() as snapshot:
        return next(
            (found for found in snapshot.trusted.policy.witnesses if found.url == url), None
        )


def _published(report: "HeadsReport") -> Published:
    verdict = report.verdict.value
    return Published(
        status=verdict, message=report.message, heads=report.heads, covered=report.size
    )


def _not_for_agents() -> None:
    """For the choices of witness that no signature stands behind."""
    marker = agent_marker(os.environ)
    if marker:
        message = f"{marker} marks this as an agent's shell. A person chooses whom dent8 contacts."
        raise Refused(Code.UNAUTHENTICATED_WRITE, message)


def _own(caller: Caller) -> "OwnLog":
    from dent8.witness.own_log import OwnLog

    return OwnLog(caller.project_id)


def _url(typed: str) -> str:
    from dent8.witness.transport import witness_url

    return witness_url(typed)


def _key(typed: str) -> str:
    from dent8.proof.note import Role, VerifierKey
    from dent8.proof.sshkeys import BadKey

    try:
        return str(VerifierKey.parse(typed, Role.WITNESS))
    except BadKey as fault:
        advice = "Its operator gets it from `dent8 witness key`."
        raise invalid(f"That is not a witness's key: {fault}. {advice}") from None


def _same_witness(one: str, other: str) -> bool:
    """A quorum counts one name, or one key, once."""
    left, right = one.split("+", 2), other.split("+", 2)
    return left[0] == right[0] or left[-1] == right[-1]


def _quorum(needed: int, witnesses: int) -> int:
    refusal = check_quorum(needed, witnesses)
    if refusal:
        raise Refused.of(refusal)
    return needed


def _unknown(url: str) -> Refused:
    return Refused(Code.NOT_FOUND, f"{url} is not a witness here. See `dent8 witness status`.")
