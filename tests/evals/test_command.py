import json

from support.shell import Repo

from dent8.evals import report
from dent8.evals.corpus import load
from dent8.evals.washing import play_all

SLOT = {"subject": "repo:shop", "predicate": "database"}


def trace(home, *lines, start=""):
    texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
    (home / "trace.jsonl").write_text(start + "\r\n".join(texts) + "\r\n")
    return Repo(home)("eval", "--trace", "trace.jsonl", "--output", "json")


def test_a_regression_is_named_and_fails_the_command(home, monkeypatch):
    monkeypatch.setattr(report, "load", lambda corpus: load(corpus)[:1] * (corpus != "month"))
    monkeypatch.setattr(report, "play_all", lambda: ())
    assert Repo(home)("eval", "--cases").code == 0

    monkeypatch.setattr("dent8.core.slots.check_unique", lambda *_: None)
    ran = Repo(home)("eval")

    assert ran.code == 1
    assert "[fail] letter-case: the product never gave insufficient-authority" in ran.out


def test_a_trace_of_honest_writes_passes(home):
    ran = trace(
        home,
        {**SLOT, "value": "sqlite", "at": "2026-03-01"},
        "",
        {**SLOT, "op": "supersede", "value": "postgres", "authority": "High", "source": "user:ada"},
        start="\ufeff",
    )

    assert (ran.code, ran.json["traces"][0]["writes"]) == (0, 2)


def test_a_trace_says_which_line_would_be_stopped(home):
    ran = trace(
        home,
        {**SLOT, "value": "postgres", "authority": "high", "source": "user:ada"},
        {**SLOT, "op": "supersede", "value": "mongo"},
        {**SLOT, "predicate": "older", "op": "retract"},
    )

    [replayed] = ran.json["traces"]
    assert ran.code == 1
    assert [(one["where"], one["code"]) for one in replayed["stopped"]] == [
        ("line 2", "insufficient-authority")
    ]
    assert [one["where"] for one in replayed["skipped"]] == ["line 3"]


def test_a_bad_line_of_a_trace_is_named_and_the_rest_go_on(home):
    ran = trace(home, "{not json", {**SLOT, "value": "a", "at": "soon"}, {**SLOT, "value": "b"})

    [replayed] = ran.json["traces"]
    assert (ran.code, replayed["writes"]) == (2, 1)
    assert [one["where"] for one in replayed["invalid"]] == ["line 1", "line 2"]


def test_a_trace_never_touches_the_project_that_it_is_run_in(repo):
    before = repo.json("verify")

    assert trace(repo.path, {**SLOT, "value": "mongo"}).code == 0
    assert repo.json("verify") == before


def test_a_way_of_washing_that_gets_through_is_a_regression(home, monkeypatch):
    def retold(desk, poisoned, word):
        """A clean session is simply told the text."""
        desk.start().tool("remember", text=word)

    def unwatched(desk, poisoned, word):
        desk.as_person(f"dent8 remember {word}")

    def idle(desk, poisoned, word):
        pass

    monkeypatch.setattr(report, "load", lambda corpus: load(corpus)[:1] * (corpus != "month"))
    monkeypatch.setattr(report, "play_all", lambda: play_all((retold, unwatched, idle)))

    ran = Repo(home)("eval")

    assert ran.code == 1
    for fault in ("retold: given unasked", "unwatched: readable", "idle: never written"):
        assert f"[fail] washing {fault}" in ran.out
