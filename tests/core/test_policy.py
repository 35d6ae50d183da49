from msgspec.structs import replace

from dent8.core.policy import DEFAULT_POLICY, MOST_RULES, Rule, Witness, check_policy, rebased

A, B, C, THIEFS = (Witness(f"https://{name}.example", "key") for name in "abcx")


def policy(*witnesses, quorum=0):
    return replace(DEFAULT_POLICY, witnesses=witnesses, quorum=quorum)


def test_an_honest_change_of_witnesses_is_made_again_without_the_thiefs():
    before, after = policy(A, B, THIEFS, quorum=1), policy(B, THIEFS, C, quorum=3)

    assert rebased(policy(A, B, quorum=1), before, after) == policy(B, C, quorum=2)


def test_policy_may_reach_its_limit_of_rules_and_not_pass_it():
    rules = tuple(Rule(f"p{number}") for number in range(MOST_RULES + 1))

    assert check_policy(replace(DEFAULT_POLICY, rules=rules[1:])) is None
    assert check_policy(replace(DEFAULT_POLICY, rules=rules)).code == "invalid-argument"
