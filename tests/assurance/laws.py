"""What must hold after every write: the promises, and the invariants of a fact's stream."""

from collections import Counter, defaultdict

from msgspec.structs import replace
from support.histories import ADA, AGENT, CI, OWNER, key_of

from dent8.core import events as ev
from dent8.core.errors import Refusal
from dent8.core.fact import FactEvent, Kind
from dent8.core.lifecycle import rewind
from dent8.core.state import Table, order_key, waits_as

OPENINGS = (Kind.ASSERTED, Kind.PROPOSED)


class Broken(Exception):
    """Its message names the law, and its note gives the shortest history that breaks it."""


def require(holds, law):
    if not holds:
        raise Broken(law)


def changes_in(drafts):
    return [dict(drafts.trusted_rows.changes), dict(drafts.note_rows.changes)]


def check_write(node, message, state, outcome):
    trusted, notes = changes_in(state)
    if isinstance(outcome, Refusal):
        require(not trusted and not notes, "a refusal changes nothing")
    if message.write.in_trusted_chain:
        alone = node.fold_alone(message)
        require(alone == trusted, "promise 1: a trusted write is judged without notes")
    else:
        require(not trusted, "promise 1: a low write changes no trusted row")


def check_step(before, after, message, outcome):
    facts = {fact.id: fact for fact in after.facts}
    for old in before.facts:
        new = facts.get(old.id)
        require(new and new.body == old.body, "no fact is lost, and none changes its value")
        ends = [(fact.lifecycle, fact.closed_by, fact.superseded_by) for fact in (old, new)]
        require(old.open or ends[0] == ends[1], "a closed fact stays as it was closed")
    if message.write.in_trusted_chain and not outcome.refusal:
        _, again = after.fold(message)
        require(getattr(again, "code", "") == "write-conflict", "promise 4: a link has one place")
    state = after.state()
    _check_edges(state, facts)
    for layer in state.layers:
        _check_layer(after, layer, [fact for fact in after.facts if layer.owns(fact)])


def _check_edges(state, facts):
    for fact in facts.values():
        if fact.superseded_by:
            successor = facts.get(fact.superseded_by)
            require(successor, "a superseded fact has its successor")
            require(
                fact.set_aside or successor.authority >= fact.authority, "no successor is weaker"
            )
        if fact.disputes:
            rivals = (layer.each(Table.RIVAL + fact.disputes, str) for layer in state.layers)
            require(any(fact.id in named for named in rivals), "an edge reads from both ends")
        if fact.believed and not fact.flag and fact.renewed_at is None:
            held = any(facts[name].set_aside for name in fact.basis)
            require(not held, "nothing rests on quarantine unflagged")


def _check_layer(node, layer, facts):
    streams = defaultdict(list)
    for event in layer.each(Table.HISTORY, FactEvent):
        streams[event.fact].append(event)
    for fact in facts:
        stream = streams[fact.id]
        opens = [event.kind in OPENINGS for event in stream]
        require(opens[:1] == [True] and sum(opens) == 1, "a stream opens once, at its start")
        folded = replace(rewind(fact, stream, node.now), barred=fact.barred)
        same = replace(fact, flag=folded.flag) if not fact.believed else fact
        require(
            replace(folded, unearned=fact.unearned, changed_at=fact.changed_at) == same,
            "promise 3: a fact is the fold of its stream",
        )
        for event in node.state().stream(fact) + stream if fact.erased else ():
            key = Table.ERASED + order_key(event.origin.order, event.index)
            doomed = layer.rows.get(key) or node.rows[1].get(key)
            require(doomed or not event.body, "promise 5: every body of an erased fact is doomed")
    waiting = {kind: count for kind, count in layer.waiting().items() if kind != "alarm"}
    listed = sorted(layer.each(Table.LIVE, str)), waiting
    implied = sorted(f.id for f in facts if f.believed), Counter(filter(None, map(waits_as, facts)))
    require(listed == implied, "promise 3: the indexes say what the facts imply")


def check_forgeries(node):
    """Writes that no door would compose. None may change a trusted row, or what is believed."""

    def fails(message, law):
        state, outcome = node.fold(message)
        require(isinstance(outcome, Refusal) or outcome.refusal, law)
        require(not changes_in(state)[0], law)

    elsewhere, _ = node.assertion(ADA, "elsewhere")
    honest, proved = node.message(ADA, [elsewhere]), "promise 2: authority is proved"
    fails(replace(honest, signature=None), proved)
    fails(replace(honest, signature=key_of(CI).public_key), proved)
    fails(node.message(CI._replace(level="high"), [elsewhere]), proved)
    fails(node.message(AGENT._replace(source=ADA.source), [elsewhere]), proved)
    believed = [fact for fact in node.facts if fact.believed]
    for fact in (fact for fact in believed if fact.trusted):
        retraction = ev.Retracted(fact.id, "user_deleted")
        fails(
            node.message(OWNER, [retraction], in_trusted_chain=False),
            "promise 1: only links change it",
        )
        for weaker in (other for other in believed if other.authority < fact.authority):
            laundering = ev.Superseded(fact.id, weaker.id, "higher_authority")
            _, outcome = node.fold(node.message(OWNER, [laundering]))
            code = (outcome if isinstance(outcome, Refusal) else outcome.verdict).code
            require(code in ("laundered-authority", "unbacked-supersession"), "no laundering")
