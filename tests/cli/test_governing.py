"""`identity`, `policy`, `whatif` and `audit`, as a team would type them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pexpect
import pytest
from support.shell import Repo
from support.ssh import SoftToken, keygen, ssh_agent, token_agent  # noqa: F401

from dent8.project.binding import noted

SLOT = ("repo:shop", "database")


def signed(repo, *arguments, key=None):
    return repo.json(*arguments, "--key", key or repo.key)


def enrol(repo, source, *terms, kind="ed25519"):
    key = keygen(repo.path.parent / source.replace(":", "-"), kind)
    assert repo.signed("identity", "grant", source, f"{key}.pub", *terms).code == 0
    return key


def test_a_teammate_makes_a_key_is_granted_and_notes_it(repo):
    assert "--no-passphrase" in repo("identity", "keygen").err
    made = repo.json("identity", "keygen", "--no-passphrase")
    assert repo.json("identity", "keygen", "--no-passphrase") == made
    assert repo.json("identity", "use", made["key"])["source"] is None

    terms = ("--max", "medium", "--scope", "repo:*", "--expires-at", "2999-01-01")
    granted = repo.signed(
        "identity", "grant", "user:grace", "--public-key", made["public_key"], *terms
    )

    assert "up to medium, as human_edit, on repo:*, until 2999-01-01" in granted.out
    assert "user:grace" in repo("identity", "use", made["key"]).out
    assert noted(repo.project, "key") == made["key"]
    assert made["fingerprint"] in repo("identity").out
    assert not repo.json("assert", *SLOT, "mongo")["trusted"]
    assert signed(repo, "assert", *SLOT, "postgres", key=made["key"])["source"] == "user:grace"


def test_a_renewed_ci_key_still_cannot_overrule_an_owner(repo):
    repo.signed("assert", *SLOT, "postgres")
    ci = enrol(repo, "ci:tests", "--ci", "--scope", "build:*", "--expires-at", "+90d")

    renewed = repo.signed("identity", "grant", "ci:tests", "--expires-at", "2999-01-01")

    assert "up to medium, as tool_result_verified, on build:*, until 2999" in renewed.out
    assert "This widens the grant of ci:tests:\n  expiry: 2999-01-01" in renewed.err
    assert signed(repo, "supersede", *SLOT, "mongo", key=ci)["code"] == "scope-violation"

    cleared = ("--no-ci", "--scope", "*", "--expires-at", "never", "--max", "high")
    changed = repo.signed("identity", "grant", "ci:tests", *cleared)
    assert "Changed ci:tests: member, up to high, as human_edit\n" in changed.out


@pytest.mark.parametrize(("typed", "scope"), [("", ["build:*"]), ("y", [])])
def test_a_person_is_asked_before_a_grant_is_widened(repo, typed, scope):
    enrol(repo, "ci:tests", "--ci", "--scope", "build:*")
    arguments = ["identity", "grant", "ci:tests", "--scope", "*", "--key", repo.key]

    with pexpect.spawn("dent8", arguments, cwd=repo.path, encoding="utf-8") as terminal:
        terminal.expect_exact("scope: every subject (was build:*)")
        terminal.expect_exact("Sign it?")
        terminal.sendline(typed)
        terminal.expect(pexpect.EOF)

    assert repo.json("identity")["grants"][-1]["scope"] == scope


def test_rotating_ones_own_key_needs_the_new_key_and_notes_it(repo, home):
    new, grace = keygen(home / "new"), enrol(repo, "user:grace")
    for wrong in (f"{new}.pub", home / "typo"):
        assert signed(repo, "identity", "rotate", wrong)["code"] == "key-unusable"
    signed(repo, "identity", "rotate", keygen(home / "graces-new"), key=grace)
    assert noted(repo.project, "key") == repo.key

    assert repo.signed("identity", "rotate", new).code == 0

    assert noted(repo.project, "key") == str(new)
    assert signed(repo, "remember", "Old key")["code"] == "identity-rejected"
    assert signed(repo, "remember", "New key", key=new)["source"] == "user:ada"


def test_the_recovery_key_replaces_every_owner(home):
    repo, spare, new = Repo.made(home / "shop"), home / "spare", keygen(home / "new")
    repo.signed("init", "--recovery-key", spare)
    repo.signed("assert", "repo:shop", "language", "python")
    grace = enrol(repo, "user:grace", "--owner")
    good = repo.json("identity", "writes", "user:ada")["writes"][-1]["write_id"][:12]
    repo.signed("assert", *SLOT, "mongo")
    repo.signed("identity", "rotate", keygen(home / "thiefs"))
    for attack in (("revoke",), ("grant",), ("rotate", f"{new}.pub", "--source")):
        assert (
            signed(repo, "identity", *attack, "source:recovery", key=grace)["status"] == "rejected"
        )
    assert signed(repo, "remember", "No facts", key=spare)["code"] == "identity-rejected"

    theft = ("--compromised", "--last-good", good, "--new-key", f"{new}.pub")
    told = repo("identity", "revoke", "user:ada", *theft, "--key", spare)
    repo("identity", "revoke", "--source", "user:grace", "--key", spare)

    assert 'repo:shop database = "mongo"' in told.out and "identity use" in told.err
    assert [fact["value"]["text"] for fact in repo.json("facts")["facts"]] == ["python"]
    for key in (repo.key, home / "thiefs", grace):
        assert signed(repo, "remember", "Still here", key=key)["code"] == "identity-rejected"
    assert signed(repo, "policy", "set", "guard", "block", key=new)["accepted"]
    assert repo("verify").code == 0


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
def test_a_key_in_ssh_agent_signs_and_a_declined_signature_leaves_a_note(repo, ssh_agent, kind):  # noqa: F811
    key = enrol(repo, "user:grace", "--owner", kind=kind)
    public = ssh_agent.add(key, confirm=True)
    key.unlink()
    assert signed(repo, "assert", *SLOT, "postgres", key=public)["trusted"]

    ssh_agent.decline()

    kept = repo("remember", "Use pnpm", "--key", public)
    assert (kept.code, kept.out.split()[0], "cancelled" in kept.err) == (0, "Noted", True)
    assert (
        signed(repo, "policy", "set", "guard", "watch", key=public)["code"] == "signing-cancelled"
    )
    assert repo.json("verify")["trusted_writes"] == 3


@pytest.mark.parametrize("curve", ["ed25519", "ecdsa"])
def test_an_owner_moves_to_a_security_key_only_if_it_asks_for_a_touch(repo, token_agent, curve):  # noqa: F811
    token = token_agent.token = SoftToken(curve, flags=0)
    assert "touch" in signed(repo, "identity", "rotate", token.public_key)["message"]

    token.flags = 1
    repo.signed("identity", "rotate", token.public_key)

    assert signed(repo, "assert", *SLOT, "postgres", key=noted(repo.project, "key"))["trusted"]
    assert repo("verify").code == 0


def test_two_owners_who_sign_through_an_agent_race_and_lose_nothing(repo, ssh_agent):  # noqa: F811
    keys = [ssh_agent.add(enrol(repo, f"user:{n}", "--owner"), confirm=True) for n in "ab"]
    ssh_agent.hesitate()

    def floor(number):
        rule = ("--predicate", f"rule {number}", "--key", keys[number])
        return repo.process("policy", "set", "floor", "high", *rule).code

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(floor, range(2))) == [0, 0]

    assert [rule["predicate"] for rule in repo.json("policy")["rules"]] == ["rule_0", "rule_1"]
    assert repo("verify").code == 0


def test_policy_is_shown_set_and_removed(repo):
    assert repo.json("policy", "set", "guard", "watch")["code"] == "unauthenticated-write"
    rule = ("--predicate", "status", "--kind", "build")

    told = repo.signed("policy", "set", "default_ttl", "2d", *rule)

    assert told.out == "Signed default_ttl for build:* status: 2d (was none)\n"
    assert "Rule for build:* status: default_ttl 2d" in repo("policy").out
    assert repo.signed("policy", "set", "default_ttl", "48h", *rule).code == 0
    assert repo.signed("policy", "remove", "status", "--kind", "build").code == 0
    assert repo.json("policy", "show")["rules"] == []


def test_whatif_answers_in_the_originals_shape(repo):
    old = signed(repo, "assert", *SLOT, "postgres")["fact_id"]
    new = signed(repo, "supersede", *SLOT, "mongo", key=enrol(repo, "user:grace"))["fact_id"]

    answer = repo.json("whatif", *SLOT, "--distrust", "user:grace")

    knobs = {
        "distrusted_sources": ["user:grace"],
        "authority_floor": None,
        "confidence_floor": None,
    }
    assert (answer["tool"], answer["changed"], answer["policy"]) == ("whatif", True, knobs)
    assert [fact["lifecycle"] for fact in answer["base"]] == ["Superseded", "Active"]
    changed, gone = answer["diffs"]
    assert (changed["fact_id"], gone["fact_id"], gone["diff"]["kind"]) == (old, new, "disappeared")
    assert changed["diff"]["lifecycle"] == {"base": "Superseded", "counterfactual": "Active"}
    assert changed["diff"]["value"] is changed["diff"]["evidence_count"] is None
    assert "would be active, served" in repo("whatif", "--distrust", "user:grace").out
    assert "On user:grace: 1 trusted fact" in repo("whatif", "--each-source").out
    assert repo("whatif", *SLOT).code == repo("whatif", *SLOT, "--each-source").code == 2


def test_audit_reads_standard_input_and_exits_1_on_a_finding(repo):
    note = repo.json("remember", "Use pnpm")["fact_id"]
    honest = json.dumps({"id": note, "write_path": "agent_note"})
    assert repo("audit", "-", stdin=honest).code == 0

    hostile = json.dumps({"id": "x\n\x1b[2J", "derived_from": [note]})
    ran = repo("audit", "-", stdin=honest.replace("agent_note", "human_edit") + "\n" + hostile)

    assert (ran.code, len(ran.out.splitlines())) == (1, 4)
    assert "forged-path: Line 1" in ran.out and "\x1b" not in ran.out
    assert repo("audit", "missing.jsonl").code == repo("audit", "-", stdin="\n").code == 2
