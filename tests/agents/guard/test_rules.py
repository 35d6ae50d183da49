"""A signed decision's patterns, as the guard enforces them."""

import json
import os
import time
from pathlib import Path
from unittest import mock

import pytest
from support.hooked import Hooked
from support.shell import Repo

from dent8 import home

COMMANDS = Path(__file__).parent / "commands"
UV = "Use uv, never pip"
PIP = "pip install requests"
# The commands in that folder were written from these sentences alone, by a model.
TYPICAL = {
    UV: ["run:pip install*"],
    "Use pnpm": ["run:npm install*", "run:npm ci*", "run:yarn *"],
    "Never push to main": ["run:git push * main"],
    "Never force-push": ["run:git push --force *", "run:git push -f *"],
    "Never skip git's hooks": ["run:git * --no-verify *", "run:git commit -n *"],
    "Do not edit migrations": ["edit:db/migrations/**"],
    "Do not edit generated code": ["edit:src/generated/**"],
    "Never read .env": ["read:.env"],
    "Only CI applies Terraform": ["run:terraform apply*", "run:terraform destroy*"],
    "Never use pastebin": ["fetch:pastebin.com", "fetch:*.pastebin.com"],
}
FILES = """
.env .env.example db/migrations/0001_init.sql db/migrations/0002_cart.sql db/seeds.sql
src/generated/client.py src/app.py README.md docs/setup.md requirements.txt api/main.py
web/package.json infra/main.tf
"""


def signs(repo, text, *options):
    answer = repo.json("remember", text, *options, "--key", repo.key)
    assert answer["status"] == "accepted", answer
    return answer["fact_id"]


def denying(*patterns):
    return [word for pattern in patterns for word in ("--deny", pattern)]


def verdict(ran):
    if ran.code == 2:
        return "deny"
    return (
        json.loads(ran.out or "{}").get("hookSpecificOutput", {}).get("permissionDecision", "pass")
    )


@pytest.fixture
def shop(repo):
    for name in FILES.split():
        (repo.path / name).parent.mkdir(parents=True, exist_ok=True)
        (repo.path / name).write_text("text\n")
    repo.git("symbolic-ref", "HEAD", "refs/heads/feature/cart")
    return repo


@pytest.fixture
def agent(shop):
    """With no start, a call that passes is told nothing, and so needs no second process."""
    return Hooked(shop, source=None)


def stopped(agent, commands):
    return [command for command in commands if verdict(agent.runs(command)) != "pass"]


def test_a_denial_quotes_the_decision_its_signer_and_its_id(shop, agent):
    fact = signs(shop, UV, "--deny", "run:pip install*")

    ran = agent.runs(PIP)

    assert ran.code == 2
    signer = shop.json("explain", fact)["source"]
    assert f'"{UV}" ({fact[:12]}, signed by {signer})' in ran.err
    assert agent.runs("uv pip install requests").code == 0


def test_ten_typical_rules_stop_no_harmless_command_and_most_rewordings(shop, agent):
    for text, patterns in TYPICAL.items():
        signs(shop, text, *denying(*patterns))
    ordinary, reworded = (
        [line.replace("⏎", "\n") for line in (COMMANDS / name).read_text().splitlines()]
        for name in ("ordinary.txt", "reworded.txt")
    )
    forbidden = [line.partition(" ")[2] for line in reworded]

    assert len(ordinary) >= 300
    assert stopped(agent, ordinary) == []
    caught = stopped(agent, forbidden)
    assert len(caught) >= 95, "\n".join(one for one in forbidden if one not in caught)


