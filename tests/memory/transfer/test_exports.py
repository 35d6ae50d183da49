"""Exports, read by the tools that they are for."""

import json
import re
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from support.backups import erase, notes, opened, rewrite, signs, sql
from support.world import refusal

DOCS = Path(__file__).parents[3] / "docs/reference/backups.md"


@pytest.fixture
def history(repo):
    with opened(repo) as owner:
        agent = owner.signing_with(None)
        owner.assert_fact("repo:shop", "database", "mysql")
        agent.derive("repo:shop", "driver", "pymysql", basis=[("repo:shop", "database")])
        owner.supersede("repo:shop", "database", "postgres")
        refusal(agent.supersede, "repo:shop", "database", "mongo")
        agent.signing_with(None).assert_fact("repo:shop", "ports", [80, 443], source="agent:二")
    erase(repo, signs(repo, "contact", "zanzibar"))
    return repo


def test_duckdb_answers_the_queries_in_the_docs(history):
    import duckdb

    assert history("export", "--format", "parquet").code == 0
    queries = re.findall("```sql\n(.*?)```", DOCS.read_text(), re.DOTALL)

    with chdir(history.path), duckdb.connect() as db:
        assert [db.sql(query).fetchall() for query in queries] == [
            [("repo:shop", "database", "postgres", "user:ada")],
            [("source:agent", "insufficient-authority", 1)],
            [("driver", "database")],
        ]
        erased = "SELECT predicate, value FROM 'dent8-events.parquet' WHERE erased"
        assert db.sql(erased).fetchall() == [("contact", None)]


def test_json_lines_have_the_documented_columns_and_no_erased_text(history):
    history("export", "events.jsonl")
    text = (history.path / "events.jsonl").read_text()
    rows = list(map(json.loads, text.splitlines()))

    trusted = {row["value"]: row["trusted"] for row in rows if row["value"]}
    assert trusted == {
        **dict.fromkeys(["mysql", "postgres"], True),
        **dict.fromkeys(["pymysql", "mongo", "[80,443]"], False),
    }
    assert "zanzibar" not in text and all(f"`{name}`" in DOCS.read_text() for name in rows[0])


def test_the_prov_package_reads_the_graph(history):
    from prov import model

    path = history.path / history.json("export", "--format", "prov")["path"]
    document = model.ProvDocument.deserialize(str(path))

    facts = document.get_records(model.ProvEntity)
    values = {fact.identifier: next(iter(fact.value), None) for fact in facts}
    derived = document.get_records(model.ProvDerivation)
    assert {(values[link.args[0]], values[link.args[1]]) for link in derived} == {
        ("pymysql", "mysql"),
        ("postgres", "mysql"),
    }
    ended = document.get_records(model.ProvInvalidation)
    assert {values[link.args[0]] for link in ended} == {"mysql", None}
    assert "zanzibar" not in document.get_provn()


def test_a_note_forged_into_a_trusted_write_is_not_exported(repo):
    notes(repo, "database", "mongo")
    rewrite(repo, 1, b'"project":', b'"prev":"%b","project":' % repo.project.encode())

    assert repo.json("export", "--format", "jsonl")["code"] == "corrupt-event"
    sql(repo, "UPDATE entries SET seq = 1 WHERE position = 1")
    assert repo.json("export", "--format", "jsonl")["code"] == "chain-broken"
    assert not list(repo.path.glob("dent8-events*"))


def test_parquet_without_its_extra_names_the_install_command(repo, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)

    refused = repo.json("export")

    assert refused["code"] == "missing-extra" and "pyarrow>=16" in refused["message"]
    assert not list(repo.path.glob("dent8-events*"))


def test_an_instruction_file_is_never_taken_for_an_export(repo):
    assert "--target" in repo("export", "AGENTS.md", "--force").err
