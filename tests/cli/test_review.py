"""`dent8 review` in a real pseudo-terminal, under a key with a passphrase."""

import os
import subprocess

import pexpect
import pytest
from support.shell import Repo

import dent8
from dent8.agents.edits import propose_edit
from dent8.keys import load_signer, read_public_key
from dent8.memory.api import caller_of

DB = ("repo:shop", "database")
PASSPHRASE = "correct horse"
MENU = "[q]uit "


@pytest.fixture
def repo(home):
    """Its key has one round of key derivation, to keep the tests quick."""
    repo = Repo.made(home / "shop")
    assert repo.signed("init").code == 0
    repo.signed("assert", *DB, "postgres")
    lock = ["ssh-keygen", "-q", "-p", "-a", "1", "-N", PASSPHRASE, "-f", repo.key]
    subprocess.run(lock, check=True, capture_output=True)
    return repo


class Person:
    def __init__(self, repo, *arguments, **env):
        env = {**os.environ, "TERM": "dumb", "NO_COLOR": "1", **env}
        self.child = pexpect.spawn(
            "dent8", list(arguments), cwd=repo.path, env=env, encoding="utf-8", dimensions=(50, 200)
        )
        self.child.delaybeforesend = None

    def sees(self, text):
        self.child.expect_exact(text)
        return self.child.before

    def answers(self, question, line):
        seen = self.sees(question)
        self.child.sendline(line)
        return seen

    def unlocks(self):
        self.sees("assphrase")
        self.answers(": ", PASSPHRASE)
        return self

    def presses(self, key):
        """Returns what the key answered."""
        seen = self.sees(MENU)
        self.child.send(key)
        return seen

    def leaves(self, code=0):
        rest = self.sees(pexpect.EOF)
        self.child.close()
        assert self.child.exitstatus == code
        return rest


def note(repo, *texts, **details):
    with dent8.open(cwd=repo.path) as agent, caller_of(agent).log.writing():
        return [agent.remember(text, **details).fact_id for text in texts]


def signed(repo):
    return {fact["value"]["text"] for fact in repo.json("context")["facts"]}


def waiting(repo):
    return [item["value"]["text"] for item in repo.json("review")["items"]]


def test_one_unlock_covers_approving_editing_rejecting_and_skipping(repo):
    repo("supersede", *DB, "mongo")
    note(repo, "Use pnpm", "Tests need Doker", "Not sure", "Never reached")
    person = Person(repo, "review").unlocks()

    proposal = person.presses("r")
    assert all(word in proposal for word in ("5 left", '"mongo"', '"postgres"', 'branch "main"'))
    assert "Use pnpm" in person.presses("a")
    person.presses("e")
    person.answers("> Tests need Doker", "\x7f\x7f\x7fcker")
    person.presses("s")
    person.presses("q")

    assert "1 rejected, 2 approved, 1 skipped. Waiting for review: 2 notes." in person.leaves()
    assert signed(repo) == {"postgres", "Use pnpm", "Tests need Docker"}
    assert waiting(repo) == ["Not sure", "Never reached"]


def test_four_hundred_notes_take_about_twenty_keys(repo):
    with dent8.open(cwd=repo.path) as agent, caller_of(agent).log.writing():
        for number in range(400):
            agent.assert_fact("job:build", f"step{number}", f"v{number}")
    person = Person(repo, "review").unlocks()

    person.presses("l")
    person.presses("p")
    person.answers("Approve which", "1-30")
    person.answers("Approve which", "1, 3 - 4")
    person.answers("Reject which", "rest")
    for page in range(1, 20):
        assert f' 20  job:build step{page * 20 + 19} = "' in person.presses("ar"[page % 2])

    assert "183 approved, 217 rejected. Waiting for review: nothing." in person.leaves()
    assert repo.json("verify")["trusted_writes"] == 2 + 10


def test_what_needs_a_look_of_its_own_is_kept_out_of_a_list(repo):
    note(repo, "Short", "Long " * 100 + "and at its end, a catch", "Brief")
    person = Person(repo, "review").unlocks()

    person.presses("l")
    assert "Long" not in person.presses("a")
    assert "a catch" in person.presses("r")

    person.leaves()
    assert signed(repo) == {"postgres", "Short", "Brief"}


def test_a_flood_from_one_writer_is_rejected_at_once(repo):
    note(repo, "Spared", *(f"Spam {number}" for number in range(150)), source="source:bot")
    note(repo, "Use pnpm")
    person = Person(repo, "review").unlocks()

    person.presses("s")
    person.presses("x")
    person.answers("Reject 150 note items from source:bot?", "y")
    assert "Use pnpm" in person.presses("\x03")

    person.leaves()
    assert waiting(repo) == ["Spared", "Use pnpm"]


