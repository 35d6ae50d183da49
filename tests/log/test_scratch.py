"""`verify` finds the same whether its own indexes fit in memory or go to disk."""

import pytest
from support.backups import notes, opened, sql


@pytest.fixture(params=[1, 25, 10**6], ids=["on disk", "in both", "in memory"])
def memory(repo, monkeypatch, request):
    monkeypatch.setattr("dent8.memory.check.verify.ROWS_IN_MEMORY", request.param)
    with opened(repo) as owner:
        agent = owner.signing_with(None)
        for number in range(8):
            agent.assert_fact(f"service:s{number}", "port", "eighty")
        agent.supersede("service:s0", "port", "ninety")
        owner.assert_fact("service:s1", "port", "seventy")
        yield owner


def codes(memory):
    return [finding.code for finding in memory.verify().findings]


def test_each_wrong_missing_or_planted_row_and_document_is_one_finding(repo, memory):
    assert codes(memory) == []
    sql(repo, "UPDATE rows SET value = x'00' WHERE key = (SELECT min(key) FROM rows)")
    sql(repo, "DELETE FROM rows WHERE key = (SELECT max(key) FROM rows)")
    sql(repo, "INSERT INTO rows VALUES ('hzzz', x'00')")
    sql(repo, "UPDATE search_notes SET words = 'mongo' WHERE rowid = 4 << 16")
    sql(repo, "DELETE FROM search_past WHERE rowid = 1 << 16")
    sql(repo, "INSERT INTO search_trusted (rowid, fact_id, words) VALUES (-1, NULL, 7)")

    assert codes(memory) == ["index-mismatch"] * 3 + ["search-mismatch"] * 3


def test_a_program_that_stays_open_sees_no_damage_in_another_programs_note(repo, memory):
    assert codes(memory) == []

    notes(repo, "cache", "redis")

    assert codes(memory) == []
