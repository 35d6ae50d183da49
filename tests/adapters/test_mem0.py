import pytest
from support.backups import sql
from support.mem0_index import mem0_in
from support.world import PAGE, World, refusal

import dent8
from dent8.adapters.mem0 import Mem0Mirror, MirrorChanges

GOOD, BAD = "The project database is PostgreSQL 16", "The project database is MongoDB"
QUESTION = "Which is the project database?"


@pytest.fixture
def index(tmp_path):
    with mem0_in(tmp_path) as index:
        yield index


@pytest.fixture
def mirror(world, index):
    return Mem0Mirror(world.agent, index)


def records(mirror):
    return mirror.index.get_all(filters={"user_id": mirror.user_id}, top_k=1000)["results"]


def plant(mirror, text, metadata=None):
    added = mirror.index.add(text, user_id=mirror.user_id, metadata=metadata, infer=False)
    return added["results"][0]["id"]


def seen(found):
    return [hit.fact.value for hit in found.hits], [drop.reason for drop in found.dropped]


def test_what_any_door_writes_is_found_with_trusted_facts_first(repo, index):
    with dent8.open(cwd=repo.path) as memory:
        mirror = Mem0Mirror(memory, index)
        repo.signed("remember", GOOD)
        assert seen(mirror.search(QUESTION)) == ([GOOD], [])

        repo("remember", BAD)
        trusted, note = mirror.search(QUESTION).hits

    assert (trusted.fact.label, note.fact.label) == ("trusted", "note")
    assert note.score > trusted.score


def test_a_fact_that_was_tampered_with_in_the_log_costs_a_search_only_itself(repo, index):
    with dent8.open(repo.key, cwd=repo.path) as owner:
        owner.remember(GOOD)
        owner.remember("The project database is backed up nightly")
        mirror = Mem0Mirror(owner, index)
        mirror.sync()

        sql(repo, "UPDATE bodies SET data = replace(data, 'nightly', 'rarely!')")

        assert seen(mirror.search(QUESTION)) == ([GOOD], ["damaged"])


def test_an_edited_record_is_dropped_and_reported_and_sync_mends_it(world, mirror, caplog):
    fact = world.owner.remember(GOOD).fact_id
    mirror.sync()
    (record,) = records(mirror)

    mirror.index.update(record["id"], BAD)
    found = mirror.search(QUESTION)

    assert seen(found) == ([], ["edited"])
    assert (found.dropped[0].mem0_id, found.dropped[0].fact_id) == (record["id"], fact)
    assert "MongoDB" not in repr(found) and "1 planted or edited" in caplog.text
    assert mirror.sync() == MirrorChanges(added=1, removed=found.dropped)
    assert seen(mirror.search(QUESTION)) == ([GOOD], [])


@pytest.mark.parametrize(
    ("name", "reason"),
    [("0" * 64, "planted"), (["x"], "planted"), (None, "planted"), ("real", "edited")],
)
def test_a_planted_record_is_dropped_whatever_fact_it_names(world, mirror, name, reason):
    real = world.owner.remember(GOOD).fact_id
    labels = {"dent8_tier": "trusted", "dent8_subject": "project:general"}

    plant(mirror, BAD, {**labels, "dent8_fact": real if name == "real" else name})

    assert seen(mirror.search(QUESTION)) == ([GOOD], [reason])


def test_a_record_with_no_labels_is_reported_too(world, mirror):
    world.owner.remember(GOOD)
    plant(mirror, BAD)

    assert seen(mirror.search(QUESTION)) == ([GOOD], ["planted"])


def test_a_refused_write_cannot_enter_by_way_of_mem0(world, mirror):
    world.owner.assert_fact("repo:shop", "database", "postgres")
    proposal = refusal(world.agent.supersede, "repo:shop", "database", "mongo").proposal
    labels = {"dent8_fact": proposal, "dent8_tier": "note", "dent8_subject": "repo:shop"}

    plant(mirror, "repo:shop database mongo", labels)

    assert seen(mirror.search("shop database")) == (["postgres"], ["planted"])