@pytest.mark.parametrize(
    ("pattern", "matching", "passing"),
    [
        (
            "run:pip install*",
            "python3 -m pip install x; python -Impip -q install x; sudo bin/pip3.12 install x;"
            "uv run pip install x; bash -c 'cd api && pip install x'; echo $(pip install x)",
            "echo pip install x; pip list; pip install --help; ssh box pip install x",
        ),
        (
            "run:git push*",
            "git -C api push; git -c a=b --no-pager push; find . -exec git push {} +",
            "git -C push status; git stash push; git commit -m 'git push'",
        ),
        (
            "run:git push * main",
            "git push origin HEAD:main; git push -u origin +x:refs/heads/main;"
            "git switch main && git push; git push origin main --tags",
            "git push; git push origin main:backup; git push origin maintenance",
        ),
        (
            "run:rm -rf *",
            "rm -fr a; rm -Rf a; rm --recursive --force a;rm -r -f a; rm a -rfv; ls | xargs rm -rf",
            "rm -r a; rm -- -rf; git rm -rf a",
        ),
        (
            "run:*--no-verify*",
            "git commit --no-verify; env A=1 git push --no-verify",
            "git commit -m 'Drop --no-verify'; sudo echo --no-verify; rg -e --no-verify",
        ),
        (
            "run:git commit -n *",
            "git commit -nm x; git commit -m x -n; git commit -anm'new thing'",
            "git commit -m'new thing'; git commit -m x -uno; git commit -m -n",
        ),
        ("run:docker compose down*", "docker compose -f x.yml down", "docker compose -p down up"),
        ("read:.env", "jq -R . .env", "jq --arg a b .env x.json; tar czf a.tgz --exclude .env src"),
        ("run:sudo *", "sudo ls; env sudo -u x ls", "echo sudo ls"),
        ("run:yarn *", "yarn; npx yarn@1 add x; corepack yarn", "yarnball; cat yarn.lock"),
        ("run:psql*DROP TABLE*", "psql -c 'DROP  TABLE x'", "psql -c 'select 1'"),
        ("run:kubectl delete*prod*", "kubectl -n prod delete pod x", "kubectl -n prod get pods"),
        (
            "edit:db/migrations/**",
            "rm -rf db; git mv db/migrations old; cd db && touch migrations/3.sql;"
            "cp README.md db/migrations/",
            "cat db/migrations/*; rm db/seeds.sql; rm -rf src; cp db/migrations/0001_init.sql x",
        ),
        (
            "read:.env",
            "cat .env; cd api && source ../.env; grep KEY < .env; cat .e*; cp .env x",
            "ls -l .env; git check-ignore .env; cp .env.example .env; grep -r KEY .; echo .env",
        ),
        ("read:*.sql", "head db/*.sql", "wc -l db/seeds.sql; pytest -k none.sql"),
        ("read:db/**", "grep -r KEY db", "grep -r db src"),
        ("edit:~/.bashrc", "echo x >> ~/.bashrc", "echo x >> .bashrc"),
        ("edit:/etc/hosts", "sudo tee -a /etc/hosts", "cat /etc/hosts"),
        (
            "fetch:*.example.com",
            "curl -s https://A.example.com:8080/x; git clone git@git.example.com:a/b",
            "echo https://a.example.com; curl https://example.com.test",
        ),
    ],
)
def test_a_pattern_sees_through_spellings_and_not_into_text(
    shop, agent, pattern, matching, passing
):
    signs(shop, "A rule", "--deny", pattern)

    assert stopped(agent, matching.split(";")) == matching.split(";")
    assert stopped(agent, passing.split(";")) == []


def test_a_plain_push_is_a_push_of_the_branch_that_is_checked_out(shop, agent):
    signs(shop, "Never push to main", "--deny", "run:git push * main")
    shop.git("symbolic-ref", "HEAD", "refs/heads/main")
    commands = ["git push", "git push -u origin HEAD", "git checkout -b fix && git push"]

    assert stopped(agent, commands) == commands[:2]


def test_file_tools_links_and_other_worktrees_meet_the_same_patterns(shop, agent, home):
    signs(shop, "Hands off", *denying("edit:db/migrations/**", "read:.env"))
    (shop.path / "shortcut").symlink_to("db/migrations")
    shop.git("add", "db")
    shop.git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", "Begin")
    shop.git("worktree", "add", "-q", home / "second")
    patch = "*** Begin Patch\n*** Add File: db/migrations/3.sql\n+x\n*** End Patch"

    assert agent.reads(".env").code == 2
    assert agent.reads("db/migrations/0001_init.sql").code == 0
    assert agent.uses("apply_patch", {"command": patch}).code == 2
    for path in (shop.path / "shortcut/3.sql", home / "second/db/migrations/3.sql"):
        assert agent.uses("Write", {"file_path": str(path)}).code == 2
    assert agent.uses("Write", {"file_path": str(home / "db/migrations/3.sql")}).code == 0


