"""Prints this folder's decisions as lines for `dent8 capture`, to start again under new keys.

Imported rules are left out: `dent8 import` brings those back with their sections.
"""

import json

import dent8

with dent8.open() as memory:
    after = None
    while True:
        page = memory.facts(only="trusted", limit=1000, after=after)
        for fact in page.facts:
            if fact.subject.startswith("file:") or fact.freshness == "stale" or not fact.stored:
                continue
            scope = fact.scope
            line = {
                "subject": fact.subject,
                "predicate": fact.predicate,
                "value": fact.stored.plain,
                "authority": fact.authority,
                "valid_from": memory.explain(fact.fact_id).valid_from,
                "valid_to": fact.expires_at,
                "always": scope.always,
                "path": scope.paths,
                "branch": scope.branches,
                "deny": scope.deny,
                "ask": scope.ask,
                "when": scope.when,
            }
            print(
                json.dumps({name: value for name, value in line.items() if value not in (None, ())})
            )
        after = page.next
        if after is None:
            break
