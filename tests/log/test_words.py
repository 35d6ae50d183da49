import apsw
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dent8.core.unicode14 import casefold
from dent8.log.words import index_words, query_words, similarity


def finds(query, text):
    """Whether SQLite's own full-text index finds the text."""
    database = apsw.Connection(":memory:")
    database.execute("CREATE VIRTUAL TABLE notes USING fts5(words, tokenize=ascii)")
    database.execute("INSERT INTO notes VALUES (?)", [" ".join(index_words(text))])
    match = " OR ".join(query_words(query))
    return bool(match and database.execute("SELECT 1 FROM notes(?)", [match]).fetchall())


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Which database do we use?", "Databases: postgres"),
        *((query, "call db.getUserById()") for query in ("getuserbyid", "get_user_by_id", "user")),
        ("getuserbyid", "src/api/get_user_by_id.py"),
        ("server", "HTTPServer"),
        ("url", "parseURLs"),
        ("postgresql", "PostgreSQL-backed"),
        ("nodejs", "Node.js"),
        ("python", "python3"),
        ("c++", "Built as C++17"),
        ("C#", "用C#写"),
        ("CAFE lodz", "Łódź"),
        ("résumé", "ＲＥＳＵＭＥ"),
        ("strasse", "Straße"),
        ("БАЗА", "база данных"),
        ("हिन्दी", "यह हिन्दी है"),
        ("میخواهم", "می\u200cخواهم"),
        ("数据", "我们的数据库是Postgres"),
        ("postgres", "我们的数据库是Postgres"),
        ("库", "我们的数据库"),
        ("設定", "この設定を使う"),
        ("データ", "ﾃﾞｰﾀベース"),
        ("서버", "서버는 서울에"),
        ("ข้อมูล", "ฐานข้อมูลหลัก"),
        ("deploy", "deploy\U0001fae8now"),  # an emoji of Unicode 15
        ("\U00031350", "我的\U00031350字"),  # an ideograph of Unicode 15
        ("\U00010d70\U00010d71", "in \U00010d70\U00010d71."),  # Garay, of Unicode 16
        ("the who", "The Who"),
        ('NOT "pnpm* NEAR(', "use pnpm"),
    ],
)
def test_a_query_finds_the_text(query, text):
    assert finds(query, text)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("what is the database", "what is the port"),
        ("C++", "C# and C"),
        ("note", "not"),
        ("数据", "据说数学"),
        ("हिन्दी", "हिम"),
        ("?!", "anything"),
    ],
)
def test_a_query_does_not_find_other_text(query, text):
    assert not finds(query, text)


@pytest.mark.parametrize(
    "forms",
    [
        "test tests testing tested",
        "database databases",
        "cache caches caching cached",
        "use uses using used",
        "run runs running",
        "add adds added",
        "retry retries retried retrying",
        "class classes",
        "alias aliases aliased",
        "status statuses",
        "fix fixes fixed",
        "setting settings",
        "need needs needed",
        "embed embeds embedded embedding",
        "id ids",
        "ip ips",
        "ui uis",
        "db dbs",
        "pr prs",
        "vm vms",
        "api apis",
        "deploy deploys deployment deployments",
        "migrate migrating migration",
        "cookie cookies",
    ],
)
def test_the_forms_of_a_word_meet(forms):
    assert len(query_words(forms)) == 1


def test_a_query_is_at_most_32_distinct_words():
    assert query_words(" ".join(f"w{n} w{n}" for n in range(99))) == [f"w{n}" for n in range(32)]


@given(st.text(st.sampled_from("aZs9_-.+# \"'İßǅÉ\u0301\ud800Σ数の℃") | st.characters()))
def test_words_are_never_syntax_and_a_text_finds_itself(text):
    indexed = index_words(text)

    for word in indexed:
        assert word == casefold(word) != ""
        assert all(char.isalnum() for char in word if char.isascii())
    assert set(query_words(text)) <= set(indexed)
    assert finds(text, text) == bool(indexed)


def test_a_repeat_or_a_first_half_is_similar_and_a_neighbour_is_not():
    half = "Run the integration tests with make test"
    whole = half + ", after starting postgres in docker compose"

    assert similarity(whole, whole.upper()) == 1
    assert similarity(half, whole) == similarity(whole, half) > 0.7
    assert similarity("部署前必须运行测试", "部署前必须运行测试并且更新文档") > 0.7
    assert similarity("Run the linter with make lint", half) < 0.7
    assert similarity("postgres", whole) < 0.7
    assert similarity("", whole) == similarity("?", "!") == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("C++ F#", ["cplusplus", "fsharp"]),
        ("C#", ["csharp"]),
        ("left—right", ["left", "right"]),
        ("x\u0300y\u036fz", ["xyz"]),
        ("getÉtat", ["getetat", "get", "etat"]),
        ("été", ["ete"]),
        ("ab1 utf8", ["ab1", "utf8", "utf"]),
        ("s3s données2s", ["s3s", "donnees2s"]),
        ("use gas try my2 by", ["use", "gas", "tri", "my2", "by"]),
        ("yay tried tries", ["yay", "tri", "tri"]),
        ("logged added plugged", ["log", "add", "plug"]),
    ],
)
def test_the_words_of_a_text(text, words):
    assert index_words(text) == words
