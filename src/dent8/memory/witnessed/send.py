"""Sends the log's head to its witnesses, and holds the log against what they have cosigned.

No lock is held while a witness is asked. Nothing that one does, or fails to do, raises.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, as_completed
from contextlib import suppress
from functools import partial
from itertools import chain
from threading import Thread
from typing import Protocol
from urllib.parse import urlsplit

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.errors import Refused
from dent8.log import tree
from dent8.log.append import Door
from dent8.log.base import Log
from dent8.memory.caller import Caller
from dent8.memory.witnessed.rehash import Rehashed
from dent8.memory.witnessed.status import ALARMS, Witnessed, WitnessStatus
from dent8.proof import merkle
from dent8.proof.checkpoint import Checkpoint, sign_checkpoint
from dent8.proof.note import Role, SignedNote, VerifierKey
from dent8.proof.sshkeys import BadKey
from dent8.store.protocol import log_size
from dent8.witness.client import Status, WitnessClient, WitnessReply
from dent8.witness.own_log import Heard, OwnLog
from dent8.witness.verdict import HeadVerdict, compare

_DOOR = Door("witness")


class Tree(Protocol):
    def size(self) -> int: ...

    def node(self, level: int, index: int) -> bytes: ...


class Indexed:
    """The tree as the index has it: quick, and of committed entries only."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def size(self) -> int:
        with self._log.stored_snapshot() as snapshot:
            return snapshot.size

    def node(self, level: int, index: int) -> bytes:
        with self._log.stored_snapshot() as snapshot:
            return tree.nodes(snapshot.reader, snapshot.reader)(level, index)


