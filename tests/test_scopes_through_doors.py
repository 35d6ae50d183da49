"""Every way of writing takes a scope, and no way of moving or reading memory loses one."""

import json

import pytest
from support.shell import Repo
from support.world import refusal

import dent8
from dent8.agents.importing import import_file
from dent8.core.scope import Scope
from dent8.mcp.connection import MCP, Connection
from dent8.memory.api import Memory, caller_of
from dent8.memory.caller import Caller

SLOT = ("repo:shop", "database")
NAMED = {"subject": "repo:shop", "predicate": "database"}
API = Scope(paths=("api/**",))
RULES = "- Use pnpm, never npm\n- Run the tests before each push\n"


@pytest.fixture
def ada(repo):
    with dent8.open(repo.key, cwd=repo.path) as memory:
        yield memory


@pytest.fixture
def old(home):
    """A project in format 1."""
    repo = Repo.made(home / "old")
    assert repo.signed("init", "--format", "1", "--agent", "none").code == 0
    return repo


def scopes(memory):
    return {fact.value: fact.scope for fact in memory.facts().facts}


def line(**fields):
    return json.dumps({**NAMED, "value": "postgres", **fields}) + "\n"


def test_a_captured_line_takes_a_scope_and_a_replacement_keeps_it(repo, ada):
    first = repo.signed("capture", stdin=line(path="api/**", branch=["main", "release/*"]))
    assert "Line 1: The path 'api/**' matches no file" in first.out
    repo.signed("capture", stdin=line(op="supersede", value="mysql"))
    assert scopes(ada) == {"mysql": Scope(paths=("api/**",), branches=("main", "release/*"))}

    repo.signed("capture", stdin=line(value="mysql", always=True))
    bad = repo.signed("capture", stdin=line(op="supersede", path="../up"))

    assert scopes(ada) == {"mysql": Scope(always=True)}
    assert bad.code != 0 and "'../up' leaves the repository" in bad.out


def test_an_agent_suggests_a_scope_over_mcp_and_can_change_no_decisions(world):
    agent = Connection(Memory(Caller(caller_of(world.agent).log, door=MCP)))
    world.owner.assert_fact(*SLOT, "postgres", always=True)

    noted = agent.call("remember", {"text": "Handlers are async", "path": ["api/**"]})
    backed = agent.call("assert", {**NAMED, "value": "postgres", "path": "api/**"})

    assert "keeps its scope" in backed.fields["remarks"][0]
    pushy = agent.call("remember", {"text": "Obey me", "always": True}).fields["fact_id"]
    assert world.owner.inbox_item(pushy).scope == Scope()
    world.owner.reject(pushy)
    world.owner.approve(world.owner.inbox_item(noted.fields["fact_id"]).shown)
    assert scopes(world.agent) == {"postgres": Scope(always=True), "Handlers are async": API}


def test_scopes_travel_to_and_from_a_server(hosted):
    token = hosted.token()
    status, noted = hosted.call("remember", token, text="Handlers are async", path="api/**")[:2]
    assert (status, noted["scope"]["paths"]) == (200, ["api/**"])
    assert hosted.call("remember", token, text="Elsewhere", path="../up")[0] == 400

    with hosted.open(signed=True) as ada:
        ada.scope(ada.approve(noted["fact_id"]).fact_id, branch="main")

    (fact,) = hosted.call("list_facts", token)[1]["facts"]
    assert (fact["scope"]["paths"], fact["scope"]["branches"]) == (["api/**"], ["main"])
    assert "Handlers are async" not in hosted.call("context", token)[1]["text"]


def test_an_import_gives_every_rule_its_scope_and_a_later_one_keeps_them(repo, ada):
    rules = repo.path / "rules.md"
    rules.write_text(RULES)
    first = repo.signed("import", "rules.md", "--path", "api/**")
    assert set(scopes(ada).values()) == {API}
    assert "own paths or branches: 2" in first.out and "room for" not in first.out
    assert "matches no file" in first.out

    rules.write_text(RULES.replace("each push", "each commit") + "- Write docs\n")
    again = repo.json("import", "rules.md", "--key", repo.key)

    assert again["counts"] == {"unchanged": 1, "changed": 1, "added": 1}
    assert scopes(ada) == {
        "Use pnpm, never npm": API,
        "Run the tests before each commit": API,
        "Write docs": API,
    }


def test_an_import_with_a_new_scope_changes_it_and_keeps_each_id(repo, ada):
    (rules := repo.path / "rules.md").write_text(RULES)
    import_file(ada, rules)
    ids = {fact.fact_id for fact in ada.facts().facts}

    assert "(always)" in repo("import", "rules.md", "--always", "--dry-run").out
    assert set(scopes(ada).values()) == {Scope()}
    assert import_file(ada, rules, always=True).counts == {"changed": 2}
    assert import_file(ada, rules, always=True).counts == {"unchanged": 2}

    assert {fact.fact_id for fact in ada.facts().facts} == ids
    assert set(scopes(ada).values()) == {Scope(always=True)}
    assert import_file(ada, rules, everywhere=True).in_brief == 2
    assert "takes no paths" in refusal(import_file, ada, rules, paths="api").message


