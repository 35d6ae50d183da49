"""Awkward logs, each at two sizes a factor of ten apart. Quadratic work gives a ratio of 10."""

import contextlib

from speed.logs import fill, sentence, slot
from speed.measuring import compare, seconds

import dent8

SLOT = ("repo:shop", "database")


def proposal(agent, number):
    with contextlib.suppress(dent8.Refused):
        agent.supersede(*SLOT, sentence(number))


def whole_inbox(owner):
    page = owner.inbox(limit=1000)
    ids = [item.id for item in page.items]
    while page.next:
        page = owner.inbox(limit=1000, after=page.next)
        ids += (item.id for item in page.items)
    owner.reject(ids)


def close_the_slot(owner):
    owner.inbox()
    owner.supersede(*SLOT, "sqlite")


# The share of the largest log, one write, and what a person does with them all.
SHAPES = {
    "events in one slot": (
        10,
        lambda agent, n: agent.supersede("repo:shop", "cache", sentence(n)),
        lambda owner: (
            owner.replay("repo:shop", "cache"),
            owner.explain("repo:shop", "cache", as_of="now"),
        ),
    ),
    "rivals": (100, lambda agent, n: agent.contradict(*SLOT, sentence(n)), close_the_slot),
    "proposals": (100, proposal, close_the_slot),
    "audits of one fact": (
        10,
        lambda agent, n: agent.record_retrieval([agent.get(*SLOT).fact_id], "a task"),
        lambda owner: owner.replay(*SLOT),
    ),
    "items in review": (
        100,
        lambda agent, n: agent.assert_fact(*slot(n), sentence(n)),
        whole_inbox,
    ),
}


def measure(logs, count, write, settle):
    with logs.open(logs.empty()) as owner:
        owner.assert_fact(*SLOT, "postgres")
        agent = owner.signing_with(None)

        def use():
            owner.explain(*SLOT), owner.context(), owner.conflicts(), owner.search("port")
            settle(owner)

        return seconds(fill, agent, count, lambda n: write(agent, n)), seconds(use)


def run(logs):
    for name, (share, *work) in SHAPES.items():
        count = logs.largest // share
        small, large = measure(logs, count // 10, *work), measure(logs, count, *work)
        for what, short, long in zip(("writing", "using"), small, large, strict=True):
            compare(f"{what} {count:,} {name}, against 10 tenths", long, 10 * short, 2)
