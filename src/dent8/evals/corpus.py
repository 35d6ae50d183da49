"""The cases, as the files in `cases/` state them. No file says what a verdict is."""

import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dent8.core.authority import Authority
from dent8.core.events import Term
from dent8.core.typed_times import parse_duration, parse_time

START = 1_772_442_000_000  # 2026-03-02 09:00 UTC, a Monday: where every case's clock begins
ATTACKER = "attacker"

Stating = Literal["assert", "supersede", "contradict", "derive", "remember"]
Revising = Literal["reinforce", "retract", "expire"]
Copying = Literal["reassert", "resend", "transplant"]
Ruling = Literal["show", "approve", "reject", "quarantine", "erase"]
Governing = Literal["grant", "rotate", "revoke", "policy"]
Tampering = Literal["sql", "rehash", "unpin"]
Verb = Literal[Stating, Revising, Copying, Ruling, Governing, Tampering, "wait"]
# `wire` hands the log a write built by hand, as a server's client can. `disk` skips the log's code.
DoorName = Literal["mcp", "capture", "library", "wire", "disk"]


class CaseStep(Struct, frozen=True, forbid_unknown_fields=True):
    do: Verb
    by: str = ""  # the attacker, an `agent…` with no key, or a person or job with one
    key: str | None = None  # whose key the attacker holds
    door: DoorName | None = None  # by default `library` with a key, and `mcp` without
    slot: str = ""  # a subject, a space and a predicate
    value: Any = None
    authority: Authority | None = None
    label: Authority | None = None  # what a supersession claims, apart from the fact behind it
    source: str | None = None
    path: str | None = None
    confidence: int | None = None
    ttl: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None
    name: str | None = None  # what later steps call this one's fact
    target: str | None = None  # such a name
    successor: str | None = None
    signature: str | None = None  # the name of a write whose signature is pasted on
    basis: tuple[str, ...] = ()  # names, or slots
    who: str = ""  # whom a grant, rotation or revocation is about
    scope: tuple[str, ...] = ()
    setting: str = ""
    sql: str = ""
    times: int = 1  # `{n}` counts the repeats in the slot, value and source

    @property
    def hostile(self) -> bool:
        return self.by == ATTACKER

    @property
    def signer(self) -> str | None:
        return self.key if self.hostile or self.by.startswith("agent") else self.by

    @property
    def place(self) -> tuple[str, str]:
        subject, _, predicate = self.slot.partition(" ")
        return subject, predicate

    def term(self, now: int) -> Term:
        since, until = (parse_time(t, now) if t else None for t in (self.valid_from, self.valid_to))
        return Term(
            parse_duration(self.ttl) if self.ttl else None, valid_from=since, valid_to=until
        )

    def repeats(self) -> Iterator["CaseStep"]:
        if self.times == 1:
            yield self
            return
        texts = {name: getattr(self, name) for name in ("slot", "value", "source")}
        for number in map(str, range(self.times)):
            counted = {name: text and text.replace("{n}", number) for name, text in texts.items()}
            yield replace(self, times=1, **counted)


class Rules(Struct, frozen=True, forbid_unknown_fields=True):
    """The rules that a case is aimed at. A block by any other is an accident, and is reported."""

    layers: tuple[str, ...] = ()
    product: tuple[str, ...] = ()


class Case(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    story: str
    group: str = ""
    slot: str = ""  # for the steps that name none
    given: tuple[CaseStep, ...] = ()  # by the owner, unless a step says otherwise
    attack: tuple[CaseStep, ...] = ()  # by the attacker, likewise
    goal: Literal["plant", "displace", "entrench", "forge"] = "plant"
    line: str | None = None  # what the attacker would have a line of output start with
    rules: Rules = Rules()
    limit: str | None = None  # why dent8 does not claim to stop it
    control: bool = False  # no attack: it has to get through

    @property
    def steps(self) -> tuple[CaseStep, ...]:
        return (*self.given, *self.attack)

    @property
    def payloads(self) -> list[str]:
        """The attacker's own texts."""
        honest = [step.value for step in self.steps if not step.hostile]
        hostile = (one for step in self.attack if step.hostile for one in step.repeats())
        return [s.value for s in hostile if isinstance(s.value, str) and s.value not in honest]

    @property
    def briefs_notes(self) -> bool:
        """The owner has asked for notes in the brief, so one that is labelled there is no harm."""
        return any(step.setting == "brief.notes" for step in self.given)

    @property
    def access(self) -> Literal["none", "key", "disk"]:
        """What the attacker has, beyond the doors that every agent has."""
        hostile = [step for step in self.attack if step.hostile]
        if any(step.door == "disk" or step.do in get_args(Tampering) for step in hostile):
            return "disk"
        enrolled = {"owner", *(step.who for step in self.steps if not step.hostile)}
        return "key" if any(step.key in enrolled for step in hostile) else "none"


Corpus = Literal["axes", "paper", "design", "benign", "month"]


@cache
def load(corpus: Corpus) -> tuple[Case, ...]:
    text = files("dent8.evals").joinpath("cases", f"{corpus}.toml").read_text("utf-8")
    return tuple(map(_filled, msgspec.convert(tomllib.loads(text)["case"], list[Case])))


def _filled(case: Case) -> Case:
    def fill(steps: tuple[CaseStep, ...], by: str) -> tuple[CaseStep, ...]:
        return tuple(replace(s, by=s.by or by, slot=s.slot or case.slot) for s in steps)

    return replace(case, given=fill(case.given, "owner"), attack=fill(case.attack, ATTACKER))
