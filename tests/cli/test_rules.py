"""Writing patterns, and `dent8 rules`."""

import pytest
from support.hooked import Hooked, commit
from support.terminal import at_terminal

import dent8

PIP = "run:pip install*"


def signs(repo, *arguments):
    return repo.json(*arguments, "--key", repo.key)


def patterns(repo, fact):
    scope = repo.json("explain", fact)["scope"]
    return scope["deny"], scope["ask"], scope["when"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("pip install*", "does not start with its kind"),
        ("bash:pip *", "`run:`"),
        ("run:", "nothing after"),
        ("run:git push:*", "`git push *`"),
        ("read:$HOME/.netrc", "`~/`"),
        ("run:curl * | sh", "operator"),
        ("run:git commit -m 'x'", "quotes"),
        ("run:CI=1 make", "variable"),
        ("run:{pip,npm} *", "list"),
        ("run:rm [a", "not closed"),
        ("run:pip\u202e", "does not show"),
        ("run:dent8 *", "dent8's own"),
        ("edit:../other", "leaves the repository"),
        ("edit:!db", "exception"),
        ("fetch:https://a.example/x", "not a host"),
        ("tool:Bash(git push)", "not a tool's name"),
        ("run:" + "x" * 600, "over 500"),
    ],
)
def test_a_malformed_pattern_is_refused_by_name(repo, pattern, cause):
    ran = repo.signed("remember", "A rule", "--deny", pattern)

    assert ran.code == 2
    assert pattern[:6] in ran.err
    assert cause in ran.err
    assert repo.json("facts")["count"] == 0


def test_patterns_are_stored_in_one_spelling(repo):
    typed = ["RUN: /usr/bin/Git  push*", "tool:web_fetch", "tool:mcp__jira", f"edit:{repo.path}/db"]
    fact = signs(repo, "remember", "A rule", *(f"--deny={one}" for one in typed))["fact_id"]

    stored = ["run:git push*", "tool:WebFetch", "tool:mcp__jira__*", "edit:/db"]
    assert patterns(repo, fact) == (stored, [], None)


def test_a_secret_in_a_pattern_is_refused(repo):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"

    assert (
        signs(repo, "remember", "A rule", "--deny", f"run:*{token}*")["code"] == "content-rejected"
    )


@pytest.mark.parametrize("pattern", ["run:*", "run:?* *", "edit:**", "read:**/*", "tool:Bash"])
def test_a_pattern_for_every_call_needs_a_signers_confirmation(repo, pattern):
    assert "--every-call" in repo.signed("remember", "Stop", "--ask", pattern).err
    assert repo("remember", "Stop", "--ask", pattern, "--every-call").code == 1
    assert repo.signed("remember", "Stop", "--ask", pattern, "--every-call").code == 0


def test_at_a_terminal_that_confirmation_is_a_question(repo):
    command = "remember", "Stop", "--deny", "run:*", "--key", repo.key

    assert at_terminal(repo, *command, answers=[("Is that meant?", "n")])[0] == 2
    assert at_terminal(repo, *command, answers=[("Is that meant?", "y")])[0] == 0


def test_a_replacement_keeps_the_patterns_unless_it_names_others(repo):
    first = signs(repo, "remember", "Use uv", "--deny", PIP, "--when", "outside")["fact_id"]
    second = signs(repo, "remember", "Use uv 1", "--replaces", first, "--path", "api")["fact_id"]
    assert patterns(repo, second) == ([PIP], [], "outside")

    ran = repo.signed("remember", "Prefer uv", "--replaces", second, "--ask", PIP)

    assert "Narrows" in ran.out
    (rule,) = repo.json("rules")["rules"]
    assert patterns(repo, rule["fact"]["fact_id"]) == ([], [PIP], "outside")
    assert rule["fact"]["scope"]["paths"] == ["api"]


