"""`Memory`: the library's face, with one method for each operation.

An operation is a plain function whose first argument is a `Caller`: an open log, with a key or
none, and the door that it was reached through. A `Memory` keeps its caller to itself and hands it
to the function of the same name, so no method here decides anything.

The reads are imported at the top. Each of the other operations is imported by its method, because
every command loads this file and needs one of them at most.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack, cast

from msgspec.structs import replace

from dent8.memory import mine, read
from dent8.memory.caller import Announcer, Caller, Watch

if TYPE_CHECKING:
    from dent8.core.body import Evidence
    from dent8.core.policy import Policy
    from dent8.home import Location
    from dent8.keys import Signer
    from dent8.log.walk import Progress
    from dent8.memory.arguments import Span, When
    from dent8.memory.check.audit import Audit
    from dent8.memory.check.each_source import Reliances
    from dent8.memory.check.verify import Verification
    from dent8.memory.check.whatif import WhatIf
    from dent8.memory.context import Brief
    from dent8.memory.details import Details, ScopeDetails
    from dent8.memory.erasure.erase import Erasure
    from dent8.memory.govern.identity import Enrolled, Identities, Identity, SignedWrites
    from dent8.memory.govern.policy import Given, PolicyChanged
    from dent8.memory.govern.revoke import Revocation
    from dent8.memory.govern.tokens import NewToken, Tokens
    from dent8.memory.govern.upgrade import Notify, Upgrade
    from dent8.memory.history import History
    from dent8.memory.post.items import LetterItem
    from dent8.memory.recover import Recovery
    from dent8.memory.results import (
        ClosePairs,
        Conflicts,
        Effects,
        Held,
        Listing,
        Receipt,
        Replay,
        Written,
    )
    from dent8.memory.review.cascade import Cascade, Graph, Isolated
    from dent8.memory.review.decide import Ids, Judged
    from dent8.memory.review.files import FileItem, FilesOf, InstructionFiles
    from dent8.memory.review.inbox import Inbox, Item
    from dent8.memory.review.keeping import Kept
    from dent8.memory.review.letters import Sent
    from dent8.memory.review.undo import Undone
    from dent8.memory.review.withdrawing import Withdrawn
    from dent8.memory.rules import Rules, RulesChecked
    from dent8.memory.scoping import Rescoped
    from dent8.memory.transfer.backup import Copied
    from dent8.memory.transfer.capture import Captured
    from dent8.memory.transfer.jsonl import Input
    from dent8.memory.witnessed.operations import Published
    from dent8.memory.witnessed.proved import Proved
    from dent8.memory.witnessed.status import Witnessed
    from dent8.memory.write import Basis

Method = TypeVar("Method", bound=Callable[..., object])


def _counts_refusals(method: Method) -> Method:
    """An operation may refuse before it comes to a write, and that leaves no entry either."""
    # To these, `source` is whom they act on.
    names_writer = method.__name__ not in (
        "quarantine_from",
        "grant",
        "rotate",
        "revoke",
        "create_token",
    )

    @wraps(method)
    def counted(self: Memory, *args: Any, **kwargs: Any) -> object:
        with self._caller.counting_refusals(kwargs.get("source") if names_writer else None):
            return method(self, *args, **kwargs)

    return cast(Method, counted)


class Memory:
    """One project's memory. `dent8.open` makes one. Threads may share it."""

    def __init__(self, caller: Caller, files_of: FilesOf | None = None) -> None:
        self._caller = caller
        self._files_of = files_of

    @property
    def project_id(self) -> str:
        """The hash of the project's first write."""
        return self._caller.project_id

    @property
    def location(self) -> Location | None:
        """The checkout that it was opened from, if any."""
        return self._caller.location

    @property
    def root(self) -> str | None:
        """The top folder of that checkout, whose files facts may cite."""
        return self._caller.root

    @property
    def signer(self) -> Signer | None:
        """The key that signs its writes. With none, every write is a note."""
        return self._caller.signer

    def signing_with(self, signer: Signer | None) -> Memory:
        """The same open memory, under another key or none."""
        return Memory(self._caller.signing_with(signer), self._files_of)

    def announcing(
        self, show: Callable[[Effects], None], ask: Callable[[Effects], None] | None = None
    ) -> Memory:
        """The same open memory. Before each signed write, `show` is given what it will do.

        `show` must not wait. `ask` is called ahead of it, and may wait, or raise to stop the write.
        """
        return Memory(self._caller.announcing(Announcer(show, ask)), self._files_of)

    def close(self) -> None:
        """Closes the store, also for each `Memory` that `signing_with` gave."""
        self._caller.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    # Stating facts

    @_counts_refusals
    def assert_fact(
        self, subject: str, predicate: str, value: object, **details: Unpack[Details]
    ) -> Written:
        """States a fact. A string is text; any other value is stored as JSON."""
        from dent8.memory import write

        return write.assert_fact(self._caller, subject, predicate, value, **details)

    @_counts_refusals
    def supersede(
        self,
        subject: str,
        predicate: str,
        value: object,
        *,
        replaces: str | None = None,
        **details: Unpack[Details],
    ) -> Written:
        """Replaces what a slot holds. With `replaces`, only if that fact still holds it."""
        from dent8.memory import write

        return write.supersede(
            self._caller, subject, predicate, value, replaces=replaces, **details
        )

    @_counts_refusals
    def contradict(
        self, subject: str, predicate: str, value: object, **details: Unpack[Details]
    ) -> Written:
        """Disputes what a slot holds, and keeps both sides."""
        from dent8.memory import write

        return write.contradict(self._caller, subject, predicate, value, **details)

    @_counts_refusals
    def derive(
        self,
        subject: str,
        predicate: str,
        value: object,
        *,
        basis: Sequence[Basis],
        **details: Unpack[Details],
    ) -> Written:
        """States a fact that rests on others, each given as (subject, predicate) or as an id."""
        from dent8.memory import write

        return write.derive(self._caller, subject, predicate, value, basis=basis, **details)

    @_counts_refusals
    def remember(
        self,
        text: str,
        *,
        subject: str | None = None,
        predicate: str | None = None,
        basis: Sequence[Basis] = (),
        replaces: str | None = None,
        related: bool = False,
        **details: Unpack[Details],
    ) -> Written:
        """Keeps a sentence under an opaque name. The result lists facts in similar words.

        `subject` and `predicate` give it a name instead, and `basis` is as for `derive`.
        With `related` it also lists the nearest decisions, which takes a search once it is stored.
        """
        from dent8.memory import write

        return write.remember(
            self._caller,
            text,
            subject=subject,
            predicate=predicate,
            basis=basis,
            replaces=replaces,
            related=related,
            **details,
        )

    # Backing and closing facts

    @_counts_refusals
    def reinforce(
        self,
        subject: str,
        predicate: str | None = None,
        *,
        evidence: Sequence[Evidence] = (),
        reason: str | None = None,
        authority: str | None = None,
        source: str | None = None,
    ) -> Written:
        """Backs what a slot holds. From an equal, it also renews a stale or flagged fact."""
        from dent8.memory import revise

        return revise.reinforce(
            self._caller,
            subject,
            predicate,
            evidence=evidence,
            reason=reason,
            authority=authority,
            source=source,
        )

    @_counts_refusals
    def retract(
        self,
        subject: str,
        predicate: str | None = None,
        *,
        reason: str | None = None,
        authority: str | None = None,
        source: str | None = None,
    ) -> Written:
        """Withdraws what a slot holds, or one fact. Its value cannot come back from lower down."""
        from dent8.memory import revise

        return revise.retract(
            self._caller, subject, predicate, reason=reason, authority=authority, source=source
        )

    @_counts_refusals
    def forget(
        self,
        what: str,
        *,
        reason: str | None = None,
        authority: str | None = None,
        source: str | None = None,
    ) -> Written:
        """Retracts the fact with an id, or the only one that has all of some words.

        If the words could mean another fact too, it raises with a list of them and changes nothing.
        """
        from dent8.memory import meant

        return meant.forget(self._caller, what, reason=reason, authority=authority, source=source)

    @_counts_refusals
    def expire(
        self,
        subject: str,
        predicate: str | None = None,
        *,
        reason: str | None = None,
        authority: str | None = None,
        source: str | None = None,
    ) -> Written:
        """Closes what a slot holds, or one fact, because its time is over. Its value may return."""
        from dent8.memory import revise

        return revise.expire(
            self._caller, subject, predicate, reason=reason, authority=authority, source=source
        )

    @_counts_refusals
    def scope(
        self,
        ids: str | Sequence[str],
        *,
        authority: str | None = None,
        **where: Unpack[ScopeDetails],
    ) -> Rescoped:
        """Changes where decisions apply, under one signature. Each keeps its id."""
        from dent8.memory.scoping import scope

        return scope(self._caller, ids, authority=authority, **where)

    def rules(self) -> Rules:
        """The decisions whose patterns stop agents' calls, and how often each has here."""
        from dent8.memory.rules import rules

        return rules(self._caller)

    def check_rules(self, since: str) -> RulesChecked:
        """Holds the files that changed since a commit against the team's `edit:` patterns."""
        from dent8.memory.rules import check_rules

        return check_rules(self._caller, since)

    def used_in_decision(
        self,
        subject: str,
        predicate: str | None = None,
        *,
        decision: str,
        source: str | None = None,
    ) -> Written:
        """Records that a fact bore on a decision. It changes nothing that is believed."""
        from dent8.memory import revise

        return revise.used_in_decision(
            self._caller, subject, predicate, decision=decision, source=source
        )

    def record_retrieval(self, fact_ids: Sequence[str], purpose: str) -> None:
        """Records that facts were handed to a reader."""
        from dent8.memory import revise

        revise.record_retrieval(self._caller, fact_ids, purpose)

    # Reading

    def get(self, subject: str, predicate: str) -> Held | None:
        """What a slot holds now, if anything. `explain` adds its rivals, citations and custody."""
        return read.get(self._caller, subject, predicate)

    def explain(
        self,
        subject: str,
        predicate: str | None = None,
        *,
        as_of: When | None = None,
        valid_at: When | None = None,
    ) -> Receipt:
        """What a slot holds, or the fact with an id, and whether it can be trusted."""
        return mine.from_either(
            self._caller,
            lambda caller: read.explain(caller, subject, predicate, as_of=as_of, valid_at=valid_at),
        )

    def replay(
        self,
        subject: str,
        predicate: str | None = None,
        *,
        as_of: When | None = None,
        valid_at: When | None = None,
        limit: int = 1000,
    ) -> Replay:
        """A slot's history, oldest first. Past `limit` events, the newest."""
        return mine.from_either(
            self._caller,
            lambda caller: read.replay(
                caller, subject, predicate, as_of=as_of, valid_at=valid_at, limit=limit
            ),
        )

    def facts(
        self,
        *,
        kind: str | None = None,
        key: str | None = None,
        predicate: str | None = None,
        only: Literal["trusted", "note"] | None = None,
        include_closed: bool = False,
        include_diagnostics: bool = False,
        left_out: bool = False,
        session: str | None = None,
        source: str | None = None,
        host: str | None = None,
        since: When | None = None,
        as_of: When | None = None,
        valid_at: When | None = None,
        limit: int = 1000,
        after: str | None = None,
    ) -> Listing:
        """The believed facts by subject and predicate: the trusted ones, and then the notes.

        With `left_out`, only the decisions that the brief has no room for, in the brief's order.
        `session`, `source` and `host` also find the decisions that were approved from there.
        """
        return read.facts(
            self._caller,
            kind=kind,
            key=key,
            predicate=predicate,
            only=only,
            include_closed=include_closed,
            include_diagnostics=include_diagnostics,
            left_out=left_out,
            session=session,
            source=source,
            host=host,
            since=since,
            as_of=as_of,
            valid_at=valid_at,
            limit=limit,
            after=after,
        )

    def conflicts(
        self, *, as_of: When | None = None, valid_at: When | None = None, limit: int = 1000
    ) -> Conflicts:
        """The slots in dispute, each with its holder and then its rivals."""
        return read.conflicts(self._caller, as_of=as_of, valid_at=valid_at, limit=limit)

    def close_pairs(
        self, *, limit: int = 20, as_of: When | None = None, valid_at: When | None = None
    ) -> ClosePairs:
        """The closest pairs of decisions, for a person to settle. Nearness proves no conflict."""
        from dent8.memory.search.related import close_pairs

        return close_pairs(self._caller, limit=limit, as_of=as_of, valid_at=valid_at)

    def search(
        self,
        query: str = "",
        *,
        limit: int = 10,
        subject: str | None = None,
        path: str | None = None,
        include_stale: bool = False,
        as_of: When | None = None,
        valid_at: When | None = None,
    ) -> Listing:
        """Up to `limit` of each: team decisions, then personal facts, then notes.

        The query is a question, some words, or an id, a subject or a path. It may be left out if
        `subject` or `path` is given. Expired facts are left out, but for `include_stale`.
        """
        from dent8.memory.search.finding import Asked
        from dent8.memory.search.naming import RepositoryPath

        if isinstance(path, str) and os.path.isabs(path):
            path = RepositoryPath(path, self.root).name  # personal memory has no root
        asked = Asked(limit, subject, path, include_stale, as_of, valid_at)
        return mine.search(self._caller, query, asked)

    def context(
        self,
        *,
        kind: str | None = None,
        key: str | None = None,
        predicate: str | None = None,
        include_stale: bool = False,
        as_of: When | None = None,
        valid_at: When | None = None,
        record: bool = False,
        purpose: str = "context-pack",
        prompt: str | None = None,
        path: str | Sequence[str] | None = None,
        command: str | None = None,
        client: str | None = None,
    ) -> Brief:
        """The brief, and then what a prompt, some files and a command would add to it.

        With `record`, the log notes each fact that it holds as retrieved.
        """
        from dent8.memory.context import context

        files = self._files() if client else None
        return context(
            self._caller,
            kind=kind,
            key=key,
            predicate=predicate,
            include_stale=include_stale,
            as_of=as_of,
            valid_at=valid_at,
            record=record,
            purpose=purpose,
            prompt=prompt,
            path=path,
            command=command,
            client=client,
            loads=partial(files.loaded_by, client) if files and client else None,
        )

    # Review

    def inbox(
        self,
        *,
        kind: str | None = None,
        limit: int = 100,
        after: str | None = None,
        grouped: bool = False,
    ) -> Inbox:
        """What waits for review: instruction files in `files`, and a page of the rest in `items`.

        Within a kind, signed items come first, and then the oldest. With `grouped`, the page's
        related notes follow one another.
        """
        from dent8.memory.review.operations import inbox

        return inbox(
            self._caller, self._files(), kind=kind, limit=limit, after=after, grouped=grouped
        )

    def inbox_item(
        self, item_id: str, **where: Unpack[ScopeDetails]
    ) -> Item | FileItem | LetterItem:
        """One item as it stands now. Its `similar` lists notes too, which a page leaves out.

        With a scope, it is shown as `approve` with that scope would sign it.
        """
        from dent8.memory.review.operations import inbox_item

        return inbox_item(self._caller, self._files(), item_id, where)

    def waiting(self) -> dict[str, int]:
        """How many items of each kind wait, as in the inbox's `waiting`."""
        from dent8.memory.review.operations import waiting

        return waiting(self._caller, self._files())

    @_counts_refusals
    def approve(
        self,
        ids: Ids,
        value: object = None,
        *,
        authority: str | None = None,
        replaces: str | None = None,
        reason: str | None = None,
        **where: Unpack[ScopeDetails],
    ) -> Judged:
        """Signs what these items say or ask, in one write. `value` is an edit of a single item.

        `replaces` is the id of a decision that a single note is to take the place of.
        A changed file is sealed, and a proposed edit is applied.
        Give `item.shown` in place of an id to be refused unless the item is still as it was shown.
        """
        from dent8.memory.review.operations import approve

        caller, files = self._caller, self._files()
        return approve(
            caller,
            files,
            ids,
            value,
            authority=authority,
            where=where,
            replaces=replaces,
            reason=reason,
        )

    @_counts_refusals
    def reject(
        self, ids: Ids, *, authority: str | None = None, reason: str | None = None
    ) -> Judged:
        """Closes these items. A rejected value cannot come back as a note; a stale fact expires.

        A changed file is restored, and a copy of it kept.
        With no key it closes notes alone, and bars nothing. A `reason` is for a teammate who sent
        it.
        """
        from dent8.memory.review.operations import reject

        return reject(self._caller, self._files(), ids, authority=authority, reason=reason)

    @_counts_refusals
    def share(self, note_id: str) -> Sent:
        """Sends a note to the teammates who could make it a decision."""
        from dent8.memory.review.letters import share

        return share(self._caller, note_id)

    def log(
        self,
        *,
        since: When | None = None,
        source: str | None = None,
        path: str | None = None,
        limit: int = 50,
        before: int | None = None,
    ) -> History:
        """Who changed what, newest first. `source` is a writer or an approver.

        For the next page, pass the last write's `seq` as `before`.
        """
        from dent8.memory.history import log

        return log(self._caller, since=since, source=source, path=path, limit=limit, before=before)

    @_counts_refusals
    def keep(self, ids: Ids) -> Kept:
        """Lets notes through to this machine's agents, as `local` notes and not as decisions."""
        from dent8.memory.review import keeping

        return keeping.keep(self._caller, ids)

    def leave(self, ids: Ids) -> Judged:
        """Leaves decisions as they are, until another of their branches has come and ended.

        Only this clone is told so. Nothing is signed.
        """
        from dent8.memory.review.decide import leave

        return leave(self._caller, ids)

    def undo(self) -> Undone:
        """Takes back the last verdict that was given on this machine."""
        from dent8.memory.review.undo import undo

        return undo(self._caller)

    def _files(self) -> InstructionFiles | None:
        if self._files_of is None or self._caller.location is None:
            return None
        return self._files_of(self._caller)

    # Removing

    def dependants(
        self,
        subject: str,
        predicate: str | None = None,
        *,
        authority: str | None = None,
        limit: int = 100,
    ) -> Graph:
        """What rests on a fact, and what a retraction would do to each.

        With no key, as if at high.
        """
        from dent8.memory.review.cascade import dependants

        return dependants(self._caller, subject, predicate, authority=authority, limit=limit)

    @_counts_refusals
    def retract_cascade(
        self,
        subject: str,
        predicate: str | None = None,
        *,
        dry_run: bool = False,
        previewed: Collection[str] | None = None,
        reason: str | None = None,
        authority: str | None = None,
        source: str | None = None,
    ) -> Cascade:
        """Retracts a fact and all that rests on it. What outranks the writer is flagged instead.

        With `previewed`, the `retracted` of a dry run, it refuses to retract anything else.
        """
        from dent8.memory.review.cascade import retract_cascade

        return retract_cascade(
            self._caller,
            subject,
            predicate,
            dry_run=dry_run,
            previewed=previewed,
            reason=reason,
            authority=authority,
            source=source,
        )

    @_counts_refusals
    def quarantine(
        self,
        subject: str,
        predicate: str | None = None,
        *,
        reason: str | None = None,
        authority: str | None = None,
    ) -> Isolated:
        """Takes a fact and its whole subtree out of use. What outranks the signer is flagged."""
        from dent8.memory.review.cascade import quarantine

        return quarantine(self._caller, subject, predicate, reason=reason, authority=authority)

    @_counts_refusals
    def quarantine_from(
        self,
        *,
        session: str | None = None,
        host: str | None = None,
        retract: bool = False,
        dry_run: bool = False,
        previewed: Collection[str] | None = None,
        reason: str | None = None,
        authority: str | None = None,
    ) -> Withdrawn:
        """Quarantines every note from one session, or written after one host was read.

        It lists the decisions that were approved or derived from those. With `retract` they go too.
        Given `previewed`, the `ids` of a dry run, it refuses to reach further.
        """
        from dent8.memory.review.withdrawing import quarantine_from

        return quarantine_from(
            self._caller,
            session=session,
            host=host,
            retract=retract,
            dry_run=dry_run,
            previewed=previewed,
            reason=reason,
            authority=authority,
        )

    @_counts_refusals
    def erase(
        self,
        subject: str,
        predicate: str | None = None,
        *,
        dry_run: bool = False,
        authority: str | None = None,
        previewed: Collection[str] | None = None,
        from_file: bool = False,
    ) -> Erasure:
        """Destroys a value with its copies and earlier wordings, or every value that a slot held.

        Given `previewed`, the `erased` of a dry run, it refuses to reach further.
        For what is erased already, it clears this machine's files, which takes no signature.
        With `from_file`, an imported rule is also deleted from the files that hold it.
        """
        from dent8.memory.erasure.erase import erase

        return erase(
            self._caller,
            subject,
            predicate,
            dry_run=dry_run,
            authority=authority,
            previewed=previewed,
            from_file=from_file,
        )

    # Keys, policy and tokens

    def grants(self) -> Identities:
        """Every source that is or was enrolled."""
        from dent8.memory.govern.identity import grants

        return grants(self._caller)

    def whoami(self) -> Identity:
        """The grant that the signer's key holds. It is refused if none is in force."""
        from dent8.memory.govern.identity import whoami

        return whoami(self._caller)

    @_counts_refusals
    def grant(
        self,
        source: str,
        public_key: str | None = None,
        *,
        max_authority: str | None = None,
        scope: str | Sequence[str] | None = None,
        expires_at: When | None = None,
        owner: bool | None = None,
        ci: bool | None = None,
        confirm: Callable[[Enrolled], bool] | None = None,
    ) -> Enrolled:
        """Enrols a key, given as its OpenSSH line, or changes the named terms of a source's grant.

        `scope="*"`, `expires_at="never"`, `owner=False` and `ci=False` clear a term. If the change
        widens the grant, `confirm` is shown the result first, and nothing is signed unless it
        agrees.
        """
        from dent8.memory.govern.identity import grant

        return grant(
            self._caller,
            source,
            public_key,
            max_authority=max_authority,
            scope=scope,
            expires_at=expires_at,
            owner=owner,
            ci=ci,
            confirm=confirm,
        )

    @_counts_refusals
    def rotate(self, new_key: Signer | str, source: str | None = None) -> Enrolled:
        """Moves a source, by default the signer's own, to a new key. Its facts and grant stay."""
        from dent8.memory.govern.identity import rotate

        return rotate(self._caller, new_key, source)

    @_counts_refusals
    def revoke(
        self,
        source: str,
        *,
        compromised: bool = False,
        last_good: When | None = None,
        new_key: Signer | str | None = None,
        dry_run: bool = False,
    ) -> Revocation:
        """Ends a grant. If the key is compromised, also undoes what it did after `last_good`.

        That is the id of a trusted write or fact, a time, or "none". With `new_key` the source goes
        on under that key, which is how a sole owner replaces a stolen one.
        """
        from dent8.memory.govern.revoke import revoke

        return revoke(
            self._caller,
            source,
            compromised=compromised,
            last_good=last_good,
            new_key=new_key,
            dry_run=dry_run,
        )

    def signed_writes(self, source: str | None = None, *, limit: int = 50) -> SignedWrites:
        """A source's trusted writes, or everyone's, to find a stolen key's last good one."""
        from dent8.memory.govern.identity import signed_writes

        return signed_writes(self._caller, source, limit=limit)

    def policy(self) -> Policy:
        """The policy at the head of the trusted chain. Durations are in milliseconds."""
        from dent8.memory.govern.policy import policy

        return policy(self._caller)

    def add_recovery_key(self, public_key: str) -> Enrolled:
        """Enrols a key that can replace every owner, while there is none. Every owner must sign."""
        from dent8.memory.govern.identity import add_recovery_key

        return add_recovery_key(self._caller, public_key)

    @_counts_refusals
    def set_policy(
        self,
        name: str,
        value: Given,
        *,
        predicate: str | None = None,
        kind: str | None = None,
        subject: str | Sequence[str] | None = None,
        path: str | Sequence[str] | None = None,
    ) -> PolicyChanged:
        """Sets one of `SETTINGS`; with a predicate, one of `RULE_SETTINGS`."""
        from dent8.memory.govern.policy import set_policy

        return set_policy(
            self._caller, name, value, predicate=predicate, kind=kind, subject=subject, path=path
        )

    @_counts_refusals
    def remove_rule(self, predicate: str, *, kind: str | None = None) -> PolicyChanged:
        """Removes the rule for a predicate, so that the defaults apply to it again."""
        from dent8.memory.govern.policy import remove_rule

        return remove_rule(self._caller, predicate, kind=kind)

    @_counts_refusals
    def create_token(
        self, source: str, *, read_only: bool | None = None, ttl: Span | None = None
    ) -> NewToken:
        """Lets a source read this project through a server and, unless `read_only`, write notes.

        A term that is not named is that of the source's last token. A first one writes, and lasts.
        """
        from dent8.memory.govern.tokens import create_token

        return create_token(self._caller, source, read_only=read_only, ttl=ttl)

    def list_tokens(self) -> Tokens:
        """The tokens that a server would accept now, oldest first."""
        from dent8.memory.govern.tokens import list_tokens

        return list_tokens(self._caller)

    @_counts_refusals
    def revoke_token(self, which: str) -> Tokens:
        """Ends the token with an id, or every token of a source."""
        from dent8.memory.govern.tokens import revoke_token

        return revoke_token(self._caller, which)

    @_counts_refusals
    def recover(self, *, notify: Notify | None = None) -> Recovery:
        """Signs for the loss, or follows the owner who has. The pin moves only after that.

        In a log that is dated over a day ahead, it sets the time back instead. `notify` is first
        told what that means for teammates, and may raise to stop it.
        """
        from dent8.memory.recover import recover

        return recover(self._caller, notify=notify)

    @_counts_refusals
    def upgrade(self, *, notify: Notify | None = None) -> Upgrade:
        """Moves a project that an earlier release founded to the newest format. It needs an owner.

        `notify` is first told what that means for teammates, and may raise to stop it.
        """
        from dent8.memory.govern.upgrade import upgrade

        return upgrade(self._caller, notify=notify)

    # Checking

    def whatif(
        self,
        subject: str | None = None,
        predicate: str | None = None,
        *,
        distrust: str | Sequence[str] = (),
        authority_floor: str | None = None,
        confidence_floor: int | None = None,
        limit: int = 100,
        progress: Progress | None = None,
    ) -> WhatIf:
        """Folds the log again without some writes, and compares. Nothing is changed."""
        from dent8.memory.check.whatif import whatif

        return whatif(
            self._caller,
            subject,
            predicate,
            distrust=distrust,
            authority_floor=authority_floor,
            confidence_floor=confidence_floor,
            limit=limit,
            progress=progress,
        )

    def each_source(self, *, limit: int = 5) -> Reliances:
        """For every source, how much rests on it, with up to `limit` of the facts.

        It follows the derivation edges once for all sources, where `whatif` would fold once for
        each.
        """
        from dent8.memory.check.each_source import each_source

        return each_source(self._caller, limit=limit)

    def audit(self, file: Input) -> Audit:
        """Holds JSON Lines (`id`, `write_path`, `derived_from`, `value`) against the log."""
        from dent8.memory.check.audit import audit

        return audit(self._caller, file)

    def verify(
        self, *, repair: bool = False, new: bool = False, progress: Progress | None = None
    ) -> Verification:
        """Checks every hash, signature, grant, verdict and index.

        `repair` rebuilds the indexes first. Nothing repairs the log itself. The witnesses that this
        machine has accepted are asked too. `new` checks only what was added since this machine
        last verified, and `not_rechecked` in the result names what that leaves out.
        """
        from dent8.memory.check.verify import verify

        return verify(self._caller, repair=repair, new=new, progress=progress)

    # Moving data in and out

    def capture(
        self,
        file: Input = "-",
        *,
        consume: bool = False,
        keep_failed: bool = False,
        authority: str | None = None,
        source: str | None = None,
    ) -> Captured:
        """Writes each line of a file. With `consume`, a line leaves the file once it is durable."""
        from dent8.memory.transfer.capture import capture

        return capture(
            self._caller,
            file,
            consume=consume,
            keep_failed=keep_failed,
            authority=authority,
            source=source,
        )

    def backup(
        self,
        path: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> Copied:
        """Writes the whole log, as it stood at one moment, to a file.

        Other processes go on writing.
        """
        from dent8.memory.transfer.backup import backup

        return backup(self._caller, path, overwrite=overwrite, progress=progress)

    def export(
        self,
        path: str | os.PathLike[str],
        format: str,
        *,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> Copied:
        """Writes every event for other tools to read, as `parquet`, `jsonl` or `prov`."""
        from dent8.memory.transfer.backup import export

        return export(self._caller, path, format, overwrite=overwrite, progress=progress)

    # Witnesses

    def add_witness(
        self, url: str, key: str, *, quorum: int | None = None, monitor: str | None = None
    ) -> Witnessed:
        """Logs a witness, or a new key for one, accepts it here and sends it the head.

        `monitor` is the URL under which it shows its checkpoints, if that is not `url`.
        """
        from dent8.memory.witnessed.operations import add_witness

        return add_witness(self._caller, url, key, quorum=quorum, monitor=monitor)

    def remove_witness(self, url: str, *, quorum: int | None = None) -> Witnessed:
        """Takes a witness out of the policy if it is there, and stops contacting it."""
        from dent8.memory.witnessed.operations import remove_witness

        return remove_witness(self._caller, url, quorum=quorum)

    def accept_witness(self, url: str, *, monitor: str | None = None) -> Witnessed:
        """Lets this machine contact a witness that the policy names, and sends it the head."""
        from dent8.memory.witnessed.operations import accept_witness

        return accept_witness(self._caller, url, monitor=monitor)

    def send_to_witnesses(self) -> Witnessed:
        """Has the head cosigned now. A write does this by itself, in the background."""
        from dent8.memory.witnessed.operations import send_to_witnesses

        return send_to_witnesses(self._caller)

    def witness_status(self, *, ask: bool = True) -> Witnessed:
        """Each witness's verdict and lag.

        Without `ask`: what was last heard, with no network call.
        """
        from dent8.memory.witnessed.operations import witness_status

        return witness_status(self._caller, ask=ask)

    def publish_head(
        self, path: str | os.PathLike[str], *, key: Signer | bytes | None = None
    ) -> Published:
        """Appends the signed head to a file.

        `key` is a signer, an HMAC secret, or the log's own.
        """
        from dent8.memory.witnessed.operations import publish_head

        return publish_head(self._caller, path, key=key)

    def verify_published(
        self, path: str | os.PathLike[str], *, keys: Sequence[str | bytes] = ()
    ) -> Published:
        """Holds the log against every head in a file. `keys` are public keys or HMAC secrets."""
        from dent8.memory.witnessed.operations import verify_published

        return verify_published(self._caller, path, keys=keys)

    def prove(
        self, fact_id: str, path: str | os.PathLike[str] | None = None, *, overwrite: bool = False
    ) -> Proved:
        """Writes a receipt, by default to a file named after the fact.

        It asks the witnesses first.
        """
        from dent8.memory.witnessed.prove import prove

        return prove(self._caller, fact_id, path, overwrite=overwrite)


def caller_of(memory: Memory) -> Caller:
    """For dent8's own operations that are no methods, such as those on files and the adapters."""
    return memory._caller


def in_session(memory: Memory, watch: Watch) -> Memory:
    """The same open memory, as the agent of one session uses it."""
    return Memory(memory._caller.watched(watch), memory._files_of)


def for_agents(memory: Memory) -> Memory:
    """The same open memory, for a framework whose reads all go to a model."""
    caller = memory._caller
    return Memory(caller.through(replace(caller.door, for_agents=True)), memory._files_of)
