"""A signer's decision that could not be pushed to the team's branch.

A team's trusted writes are put in order by that branch, so one that has not reached it is no part
of the chain. It waits among the notes as a proposal, which only a signer could have made.
"""

from dent8.core import events as ev
from dent8.core.body import Body, Evidence
from dent8.core.errors import Code
from dent8.core.fact import Fact

_REPLACES = "dent8:replaces:"


def waits_to_be_pushed(fact: Fact) -> bool:
    """Whether it is a signer's own decision, which is a proposal only for want of a push."""
    put_forward = fact.set_aside is not None and fact.set_aside.cause == Code.AWAITING_REVIEW
    return put_forward and fact.authority.trusted


def target_mark(fact_id: str) -> Evidence:
    """Names what an unpushed decision replaces. Format 1 allows no supersession in a proposal."""
    return Evidence(ev.EvidenceKind.USER_STATEMENT, _REPLACES + fact_id)


def is_target_mark(item: Evidence) -> bool:
    return item.locator.startswith(_REPLACES)


def marked_target(fact: Fact, body: Body | None) -> str | None:
    """The mark counts only under a signature, so a note cannot aim its approval at a fact."""
    if body is None or not waits_to_be_pushed(fact):
        return None
    for item in reversed(body.evidence):
        if is_target_mark(item):
            return item.locator.removeprefix(_REPLACES)
    return None