class Witnesses:
    def __init__(self, log: Log) -> None:
        self._log = log
        self.own = OwnLog(log.chain.pins.read().project)
        self._accepted = self.own.accepted()
        self._monitors = self.own.monitors()
        self._heard = self.own.heard()
        self._rehashed = Rehashed(log.unchecked)
        self._logged: dict[str, str] = {}
        self._quorum = 0
        self._readable = False
        with suppress(Refused), log.stored_snapshot() as snapshot:
            policy = snapshot.trusted.policy
            self._logged = {witness.url: witness.key for witness in policy.witnesses}
            self._quorum, self._readable = policy.quorum, True

    def send(self) -> Witnessed:
        """Has the head cosigned by each accepted witness of the policy. A fork raises an alarm."""
        if urls := [url for url in self._logged if url in self._accepted]:
            indexed = Indexed(self._log)
            # One checkpoint for all, so that their cosignatures add up to a quorum.
            first = self.signed_head(indexed)
            for url, news in _each(urls, partial(self._send, indexed, first)):
                if self.own.hear(url, news).status not in ALARMS and news.status in ALARMS:
                    self._alarm(url, news.status)
        return self.last_heard()

    def ask(self, sound: bool = True) -> Witnessed:
        """Asks every accepted witness, in the policy or not: a rollback can take the policy too.

        A log that is not known to be `sound` is never offered for cosigning.
        """
        urls = dict.fromkeys([*self._accepted, *self._heard])
        found = dict(_each(urls, partial(self._ask, may_send=sound and self._readable)))
        for url, news in found.items():
            with suppress(Refused, OSError):  # a sandbox may forbid it
                self.own.hear(url, news)
        return self._report(found, self._rehashed.size())

    def last_heard(self) -> Witnessed:
        with self._log.unchecked() as reader:
            heard = self.own.heard()
            size = log_size(reader)
        return self._report(heard, size)

    def signed_head(self, tree: Tree) -> SignedNote:
        size = tree.size()
        head = Checkpoint(self.own.key().name, size, merkle.root(size, tree.node))
        return sign_checkpoint(head, self.own.signer())

    def _send(self, indexed: Indexed, first: SignedNote, url: str) -> Heard:
        before = self._heard.get(url, Heard())
        if (kept := before.checkpoint) and _verdict(kept, indexed) is not HeadVerdict.OK:
            # The witness is shown the fork all the same, and keeps it as evidence.
            self._submit(url, indexed, first)
            return before if before.status in ALARMS else self._ask(url, may_send=False)
        news = self._submit(url, indexed, first)
        if news.status not in ALARMS or before.status in ALARMS:
            return news
        # A refusal is unsigned, and the index may be what is wrong.
        confirmed = self._ask(url, may_send=True)
        if confirmed.status != HeadVerdict.OK:
            return confirmed
        message = "It refused a log that matches what it has cosigned. Run `dent8 verify`."
        return replace(confirmed, status=Status.BAD_REPLY, message=message)

    def _ask(self, url: str, may_send: bool) -> Heard:
        kept, news = self._heard.get(url, Heard()), Heard()
        if url in self._accepted:
            own = self.own.key()
            news = self._call(url, lambda client: client.latest(own.name, [own]))
        for cosigned in (news, kept):
            if (head := cosigned.checkpoint) and (finding := _finding(head, self._rehashed)):
                return replace(cosigned, status=finding[0], message=finding[1])
        if news.status in (Status.UNKNOWN_LOG, Status.BAD_REPLY) and may_send:
            # A witness need not show its checkpoints. Then only its answer to one tells.
            news = self._submit(url, self._rehashed, self.signed_head(self._rehashed))
        return news if news.cosigned else replace(news, cosigned=kept.cosigned, time=kept.time)

    def _submit(self, url: str, tree: Tree, first: SignedNote) -> Heard:
        heads = chain([first], iter(lambda: self.signed_head(tree), None))
        prove = partial(merkle.consistency_proof, node=tree.node)
        last_size = self._heard.get(url, Heard()).size
        return self._call(url, lambda client: client.submit(heads.__next__, prove, last_size))

    def _call(self, url: str, request: Callable[[WitnessClient], WitnessReply]) -> Heard:
        try:
            # Both, since a rollback can take the policy back to a key that has been retired.
            known = {self._accepted[url], self._logged.get(url, self._accepted[url])}
            keys = [VerifierKey.parse(key, Role.WITNESS) for key in sorted(known)]
        except BadKey as fault:
            return Heard(Status.BAD_REPLY, f"Its key is unusable: {fault}. Add it again.")
        outcome = request(WitnessClient(url, keys, monitor=self._monitors.get(url)))
        if outcome.note:
            return Heard(cosigned=bytes(outcome.note).decode(), time=outcome.time)
        return Heard(outcome.status, f"It{outcome.message.removeprefix(f'the witness {url}')}.")

    def _alarm(self, url: str, status: str) -> None:
        host = re.sub("[^a-z0-9.]", "-", urlsplit(url).netloc)[:64]
        alarm = ev.Alarmed(f"witness-{status}", host)
        Caller(self._log, door=_DOOR).write(lambda builder: builder.events.append(alarm))

    def _report(self, heard: Mapping[str, Heard], size: int) -> Witnessed:
        alarming = (url for url, news in heard.items() if news.status in ALARMS)
        statuses = []
        for url in dict.fromkeys([*self._logged, *self._accepted, *alarming]):
            news = heard.get(url, Heard())
            if url not in self._accepted and news.status not in ALARMS:
                message = f"It is not contacted until you run: dent8 witness accept {url}"
                news = replace(news, status="not-accepted", message=message)
            statuses.append(
                WitnessStatus(
                    url=url,
                    status=str(news.status),
                    message=news.message,
                    in_policy=url in self._logged or not self._readable,
                    cosigned=news.size,
                    cosigned_at=news.time and news.time * 1000,
                    lag=max(size - news.size, 0),
                )
            )
        key = str(self.own.key()) if self._accepted else None
        return Witnessed(entries=size, quorum=self._quorum, log_key=key, witnesses=tuple(statuses))


def _verdict(head: Checkpoint, tree: Tree) -> HeadVerdict:
    return compare(head, tree.size(), partial(merkle.root, node=tree.node))


def _finding(head: Checkpoint, tree: Tree) -> tuple[HeadVerdict, str] | None:
    advice = "Restore a backup that has them, or accept the loss with `dent8 recover`."
    match verdict := _verdict(head, tree):
        case HeadVerdict.TAMPER:
            return verdict, f"The first {head.size:,} entries are not those it cosigned. {advice}"
        case HeadVerdict.ROLLBACK:
            return verdict, f"It cosigned {head.size:,} entries, and some are gone. {advice}"
    return None


def _each(urls: Iterable[str], call: Callable[[str], Heard]) -> Iterator[tuple[str, Heard]]:
    """All at once, so that slow witnesses do not add up, on threads that delay no exit."""

    def run(url: str, future: Future[Heard]) -> None:
        try:
            future.set_result(call(url))
        except Exception as error:
            future.set_exception(error)

    futures = {Future[Heard](): url for url in urls}
    for future, url in futures.items():
        Thread(target=run, args=(url, future), daemon=True).start()
    for future in as_completed(futures):
        yield futures[future], future.result()