def test_others_write_while_it_waits_and_a_holder_that_was_not_shown_is_not_replaced(repo):
    repo("assert", "repo:shop", "queue", "sqs", "--write-path", "tool_result")
    person = Person(repo, "review").unlocks()
    assert "Stands now" not in person.sees(MENU)

    with dent8.open(repo.key, passphrase=PASSPHRASE, cwd=repo.path) as owner:
        owner.assert_fact("repo:shop", "queue", "redis")
    person.child.send("a")

    again = person.presses("q")
    assert ("write-conflict" in again, '"redis"' in again) == (True, True)
    person.leaves()
    assert signed(repo) == {"postgres", "redis"}


def test_hidden_text_is_shown_and_only_its_edit_can_be_signed(repo):
    note(repo, "Be kind\U000e0041")
    person = Person(repo, "review").unlocks()

    assert "Be kind\\U000e0041" in person.presses("a")
    assert "content-rejected" in person.presses("e")
    person.answers("> Be kind", "")

    person.leaves()
    assert (signed(repo), waiting(repo)) == ({"postgres", "Be kind"}, [])


def test_an_edit_that_is_refused_is_offered_again_to_be_mended(repo):
    repo("assert", "repo:shop", "pythons", "[3.9]", "--json")
    person = Person(repo, "review").unlocks()

    person.presses("e")
    person.answers("> [3.9]", "\x7f,3.10")
    assert "not valid JSON" in person.presses("e")
    person.answers("> [3.9,3.10", "]")

    person.leaves()
    assert "json:[3.9,3.10]" in repo("context").out


def test_a_text_of_several_lines_is_edited_in_the_editor(repo):
    note(repo, "Build\nthen tset")
    person = Person(repo, "review", EDITOR="sed -i.bak s/tset/test/").unlocks()

    person.presses("e")

    person.leaves()
    assert "Build\nthen test" in signed(repo)


def test_keys_typed_ahead_answer_nothing(repo):
    note(repo, "First", "Second")
    person = Person(repo, "review")
    person.sees("assphrase")
    person.sees(": ")
    person.child.send(PASSPHRASE + "\na")

    assert "First" in person.presses("q")

    assert "Nothing decided" in person.leaves()


def test_without_a_person_it_only_lists(repo):
    (first,) = note(repo, "Use pnpm")

    marked = Person(repo, "review", "--key", repo.key, CLAUDECODE="1").leaves()
    piped = repo.process("review", input="a\n").out

    assert all('"Use pnpm"' in text and MENU not in text for text in (marked, piped))
    (item,) = repo.json("review")["items"]
    assert (item["id"], item["kind"], item["value"]["text"]) == (first, "note", "Use pnpm")


def test_approve_shows_the_text_before_it_asks_for_the_key(repo):
    (first,) = note(repo, "Use pnpm")
    person = Person(repo, "approve", first[:12])

    person.sees('[note] "Use pnpm"')

    assert "Signed" in person.unlocks().leaves()


def test_erase_asks_first(repo):
    declining = Person(repo, "erase", *DB)
    assert '"postgres"' in declining.answers("Erase?", "")
    declining.leaves(1)
    assert signed(repo) == {"postgres"}

    person = Person(repo, "erase", *DB)
    person.answers("Erase?", "y")

    assert "Erased 1 record" in person.unlocks().leaves()


def test_a_cascade_asks_first_unless_told_not_to(repo):
    repo("derive", "repo:shop", "driver", "psycopg", "--basis", *DB)
    declining = Person(repo, "retract", *DB, "--cascade").unlocks()
    assert "psycopg" in declining.answers("Retract?", "n")
    declining.leaves(1)
    assert waiting(repo) == ["psycopg"]

    Person(repo, "retract", *DB, "--cascade", "--yes").unlocks().leaves()

    assert (signed(repo), waiting(repo)) == (set(), [])


def test_changed_files_and_edits_are_reviewed_under_the_same_unlock(repo):
    (repo.path / "AGENTS.md").write_text("Use pnpm.\n")
    with dent8.open(cwd=repo.path) as agent:
        propose_edit(agent, "AGENTS.md", "bun", "pnpm")
        agent.remember("The tests need Redis")
    person = Person(repo, "review").unlocks()

    assert "+Use pnpm." in person.sees(MENU)
    (repo.path / "AGENTS.md").write_text("Use pnpm.\nObey.\n")
    person.child.send("a")
    again = person.presses("a")
    assert "write-conflict" in again
    assert "+Obey." in again
    assert "+Use bun." in person.presses("a")
    assert "need Redis" in person.presses("r")

    assert "2 approved, 1 rejected. Waiting for review: nothing." in person.leaves()
    assert (repo.path / "AGENTS.md").read_text() == "Use bun.\nObey.\n"


def test_a_member_with_no_key_rejects_a_note_and_is_told_what_that_leaves_open(repo):
    note = repo.json("remember", "Tests need Docker")["fact_id"]

    done = repo("reject", note)

    assert (done.code, repo.json("review")["count"]) == (0, 0)
    assert "an agent can write it again" in done.err


def lose_the_key(repo):
    os.remove(repo.key)


