"""Captured notes share writes, and memory is what it would be had each line come alone."""

import io
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.disk import files_holding
from support.shell import Repo
from support.world import World, refusal

import dent8
from dent8.memory.api import caller_of
from dent8.memory.transfer import new_notes
from dent8.render.payload import plain

SECRET = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1z2C"
# These say where in the log a thing is, which is all that may differ.
PLACES = re.compile(r'"(replay_position|position|removed_writes)": \d+')


def as_file(records):
    return io.BytesIO("".join(f"{json.dumps(record)}\n" for record in records).encode())


def note(number, value=None):
    return {"subject": f"svc:{number}", "predicate": "port", "value": value or f"word{number}x"}


def random_line(chance, earlier):
    """Mostly a new note. `basis` names an earlier line by its place, since ids are random."""
    line = note(chance.randrange(10**6))
    if chance.random() < 0.7:
        return line
    if chance.random() < 0.6:
        subject = chance.choice(["svc:a", "SVC:A", "svc:b", "repo:shop"])
        predicate = chance.choice(["port", "tag", "memo.1", "memo.2", "database"])
        line = {"subject": subject, "predicate": predicate, "value": chance.choice("xXy")}
    oddities = [
        *[{}] * 6,
        {"op": "supersede"},
        {"op": "contradict"},
        *({"op": op, "value": None} for op in ("retract", "expire", "reinforce")),
        {"value": SECRET},
        {"value": "hidden \u202e text"},
        {"value": {"port": 3.10}},
        {"value": " "},
        {"value": "long " * 1500},
        {"subject": "shapeless"},
        {"predicate": chance.choice(["guarded", "brief", "dent8.own"])},
        {"source": chance.choice(["source:codex", "user:owner"])},
        {"authority": chance.choice(["unknown", "high"])},
        {"write_path": chance.choice(["human_edit", "tool_result", "reflection"])},
        {"ttl": "1h"},
        {"valid_from": "2026-04-01"},
        {"valid_from": "2026-04-01", "valid_to": "2026-03-15"},
        {"path": "src/**"},
        {"colour": "red"},
        {"basis": chance.choice(earlier)} if earlier else {},
    ]
    return line | chance.choice(oddities)


class Twin:
    """A world that tells all that happens in it, with each id replaced by the place of its line."""

    def __init__(self, format, lines_at_once):
        self.world, self.lines_at_once = World(format=format), lines_at_once
        self.ids, self.told = [], []
        owner = self.world.owner
        owner.set_policy("many-valued", True, predicate="tag")
        owner.set_policy("floor", "high", predicate="guarded")
        owner.set_policy("default-ttl", "2h", predicate="brief")
        owner.assert_fact("repo:shop", "database", "x")

    def capture(self, lines):
        lines = [
            line | {"basis": [self.ids[line["basis"]]]} if "basis" in line else line
            for line in lines
        ]
        for first in range(0, len(lines), self.lines_at_once):
            done = self.world.agent.capture(as_file(lines[first : first + self.lines_at_once]))
            for one in done.results:
                self.ids.append(one.fact_id or one.proposal)
                self.tell(
                    [one.status, one.code, re.sub(r"^Line \d+", "", one.message), one.remarks]
                )

    def does(self, act, *arguments, **options):
        try:
            self.tell(getattr(self.world.owner, act)(*arguments, **options))
        except dent8.Refused as refused:
            self.tell([refused.code, refused.message])

    def tell(self, result):
        places = {name[:12]: place for place, name in enumerate(self.ids) if name}
        text = PLACES.sub("", json.dumps(plain(result)))
        self.told.append(re.sub(r"\b[0-9a-f]{12,}\b", lambda m: f"#{places.get(m[0][:12])}", text))


def live_through(twin, seed):
    chance = random.Random(seed)
    for _ in range(3):
        stored = [place for place, name in enumerate(twin.ids) if name]
        twin.capture([random_line(chance, stored) for _ in range(50)])
        stored = [twin.ids[place] for place, name in enumerate(twin.ids) if name]
        for act in ("approve", "reject", "erase", "keep", "quarantine", "explain", "replay"):
            twin.does(act, chance.choice(stored))
        twin.does("retract", "svc:a", chance.choice(["port", "memo.1"]))
        twin.world.wait("45m")
    twin.does("facts", include_closed=True, limit=1000)
    twin.does("inbox", limit=1000)
    twin.does("search", "port x", limit=20)
    twin.does("whatif", distrust="source:codex")
    twin.tell(caller_of(twin.world.agent).log.refusals.read())
    assert twin.world.owner.verify().ok


