"""What is fuzzed. A target takes bytes, and may end only in success or in a refusal by name."""

from collections import namedtuple

TARGETS = {}
Target = namedtuple("Target", "run seeds refusals cost")


def target(seeds, refusals=(), cost=1):
    """`seeds` gives sound inputs to start from. A run makes `cost` times fewer inputs for it."""

    def register(run):
        TARGETS[run.__name__] = Target(run, seeds, refusals, cost)
        return run

    return register


def typed(data):
    """As an argument of a command arrives: bytes that are not UTF-8 become lone surrogates."""
    return data.decode(errors="surrogateescape")


def saved(data):
    """As the text of a file arrives, which has been checked to be UTF-8."""
    return data.decode(errors="replace")
