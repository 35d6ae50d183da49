"""A write, a read and a search as the log grows a thousandfold. It draws the manual's plot."""

from contextlib import ExitStack
from pathlib import Path
from random import randrange

from speed.logs import TRUSTED, sentence, slot, unused
from speed.measuring import compare, medians

PLOT = Path(__file__).parents[2] / "docs/reference/performance.svg"


def works(owner, notes):
    agent = owner.signing_with(None)
    return {
        "signed write": lambda n: owner.assert_fact(*slot(unused()), sentence(n)),
        "note": lambda n: agent.assert_fact(*slot(unused()), sentence(n)),
        "search": lambda n: agent.search(f"Which port does svc{randrange(notes):05} use?"),
        "slot read": lambda n: agent.get(*slot(randrange(notes))).value,
    }


def run(logs):
    sizes = [logs.largest // 10**power for power in (3, 2, 1, 0)]
    with ExitStack() as stack:
        each = {}
        for size in sizes:
            notes = max(size - TRUSTED, 100)
            each[str(size)] = works(stack.enter_context(logs.open(logs.of(notes))), notes)
        lines = {
            work: list(medians(200, **{size: its[work] for size, its in each.items()}).values())
            for work in each[str(logs.largest)]
        }
    for work, taken in lines.items():
        most = None if work == "search" else 1.5
        compare(f"{work} at {sizes[-1]:,}, against {sizes[0]:,}", taken[-1], taken[0], most)
    if logs.largest == 1_000_000:
        draw(sizes, lines)


def draw(sizes, lines):
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "dent8"})
    figure = Figure((6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for work, taken in lines.items():
        axes.plot(sizes, [1000 * one for one in taken], "o-", label=work)
    axes.set(xscale="log", xlabel="Entries in the log", ylabel="Median time, ms", ylim=(0, None))
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})
