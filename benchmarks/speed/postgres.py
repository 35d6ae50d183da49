"""Durable notes in PostgreSQL, against a bare locked insert, and as writers and projects grow."""

import time
from concurrent.futures import ProcessPoolExecutor

import psycopg
from speed.logs import TRUSTED, fill, sentence, slot, unused
from speed.measuring import compare, medians
from support.postgres import Postgres

import dent8

SECONDS = 5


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
    compare("a note, against a bare locked insert", taken["ours"], taken["bare"], 3)


def run(logs):
    database = Postgres()
    try:
        database.sql("postgres", "ALTER SYSTEM SET fsync = on")
        database.sql("postgres", "SELECT pg_reload_conf()")
        url = database.database()
        one_project(logs, database, url)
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
