"""The built-in content checks, over all the text of a write.

No check for secrets is always right, so a signer can overrule it for one event, by adding
`NOT_A_SECRET` to that event's evidence. The mark counts only in a write above `low`, which is not
stored unless its signature verifies. Names and globs are always checked: they cannot be erased.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from dent8.core import events as ev
from dent8.core import json_text
from dent8.core.body import Body, Evidence, Value
from dent8.core.errors import Code, Refusal
from dent8.core.hidden import find_hidden
from dent8.core.secrets import find_secret
from dent8.core.set_aside import can_set_aside

NOT_A_SECRET = Evidence(ev.EvidenceKind.USER_STATEMENT, "dent8:not-a-secret")
_OVERRULE = "If it is no secret, a person can sign it with `dent8 remember --not-a-secret`."
_QUOTES = r"\\\"'`\u2018\u2019\u201c\u201d"
_JSON_STRING = r'"(?:[^"\\]|\\.){0,512}+"'
_FIELD = (
    rf"[{_QUOTES}]{{0,4}}\s{{0,24}}(?:=>|[:=])\s{{0,24}}"
    rf"(?=(?P<json>{_JSON_STRING})|[{_QUOTES}]{{0,4}}(?P<loose>[^{_QUOTES}\s,}}]{{1,512}}))"
)


def check_secret(text: str) -> Refusal | None:
    secret = find_secret(text)
    if secret:
        return Refusal(
            Code.CONTENT_REJECTED,
            f"The write holds what looks like {secret}, so nothing was stored. "
            "Record where the secret is kept instead.",
        )
    return None


@lru_cache(maxsize=256)
def check_name(name: str) -> Refusal | None:
    """The same few names come with every write. No value is remembered, since it may be erased."""
    return check_secret(name)


def check_secrets(write: ev.Write, bodies: Mapping[int, Body]) -> Refusal | None:
    for name in _names(write):
        refusal = check_name(name)
        if refusal:
            return refusal
    checked: set[str] = set()  # the events of one write mostly share their evidence and branch
    for index, body in bodies.items():
        if write.authority.trusted and NOT_A_SECRET in body.evidence:
            continue
        event = write.events[index]
        predicate = event.predicate if isinstance(event, ev.Asserted) else None
        if predicate == ev.LETTER:
            continue  # what is inside it is checked, and its signature is no secret
        for text in readings(body, predicate):
            if text in checked:
                continue
            checked.add(text)
            refusal = check_secret(text)
            if refusal:
                return Refusal(refusal.code, f"{refusal.message} {_OVERRULE}")
    return None


def readings(body: Body, predicate: str | None) -> Iterator[str]:
    """Each text of a body. Only its predicate may show that a value is a password."""
    yield from body.strings()
    if predicate and body.value and body.value.kind == "text":
        words = body.value.text.split(maxsplit=1)
        if words:
            yield f"{predicate}: {words[0]}"


def line_holds_secret(line: str, record: str) -> bool:
    """Whether a queued line is unfit for any file. It need not be a valid write, or valid JSON.

    `record` is the text that it is part of, which may name the predicate on another line.
    """
    texts = [line, *json_text.strings(line)]
    predicates = list(_fields("predicate", record))
    for value in _fields("value", line):
        texts.append(value)
        for predicate in predicates:
            texts += readings(Body(Value("text", value)), predicate)
    return any(map(find_secret, texts))


def _fields(name: str, text: str) -> Iterator[str]:
    """What each field of that name holds, as JSON, Python, YAML or a shell would write it."""
    # A field that was left open swallows no later one, since each is sought from its own name.
    for match in re.finditer(rf"\b{name}{_FIELD}", text, re.IGNORECASE):
        if match["json"]:
            yield next(json_text.strings(match["json"]), match["json"].strip('"'))
        else:
            yield match["loose"]


def hidden_text(write: ev.Write, bodies: Mapping[int, Body]) -> str | None:
    """A seal records a file as it stands, and is never served to an agent, so it is exempt."""
    for glob in _globs(write):
        hidden = find_hidden(glob)
        if hidden:
            return hidden
    for index, body in bodies.items():
        if ev.is_unscanned(write.events[index]):
            continue
        for text in body.strings():
            hidden = find_hidden(text)
            if hidden:
                return hidden
    return None


def can_quarantine(write: ev.Write) -> bool:
    return can_set_aside(write) and not write.authority.trusted and not write.proposed


def refuse_hidden(what: str) -> Refusal:
    """A note with hidden text is quarantined. A signer is told, since they cannot have read it."""
    return Refusal(Code.CONTENT_REJECTED, f"The text hides {what}. Remove that and write again.")


def _globs(write: ev.Write) -> Iterator[str]:
    for event in write.events:
        if isinstance(event, ev.Asserted | ev.Scoped) and event.scope:
            scope = event.scope
            yield from (*scope.paths, *scope.branches, *scope.deny, *scope.ask)


def _names(write: ev.Write) -> Iterator[str]:
    yield from _globs(write)
    yield write.source
    yield write.path
    for event in write.events:
        match event:
            case ev.Asserted():
                yield from (event.subject, event.predicate)
            case ev.Granted():
                yield from (event.source, *event.scope)
            case ev.Alarmed():
                yield from (event.cause, event.about)
            case ev.PolicySet():
                yield from (*event.policy.approvals_subjects, *event.policy.approvals_paths)
                yield from (witness.url for witness in event.policy.witnesses)
                yield from (f"{rule.kind} {rule.predicate}" for rule in event.policy.rules)