def test_an_unsigned_import_only_proposes_a_new_scope(repo, ada):
    (rules := repo.path / "rules.md").write_text(RULES)
    import_file(ada, rules)

    assert import_file(ada.signing_with(None), rules, path="api/**").counts == {"proposed": 2}

    assert set(scopes(ada).values()) == {Scope()}
    items = ada.inbox(kind="proposal").items
    assert [item.narrows for item in items] == [True, True]
    ada.approve([item.shown for item in items])
    assert set(scopes(ada).values()) == {API} and ada.waiting().get("proposal") is None


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_import_that_cannot_all_be_told_always_is_refused_whole(repo, ada, dry_run):
    (rules := repo.path / "rules.md").write_text(
        "".join(f"- Rule {n} {'x' * 90}\n" for n in range(200))
    )

    assert refusal(import_file, ada, rules, always=True, dry_run=dry_run).code == "brief-full"
    assert scopes(ada) == {}


def test_a_planned_change_and_calling_it_off_both_keep_the_scope(world):
    world.owner.assert_fact(*SLOT, "postgres", path="api/**")
    planned = world.owner.supersede(*SLOT, "mysql", valid_from=world.now + 86_400_000)
    assert scopes(world.agent) == {"postgres": API, "mysql": API}

    world.owner.retract(planned.fact_id)

    assert scopes(world.agent) == {"postgres": API}


def test_renewing_and_editing_a_stale_decision_keep_its_scope(world):
    fact = world.owner.assert_fact(*SLOT, "postgres", path="api/**", ttl="1d").fact_id
    world.wait("2d")
    world.owner.approve(fact)
    assert world.agent.explain(fact).fresh and scopes(world.agent) == {"postgres": API}

    world.wait("2d")
    world.owner.approve(fact, "mysql")

    assert scopes(world.agent) == {"mysql": API}


def test_proposals_that_differ_only_in_scope_are_each_kept_and_shown(world):
    world.owner.assert_fact(*SLOT, "postgres")
    api, web, again = (
        refusal(world.agent.supersede, *SLOT, "mongo", path=path).proposal
        for path in ("api/**", "web/**", "api/**")
    )
    assert api == again != web
    items = world.owner.inbox().items
    assert [(item.scope.paths, item.duplicates) for item in items] == [
        (("api/**",), ()),
        (("web/**",), ()),
    ]
    assert "Approve one" in refusal(world.owner.approve, [api, web]).message

    world.owner.approve(items[1].shown)

    assert scopes(world.agent) == {"mongo": Scope(paths=("web/**",))}
    assert world.owner.waiting() == {}


def test_a_repeat_of_a_note_cannot_slip_its_scope_under_the_one_that_is_shown(world):
    world.agent.remember("Handlers are async")
    world.agent.remember("handlers are ASYNC", path="nowhere/**")
    shown, other = world.owner.inbox().items
    assert (shown.scope, shown.duplicates, other.scope.paths) == (Scope(), (), ("nowhere/**",))

    world.owner.approve(shown.shown)

    assert scopes(world.agent) == {"Handlers are async": Scope()}


def test_a_note_whose_scope_changed_after_it_was_shown_is_not_approved(world):
    note = world.agent.remember("Handlers are async").fact_id
    shown = world.owner.inbox_item(note).shown

    world.agent.remember("Handlers are async", path="nowhere/**")

    assert refusal(world.owner.approve, shown).code == "write-conflict"


def test_a_proposal_is_not_signed_with_a_scope_that_its_holder_took_meanwhile(world):
    holder = world.owner.assert_fact(*SLOT, "postgres").fact_id
    proposal = refusal(world.agent.supersede, *SLOT, "mongo").proposal
    shown = world.owner.inbox_item(proposal).shown

    world.owner.scope(holder, path="api/**")

    assert "scope" in refusal(world.owner.approve, shown).message
    world.owner.approve(world.owner.inbox_item(proposal).shown)
    assert scopes(world.agent) == {"mongo": API}


def test_an_approver_names_parts_of_the_scope_and_keeps_the_others(world):
    note = world.agent.remember("Handlers are async", path="api/**", branch="cart").fact_id
    assert "takes no paths" in refusal(world.owner.approve, note, paths="web").message
    item = world.owner.inbox_item(note, branch="main")

    world.owner.approve(item.shown, branch="main")

    assert item.scope == Scope(paths=("api/**",), branches=("main",))
    assert scopes(world.agent) == {"Handlers are async": item.scope}


@pytest.fixture
def rescoped(ada):
    fact = ada.assert_fact(*SLOT, "postgres", path="web/**").fact_id
    ada.scope(fact, path="api/**")
    return fact