@pytest.mark.parametrize("seed", range(4))
def test_a_file_of_lines_does_what_each_line_would_do_alone(seed):
    format = 1 + seed % 2
    at_once, one_by_one = Twin(format, 1000), Twin(format, 1)

    live_through(at_once, seed)
    live_through(one_by_one, seed)

    for ours, theirs in zip(at_once.told, one_by_one.told, strict=True):
        assert ours == theirs
    assert at_once.world.entries() < one_by_one.world.entries() - 40


def test_a_write_holds_few_notes_and_little_text(world):
    world.agent.capture(as_file(map(note, range(3 * new_notes.MOST_NOTES))))
    assert world.entries() == 1 + 3

    world.agent.capture(as_file(note(f"long{n}", "long " * 1500) for n in range(6)))
    assert world.entries() == 1 + 3 + 3


def test_a_copy_of_dent8s_own_list_is_refused_among_new_notes(world):
    known = world.agent.assert_fact("repo:shop", "database", "postgres").fact_id
    echo = note(2, f"[note] repo:shop database: postgres ({known[:12]})")

    done = world.agent.capture(as_file([note(1), echo, note(3)]))

    assert [one.status for one in done.results] == ["accepted", "invalid", "accepted"]


@pytest.mark.parametrize("overtaking", ["note", "policy"])
def test_a_plan_that_another_write_has_overtaken_is_made_again(world, monkeypatch, overtaking):
    world.owner.set_policy("many-valued", True, predicate="port")
    plan_ahead = new_notes.plan_ahead

    def overtaken(*arguments):
        notes = plan_ahead(*arguments)
        if overtaking == "note":
            world.agent.assert_fact("svc:2", "port", "word2x")
        else:
            world.owner.set_policy("default-ttl", "1h", predicate="port")
        return notes

    monkeypatch.setattr(new_notes, "plan_ahead", overtaken)
    world.agent.capture(as_file(map(note, range(5))))

    facts = world.owner.facts().facts
    assert len(facts) == 5
    assert all(bool(fact.expires_at) == (overtaking == "policy") for fact in facts)


def test_notes_that_share_a_write_are_each_held_and_linked_to_their_session(world):
    done = world.session("one").capture(as_file(map(note, range(3))))

    for one in done.results:
        receipt = world.owner.explain(one.fact_id)
        assert (receipt.origin, receipt.written_in.sessions) == ("outside", ("one",))
    assert "word" not in str(world.session("two").facts())


def test_one_note_of_a_write_is_erased_or_rejected_and_the_others_stay(repo, home):
    with dent8.open(repo.key, cwd=repo.path) as owner:
        done = owner.signing_with(None).capture(as_file(map(note, range(4))))
        ids = [one.fact_id for one in done.results]
        assert owner.explain(ids[0]).provenance.branch == owner.location.branch()

        owner.erase(ids[1])
        owner.reject(ids[2])
        assert [fact.value for fact in owner.facts().facts] == ["word0x", "word3x"]
        assert refusal(owner.signing_with(None).assert_fact, "svc:2", "port", "word2x")
        owner.undo()
        owner.backup(home / "backup.jsonl")
        owner.export(home / "export.jsonl", "jsonl")

    assert not files_holding(home, "word1x")
    assert all(f"word{n}x" in (home / "export.jsonl").read_text() for n in (0, 2, 3))
    assert repo.signed("restore", home / "backup.jsonl").code == 0
    assert repo("verify").code == 0 and repo.json("facts")["count"] == 3


@pytest.mark.parametrize("store", ["sqlite", "file", "postgres"])
def test_two_captures_that_race_for_the_same_slots_fill_each_once(home, request, store):
    url = request.getfixturevalue("database") if store == "postgres" else f"{store}:{home}/store"
    repo = Repo.made(home / "shop")
    assert repo.signed("init", "--store", url).code == 0
    count = 150

    def capture(value):
        # The racers meet in the middle, each with a plan for slots that the other has taken.
        numbers = range(count) if value == "up" else reversed(range(count))
        with dent8.open(cwd=repo.path) as agent:
            return agent.capture(as_file(note(number, value) for number in numbers)).results

    with ThreadPoolExecutor() as pool:
        results = [one for side in pool.map(capture, ["up", "down"]) for one in side]

    with dent8.open(cwd=repo.path) as reader:
        held = {fact.fact_id for fact in reader.facts(limit=1000).facts}
        assert held == {one.fact_id for one in results if one.status == "accepted"}
        assert len(held) == count and reader.verify().ok