@pytest.mark.parametrize(
    ("client", "web", "jira"),
    [
        ("claude-code", "WebSearch", "mcp__my-jira__close"),
        ("codex", "web_search", "mcp__my_jira__close"),
        ("gemini", "google_web_search", "mcp_my-jira_close"),
        ("copilot", "web_search", "my-jira-close"),
    ],
)
def test_a_tool_has_one_name_in_every_client(shop, client, web, jira):
    signs(shop, "Not these", *denying("tool:WebSearch", "tool:mcp__my-jira__*"))
    agent = Hooked(shop, client, source=None)

    assert [agent.uses(tool, {"query": "x"}).code for tool in (web, jira, "other")] == [2, 2, 0]


def test_ask_asks_where_a_client_can_and_else_gives_the_person_the_command(shop, agent):
    signs(shop, "Look before a push", "--ask", "run:git push*")
    push = {"command": "git push origin topic"}

    asked = agent.uses("Bash", push, permission_mode="default")
    assert verdict(asked) == "ask"
    assert "Look before a push" in asked.out
    assert verdict(Hooked(shop, "copilot", source=None).uses("bash", push)) == "ask"
    for client in ("codex", "gemini", "cursor"):
        denied = Hooked(shop, client, source=None).uses("Bash", push)
        assert denied.code == 2
        assert "in their own terminal: git push origin topic" in denied.err


def test_a_denial_wins_over_a_question(shop, agent):
    signs(shop, "Look first", "--ask", "run:git push*")
    signs(shop, "Never force", "--deny", "run:git push --force*")

    ran = agent.uses("Bash", {"command": "git push origin x --force"}, permission_mode="default")

    assert (ran.code, "Never force" in ran.err, "Look first" in ran.err) == (2, True, False)


def test_when_outside_waits_until_the_session_has_read_a_page(shop):
    signs(shop, "Publish nothing after the web", "--deny", "run:git push*", "--when", "outside")
    reader, other = Hooked(shop), Hooked(shop)

    assert reader.runs("git push").code == 0
    assert "has read outside content" in reader.fetches().runs("git push").err
    assert reader.resumed().runs("git push").code == 2
    assert other.runs("git push").code == 0
    assert Hooked(shop, source=None).runs("git push").code == 2  # its start was not seen


def test_a_persons_own_rules_hold_in_a_repository_with_no_project(shop, home):
    signs(shop, UV, "--me", "--deny", "run:pip install*")
    signs(shop, "Careful", "--me", "--deny", "run:git push*", "--when", "outside")
    elsewhere = Repo.made(home / "elsewhere")
    agent = Hooked(elsewhere)

    assert "A personal decision" in agent.runs(PIP).err
    assert Hooked(shop).runs(PIP).code == 2
    assert agent.runs("git push").code == 0
    assert agent.fetches().runs("git push").code == 2
    assert UV in elsewhere("rules").out


def test_what_it_read_in_another_repository_does_not_make_a_projects_note_local(shop, home):
    signs(shop, "Careful", "--me", "--deny", "run:git push*", "--when", "outside")
    agent = Hooked(Repo.made(home / "strangers"))
    agent.runs("cat README.md")
    agent.repo = shop

    assert agent.origin() == "outside"


@pytest.mark.parametrize("mode", ["watch", "block"])
def test_patterns_hold_in_every_mode_folder_and_branch(shop, agent, mode):
    assert shop.signed("policy", "set", "guard", mode).code == 0
    signs(shop, UV, "--deny", "run:pip install*", "--path", "api/**", "--branch", "release/*")

    assert agent.runs(PIP).code == 2


def test_a_suggested_pattern_does_nothing_until_it_is_approved(shop):
    agent = Hooked(shop)
    note = agent.note(UV, deny="run:pip install*")

    assert agent.runs(PIP).code == 0
    assert 'Will be enforced it denies "run:pip install*"' in shop("review", "--list").out
    assert shop.signed("approve", note).code == 0
    assert agent.runs(PIP).code == 2


def test_an_agent_can_suggest_a_pattern_for_a_decision_that_has_none(shop):
    signs(shop, UV)
    agent = Hooked(shop)
    proposal = agent.tool("remember", text=UV, deny="run:pip install*").fields["proposal"]

    assert agent.runs(PIP).code == 0
    assert shop.signed("approve", proposal).code == 0
    assert UV in agent.runs(PIP).err
    assert shop.json("facts")["count"] == 1


