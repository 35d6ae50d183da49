"""The facts that are near a prompt in meaning, for the hooks to choose from. It reads no store."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from dent8.core.fact import short
from dent8.delivery.nearby import Near, shortened
from dent8.memory.search.ranking import NEAR

if TYPE_CHECKING:
    from dent8.meaning.vectors import Vectors

_MOST = 200  # of decisions, and of notes. Most are told already, closed, or not for this place.


def near(logs: "Iterable[Vectors]", prompt: str) -> Near:
    found: Near = {}
    for vectors in logs:
        nearness = vectors.nearness(shortened(prompt))
        if nearness is None:
            continue
        for trusted in (True, False):
            best = islice(nearness.best(trusted, NEAR), _MOST)
            found.update((short(fact_id), cosine) for fact_id, cosine in best)
    return found
