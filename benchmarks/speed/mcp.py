"""A write and a search over MCP stdio at 10,000 facts, against the reference memory server."""

from random import randrange

import peers
from speed.logs import TRUSTED, sentence, slot, unused
from speed.measuring import compare, medians

SIZE = 10_000


def entity(number):
    return {"name": f"svc{number:05}", "entityType": "service", "observations": [sentence(number)]}


def answered(result):
    if result.get("isError"):
        raise SystemExit(f"A call failed, so its time would mean nothing: {result}")


def run(logs):
    serving = peers.stdio_server(["dent8", "mcp", "serve"], cwd=logs.of(SIZE - TRUSTED))
    with serving as ours, peers.server_memory(logs.folder()) as theirs:
        theirs("create_entities", entities=[entity(number) for number in range(SIZE)])

        def write(n):
            subject, predicate = slot(unused())
            answered(ours("assert", subject=subject, predicate=predicate, value=sentence(n)))

        def name():
            return f"svc{randrange(SIZE - TRUSTED):05}"

        taken = medians(
            150,
            write=write,
            create=lambda n: answered(theirs("create_entities", entities=[entity(unused())])),
            search=lambda n: answered(ours("search", query=name())),
            nodes=lambda n: answered(theirs("search_nodes", query=name())),
        )
    compare("assert, against create_entities", taken["write"], taken["create"], 1 / 10)
    compare("search, against search_nodes", taken["search"], taken["nodes"], 1 / 5)