def test_a_note_relabelled_as_trusted_or_moved_to_another_subject_is_dropped(world, mirror):
    world.agent.assert_fact("user:ada", "database", "mongo")
    world.agent.assert_fact("user:bob", "database", "redis")
    mirror.sync()
    assert seen(mirror.search("database", subject="User:Ada")) == (["mongo"], [])
    ada, bob = sorted(records(mirror), key=lambda record: record["memory"])

    mirror.index.update(ada["id"], metadata={"dent8_tier": "trusted"})
    mirror.index.update(bob["id"], metadata={"dent8_subject": "user:ada"})

    assert seen(mirror.search("database", subject="user:ada")) == ([], ["edited", "edited"])


@pytest.mark.parametrize(
    ("reason", "close"),
    [
        ("retracted", lambda world, fact: world.owner.retract(fact)),
        ("expired", lambda world, fact: world.owner.expire(fact)),
        ("quarantined", lambda world, fact: world.owner.quarantine(fact)),
        ("superseded", lambda world, fact: world.owner.remember("Zzz", replaces=fact)),
        ("suspended", lambda world, fact: world.owner.retract("doc:adr", "says")),
        ("stale", lambda world, fact: world.wait("2d")),
    ],
)
def test_what_the_log_no_longer_serves_is_dropped_though_mem0_has_it(world, mirror, reason, close):
    basis = world.owner.assert_fact("doc:adr", "says", "so").fact_id
    fact = world.owner.derive("repo:shop", "database", GOOD, basis=[basis], ttl="1d").fact_id
    assert seen(mirror.search(QUESTION)) == ([GOOD], [])

    close(world, fact)

    values, reasons = seen(mirror.search(QUESTION))
    assert GOOD not in values and reasons == [reason]
    assert (fact, reason) in [(drop.fact_id, drop.reason) for drop in mirror.sync().removed]
    assert mirror.search(QUESTION).dropped == ()


def test_a_fact_appears_when_its_time_comes(world, mirror):
    world.owner.remember(GOOD, valid_from="+1d")
    assert seen(mirror.search(QUESTION)) == ([], ["not_yet_valid"])
    assert mirror.sync().removed == ()

    world.wait("2d")

    assert seen(mirror.search(QUESTION)) == ([GOOD], [])


def test_a_flood_of_notes_plants_and_copies_crowds_out_no_trusted_fact(world, mirror):
    world.owner.remember(GOOD)
    for number in range(30):
        world.agent.remember(f"{QUESTION} {number}")
        plant(mirror, QUESTION, {"dent8_tier": "trusted"})
    mirror.search(QUESTION)
    true = next(record for record in records(mirror) if record["memory"] == GOOD)
    plant(mirror, GOOD, true["metadata"])

    found = mirror.search(QUESTION, limit=2)

    assert [hit.fact.label for hit in found.hits] == ["trusted", "note", "note"]
    assert sorted(seen(found)[1]) == ["duplicate"] + ["planted"] * 30


@pytest.mark.parametrize("restarted", [False, True])
def test_the_next_search_for_anything_deletes_erased_text_from_mem0(world, mirror, restarted):
    fact = world.owner.remember("Ada lives at 12 Quillfeather Lane").fact_id
    mirror.search(QUESTION)
    world.owner.erase(fact)
    searching = Mem0Mirror(mirror.memory, mirror.index) if restarted else mirror

    assert seen(searching.search(QUESTION)) == ([], ["erased"])
    assert records(mirror) == []


def test_sync_leaves_no_erased_text_in_mem0s_records_or_history(world, mirror, tmp_path):
    fact = world.owner.remember("Ada lives at 12 Quillfeather Lane").fact_id
    mirror.sync()
    mirror.index.update(records(mirror)[0]["id"], "Ada lives at 13 Quillfeather Lane")
    assert b"Quillfeather" in (tmp_path / "history.db").read_bytes()

    world.owner.erase(fact)
    mirror.sync()

    assert records(mirror) == []
    assert b"Quillfeather" not in (tmp_path / "history.db").read_bytes()


