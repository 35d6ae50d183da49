"""The table of tools, which MCP and the HTTP server both serve.

Each row names an operation and the arguments that an agent may give it. msgspec makes the schema of
each argument from its type, and checks what arrives against the same type. Descriptions are short,
since every one costs the user tokens.

No tool takes an authority or a source: those come from how the server was started.
"""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from dent8.agents.edits import propose_edit
from dent8.core.body import Value
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import short
from dent8.memory.api import Memory, caller_of
from dent8.memory.details import OFFERS, JsonTime
from dent8.memory.meant import id_meant
from dent8.memory.results import Written
from dent8.render import audits, facts
from dent8.render.verification import verification


class Parameter(Struct, frozen=True):
    description: str = ""
    type: Any = str
    required: bool = False

    @property
    def schema(self) -> dict[str, Any]:
        """One plain type, which is all that every client handles alike. The rest pass as text."""
        schema = msgspec.json.schema(self.type)
        if "type" not in schema:
            schema = {"type": "string"}
        if self.description:
            schema["description"] = self.description
        return schema


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameters: Mapping[str, Parameter]
    run: Callable[..., Any]  # takes a Memory, then the arguments by name
    text: Callable[[Any], str]
    writes: bool = False
    rated: bool = False  # its write is made at the server's authority
    omit: tuple[str, ...] = ()  # fields that only repeat others

    @property
    def schema(self) -> dict[str, Any]:
        properties = {name: parameter.schema for name, parameter in self.parameters.items()}
        required = [name for name, parameter in self.parameters.items() if parameter.required]
        return {"type": "object", "properties": properties, "required": required}

    def parse(self, arguments: Mapping[str, object]) -> dict[str, Any]:
        """Most clients check nothing, and one adds arguments of its own, which are ignored."""
        parsed = {}
        for name, parameter in self.parameters.items():
            given = arguments.get(name)
            if given is None or (given == "" and not parameter.required):
                if parameter.required:
                    raise invalid(f"`{self.name}` needs `{name}`.")
                continue
            try:
                parsed[name] = msgspec.convert(given, parameter.type)
            except msgspec.ValidationError:
                raise invalid(f"`{name}` must be of type {parameter.schema['type']}.") from None
        return parsed


_SUBJECT = Parameter("kind:key, like repo:shop", required=True)
_SLOT = {"subject": _SUBJECT, "predicate": Parameter("like test_command", required=True)}
_TARGET = {
    "subject": Parameter("kind:key, or a fact id alone", required=True),
    "predicate": Parameter(),
}
_DETAILS = {
    name: Parameter(offer.to_agents, str | list[str] if offer.repeats else offer.json_type)
    for name, offer in OFFERS.items()
    if offer.to_agents is not None
}
# `remember` is the tool that agents use most, and a sentence seldom needs a span of validity.
_DETAILS_OF_A_SENTENCE = {
    name: parameter for name, parameter in _DETAILS.items() if parameter.type != JsonTime
}
_DETAILS_OF_A_STATEMENT = {
    name: parameter for name, parameter in _DETAILS.items() if name not in ("deny", "ask", "when")
}
_SENTENCE = {
    "text": Parameter(required=True),
    "subject": Parameter("with predicate, to name a value: like repo:shop"),
    "predicate": Parameter("like test_command"),
    "basis": Parameter("ids of facts that it rests on", list[str]),
    "replaces": Parameter("the old fact's id, or words from it"),
    **_DETAILS_OF_A_SENTENCE,
}
_STATEMENT = {
    **_SLOT,
    "value": Parameter(type=Any, required=True),
    "is_json": Parameter(type=bool),
    **_DETAILS_OF_A_STATEMENT,
}
_AT_TIME = {
    "as_of": Parameter("like 2026-03-01 or -7d", JsonTime),
    "valid_at": Parameter(type=JsonTime),
}
_NARROWING = {"kind": Parameter(), "key": Parameter(), "predicate": Parameter()}
_REASON = {"reason": Parameter()}
_LIMIT = {"limit": Parameter(type=int)}


def _stating(operation: Callable[..., Written]) -> Callable[..., Written]:
    def run(memory: Memory, value: object, is_json: bool = False, **given: Any) -> Written:
        typed = Value("json", value) if is_json and isinstance(value, str) else value
        return operation(memory, value=typed, **given)

    return run


def _remember(memory: Memory, replaces: str | None = None, **given: Any) -> Written:
    if any(":" in name for name in given.get("basis", ())):
        raise invalid("`basis` takes the ids of facts, which `search` gives.")
    old = id_meant(caller_of(memory), replaces) if replaces else None
    try:
        return memory.remember(replaces=old, related=True, **given)
    except Refused as error:
        if error.code is not Code.UNIQUENESS_VIOLATION or not error.holder:
            raise
        # The rule's own advice is to use tools that a wired agent does not have.
        message = (
            f"There is a value already: {facts.line(memory.explain(error.holder))} "
            f'To replace it, call `remember` again with `replaces` set to "{short(error.holder)}".'
        )
        raise Refused(error.code, message, error.holder) from None


