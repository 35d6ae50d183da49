"""The decisions that agents are not told as their signers would expect."""

from collections.abc import Iterator

from dent8.core.fact import Fact
from dent8.core.globs import branch_matches
from dent8.core.quoting import quoted
from dent8.doctor.checks import Check, Finding, ok, suggest, warn
from dent8.home import Location
from dent8.memory.as_of import AsOf
from dent8.memory.budget import BriefBudget
from dent8.memory.caller import Caller
from dent8.memory.cataloguing import LONGEST_TOLD
from dent8.memory.describe import outline
from dent8.memory.scoping import matching_no_file
from dent8.render.facts import counted
from dent8.trusted.decisions import candidates

_GLOBS_NAMED = 5


def check_brief(caller: Caller) -> Iterator[Finding]:
    """Each list is in the brief's order, which has what a person wrote before what was imported."""
    with caller.view() as view:
        decisions = [fact for fact, _ in candidates(view).in_order]
        budget = BriefBudget(view)
        too_long = budget.too_long()
        yield _room(view, budget, {fact.id for fact in too_long})
        if too_long:
            yield warn(
                "brief.length",
                f"Too long ever to be told, so found only by a search: {_counted(too_long)}.",
                f"Split each, or its section, into parts of under {LONGEST_TOLD:,} bytes.",
                [outline(view, fact) for fact in too_long],
            )
        if caller.location:
            yield from _paths(view, caller.location, decisions)


def _room(view: AsOf, budget: BriefBudget, too_long: set[str]) -> Finding:
    left_out = [fact for name, fact in budget.left_out.items() if name not in too_long]
    if not left_out:
        return ok("brief.room", "No decision is left out of the brief for space.")
    message = f"Left out of the brief for space, and told only when related: {_counted(left_out)}."
    fix = "`dent8 scope ID --always` keeps one there. `dent8 facts --left-out` lists them all."
    if all(fact.imported for fact in left_out):
        # A long instruction file is expected to overflow, and `import` has said so.
        return suggest("brief.room", message, fix)
    return warn("brief.room", message, fix, [outline(view, fact) for fact in left_out])


def _paths(view: AsOf, location: Location, decisions: list[Fact]) -> Iterator[Check]:
    """The files of a decision for another branch may be on that branch alone."""
    branch = location.branch()
    here = [
        fact
        for fact in decisions
        if not fact.scope.branches or branch_matches(fact.scope.branches, branch)
    ]
    dead = list(matching_no_file(location, (glob for fact in here for glob in fact.scope.paths)))
    if not dead:
        return
    stranded = [fact for fact in here if not set(fact.scope.paths).isdisjoint(dead)]
    globs = ", ".join(map(quoted, dead[:_GLOBS_NAMED]))
    if dead[_GLOBS_NAMED:]:
        globs += f" and {len(dead) - _GLOBS_NAMED:,} more"
    yield warn(
        "brief.paths",
        f"No file matches {globs}, in the scope of {_counted(stranded)}.",
        "If the files have moved, run `dent8 scope ID --path GLOB`. If not, `dent8 expire ID`.",
        [outline(view, fact) for fact in stranded],
    )


def _counted(facts: list[Fact]) -> str:
    return counted(len(facts), "decision")
