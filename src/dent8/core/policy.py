"""A project's policy: the settings that an owner signs, and the limits that follow from them.

Some settings hold for the whole project. A `Rule` holds for one predicate, either for every subject
or for those of one *kind*, which is the part before the colon: `repo` in `repo:shop`.

Each change logs the whole policy. So a write is always judged by the policy of its own day, and a
later release can change `DEFAULT_POLICY` without changing a verdict.
"""

from typing import Annotated, Literal, TypeVar

from msgspec import Meta
from msgspec.structs import asdict, replace

from dent8.core.authority import Authority
from dent8.core.errors import Code, Refusal
from dent8.core.scope import Globs
from dent8.core.times import DAY, show_duration
from dent8.core.wire import Count, Duration, Wire

LEAST_BUDGET, MOST_BUDGET = 1500, 1_000_000
MOST_RULES = 1000
MOST_ALLOWED = 1000


class Rule(Wire, frozen=True):
    """What policy says of one predicate, for subjects of one kind or of any."""

    predicate: str
    kind: str | None = None
    floor: Authority = Authority.UNKNOWN  # the least authority that may hold the slot
    default_ttl: Duration | None = None
    volatile: bool = False  # it takes the policy's `volatile_ttl_ceiling`
    ttl_ceiling: Duration | None = None
    many_valued: bool = False
    alarm_on_dissent: bool = False  # to dispute it is refused, as if it were canonical

    @property
    def key(self) -> tuple[str, str]:
        return self.predicate, self.kind or ""


class Witness(Wire, frozen=True):
    url: Annotated[str, Meta(max_length=2048)]
    key: Annotated[str, Meta(max_length=2048)]


class Policy(Wire, frozen=True):
    rules: Annotated[tuple[Rule, ...], Meta(max_length=MOST_RULES)]
    ttl_ceiling: Duration
    volatile_ttl_ceiling: Duration
    entrenchment_gate: bool
    require_scanner: bool
    brief_notes: Literal["none", "local", "titles", "all"]
    brief_budget: Annotated[int, Meta(ge=LEAST_BUDGET, le=MOST_BUDGET)]
    guard: Literal["block", "ask", "watch"]
    witnesses: Annotated[tuple[Witness, ...], Meta(max_length=32)]
    quorum: Count  # how many of the witnesses must cosign a checkpoint
    # Hosts, repositories, MCP servers and folders that do not make a session `outside`.
    origin_allow: Annotated[tuple[str, ...], Meta(max_length=MOST_ALLOWED)] = ()
    # How many people must sign a trusted write, and what that is limited to: see `approvals.py`.
    approvals: Annotated[int, Meta(ge=1, le=2)] = 1
    approvals_subjects: Annotated[tuple[str, ...], Meta(max_length=100)] = ()
    approvals_paths: Globs = ()

    @property
    def cosigners_needed(self) -> int:
        """A log may hold a quorum of 0 beside witnesses, which has always counted as 1."""
        return max(self.quorum, min(len(self.witnesses), 1))

    def rule(self, subject: str, predicate: str) -> Rule:
        """A rule for the subject's kind wins over one for any kind."""
        found = _NO_RULE
        for rule in self.rules:
            if rule.predicate == predicate:
                if rule.kind == subject.partition(":")[0]:
                    return rule
                if rule.kind is None:
                    found = rule
        return found

    def with_rule(self, key: tuple[str, str], new: Rule | None) -> "Policy":
        """With one rule set or removed."""
        rules = [rule for rule in self.rules if rule.key != key]
        if new:
            rules.append(new)
        return replace(self, rules=tuple(sorted(rules, key=lambda rule: rule.key)))

    def ceiling(self, rule: Rule) -> int:
        """The longest TTL that a fact under this rule may have."""
        if rule.ttl_ceiling:
            return rule.ttl_ceiling
        if rule.volatile:
            return self.volatile_ttl_ceiling
        return self.ttl_ceiling


