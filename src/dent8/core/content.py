"""The built-in content checks, over all the text of a write.

No check for secrets is always right, so a signer can overrule it for one event, by adding
`NOT_A_SECRET` to that event's evidence. The mark counts only in a write above `low`, which is not
stored unless its signature verifies. Names are always checked, because they cannot be erased.
"""

from collections.abc import Iterator, Mapping

from dent8.core import events as ev
from dent8.core import json_text
from dent8.core.body import Body, Evidence, Value
from dent8.core.errors import Code, Refusal
from dent8.core.hidden import find_hidden
from dent8.core.secrets import find_secret
from dent8.core.set_aside import can_set_aside

NOT_A_SECRET = Evidence(ev.EvidenceKind.USER_STATEMENT, "dent8:not-a-secret")
_OVERRULE = "If it is no secret, a person can sign it with `dent8 remember --not-a-secret`."


def check_secret(text: str) -> Refusal | None:
    if secret := find_secret(text):
        return Refusal(
            Code.CONTENT_REJECTED,
            f"The write holds what looks like {secret}, so nothing was stored. "
            "Record where the secret is kept instead.",
        )
    return None


def check_secrets(write: ev.Write, bodies: Mapping[int, Body]) -> Refusal | None:
    for name in _names(write):
        if refusal := check_secret(name):
            return refusal
    for index, body in bodies.items():
        if write.authority.trusted and NOT_A_SECRET in body.evidence:
            continue
        event = write.events[index]
        predicate = event.predicate if isinstance(event, ev.Asserted) else None
        for text in readings(body, predicate):
            if refusal := check_secret(text):
                return Refusal(refusal.code, f"{refusal.message} {_OVERRULE}")
    return None


def readings(body: Body, predicate: str | None) -> Iterator[str]:
    """Each text of a body. Only its predicate may show that a value is a password."""
    yield from body.strings()
    if predicate and body.value and body.value.kind == "text":
        for word in body.value.text.split(maxsplit=1)[:1]:
            yield f"{predicate}: {word}"


def line_holds_secret(line: str) -> bool:
    """Whether a queued write is unfit for any file. It need not be a valid write, or valid JSON."""
    texts = [line, *json_text.strings(line)]
    members = [(key.lower(), text) for key, text in json_text.string_members(line)]
    predicate = dict(members).get("predicate")
    for key, text in members:
        if key == "value":
            texts += readings(Body(Value("text", text)), predicate)
    return any(map(find_secret, texts))


def hidden_text(write: ev.Write, bodies: Mapping[int, Body]) -> str | None:
    """A seal records a file as it stands, and is never served to an agent, so it is exempt."""
    shown = (body for index, body in bodies.items() if not ev.is_unscanned(write.events[index]))
    texts = (text for body in shown for text in body.strings())
    return next(filter(None, map(find_hidden, texts)), None)


def can_quarantine(write: ev.Write) -> bool:
    return can_set_aside(write) and not write.authority.trusted and not write.proposed


def refuse_hidden(what: str) -> Refusal:
    """A note with hidden text is quarantined. A signer is told, since they cannot have read it."""
    return Refusal(Code.CONTENT_REJECTED, f"The text hides {what}. Remove that and write again.")


def _names(write: ev.Write) -> Iterator[str]:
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
                yield from (witness.url for witness in event.policy.witnesses)
                yield from (f"{rule.kind} {rule.predicate}" for rule in event.policy.rules)
