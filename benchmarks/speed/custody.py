"""The custody check of a derived write, with its parent's row read from the store."""

import statistics

from speed.logs import fill, sentence, slot, unused
from speed.measuring import compare, seconds

from dent8.core import custody
from dent8.core.authority import ROOTS, WritePath
from dent8.memory.api import caller_of

DEPTH = 10_000
PATH = WritePath.REFLECTION


def check(notes, parent):
    if custody.check_path(PATH, PATH, ROOTS) or custody.check_parents(notes, PATH, [parent]):
        raise SystemExit("The chain is broken, so its time would mean nothing.")


def run(logs):
    with logs.open(logs.of(0)) as owner:
        agent = owner.signing_with(None)
        chain = [agent.assert_fact(*slot(unused()), "The root").fact_id]

        def derive(number, parent):
            return agent.derive(*slot(unused()), sentence(number), basis=[parent]).fact_id

        fill(agent, DEPTH - 1, lambda number: chain.append(derive(number, chain[-1])))
        for depth in (1, DEPTH):
            checks, writes = [], []
            for number in range(300):
                with caller_of(agent).log.writing() as transaction:
                    checks.append(seconds(check, transaction.snapshot.notes, chain[depth - 1]))
                writes.append(seconds(derive, number, chain[depth - 1]))
            taken = map(statistics.median, (checks, writes))
            compare(f"the check at depth {depth:,}, against the write", *taken, 0.04)