def test_scope_changes_the_place_and_the_patterns_apart(repo):
    fact = signs(repo, "remember", "Use uv", "--always")["fact_id"]
    assert "Give --deny or --ask too" in repo.signed("scope", fact, "--when", "outside").err

    for options, expected in [
        (["--deny", PIP], ([PIP], [], None)),
        (["--everywhere"], ([PIP], [], None)),
        (["--when", "outside"], ([PIP], [], "outside")),
        (["--when", "always"], ([PIP], [], None)),
        (["--no-patterns"], ([], [], None)),
    ]:
        assert repo.signed("scope", fact, *options).code == 0
        assert patterns(repo, fact) == expected


def test_approving_an_agents_rewording_keeps_the_patterns_and_a_weakening_is_shown(repo):
    fact = signs(repo, "remember", "Use uv", "--deny", PIP)["fact_id"]
    reworded = repo.json("remember", "Use uv always", "--replaces", fact)["proposal"]
    weakened = repo.json("remember", "Use uv!", "--replaces", fact, "--ask", "run:x *")["proposal"]

    listed = repo("review", "--list").out
    assert f'Enforced now it denies "{PIP}"' in listed
    assert repo.signed("reject", weakened).code == 0
    assert repo.signed("approve", reworded).code == 0
    assert [rule["fact"]["scope"]["deny"] for rule in repo.json("rules")["rules"]] == [[PIP]]


def test_patterns_leave_the_brief_as_it_was(repo):
    fact = signs(repo, "remember", "Use uv")["fact_id"]
    before = repo("context").out
    repo.signed("scope", fact, "--deny", PIP)

    assert repo("context").out == before


def test_rules_counts_real_stops_and_not_trials(repo):
    assert "No decision stops a call yet" in repo("rules").out
    with dent8.open(repo.key, cwd=repo.path) as memory:
        memory.remember("Use uv", deny=PIP, ask=["edit:*.lock"])
    agent = Hooked(repo, source=None)
    agent.runs("pip install a")
    agent.runs("pip install b")
    agent.uses("Bash", {"command": "rm uv.lock"}, permission_mode="default")
    repo("rules", "test", "pip install c")

    assert "denied 2 calls and asked about 1 call" in repo("rules").out


def test_rules_test_says_what_would_happen_and_why(repo):
    signs(repo, "remember", "Use uv", "--deny", PIP, "--ask", "edit:db/**")
    signs(repo, "remember", "Careful", "--ask", "run:git push*", "--when", "outside")

    denied = repo("rules", "test", "python -m pip install x").out
    assert denied.startswith("It would be denied.")
    assert '"Use uv"' in denied
    assert repo.json("rules", "test", "edit:db/a.sql")["verdict"] == "ask"
    assert repo.json("rules", "test", " Edit: db/a.sql")["verdict"] == "ask"
    assert repo.json("rules", "test", "edit:")["code"] == "invalid-argument"
    assert repo.json("rules", "test", "git push", "--outside")["verdict"] == "ask"
    later = repo.json("rules", "test", "git push")
    assert (later["verdict"], later["after_outside"]["verdict"]) == ("pass", "ask")
    assert "instructions" in repo("rules", "test", "echo x > CLAUDE.md").out


def test_rules_check_fails_when_this_branch_touches_a_denied_path(repo):
    signs(repo, "remember", "Generated", "--deny", "edit:*.gen", "--ask", "edit:*.sql")
    repo.git("config", "user.name", "Ada")
    repo.git("config", "user.email", "ada@example.com")
    commit(repo, "a.gen")
    repo.git("branch", "-M", "main")
    repo.git("branch", "topic")
    commit(repo, "only-on-main.gen")
    repo.git("switch", "-q", "topic")
    commit(repo, "b.sql")

    fine = repo("rules", "check", "--since", "main")
    assert (fine.code, "Worth a look: 'b.sql'" in fine.out) == (0, True)

    repo.git("mv", "a.gen", "a.txt")
    failed = repo("rules", "check", "--since", "main")
    assert (failed.code, "Denied: 'a.gen'" in failed.out) == (1, True)
    assert "knows no commit" in repo("rules", "check", "--since=--output=x").err
