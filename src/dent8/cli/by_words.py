"""Words in place of an id, on the command line.

`memory/meant.py` says which facts some words may mean. A person at a terminal is shown those, and
confirms or picks one. With nobody to ask, only a sure match is taken. Either way the command goes
on with an id, so it acts on the fact that was shown, whatever is written meanwhile.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import click

from dent8.cli.output import Cancelled, settings
from dent8.cli.signing import opened, require_yes, why_no_person
from dent8.core.errors import Refused, invalid
from dent8.core.names import normal_subject
from dent8.log.snapshot import is_id
from dent8.memory.api import caller_of
from dent8.memory.results import Summary
from dent8.render.facts import line

if TYPE_CHECKING:
    from dent8.memory.meant import Candidates

_UNCHANGED = "Nothing has changed."


def are_words(typed: Sequence[str]) -> bool:
    """Whether these arguments hold no id, and are not the start of one."""
    if any(map(is_id, typed)):
        return False
    from dent8.memory.meant import is_meant_as_id  # an id needs none of the search

    return not is_meant_as_id(" ".join(typed))


def slot_or_id(typed: Sequence[str]) -> tuple[str, str | None] | None:
    """SUBJECT PREDICATE, or an ID and None. None if the arguments are words."""
    first = typed[0]
    if len(typed) == 2 and _is_subject(first):
        return first, typed[1]
    # A subject whose predicate was left out is a mistake to report, and no word to search for.
    if len(typed) == 1 and _is_subject(first) and " " not in first:
        return first, None
    return (first, None) if len(typed) == 1 and not are_words(typed) else None


def _is_subject(typed: str) -> bool:
    try:
        normal_subject(typed)
    except Refused:
        return ":" in typed
    return True


def fact_meant(
    words: Sequence[str],
    verb: str,
    ask: bool,
    only: Literal["trusted", "note"] | None = None,
    or_out_of_use: bool = False,
) -> Summary:
    """`verb` starts the question. Without `ask`, a sure match is taken with no question."""
    from dent8.memory.meant import candidates, unsure

    if all(map(is_id, words)):
        raise invalid("Give one id at a time.")
    typed = " ".join(words)
    found = candidates(caller_of(opened()), typed, only, or_out_of_use)
    fact = found.sure
    if fact is None and (why_no_person() or not found.facts):
        raise unsure(typed, found)
    if fact is None:
        fact = _picked(found, verb)
    elif ask:
        confirm_fact(fact, verb)
    settings().personal = fact.personal
    return fact


def confirm_fact(fact: Summary, verb: str) -> None:
    """Shows it to the person, if there is one, and goes on only if they agree."""
    if why_no_person() is None:
        from dent8.cli.keyboard import show

        show(line(fact, whole=True))
        require_yes(f"{verb} it?", _UNCHANGED)


def _picked(found: "Candidates", verb: str) -> Summary:
    from dent8.cli.keyboard import show

    offered = {str(number): fact for number, fact in enumerate(found.facts, 1)}
    show("Those words could mean:" if found.fitting else "No fact has all those words. Closest:")
    show("\n".join(f"{number:>3}  {line(fact)}" for number, fact in offered.items()))
    if found.truncated:
        show("There are more. More words would narrow the list.")
    question = f"{verb} which? Give its number, or Enter for none"
    while typed := click.prompt(question, "", show_default=False, err=True).strip():
        if typed in offered:
            return offered[typed]
    raise Cancelled(_UNCHANGED)
