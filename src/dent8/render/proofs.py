"""What a receipt shows, as text."""

from dent8.core.fact import short
from dent8.core.fact_text import show_scope
from dent8.core.hidden import visible
from dent8.core.scope import EVERYWHERE
from dent8.core.times import MAX_TIME, show_time
from dent8.memory.witnessed.proved import Proved
from dent8.render.facts import statement


def proved(fact: Proved) -> str:
    said = statement(fact.subject, fact.predicate, fact.stored, whole=True)
    lines = [
        f"Proved {short(fact.fact_id)}: {said}",
        f"Signed by {fact.source} at {fact.authority}, dated {show_time(fact.signed_at)}, "
        f"under a grant from {fact.granted_by} to the key {fact.fingerprint}.",
    ]
    if fact.scope != EVERYWHERE:
        lines.append(f"It was signed to apply {show_scope(fact.scope)}.")
    if fact.witnessed:
        lines.append(f"It is entry {fact.position:,} of a log of {fact.log_size:,}, cosigned by:")
        lines += (
            f"  {visible(cosigner.key)} at {show_time(min(cosigner.at, MAX_TIME))}"
            for cosigner in fact.cosigners
        )
    else:
        count = f"{len(fact.cosigners)} of the {fact.quorum} witnesses needed have cosigned"
        why = count if fact.quorum else "its policy names no witness"
        lines.append(f"Unwitnessed: {why}, so nothing shows that the project's log holds it.")
    lines += (f"It cannot show {limit}." for limit in fact.not_shown)
    if fact.path and fact.quorum and not fact.witnessed:
        lines.append("`dent8 witness status` says which witness is missing, and why.")
    if fact.path:
        lines += [
            f"Wrote {visible(fact.path)}. It discloses this value and its evidence. To check it:",
            f"  dent8 verify --proof FILE --project {fact.project_id}",
        ]
    return "\n".join(lines)
