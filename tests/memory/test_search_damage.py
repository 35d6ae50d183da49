"""One tampered fact costs a search that fact alone, and the search says so."""

import pytest
from support.backups import notes, signs, sql

import dent8
from dent8.mcp.tools import TOOLS


@pytest.mark.parametrize("write", [signs, notes])
def test_a_tampered_fact_is_left_out_and_named_however_it_is_asked_for(repo, write):
    tampered = write(repo, "queue", "The queue is rabbit")
    whole = write(repo, "broker", "The queue is durable")
    sql(repo, "UPDATE bodies SET data = replace(data, 'rabbit', 'mongo!')")

    with dent8.open(cwd=repo.path) as memory:
        for query, left in {"queue": [whole], "repo:shop": [whole], tampered: []}.items():
            found = memory.search(query)
            assert [fact.fact_id for fact in found.facts] == left
            assert f"Left out: repo:shop queue ({tampered[:12]})" in found.warnings[0]
        assert memory.search(subject="repo:shop").count == 1
        tool = TOOLS["search"]
        assert "Left out" in tool.text(tool.run(memory, **tool.parse({"query": "queue"})))

    ran = repo("search", "queue")
    assert ran.code == 0
    assert "durable" in ran.out and "Left out" in ran.out and "mongo" not in ran.out
