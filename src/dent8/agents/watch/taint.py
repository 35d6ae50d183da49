"""All that has reached a session from outside: by its own reads, by its kin, or unseen by hooks."""

from contextlib import suppress

from dent8.agents.watch.reading import KIN, READ, SPAWNED, TRANSCRIPT, Reading, has_searched
from dent8.core.outside_reads import DOUBT, SEARCH, SESSION, spelt

LOST = spelt(DOUBT, "the record of what its session had read was missing or damaged")
_UNSEEN_AGENT = spelt(DOUBT, "its session had started another agent that no hook watched")
_NO_TRANSCRIPT = spelt(DOUBT, "Codex's transcript, where a web search would show, was missing")


def outside_reads_of(reading: Reading) -> list[str]:
    """Text passes both ways between a session and one that its shell has started."""
    reads = _own(reading)
    family = list(dict.fromkeys([reading.session, *reading.of(KIN)]))
    for name in family:
        if name != reading.session:
            other = Reading(name)
            theirs = _own(other)
            if theirs:
                reads += (spelt(SESSION, name), *theirs)
            family += (kin for kin in dict.fromkeys(other.of(KIN)) if kin not in family)
    return list(dict.fromkeys(reads))


def _own(reading: Reading) -> list[str]:
    if not reading.is_whole:
        return [LOST]
    reads = list(reading.of(READ))
    if len(reading.of(SPAWNED)) > len(reading.of(KIN)):
        reads.append(_UNSEEN_AGENT)
    if not any(read.startswith(SEARCH) for read in reads):
        for read in filter(None, map(_in_transcript, reading.of(TRANSCRIPT))):
            reads.append(read)
            with suppress(OSError):  # compaction may rewrite the transcript
                reading.add(READ, read)
    return reads


def _in_transcript(path: str) -> str | None:
    searched = has_searched(path)
    if searched is None:
        return _NO_TRANSCRIPT
    return spelt(SEARCH, "web_search") if searched else None
