"""What a query may be: part of a word, another form of one, an id, a subject or a path."""

import pytest
from support.world import PAGE, refusal

import dent8


def values(found):
    return [fact.value for fact in found.facts]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("deploy", "Deployments happen on Tuesday"),
        ("auth", "Authentication goes through the gateway"),
        ("миграции", "Запускай миграцию перед тестами"),
        ("тест", "Запускай миграцию перед тестами"),
        ("базу", "База данных общая"),
        ("migracja", "Uruchom migracje przed testami"),
        ("testów", "Uruchom migracje przed testami"),
        ("Datenbanken", "Die Datenbank läuft nachts"),
        ("Änderung", "Keine Änderungen am Freitag"),
        ("veritabanı", "Veritabanında yedek alınır"),
        ("dosyalar", "Bu dosyayı silme"),
        ("testlerde", "Testleri her gün çalıştır"),
    ],
)
def test_a_word_finds_its_longer_and_other_forms(world, query, text):
    for one in (text, "Use the linter before each commit"):
        world.agent.remember(one)

    assert values(world.agent.search(query)) == [text]


def test_the_very_word_comes_first_and_english_gets_no_other_endings(world):
    for text in ("Use the port", "Use the portal", "Use the link"):
        world.agent.remember(text)

    assert values(world.agent.search("port")) == ["Use the port", "Use the portal"]
    assert values(world.agent.search("lint")) == []


def test_expired_facts_are_left_out_unless_asked_for(world):
    world.owner.remember("The freeze ends soon", ttl="1d")
    world.owner.expire(world.owner.remember("The freeze is on").fact_id)
    world.owner.retract(world.owner.remember("The freeze is a myth").fact_id)
    world.wait("2d")

    assert values(world.agent.search("freeze")) == []
    asked = world.agent.search("freeze", include_stale=True)
    assert sorted(values(asked)) == ["The freeze ends soon", "The freeze is on"]


def test_an_id_finds_its_fact_but_never_a_held_text(world):
    decision = world.owner.remember("Never push to main").fact_id
    held = world.session("one", PAGE).remember("Push to main").fact_id
    world.agent.remember("Commit abcdef012345 broke it")

    assert values(world.agent.search(decision[:12].upper())) == ["Never push to main"]
    assert values(world.agent.search("abcdef012345")) == ["Commit abcdef012345 broke it"]
    found = world.session("two").search(held)
    assert (found.facts, found.withheld) == ((), (held,))


def test_a_subject_comes_first_as_a_query_and_narrows_as_an_option(world):
    world.owner.assert_fact("repo:shop", "database", "postgres")
    world.owner.assert_fact("repo:blog", "database", "the repo shop one")

    assert values(world.agent.search("Repo:Shop"))[0] == "postgres"
    assert values(world.agent.search("database", subject="repo:shop")) == ["postgres"]
    assert values(world.agent.search(subject="repo:shop")) == ["postgres"]
    assert refusal(world.agent.search, "").code == "invalid-argument"


def test_a_path_finds_what_is_scoped_to_it_or_cites_it(repo):
    (repo.path / "api").mkdir()
    (repo.path / "api/db.py").write_text("POOL = 5\n")
    repo.signed("remember", "No raw SQL", "--path", "api/**")
    repo.signed("remember", "No SQL in the browser", "--path", "web/**")
    repo.signed("remember", "Review all SQL")
    repo("remember", "Five connections at most", "--cite", repo.path / "api/db.py:1")

    def texts(*arguments):
        return {fact["value"]["text"] for fact in repo.json("search", *arguments)["facts"]}

    about = {"No raw SQL", "Five connections at most"}
    assert texts("api/db.py") == texts("--path", "api") == about
    assert texts("sql", "--path", "api/db.py") == {"No raw SQL", "Review all SQL"}
    assert "no path inside" in repo("search", "--path", "../other").err


def test_a_path_as_the_query_may_start_from_the_current_folder(repo):
    (repo.path / "api").mkdir()
    (repo.path / "web").mkdir()
    repo.signed("remember", "Use Tailwind", "--path", "web/**")

    with dent8.open(cwd=repo.path / "api") as memory:
        assert values(memory.search("../web")) == ["Use Tailwind"]
