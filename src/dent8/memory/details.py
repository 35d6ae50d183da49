"""What a write may add to its value, declared once for every door.

Each field of `Details` is a keyword of the library. Its `Offer` says which other doors take it, and
in what words: the command line builds its options from these, MCP and HTTP their schemas, and
`capture` the fields of a line. So a new argument is one field here, and its use in `write.py`.

A door takes nothing that is not offered to it. That is what keeps an authority, a source, evidence
and `not_a_secret` from agents.
"""

from collections.abc import Sequence
from typing import Annotated, Any, TypedDict

from msgspec import Struct

from dent8.core.authority import Authority, WritePath
from dent8.core.body import Evidence, Provenance
from dent8.memory.arguments import Span, When

JsonTime = str | int  # as text, or in Unix milliseconds


class Option(Struct, frozen=True):
    """An option of the command line. Its name is the field's, with dashes."""

    help: str
    metavar: str | None = None
    short: str | None = None
    choices: tuple[str, ...] = ()
    is_path: bool = False  # it is typed from the current folder, and operations start at the root
    is_glob: bool = False  # so is this, but only if it starts with a dot and a slash


class Offer(Struct, frozen=True):
    """How the doors other than the library take one detail."""

    json_type: Any = str
    repeats: bool = False  # the option may be given again, and a line of `capture` may give a list
    option: Option | None = None
    to_agents: str | None = None  # its description in a tool, which may be empty
    to_capture: bool = False


class PlaceDetails(TypedDict, total=False):
    """Where a decision applies. A replacement keeps the parts that it does not name."""

    always: Annotated[
        bool,
        Offer(
            bool,
            option=Option("Tell it at every start, first. It is never left out."),
            to_capture=True,
        ),
    ]
    path: Annotated[
        str | Sequence[str] | None,
        Offer(
            repeats=True,
            option=Option(
                "Tell it only for these files, written as in .gitignore. Repeatable.",
                "GLOB",
                is_glob=True,
            ),
            to_agents="glob, if it is only about some files",
            to_capture=True,
        ),
    ]
    branch: Annotated[
        str | Sequence[str] | None,
        Offer(
            repeats=True,
            option=Option("Tell it only on these branches. Repeatable.", "GLOB"),
            to_agents="glob, if only about some branches",
            to_capture=True,
        ),
    ]
    everywhere: Annotated[
        bool,
        Offer(bool, option=Option("Drop its paths, branches or --always."), to_capture=True),
    ]


class ScopeDetails(PlaceDetails, total=False):
    """And the calls that it stops. To name any pattern replaces all that it had."""

    deny: Annotated[
        str | Sequence[str] | None,
        Offer(
            repeats=True,
            option=Option("Stop agents' calls that match, as 'run:pip *'. Repeatable.", "PATTERN"),
            to_agents="calls to stop once a person signs it, like run:pip install* or edit:db/**",
            to_capture=True,
        ),
    ]
    ask: Annotated[
        str | Sequence[str] | None,
        Offer(
            repeats=True,
            option=Option("Put the calls that match to the person. Repeatable.", "PATTERN"),
            to_agents="like deny, but asks the person",
            to_capture=True,
        ),
    ]
    when: Annotated[
        str | None,
        Offer(
            option=Option(
                "With outside, stop them only once a session has read outside content.",
                choices=("outside", "always"),
            ),
            to_agents="outside, if only after reading the web",
            to_capture=True,
        ),
    ]
    no_patterns: Annotated[
        bool,
        Offer(bool, option=Option("Drop the patterns that it had."), to_capture=True),
    ]
    every_call: Annotated[
        bool,
        Offer(bool, option=Option("Confirm a pattern that matches every call of its kind.")),
    ]


class Details(ScopeDetails, total=False):
    """What any statement may add to its value."""

    authority: Annotated[
        str | None,
        Offer(
            option=Option(
                "By default the grant's level, at most high; unsigned, low.",
                short="-a",
                choices=tuple(level.value for level in Authority),
            ),
        ),
    ]
    source: Annotated[
        str | None,
        Offer(option=Option("Who writes. By default the key's source.", "ID", short="-s")),
    ]
    reason: Annotated[str | None, Offer(option=Option("Why, kept with the write.", "TEXT"))]
    ttl: Annotated[
        Span | None,  # "never" overrides a default TTL
        Offer(
            option=Option("Stale after this long, such as 7d; or never.", "DURATION"),
            to_agents="like 7d",
            to_capture=True,
        ),
    ]
    valid_from: Annotated[
        When | None,
        Offer(
            JsonTime,
            option=Option("Not valid before this time.", "TIME"),
            to_agents="",
            to_capture=True,
        ),
    ]
    valid_to: Annotated[
        When | None,
        Offer(
            JsonTime,
            option=Option("Stale from this time on.", "TIME"),
            to_agents="",
            to_capture=True,
        ),
    ]
    cite: Annotated[
        str | Sequence[str] | None,
        Offer(
            repeats=True,
            option=Option(
                "Lines that show it, such as src/db.py:10-12, or a URL. Reads say when lines go.",
                "FILE:LINES",
                is_path=True,
            ),
            to_agents="source, like src/db.py:10-12 or a URL",
            to_capture=True,
        ),
    ]
    not_a_secret: Annotated[
        bool,
        Offer(bool, option=Option("Sign it although it looks like a password or a token.")),
    ]
    confidence: Annotated[
        int | None,
        Offer(int, option=Option("It never affects who wins.", "0..1000")),
    ]
    write_path: Annotated[
        str | None,
        Offer(
            option=Option(
                "How the value came about. A path that you do not hold is quarantined as forged.",
                choices=tuple(path.value for path in WritePath),
            ),
            to_capture=True,
        ),
    ]

    # These are for the library alone.
    expires_at: When | None
    observed_at: When | None
    evidence: Sequence[Evidence]
    provenance: Provenance | None


OFFERS: dict[str, Offer] = {
    name: annotation.__metadata__[0]
    for name, annotation in Details.__annotations__.items()
    if hasattr(annotation, "__metadata__")
}
# A write about a fact that is there already, such as a retraction, takes only these.
OF_ANY_WRITE = ("authority", "source", "reason")