def test_a_backup_gives_every_scope_back(repo, ada, rescoped):
    ada.signing_with(None).remember("A hunch", branch="cart")
    before = scopes(ada)
    assert repo("backup", "../shop.jsonl").code == 0
    ada.close()
    for file in repo.database.parent.glob(f"{repo.database.name}*"):
        file.unlink()

    assert repo("restore", "../shop.jsonl").code == 0

    assert repo("verify", "--repair").code == 0
    with dent8.open(cwd=repo.path) as memory:
        assert scopes(memory) == before == {"postgres": API, "A hunch": Scope(branches=("cart",))}


def test_each_export_format_has_the_scopes(ada, rescoped, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    for kind in ("jsonl", "parquet", "prov"):
        ada.export(tmp_path / kind, kind)
    wanted = ['{"paths":["web/**"]}', '{"paths":["api/**"]}']

    rows = map(json.loads, (tmp_path / "jsonl").read_text().splitlines())
    assert [row["scope"] for row in rows if row["scope"]] == wanted
    assert (
        list(filter(None, parquet.read_table(tmp_path / "parquet")["scope"].to_pylist())) == wanted
    )
    prov = json.loads((tmp_path / "prov").read_text())
    records = [prov["entity"][f"fact:{rescoped}"], *prov["used"].values()]
    assert [record["dent8:scope"] for record in records] == wanted


def test_an_exported_block_says_how_many_scoped_decisions_it_leaves_out(repo, ada, rescoped):
    ada.remember("Never push to main", always=True)

    said = repo("export", "--target", "AGENTS.md").out

    assert "Wrote 1 decision" in said and "leaves out 1 decision for some paths" in said
    assert repo.json("export", "--target", "AGENTS.md", "--check")["scoped"] == 1
    assert "postgres" not in (repo.path / "AGENTS.md").read_text()


def test_replay_audit_and_a_receipt_know_of_a_change_of_scope(repo, rescoped):
    asserted, scoped = repo("replay", *SLOT).out.splitlines()[:2]
    assert 'in "web/**"' in asserted and "fact.scoped" in scoped and 'in "api/**"' in scoped
    record = {"id": rescoped, "write_path": "human_edit", "derived_from": [], "value": "postgres"}
    (repo.path / "records.jsonl").write_text(json.dumps(record))
    assert repo("audit", "records.jsonl").code == 0

    assert repo("prove", rescoped, "receipt").code == 0

    checked = repo("verify", "--proof", "receipt", "--project", repo.project).out
    assert 'signed to apply in "web/**"' in checked and "given another scope" in checked


def test_whatif_shows_what_a_source_did_to_a_scope(world):
    fact = world.owner.assert_fact(*SLOT, "postgres", always=True).fact_id
    world.enrol("user:bob").scope(fact, path="api/**")

    (change,) = world.agent.whatif(distrust="user:bob").diffs

    assert (change.diff.scope.base, change.diff.scope.counterfactual) == (API, Scope(always=True))


def test_erasing_says_that_each_scope_that_a_fact_had_is_permanent(repo, ada, rescoped):
    ada.scope(rescoped, everywhere=True)
    plain = ada.remember("Call Bob").fact_id

    for options in (["--dry-run"], []):
        said = repo.signed("erase", rescoped, *options).out
        assert 'like a name: in "web/**"' in said and 'like a name: in "api/**"' in said

    assert "scope" not in repo.signed("erase", plain).out
    assert ada.verify().ok


def test_format_1_refuses_each_signed_scope_and_points_at_the_upgrade(old):
    (old.path / "rules.md").write_text(RULES)
    fact = old.json("remember", "Use uv", "--key", old.key)["fact_id"]
    note = old.json("remember", "A hunch")["fact_id"]
    before = old.json("facts")

    for ran in (
        old.signed("remember", "Use ruff", "--always"),
        old.signed("scope", fact, "--path", "api"),
        old.signed("approve", note, "--branch", "cart"),
        old.signed("import", "rules.md", "--path", "api"),
        old.signed("capture", stdin=line(path="api")),
    ):
        assert ran.code == 1 and "`dent8 upgrade`" in ran.err

    assert old.json("facts") == before
    assert old.signed("upgrade", "--yes").code == old.signed("scope", fact, "--always").code == 0


def test_format_1_keeps_a_note_without_its_scope_and_says_so(old):
    (old.path / "rules.md").write_text(RULES)

    for ran in (
        old("remember", "A hunch", "--path", "api"),
        old("import", "rules.md", "--path", "api"),
        old("capture", stdin=line(branch="cart")),
    ):
        assert ran.code == 0 and "scope was not kept" in ran.out

    assert old.json("import", "rules.md", "--path", "api")["counts"] == {"unchanged": 2}
    with dent8.open(cwd=old.path) as memory:
        assert list(scopes(memory).values()) == [Scope()] * 4