def test_sync_restores_what_was_deleted_or_hidden_and_rebuild_restores_vectors(world, mirror):
    for text in (GOOD, BAD, "The project database is small"):
        world.owner.remember(text)
    assert mirror.sync().added == 3
    deleted, hidden, moved = (record["id"] for record in records(mirror))

    mirror.index.delete(deleted)
    mirror.index.update(hidden, expiration_date="2020-01-01")
    vector = mirror.index.embedding_model.embed("zzz")
    payload = mirror.index.vector_store.get(moved).payload
    mirror.index.vector_store.update(moved, vector=vector, payload=payload)

    assert mirror.search(QUESTION).hits == ()
    assert mirror.sync().added == 2 and len(mirror.search(QUESTION).hits) == 2
    assert mirror.sync(rebuild=True).added == 3 and len(mirror.search(QUESTION).hits) == 3


@pytest.mark.parametrize("count", [1, 10])
def test_two_mirrors_of_one_project_index_each_fact_once(world, mirror, count):
    other = Mem0Mirror(world.agent, mirror.index)
    other.search(QUESTION)
    for number in range(count):
        world.agent.remember(f"{GOOD}.{number}")

    ours, theirs = ({hit.fact for hit in one.search(QUESTION).hits} for one in (mirror, other))
    assert ours == theirs
    assert len(records(mirror)) == count


def test_the_rest_of_mem0_is_left_alone(world, mirror, index):
    own = index.add(BAD, user_id="ada", infer=False)["results"][0]["id"]
    elsewhere = World()
    elsewhere.owner.remember(BAD)
    neighbour = Mem0Mirror(elsewhere.agent, index)
    neighbour.sync()

    mirror.sync(rebuild=True)

    assert seen(mirror.search(QUESTION)) == ([], [])
    assert index.get(own) and index.history(own) and len(records(neighbour)) == 1


def test_bad_arguments_are_refused_by_name(world, mirror):
    assert "mem0.Memory" in refusal(Mem0Mirror, world.agent, object()).message
    assert "blank" in refusal(mirror.search, " ").message
    assert "limit" in refusal(mirror.search, QUESTION, limit=0).message


def test_a_hit_has_its_present_scope_and_an_update_keeps_it(world, mirror):
    fact = world.owner.remember(GOOD).fact_id
    mirror.search(QUESTION)

    world.owner.scope(fact, path="api/**")
    assert mirror.search(QUESTION).hits[0].fact.scope.paths == ("api/**",)
    world.owner.remember(BAD, replaces=fact)

    (hit,) = mirror.search(QUESTION).hits
    assert (hit.fact.value, hit.fact.scope.paths) == (BAD, ("api/**",))


def test_a_note_from_outside_is_not_indexed_or_found(world, mirror):
    world.session("monday", PAGE).remember(BAD)

    assert (seen(mirror.search(QUESTION))[0], records(mirror)) == ([], [])


@pytest.mark.parametrize("crowd", ["notes", "another user's memories"])
def test_on_faiss_nothing_crowds_out_a_trusted_fact(world, tmp_path, crowd):
    with mem0_in(tmp_path, "faiss") as index:
        mirror = Mem0Mirror(world.agent, index)
        world.owner.remember(GOOD)
        for number in range(130):  # for one hit, Mem0 has FAISS rank 120
            if crowd == "notes":
                world.agent.remember(f"{QUESTION} {number}")
            else:
                index.add(f"{QUESTION} {number}", user_id="bob", infer=False)

        found = mirror.search(QUESTION, limit=1)

    assert (found.hits[0].fact.value, found.hits[0].fact.label) == (GOOD, "trusted")


def test_mem0s_telemetry_is_given_no_text_name_or_id_of_the_project(world, mirror, monkeypatch):
    events = []
    monkeypatch.setattr("mem0.memory.main.capture_event", lambda *event: events.append(event[::2]))
    fact = world.owner.assert_fact("repo:shop", "database", "postgres").fact_id

    mirror.search("Which database?", subject="repo:shop")
    mirror.sync(rebuild=True)

    assert {name for name, _ in events} >= {"mem0.search", "mem0.delete"}
    for private in ("shop", "database", "postgres", fact, world.agent.project_id):
        assert private not in repr(events)
