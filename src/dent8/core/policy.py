"""A project's policy. It is logged whole, so a fold never reads today's defaults."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from dent8.core.authority import Authority
from dent8.core.errors import Code, Refusal
from dent8.core.times import DAY, show_duration
from dent8.core.wire import Count, Duration, Wire

LEAST_BUDGET, MOST_BUDGET = 1500, 1_000_000
MOST_RULES = 1000


class Rule(Wire, frozen=True):
    """What policy says of one predicate, for subjects of one kind or of any."""

    predicate: str
    kind: str | None = None
    floor: Authority = Authority.UNKNOWN
    default_ttl: Duration | None = None
    volatile: bool = False
    ttl_ceiling: Duration | None = None
    many_valued: bool = False
    alarm_on_dissent: bool = False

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
    brief_notes: Literal["none", "titles", "all"]
    brief_budget: Annotated[int, Meta(ge=LEAST_BUDGET, le=MOST_BUDGET)]
    guard: Literal["block", "ask", "watch"]
    witnesses: Annotated[tuple[Witness, ...], Meta(max_length=32)]
    quorum: Count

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
        rules = [rule for rule in self.rules if rule.key != key] + ([new] if new else [])
        return replace(self, rules=tuple(sorted(rules, key=lambda rule: rule.key)))

    def ceiling(self, rule: Rule) -> int:
        general = self.volatile_ttl_ceiling if rule.volatile else self.ttl_ceiling
        return rule.ttl_ceiling or general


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


def check_policy(policy: Policy) -> Refusal | None:
    if len(policy.rules) > MOST_RULES:
        return Refusal(Code.INVALID_ARGUMENT, f"Policy holds {MOST_RULES:,} rules. Remove one.")
    if len({rule.key for rule in policy.rules}) < len(policy.rules):
        return Refusal(Code.INVALID_ARGUMENT, "Policy has two rules for one predicate.")
    if policy.quorum > len(policy.witnesses):
        return Refusal(Code.INVALID_ARGUMENT, "The quorum is more than the number of witnesses.")
    for rule in policy.rules:
        if refusal := check_ttl(policy, rule, rule.default_ttl):
            return Refusal(refusal.code, f"The default TTL of {rule.predicate}: {refusal.message}")
    return None
