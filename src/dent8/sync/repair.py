"""An owner puts the branch right: it then holds their trusted chain, and nothing else."""

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.errors import Code, Refused
from dent8.core.governance import grant_for_key
from dent8.keys import Signer
from dent8.log.base import ATTEMPTS
from dent8.log.snapshot import Snapshot
from dent8.sync.exchange import BranchState, Exchange
from dent8.sync.intake import offered
from dent8.sync.layout import files
from dent8.sync.log import SyncedLog
from dent8.sync.marks import Mark
from dent8.sync.salvage import salvage, stranded
from dent8.sync.share import Synced, kept_moving, report, sync
from dent8.sync.tip_check import BranchDamage


def repair(log: SyncedLog, owner: Signer, purge: bool, drop_newer: bool) -> Synced:
    """All that verifies is taken in first, and the push holds only if nobody has written since.

    With `purge`, one commit takes the place of the branch's history, erased text and all.
    """
    for _ in range(ATTEMPTS):
        with log.exchange() as exchange:
            branch_state = exchange.catch_up()
            with log.snapshot() as snapshot:
                check_owner(snapshot, owner)
            if branch_state.damage is BranchDamage.NEWER and not drop_newer:
                message = "That would drop writes of a newer dent8. Upgrade, or insist with --yes."
                raise Refused(Code.UPGRADE_REQUIRED, message)
            if not (branch_state.damage or purge):
                break
            done = _replace_tip(exchange, branch_state, owner, purge)
        if done:
            return done
    else:
        raise kept_moving()
    synced = sync(log)
    return replace(synced, received=exchange.received + synced.received)


def _replace_tip(
    exchange: Exchange, found: BranchState, owner: Signer, purge: bool
) -> Synced | None:
    local_log, branch = exchange.local_log, exchange.branch
    with local_log.snapshot() as snapshot:
        head, whole = snapshot.head, files(snapshot, range(snapshot.head.seq + 1))
        lost = stranded(snapshot, offered(branch, found.versions, 0)) if found.damage else {}
    dropped = salvage(local_log, lost.values())
    # A commit on top needs no right to force a push. But clones read the history too, which must
    # not lead one of them down the other side of a fork, or make each download a huge file.
    forked = any(seq <= head.seq for seq, _ in lost)
    rewrite = purge or forked or found.damage is BranchDamage.OVERSIZED or not found.continues
    mark = Mark.new(head.id)
    message = f"Restate trusted writes 0-{head.seq} [skip ci]\n\n{mark.line(owner)}\n"
    commit = branch.commit(whole, message, None if rewrite else found.tip, whole=True)
    if not exchange.push(commit, found.tip, head.seq + 1):
        return None
    exchange.note_repairs({mark.nonce})
    exchange.close_alarms()
    return replace(report(exchange, head.seq + 1), rewritten=rewrite, dropped=dropped)


def check_owner(snapshot: Snapshot, signer: Signer) -> None:
    grant = grant_for_key(snapshot.trusted, signer.public_key)
    if grant is None or grant.role is not ev.Role.OWNER or not grant.active(snapshot.now):
        message = "Only an owner repairs the branch. `dent8 identity list` names the owners."
        raise Refused(Code.IDENTITY_REJECTED, message)
