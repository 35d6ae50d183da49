"""One fact: its receipt, its slot's timeline, its graph, and the ways to withdraw it."""

from collections import Counter

from starlette.responses import Response

from dent8.console import graph
from dent8.console.activity import timeline
from dent8.console.state import Notice
from dent8.console.visit import Visit
from dent8.core.authority import default_authority
from dent8.core.errors import Refused, invalid
from dent8.memory import read
from dent8.memory.api import caller_of
from dent8.render import facts, removals


def fact(visit: Visit) -> Response:
    memory, holder = visit.memory, visit.console.key.holder
    receipt = read.explain(caller_of(memory), visit.path["id"], as_of=visit.as_of)
    level = default_authority(holder.max_authority) if holder else None
    # What a retraction would reach is a question about today.
    below = memory.dependants(receipt.fact_id, authority=level) if visit.as_of is None else None
    return visit.page(
        "fact.html",
        fact=receipt,
        below=below,
        fates=Counter(node.fate for node in below.nodes[1:]) if below else {},
        drawing=graph.draw(receipt, below),
        box=(graph.WIDTH, graph.HEIGHT),
        story=timeline(
            caller_of(memory), receipt.fact_id, as_of=visit.as_of, before=visit.asked("before")
        ),
    )


def withdraw(visit: Visit) -> Response:
    name, how = visit.path["id"], visit.form.get("how")
    reason = visit.form.get("reason", "").strip() or None
    try:
        memory = visit.console.signed()
        if how == "retract":
            told = facts.written(memory.retract(name, reason=reason))
        elif how == "cascade":
            previewed = visit.form.getlist("previewed")
            told = removals.cascade(
                memory.retract_cascade(name, previewed=previewed, reason=reason)
            )
        elif how == "quarantine":
            told = removals.isolated(memory.quarantine(name, reason=reason))
        else:
            raise invalid("The form does not say how to withdraw the fact. Load the page again.")
    except Refused as error:
        return visit.page("refused.html", 409, error=error, typed=reason)
    return visit.go(visit.url(f"fact/{name}"), Notice(told))