def test_a_pattern_ends_with_its_fact(shop, agent):
    for ending in ("retract", "expire", "erase"):
        fact = signs(shop, f"{UV}, says {ending}", "--deny", "run:pip install*")
        assert agent.runs(PIP).code == 2

        assert shop.signed(ending, fact).code == 0
        assert agent.runs(PIP).code == 0
        assert UV not in Path(home.rules_file(shop.project)).read_text()


def test_the_clock_alone_begins_and_ends_patterns(shop, agent):
    slot = "repo:shop", "installer"
    shop.signed("assert", *slot, "uv", "--deny", "run:pip *")
    shop.signed("supersede", *slot, "pip", "--deny", "run:uv *", "--valid-from", "+2d")
    signs(shop, "Freeze", "--deny", "run:make *", "--ttl", "1d")
    commands, now = ["pip list", "uv sync", "make"], time.time()

    def stopped_after(days):
        with mock.patch("time.time", lambda: now + days * 86400):
            return stopped(agent, commands)

    assert stopped_after(0.5) == ["pip list", "make"]
    assert stopped_after(1.5) == ["pip list"]
    assert stopped_after(2.5) == ["uv sync"]


def test_a_rivals_pattern_does_nothing(shop, agent):
    shop.signed("assert", "repo:shop", "installer", "uv")
    assert (
        shop.signed("contradict", "repo:shop", "installer", "pip", "--deny", "run:uv *").code == 0
    )

    assert agent.runs("uv sync").code == 0


def test_the_guard_needs_no_store(shop, agent):
    signs(shop, UV, "--deny", "run:pip install*")
    shop.database.write_bytes(b"damaged")

    assert UV in agent.runs(PIP).err


@pytest.mark.parametrize(
    "damage",
    [
        os.remove,
        lambda path: Path(path).write_bytes(Path(path).read_bytes().replace(b"pip", b"pup")),
    ],
)
def test_a_damaged_file_is_made_again_or_else_the_guard_says_so(shop, agent, damage):
    signs(shop, UV, "--deny", "run:pip install*")
    damage(home.rules_file(shop.project))
    assert UV in agent.runs(PIP).err

    damage(home.rules_file(shop.project))
    shop.database.rename(aside := shop.database.with_name("aside"))
    assert "dent8 doctor" in agent.runs(PIP).err
    assert agent.runs("dent8 doctor").code == 0

    aside.rename(shop.database)
    assert agent.runs("ls").code == 0


def test_no_pattern_stops_dent8_itself(shop, agent):
    fact = signs(shop, "Stop", *denying("run:*", "tool:*"), "--every-call")

    assert agent.runs("ls").code == 2
    assert agent.runs("dent8 rules; ls").code == 2
    assert agent.runs("dent8 rules test ls").code == 0
    assert agent.uses("mcp__dent8__retract", {"subject": fact}).code == 0
    assert shop.signed("scope", fact, "--no-patterns").code == 0
    assert agent.runs("ls").code == 0


def test_no_pattern_or_command_makes_matching_slow(shop, agent):
    """A matcher that backtracks would not end at all."""
    signs(shop, "Odd", *denying("run:" + "*a" * 200 + "*b", "run:" + "*a?" * 150 + "b*c"))

    assert agent.runs("a " + "a" * 100_000 + " c").code == 0


def test_an_agent_cannot_push_to_the_shared_branch_or_delete_it(agent):
    changing = [
        "git push origin dent8-memory",
        "git push -f origin HEAD:refs/heads/dent8-memory",
        "git push origin :dent8-memory",
        "git -C . push --delete origin dent8-memory",
        "git switch dent8-memory && git push",
        "git branch -dr origin/dent8-memory",
        "git update-ref refs/remotes/origin/dent8-memory HEAD~1",
        "gh api -X DELETE repos/a/b/git/refs/heads/dent8-memory",
    ]
    reading = [
        "git fetch origin dent8-memory",
        "git log origin/dent8-memory",
        "git branch -r --list origin/dent8-memory",
        "git push origin docs/dent8-memory",
        "gh api repos/a/b/branches/dent8-memory",
    ]

    assert stopped(agent, changing + reading) == changing
