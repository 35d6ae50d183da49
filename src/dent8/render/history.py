"""The team's changes, and what teammates have sent, in plain sentences."""

from collections.abc import Iterator, Sequence

from dent8.core.body import Value
from dent8.core.fact import short
from dent8.core.fact_text import clipped, show_value
from dent8.core.times import show_time
from dent8.memory.acts import VERBS, Act
from dent8.memory.history import History, Logged
from dent8.memory.news import News
from dent8.memory.post.items import Answer, LetterItem
from dent8.render.facts import counted, quoted_text

_ACTS_OF_A_WRITE = 10
_REASON_CHARACTERS = 300
_ORDER = {verb: number for number, verb in enumerate(VERBS)}
_NOUNS = {"request": "request", "proposal": "proposal", "note": "note", "join": "request to join"}


def log(found: History) -> str:
    lines = [line for write in found.writes for line in _write(write)]
    if found.more:
        lines.append("There are older ones: raise --limit.")
    return "\n".join(lines) or "No change matches."


def _write(write: Logged) -> Iterator[str]:
    when = show_time(write.at)
    for number, act in enumerate(write.acts[:_ACTS_OF_A_WRITE]):
        yield f"{' ' * len(when) if number else when}  {sentence(write, act)}"
    if write.acts[_ACTS_OF_A_WRITE:]:
        more = counted(len(write.acts) - _ACTS_OF_A_WRITE, "more change")
        yield f"{' ' * len(when)}  And {more}, which `--output json` lists."


def sentence(write: Logged, act: Act) -> str:
    return f"{write.source} {act.verb} {act.says}.{afterword(write, act)}"


def afterword(write: Logged, act: Act) -> str:
    """The sentences that follow what was done, each after a space."""
    said = ""
    if write.quarantined:
        said += " It was quarantined, and had no effect."
    if write.approved_by:
        said += f" Approved by {' and '.join(write.approved_by)}."
    return said + _reason(act.reason)


def news(found: News, most: int, with_answers: bool = True) -> list[str]:
    """What takes a decision away comes first. Within each verb, the oldest does."""
    acts = [(write, act) for write in reversed(found.writes) for act in write.acts]
    acts.sort(key=lambda pair: _ORDER[pair[1].verb])
    lines = [sentence(write, act) for write, act in acts[:most]]
    if acts[most:] or found.more:
        more = counted(len(acts) - len(lines), "more change") if not found.more else "more"
        lines.append(f"And {more}: see `dent8 log`.")
    if with_answers:
        lines += map(answered, found.answers)
    elif found.answers:
        lines.append(f"{counted(len(found.answers), 'answer')} came for you: see `dent8 sync`.")
    if found.waiting:
        lines.append(f"From teammates, for `dent8 review`: {counted(found.waiting, 'item')}.")
    return lines


def answered(answer: Answer, whose: str = "your") -> str:
    return f"{answer.by} {answer.verdict} {whose} {briefly(answer.item)}.{_reason(answer.reason)}"


def _reason(reason: str | None) -> str:
    if not reason:
        return ""
    return f" Reason: {show_value(clipped(Value('text', reason), _REASON_CHARACTERS))}"


def briefly(item: LetterItem) -> str:
    """Words that follow "your"."""
    said = _NOUNS[item.kind]
    if item.kind == "note":
        said += f" {show_value(item.acts[0].stored)}"
    elif item.acts:
        said += f" to {VERBS[item.acts[0].verb]} {item.acts[0].says}"
    if item.acts[1:]:
        said += f", with {counted(len(item.acts) - 1, 'more change')}"
    return f"{said} ({short(item.id)})"


def heading(item: LetterItem) -> str:
    if item.kind == "join":
        return f"Somebody asks to join as {item.source} ({short(item.id)})."
    does = "shares a note" if item.kind == "note" else f"has sent a {item.kind}"
    return f"{item.source} {does} ({short(item.id)}, {show_time(item.at)})."


def card_lines(item: LetterItem) -> Iterator[str]:
    """All that an approval signs, whole."""
    if item.fingerprint:
        yield f"Their key is {item.fingerprint}"
        yield "Anyone who can push can send this. Ask them for their fingerprint, and compare it."
    for act in item.acts:
        yield f"It asks to {VERBS[act.verb]} {act.says}."
        if act.reason:
            yield f"  Reason: {quoted_text(act.reason)}"
        yield from (f"  {line}" for line in act.details)
    if item.signed_by:
        yield f"Agreed to by {' and '.join(item.signed_by)}."
    if item.cannot_approve:
        yield f"It cannot be approved. {item.cannot_approve}"
    elif item.kind == "request":
        yield f"Approving puts it into effect, as {item.source} signed it, at {item.authority}."
    elif item.kind == "join":
        yield "Approving lets them sign decisions, as a member."
    else:
        yield "Approving signs it as your decision."


def card(item: LetterItem) -> str:
    return "\n".join([heading(item), *(f"  {line}" for line in card_lines(item))])


def own(items: Sequence[LetterItem]) -> list[str]:
    if not items:
        return []
    lines = ["Sent, and not answered yet. `dent8 reject ID` withdraws one:"]
    for item in items:
        obstacle = f" It can no longer be approved. {item.cannot_approve}"
        lines.append(f"  Your {briefly(item)}.{obstacle if item.cannot_approve else ''}")
    return lines
