"""Which decisions a file's block lists, and in what order.

They are those of the brief's first section, but for the rules that were imported from that very
file. Each stands on a line that says all about it, and no other line depends on what the log holds.
So adding a decision adds one line, and git can merge two branches that each did.
"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from dent8.agents.files.block import parts_of
from dent8.agents.files.block_lines import block_line, leaves_code_open
from dent8.agents.files.reading import name_of
from dent8.core.fact import FILES, Fact, short
from dent8.core.grouped_lines import Line, unknown
from dent8.core.outline import OUTLINE, Outline
from dent8.memory.caller import Caller
from dent8.memory.citations import imported_files
from dent8.trusted.decisions import Decisions, Wanted, team_decisions
from dent8.trusted.passages import Candidate
from dent8.trusted.snapshot import TrustedSnapshot

HEADING = "Team decisions (dent8)"
LEAD = "Signed by the team. Follow these. `dent8 search` finds any others."
# No one layout suits every project's settings, and a formatter would respell what was signed.
TOOLS_OFF = (
    "<!-- markdownlint-capture -->",
    "<!-- markdownlint-disable -->",
    "<!-- prettier-ignore-start -->",
)
TOOLS_ON = ("<!-- prettier-ignore-end -->", "<!-- markdownlint-restore -->")
DIVIDER = "<!-- New lines go above and below this one in turn, so that branches merge. -->"


class BlockContent(NamedTuple):
    lines: list[str]  # one for each decision
    above: int  # how many of them stand before the divider
    decisions: Decisions

    @property
    def text(self) -> str:
        """What stands between the markers."""
        listed = self.lines[: self.above], [DIVIDER], self.lines[self.above :]
        paragraphs = (TOOLS_OFF, [f"## {HEADING}"], [LEAD], *listed, TOOLS_ON)
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def block_content(caller: Caller, path: str, text: str) -> BlockContent:
    """For the file at `path`, which holds `text`. Every checkout of it gets the same."""
    with caller.log.trusted_snapshot() as snapshot:
        return content_in(snapshot, name_of(path, caller.root), text)


def content_in(snapshot: TrustedSnapshot, name: str, text: str) -> BlockContent:
    own = set(_subjects_of_file(snapshot, name))
    wanted = Wanted(passes=lambda fact: not (fact.imported and fact.subject in own))
    decisions = team_decisions(snapshot, wanted)
    parts = parts_of(text)
    code_is_safe = not leaves_code_open(parts.before if parts else text)
    even, odd = _written(snapshot, decisions)
    lines = [
        block_line(one.fact, snapshot.body(one.fact).value, _marks(one), code_is_safe)
        for one in (*even, *odd, *_imported(decisions))
    ]
    return BlockContent(lines, len(even), decisions)


def _subjects_of_file(snapshot: TrustedSnapshot, name: str) -> Iterator[str]:
    """An outline has the file's present name. Without one, a rule says where it came from."""
    for subject, group in groupby(snapshot.trusted.believed(FILES), key=lambda fact: fact.subject):
        facts = list(group)
        outlines = (snapshot.value(fact) for fact in facts if fact.predicate == OUTLINE)
        outline = Outline.read(next(outlines, None))
        rule = next((fact for fact in facts if fact.imported and fact.memo), None)
        if outline:
            if outline.name == name:
                yield subject
        elif rule and name in imported_files(snapshot.body(rule)):
            yield subject


def _marks(candidate: Candidate) -> list[str]:
    marks = []
    if candidate.disputed:
        marks.append("disputed")
    if candidate.fact.flag:
        marks.append("flagged")
    return marks


def _written(
    snapshot: TrustedSnapshot, decisions: Decisions
) -> tuple[list[Candidate], list[Candidate]]:
    """What people wrote, in two halves that stand on either side of the divider.

    Git cannot merge two lines that were added at one place, as they would be in order of age. So
    the decisions are numbered as they were signed, and ordered by that number's bits, read
    backwards. The next one then always falls in the other half of the list.
    """
    ever = [fact for fact in snapshot.trusted.facts() if not (fact.internal or fact.imported)]
    ever.sort(key=_when_signed)
    places = {fact.id: f"{number:b}"[::-1] for number, fact in enumerate(ever, 1)}
    served = (one for passage in decisions.first for one in passage.members)
    written = [one for one in served if not one.fact.imported]
    written.sort(key=lambda one: places[one.fact.id])
    odd = [one for one in written if places[one.fact.id].startswith("1")]
    return written[: len(written) - len(odd)], odd


def _when_signed(fact: Fact) -> tuple[int, int]:
    return fact.origin.order, fact.index


def _imported(decisions: Decisions) -> Iterator[Candidate]:
    """Whole sections, in their file's order. A rule that two files have is given once."""
    passages = [one for one in decisions.first if one.members[0].fact.imported]
    passages.sort(key=lambda one: one.members[0].fact.subject)
    listed: set[str] = set()
    said_in: dict[str, str] = {}  # by a rule's wording, the subject of the file that gave it
    for passage in passages:
        subject = passage.members[0].fact.subject
        rules = {short(one.fact.id): one for one in passage.members}
        if passage.file:
            rules = passage.file.rules  # with those that open the sections around it

        is_said = partial(_is_said_elsewhere, said_in, subject)
        for line in unknown(decisions.passages.lines(passage), is_said):
            if line.fact and line.fact not in listed:
                listed.add(line.fact)
                if line.wording:
                    said_in.setdefault(line.wording, subject)
                yield rules[line.fact]


def _is_said_elsewhere(said_in: dict[str, str], subject: str, line: Line) -> bool:
    return said_in.get(line.wording, subject) != subject
