"""Durable notes in PostgreSQL, against a bare locked insert, and as writers and projects grow.

Also the round trips of each operation, and search in two projects of which one is ten times larger.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import psycopg
from speed.logs import TRUSTED, fill, sentence, slot, unused
from speed.measuring import compare, medians
from support.postgres import Postgres
from support.relay import Relay

import dent8

SECONDS = 5
SEARCHED = 2500  # notes in the smaller project


def writes(folder, start):
    """How many notes one process gets in."""
    with dent8.open(cwd=folder) as agent:
        agent.context()
        time.sleep(max(start - time.time(), 0))
        count = 0
        while time.time() < start + SECONDS:
            count += agent.assert_fact(*slot(unused()), sentence(count)).accepted
        return count


def one_project(logs, database, url):
    name = database.empty_database()
    database.sql(name, "CREATE TABLE log (position bigserial PRIMARY KEY, data text)")
    with (
        logs.open(logs.empty("--store", url)) as owner,
        psycopg.connect(database.url(name)) as bare,
    ):
        fill(owner, TRUSTED, lambda n: owner.assert_fact(*slot(n, "team"), sentence(n)))
        agent = owner.signing_with(None)

        def insert(number):
            with bare.transaction():
                bare.execute("SELECT pg_advisory_xact_lock(1)")
                bare.execute("INSERT INTO log (data) VALUES (%s)", [sentence(number)])

        taken = medians(
            500, ours=lambda n: agent.assert_fact(*slot(unused()), sentence(n)), bare=insert
        )
    compare("a note, against a bare locked insert", taken["ours"], taken["bare"], 4)


def round_trips(logs, database, url):
    """The most of 64 calls, as a relay between dent8 and the database counts them."""
    with (
        closing(Relay(database)) as relay,
        logs.open(logs.empty("--store", relay.url(url))) as owner,
    ):
        agent = owner.signing_with(None)
        cases = {
            "a note": lambda n: agent.assert_fact(*slot(n), sentence(n)),
            "`remember`, with its search for similar facts": lambda n: agent.remember(sentence(n)),
            "a signed write": lambda n: owner.assert_fact(*slot(n, "team"), sentence(n)),
            "a read of a note's slot": lambda n: agent.get(*slot(n)),
            "a read of a decision's slot": lambda n: agent.get(*slot(n, "team")),
        }
        for work, case in cases.items():
            for number in range(5):  # the pool connects, and the chain is read
                case(number)
            most = max(relay.count(case, number) for number in range(5, 69))
            verdict = f"{'met' if most <= 3 else 'MISSED'} (at most 3)" if work == "a note" else ""
            print(f"  {work:52} {most:9} round trips {verdict}", flush=True)


def search(logs, url):
    folders = logs.empty("--store", url), logs.empty("--store", url)
    with dent8.open(cwd=folders[0]) as small, dent8.open(cwd=folders[1]) as large:
        for agent, size in ((small, SEARCHED), (large, 10 * SEARCHED)):
            fill(agent, size, lambda n, agent=agent: agent.assert_fact(*slot(n), sentence(n)))
        for kind, question in {
            "a rare word": "Which port does svc{:05} use?",
            "common words": "Which team owns the port?",
        }.items():
            taken = medians(
                50,
                large=lambda n, asked=question: large.search(asked.format(n)),
                small=lambda n, asked=question: small.search(asked.format(n)),
            )
            work = f"search by {kind}, {10 * SEARCHED:,} notes against {SEARCHED:,}"
            compare(work, taken["large"], taken["small"], 1.5)
        for agent, size in ((small, SEARCHED), (large, 10 * SEARCHED)):
            best = [agent.search(f"Which port does svc{n:05} use?").facts[0] for n in range(30)]
            right = sum(fact.value == sentence(n) for n, fact in enumerate(best))
            print(f"  among {size:,}, the first result answers {right} of 30 by an identifier")


def run(logs):
    database = Postgres()
    try:
        database.sql("postgres", "ALTER SYSTEM SET fsync = on")
        database.sql("postgres", "SELECT pg_reload_conf()")
        url = database.database()
        one_project(logs, database, url)
        round_trips(logs, database, url)
        search(logs, url)
        folders = [logs.empty("--store", url) for _ in range(8)]
        for projects, writers in ((1, 1), (1, 8), (2, 2), (4, 4), (8, 8)):
            with ProcessPoolExecutor(writers) as pool:
                chosen = [folders[n % projects] for n in range(writers)]
                total = sum(pool.map(writes, chosen, [time.time() + 3] * writers))
            print(
                f"  {writers} writers on {projects} projects: {total / SECONDS:,.0f} notes a second"
            )
    finally:
        database.remove()