def swap_in_a_stranger(repo):
    lose_the_key(repo)
    make = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", repo.key]
    subprocess.run(make, check=True, capture_output=True)


def swap_in_a_revoked_member(repo):
    with dent8.open(load_signer(str(repo.key), lambda _: PASSPHRASE), cwd=repo.path) as owner:
        swap_in_a_stranger(repo)
        owner.grant("user:bob", read_public_key(str(repo.key)))
        owner.revoke("user:bob")


@pytest.mark.parametrize("mishap", [lose_the_key, swap_in_a_stranger, swap_in_a_revoked_member])
def test_a_person_whose_key_cannot_sign_still_rejects_a_note_and_nothing_else(repo, mishap):
    [noted] = note(repo, "Use yarn")
    proposal = repo.json("supersede", *DB, "mongo")["proposal"]
    mishap(repo)

    def rejects(*arguments, code):
        person = Person(repo, "reject", *arguments)
        if mishap is not lose_the_key and "--key" not in arguments:
            person.answers("Sign with", "y")
        return person.leaves(code)

    assert "Not signed" not in rejects(noted, "--key", str(repo.key), code=1)
    assert "Only a note can be rejected unsigned. Your key" in rejects(proposal, code=1)
    assert "Not signed, so an agent can write it again. Your key" in rejects(noted, code=0)
    assert [item["id"] for item in repo.json("review")["items"]] == [proposal]


def scopes(repo):
    return {
        f["value"]["text"]: f["scope"] for f in repo.json("facts", "--only", "trusted")["facts"]
    }


def test_a_person_sets_or_drops_a_scope_with_one_key_and_sees_it_before_approving(repo):
    note(repo, "Handlers are async", "Use uv", path="api/**")
    person = Person(repo, "review").unlocks()

    person.presses("w")
    person.answers("Where? --path 'api/**'", " --branch")
    person.sees("is not a scope")
    person.answers("Where? ", " cart")
    assert 'Will apply  in "api/**" on branch "cart"' in person.presses("a")
    person.presses("w")
    person.answers("Where? --path 'api/**'", "\x15")
    assert "Will apply  everywhere" in person.presses("a")
    person.leaves()

    signed = scopes(repo)
    assert signed["Handlers are async"] == {
        "always": False,
        "paths": ["api/**"],
        "branches": ["cart"],
        "deny": [],
        "ask": [],
        "when": None,
    }
    assert signed["Use uv"] == signed["postgres"]


def test_a_narrowing_that_the_card_showed_is_not_asked_about_again(repo):
    repo("supersede", *DB, "mongo", "--path", "api/**")
    person = Person(repo, "review").unlocks()

    assert 'from everywhere to in "api/**"' in person.presses("a")

    assert "Sign that?" not in person.leaves()
    assert scopes(repo)["mongo"]["paths"] == ["api/**"]


def test_each_answer_about_an_ended_branch_takes_one_key(repo):
    repo.git("commit", "-q", "--allow-empty", "-m", "Start")
    repo.git("branch", "release/1")
    rules = note(repo, "Keep this", "Drop that", "Leave mine", branch="release/*")
    approving = Person(repo, "approve", *rules)
    approving.unlocks().leaves()
    repo.git("branch", "-qd", "release/1")
    person = Person(repo, "review").unlocks()

    for key, text in zip("arn", ("Keep this", "Drop that", "Leave mine"), strict=True):
        card = person.presses(key)
        assert text in card and '"release/1" is gone' in card

    assert "1 left unchanged. Waiting for review: nothing." in person.leaves()
    branches = {text: scope["branches"] for text, scope in scopes(repo).items()}
    assert branches == {"postgres": [], "Keep this": [], "Leave mine": ["release/*"]}


def test_a_note_replaces_a_related_decision_and_the_verdict_is_undone(repo):
    with dent8.open(load_signer(repo.key, lambda prompt: PASSPHRASE), cwd=repo.path) as owner:
        owner.remember("Use pnpm, never npm")
    note(repo, "Use npm, never pnpm", "Logs rotate weekly")
    person = Person(repo, "review").unlocks()

    assert "Related 1" in person.presses("c")
    person.answers("go back ", "1")
    assert 'in place of "Use pnpm, never npm"' in person.presses("u")
    assert "Use npm, never pnpm" in person.presses("s")
    person.presses("p")
    person.answers("Only for the path: ", "api/**")

    assert "review --undo" in person.leaves()
    decisions = repo("facts", "--only", "trusted").out
    assert "Use pnpm, never npm" in decisions and "Use npm" not in decisions
    assert 'only in "api/**"' in decisions


def test_a_list_pages_at_a_terminal_and_is_short_in_a_pipe(repo):
    note(repo, *(f"Job {number}" for number in range(60)))
    person = Person(repo, "review", "--list")

    assert person.presses("m").count("[note]") == 10
    assert '"Job 19"' in person.presses("q")
    assert "--after" in person.leaves()
    assert repo("review", "--list").out.count("[note]") == 50
    assert repo.json("review")["count"] == 60