def _derive(
    memory: Memory,
    basis: str | None = None,
    basis_predicate: str | None = None,
    basis_ids: list[str] | None = None,
    **given: Any,
) -> Written:
    parents: list[tuple[str, str] | str] = []
    if basis is not None:
        parents.append((basis, basis_predicate) if basis_predicate else basis)
    parents += basis_ids or ()
    if not parents:
        raise invalid("`derive` needs `basis` with `basis_predicate`, or `basis_ids`.")
    return memory.derive(basis=parents, **given)


def _write(name: str, text: str, takes: Mapping[str, Parameter], run: Callable[..., Any]) -> Tool:
    return Tool(name, text, takes, run, facts.written, writes=True, rated=True)


TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            "search",
            "Find what is known. Use it before a task.",
            {
                "query": Parameter("a question, words, an id, a subject or a path", required=True),
                "subject": Parameter(),
                "path": Parameter(),
                "include_stale": Parameter(type=bool),
                **_LIMIT,
                **_AT_TIME,
            },
            Memory.search,
            lambda found: facts.listing(found, "Nothing matches."),
        ),
        _write(
            "remember",
            "Keep one thing that you learnt, in a sentence, for later sessions.",
            _SENTENCE,
            _remember,
        ),
        _write(
            "forget",
            "Withdraw a wrong note. For a decision, a person is asked.",
            {"what": Parameter("its id, or words from it", required=True), **_REASON},
            Memory.forget,
        ),
        Tool(
            "context",
            "The team's signed decisions.",
            {"path": Parameter("also those for this file"), **_NARROWING, **_AT_TIME},
            Memory.context,
            str,
            omit=("facts", "notes", "trusted_text", "here", "yours", "added", "why"),
        ),
        _write("assert", "State a fact.", _STATEMENT, _stating(Memory.assert_fact)),
        _write(
            "supersede",
            "Replace a fact. Against a signed one, it is kept as a proposal.",
            {**_STATEMENT, "replaces": Parameter("id of the fact to replace")},
            _stating(Memory.supersede),
        ),
        _write(
            "contradict",
            "Dispute a fact, and keep both sides.",
            _STATEMENT,
            _stating(Memory.contradict),
        ),
        _write(
            "derive",
            "State a fact that rests on others.",
            {
                **_STATEMENT,
                "basis": Parameter("its subject"),
                "basis_predicate": Parameter(),
                "basis_ids": Parameter("or fact ids", list[str]),
            },
            _stating(_derive),
        ),
        _write("reinforce", "Confirm a fact.", {**_TARGET, **_REASON}, Memory.reinforce),
        _write("retract", "Withdraw a wrong fact.", {**_TARGET, **_REASON}, Memory.retract),
        _write("expire", "Close an outdated fact.", {**_TARGET, **_REASON}, Memory.expire),
        Tool(
            "propose_edit",
            "Propose a change to an instruction file, such as AGENTS.md. A person applies it.",
            {
                "path": Parameter("from the repository's root", required=True),
                "old_text": Parameter("must occur once; omit it to append"),
                "new_text": Parameter(required=True),
                **_REASON,
            },
            propose_edit,
            lambda proposed: proposed.message,
            writes=True,
        ),
        Tool(
            "used_in_decision",
            "Record that a fact bore on a decision.",
            {**_TARGET, "decision": Parameter(required=True)},
            Memory.used_in_decision,
            facts.written,
            writes=True,
        ),
        Tool(
            "explain",
            "A fact, whether it can be trusted, and why.",
            {**_TARGET, **_AT_TIME},
            Memory.explain,
            facts.receipt,
        ),
        Tool(
            "replay",
            "A fact's history.",
            {**_TARGET, **_LIMIT, **_AT_TIME},
            lambda memory, limit=50, **given: memory.replay(limit=limit, **given),
            facts.replay,
        ),
        Tool(
            "list_facts",
            "List facts: trusted ones, then notes.",
            {**_NARROWING, **_LIMIT, "after": Parameter("`next` of the last page"), **_AT_TIME},
            lambda memory, limit=50, **given: memory.facts(limit=limit, **given),
            lambda found: facts.listing(found, "No facts."),
        ),
        Tool(
            "conflicts",
            "Facts in dispute.",
            {**_LIMIT, **_AT_TIME},
            lambda memory, limit=20, **given: memory.conflicts(limit=limit, **given),
            facts.conflicts,
        ),
        Tool(
            "whatif",
            "What a fact, or all memory, would be without some writes. Changes nothing.",
            {
                "subject": Parameter(),
                "predicate": Parameter(),
                "distrust": Parameter("sources", list[str]),
                "authority_floor": Parameter("like medium"),
                "confidence_floor": Parameter("0 to 1000", int),
                **_LIMIT,
            },
            lambda memory, limit=10, **given: memory.whatif(limit=limit, **given),
            audits.whatif,
            omit=("slots",),
        ),
        Tool("verify", "Check the log's integrity.", {}, Memory.verify, verification),
    )
}
