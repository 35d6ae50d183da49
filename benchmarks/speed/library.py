"""A durable write and a slot read at 10,000 facts, against LangGraph's SqliteStore."""

from random import randrange

import peers
from langgraph.store.base import PutOp
from speed.logs import TRUSTED, sentence, slot, unused
from speed.measuring import compare, medians

SIZE = 10_000
SPACE = ("project",)


def item(number):
    return SPACE, slot(number)[0], {"text": sentence(number)}


def run(logs):
    with logs.open(logs.of(SIZE - TRUSTED)) as owner, peers.langgraph(logs.folder()) as store:
        store.batch([PutOp(*item(number)) for number in range(SIZE)])
        agent = owner.signing_with(None)
        taken = medians(
            500,
            note=lambda n: agent.assert_fact(*slot(unused()), sentence(n)),
            signed=lambda n: owner.assert_fact(*slot(unused()), sentence(n)),
            put=lambda n: store.put(*item(unused())),
        )
        compare("a note, against put", taken["note"], taken["put"], 1)
        compare("a signed write, against put", taken["signed"], taken["put"], 1)
        taken = medians(
            5000,
            note=lambda n: agent.get(*slot(randrange(SIZE - TRUSTED))).value,
            trusted=lambda n: agent.get(*slot(randrange(TRUSTED), "team")).value,
            get=lambda n: store.get(SPACE, slot(randrange(SIZE))[0]).value,
        )
        compare("reading a note, against get", taken["note"], taken["get"], 1.5)
        compare("reading a trusted fact, against get", taken["trusted"], taken["get"], 1.5)