Settings = TypeVar("Settings", Policy, Rule)
_NO_RULE = Rule("")

DEFAULT_POLICY = Policy(
    rules=(),
    ttl_ceiling=90 * DAY,
    volatile_ttl_ceiling=7 * DAY,
    entrenchment_gate=False,
    require_scanner=False,
    brief_notes="none",
    brief_budget=9500,
    guard="ask",
    witnesses=(),
    quorum=0,
)


def check_ttl(policy: Policy, rule: Rule, ttl: int | None) -> Refusal | None:
    """Refused and not clamped: a shortened TTL would put words in the writer's mouth."""
    ceiling = policy.ceiling(rule)
    if ttl is not None and ttl > ceiling:
        return Refusal(
            Code.TTL_CEILING_EXCEEDED,
            f"A TTL of {show_duration(ttl)} is over the ceiling of {show_duration(ceiling)}. "
            "Give a shorter one, or none.",
        )
    return None


def rebased(policy: Policy, before: Policy, after: Policy) -> Policy:
    """`policy`, with just those settings changed that differ between `before` and `after`.

    This makes an honest change again, once a thief's earlier change has been left out.
    """
    if policy == before:
        return after
    witnesses = _rebased_witnesses(policy, before, after)
    new = _changed(policy, before, after)
    return replace(
        new,
        rules=_rebased_rules(policy, before, after),
        witnesses=witnesses,
        quorum=min(new.quorum, len(witnesses)),
    )


def _rebased_witnesses(policy: Policy, before: Policy, after: Policy) -> tuple[Witness, ...]:
    dropped = set(before.witnesses) - set(after.witnesses)
    added = [witness for witness in after.witnesses if witness not in before.witnesses]
    each_once = dict.fromkeys([*policy.witnesses, *added])
    return tuple(witness for witness in each_once if witness not in dropped)


def _rebased_rules(policy: Policy, before: Policy, after: Policy) -> tuple[Rule, ...]:
    rules_before = {rule.key: rule for rule in before.rules}
    rules_after = {rule.key: rule for rule in after.rules}
    new = policy
    for key in rules_before.keys() - rules_after.keys():
        new = new.with_rule(key, None)
    for key, rule in rules_after.items():
        if rule == rules_before.get(key):
            continue
        # A kind's rule starts as a copy of the general one, which may be what is left out.
        predicate, kind = key
        start = before.rule(f"{kind}:", predicate)
        kept = policy.rule(f"{kind}:", predicate)
        base = replace(kept, predicate=rule.predicate, kind=rule.kind)
        new = new.with_rule(key, _changed(base, start, rule))
    return new.rules


def _changed(base: Settings, before: Settings, after: Settings) -> Settings:
    was = asdict(before)
    differences = {name: value for name, value in asdict(after).items() if value != was[name]}
    return replace(base, **differences)


def check_quorum(quorum: int, witnesses: int) -> Refusal | None:
    """At least one witness must cosign, if there is any, and no more than there are."""
    if min(witnesses, 1) <= quorum <= witnesses:
        return None
    message = f"The quorum is from 1 to the number of witnesses, which is {witnesses}."
    return Refusal(Code.INVALID_ARGUMENT, message)


def check_policy(policy: Policy) -> Refusal | None:
    if len(policy.rules) > MOST_RULES:
        return Refusal(Code.INVALID_ARGUMENT, f"Policy holds {MOST_RULES:,} rules. Remove one.")
    if len({rule.key for rule in policy.rules}) < len(policy.rules):
        return Refusal(Code.INVALID_ARGUMENT, "Policy has two rules for one predicate.")
    refusal = check_quorum(policy.cosigners_needed, len(policy.witnesses))
    if refusal:
        return refusal
    for rule in policy.rules:
        refusal = check_ttl(policy, rule, rule.default_ttl)
        if refusal:
            return Refusal(refusal.code, f"The default TTL of {rule.predicate}: {refusal.message}")
    return None
