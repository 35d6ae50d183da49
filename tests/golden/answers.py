"""What is asked of the golden log. Only findings of the fold are kept, and no wording."""

import json
from pathlib import Path

import msgspec
from support.world import START

from dent8.core import events as ev
from dent8.core.entry import ACCEPTED, Entry
from dent8.core.fact import short
from dent8.core.times import DAY
from dent8.log.local import LocalLog
from dent8.memory.api import Memory, caller_of
from dent8.memory.caller import Caller
from dent8.store import lines
from dent8.store.in_memory import MemoryStore
from dent8.store.protocol import all_entries
from dent8.trusted.pin import HeldPin, Pin

LOG = Path(__file__).with_name("log.jsonl")
ANSWERS = LOG.with_name("answers.json")
RECEIPT = LOG.with_name("receipt.tlog-proof")
NOW = START + 3 * DAY

_OF_A_FACT = """subject predicate value label authority source write_path lifecycle freshness
recorded_at expires_at basis contradicts held erased confidence signed evidence_count corroboration
entrenchment survived_challenges retrievals uses superseded_by replay_position"""
_OF_A_GRANT = "source key role ceiling paths scope expires_at issuer revoked"


def entries(log=LOG):
    with log.open("rb") as file:
        return [item for item in lines.read_log(file) if not isinstance(item, lines.CommitLine)]


def opened(store=None):
    """The golden log in a store that has no index yet, and under a pin of its founding alone."""
    store, stored = store or MemoryStore(), entries()
    with store.writing() as writer:
        for entry, bodies in stored:
            writer.append(entry, bodies)
    pin = Pin.of_founding(stored[0][0].write_id.hex())
    return Memory(Caller(LocalLog(store, HeldPin(pin), clock=lambda: NOW)))


def answers(memory):
    caller_of(memory).log.clock = lambda: NOW
    report = memory.verify()
    with caller_of(memory).view() as view:
        grants, last = list(view.snapshot.trusted.grants()), view.snapshot.reader.last()
    found = {
        "project": memory.project_id,
        "last entry": last.hash.hex(),
        "verify": [report.ok, report.entries, report.trusted_writes],
        "policy": memory.policy(),
        "conflicts": [_ids(conflict.rivals) for conflict in memory.conflicts().conflicts],
        "inbox": _waiting(memory),
        "without user:ada": sorted(
            short(diff.fact_id) for diff in memory.whatif(distrust="user:ada").diffs
        ),
    }
    for grant in grants:
        found[f"grant {grant.source}"] = _fields(grant, _OF_A_GRANT)
    for hours in (1, 25, 72):
        brief = memory.context(as_of=START + hours * DAY // 24)
        found[f"brief after {hours} h"] = [_ids(brief.facts), _ids(brief.notes)]
    for word in ("redis", "pnpm", "quarry", "mirror"):
        found[f"search {word}"] = sorted(_ids(memory.search(word).facts))
    for name in _records(memory):
        receipt, events = memory.explain(name), memory.replay(name).events
        found[f"fact {name}"] = {
            **_fields(receipt, _OF_A_FACT),
            "flag": receipt.flag and [receipt.flag.cause, receipt.flag.suspends],
            "stream": [[event.kind, event.position] for event in events if event.fact_id == name],
        }
    return json.loads(msgspec.json.encode(found, enc_hook=float))


def _waiting(memory):
    """Release 0.1.0 listed a proposed edit among the proposals. It is now among the files."""
    inbox = memory.inbox()
    listed = [[item.kind, short(item.id)] for item in inbox.items]
    for edit in (item for item in inbox.files if item.kind == "edit"):
        position = memory.explain(edit.id).replay_position
        later = (
            [kind, name]
            for kind, name in listed
            if kind == "proposal" and memory.explain(name).replay_position > position
        )
        listed.insert(listed.index(next(later)), ["proposal", short(edit.id)])
    return listed


def _records(memory):
    """The id of every assertion, and of every closing that was refused and kept."""
    with caller_of(memory).log.unchecked() as reader:
        stored = list(all_entries(reader))
    for entry in (Entry.parse(link.data) for link in stored):
        write, kept = entry.message.write, entry.verdict != ACCEPTED
        for event in write.events:
            if isinstance(event, ev.Asserted) or (kept and isinstance(event, ev.Closing)):
                yield ev.fact_id(event, write.nonce, write.source, write.authority)


def _fields(result, names):
    return {name: getattr(result, name) for name in names.split()}


def _ids(facts):
    return [short(fact.fact_id) for fact in facts]
