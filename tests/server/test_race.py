"""Two servers on one database, and 16 clients on shared slots. `make test-race` runs it in full."""

import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from support.server import Hosted, Server

from dent8 import Memory, Refused
from dent8.core.fact import Fact
from dent8.core.state import Table
from dent8.keys import load_signer
from dent8.memory.api import caller_of
from dent8.memory.caller import Caller
from dent8.project.logs import open_log
from dent8.remote.connection import ServerConnection
from dent8.remote.log import RemoteLog
from dent8.trusted.pin import HeldPin, Pin

WRITES = int(os.environ.get("PYTEST_RACE_WRITES", "150"))
CLIENTS, SIGNERS, SLOTS = 16, 4, 8
# Any other refusal is a failure of the test.
OUTAGE = {"store-unreachable", "commit-failed", "rejected", "store-locked"}
LOST_RACE = {"write-conflict"}


class Race:
    def __init__(self, hosted, servers):
        self.servers, self.project = servers, hosted.project
        self.token, self.signer = hosted.token(), load_signer(hosted.repo.key)
        self.acknowledged, self.proposals, self.refusals = {}, {}, []
        self.over = threading.Event()

    def client(self, number):
        """It has a pin of its own, and goes to the other server when one fails it."""
        pins, chance = HeldPin(Pin.of_founding(self.project)), random.Random(number)
        signer = self.signer if number < SIGNERS else None
        links = [ServerConnection(server.http, self.token) for server in self.servers]
        memories, turn = [Memory(Caller(RemoteLog(link, pins), signer)) for link in links], number
        with memories[0], memories[1]:
            while not self.over.is_set():
                # Signers race for two slots. Notes race for the rest, and bounce off those two.
                slot = chance.randrange(2 if signer else SLOTS)
                value = f"client {number} says {chance.getrandbits(48)}"
                try:
                    written = memories[turn % 2].supersede("repo:shop", f"slot {slot}", value)
                    self.acknowledged[written.fact_id] = value, written.trusted
                except Refused as error:
                    self.refusals.append("kept" if error.proposal else error.code.value)
                    if error.proposal:
                        self.proposals[error.proposal] = value
                    elif error.code in OUTAGE:
                        turn += 1
                        time.sleep(0.1)
            return pins

    def stored(self):
        return len(self.acknowledged) + len(self.proposals)

    def reach(self, share, clients):
        goal, stalled = self.stored() + share * WRITES, time.monotonic() + 60 + WRITES
        while self.stored() < goal:
            assert time.monotonic() < stalled, Counter(self.refusals)
            assert not [client.result() for client in clients if client.done()]
            time.sleep(0.1)


@pytest.fixture
def servers(postgres):
    env = {"DENT8_STORE_URL": postgres.database()}
    with ExitStack() as stack:
        yield (
            [stack.enter_context(Server("--rate", "100000", env=env)) for _ in "ab"],
            *env.values(),
        )


def test_every_acknowledged_write_is_in_one_chain_that_verifies(servers, postgres, home):
    servers, url = servers
    race, began = Race(Hosted(servers[0], home / "shop"), servers), time.monotonic()

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(race.client, number) for number in range(CLIENTS)]
        try:
            race.reach(1 / 3, clients)
            servers[0].kill()
            servers[0].start()
            race.reach(1 / 3, clients)
            postgres.crash()
            postgres.start()
            race.reach(1 / 3, clients)
        finally:
            race.over.set()
    seconds = time.monotonic() - began

    with Memory(Caller(open_log(race.project, url))) as direct:
        report = direct.verify()
        with caller_of(direct).view() as view:
            layers = view.snapshot.notes.layers
            facts = [fact for layer in layers for fact in layer.each(Table.FACT, Fact)]
            held = {f.id: (view.snapshot.value(f).text, f.trusted) for f in facts if not f.internal}
    refusals = Counter(race.refusals)
    print(
        f"\n{len(race.acknowledged):,} acknowledged in {seconds:.0f} s.", report.summary, refusals
    )

    assert report.findings == ()
    assert race.stored() >= WRITES and race.acknowledged.items() <= held.items()
    assert all(held[name][0] == value for name, value in race.proposals.items())
    assert len(set(held.values())) == len(held), "no write is stored twice"
    assert any(trusted for _, trusted in race.acknowledged.values())
    assert refusals["store-unreachable"] and set(refusals) <= {"kept", *OUTAGE, *LOST_RACE}
    for number, client in enumerate(clients):
        link = ServerConnection(servers[number % 2].http, race.token)
        with Memory(Caller(RemoteLog(link, client.result()))) as pinned:
            assert pinned.context().count > 0
