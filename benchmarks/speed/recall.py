"""What search finds in other people's data, and when the prompt hook stays silent.

The data is not in this repository. RECALL_DATA names a folder with cosqa.json (CoSQA, Huang et
al., ACL 2021) and rules.json, each with `docs` and `queries`. The second's prompts and labels are
model-written. Its 700 further rules come from the instruction files in a folder beside it.
"""

import json
import logging
import os
import re
from contextlib import suppress
from pathlib import Path

import peers
from speed.logs import fill, make_vectors, use_model

import dent8
from dent8.core.policy import LEAST_BUDGET

_BESIDE = Path(__file__).parents[3] / "shared" / "data" / "recall"
DATA = Path(os.environ.get("RECALL_DATA") or _BESIDE)
MORE_RULES = 700


def run(logs):
    if not DATA.is_dir():
        print(f"  not measured: {DATA} is absent")
        return
    logging.getLogger("mem0").setLevel(logging.ERROR)
    rules = json.loads((DATA / "rules.json").read_text())
    measure(logs, "60 rules", rules, [], best=5, least=68)
    more = other_rules({doc["text"] for doc in rules["docs"]})
    measure(logs, f"with {len(more)} more rules", rules, more, best=5)
    measure(logs, "CoSQA", json.loads((DATA / "cosqa.json").read_text()), [], best=10, least=61)


def other_rules(known):
    """Items of lists, as they stand."""
    found = {}
    for path in sorted((DATA.parent / "instruction-files").glob("*.txt")):
        for text in re.findall(r"(?m)^\s*[-*] (.{25,300})$", path.read_text()):
            if not any(rule in text or text in rule for rule in known):
                found[text] = None
    return list(found)[:MORE_RULES]


def measure(logs, name, data, more, best, least=None):
    folder, labels = logs.empty(), {}
    docs = [*data["docs"], *({"id": None, "text": text} for text in more)]
    asked = [query for query in data["queries"] if query["relevant"]]
    needless = [query["text"] for query in data["queries"] if not query["relevant"]]
    with logs.open(folder) as owner, peers.mem0(logs.folder()) as index:
        writer = owner if needless else owner.signing_with(None)

        def write(number):
            text = docs[number]["text"]
            with suppress(dent8.Refused):  # a text that is refused counts as missed
                written = writer.assert_fact("project:general", f"memo.{number:012x}", text)
                labels[written.fact_id] = docs[number]["id"]
            index.add(text, user_id="p", metadata={"label": docs[number]["id"] or ""}, infer=False)

        def ours(text):
            return [labels[fact.fact_id] for fact in owner.search(text, limit=best).facts]

        def theirs(text):
            found = index.search(text, filters={"user_id": "p"}, top_k=best)
            return [hit["metadata"]["label"] for hit in found["results"]]

        fill(writer, len(docs), write)
        by_words = recall(ours, asked)
        use_model(folder)
        found = recall(ours, asked)
        print(
            f"  {name}, recall at {best}: {found:.1f}{verdict(found, least)}; "
            f"by words {by_words:.1f}; Mem0 {recall(theirs, asked):.1f}",
            flush=True,
        )
        if not needless:
            return
        # With the smallest brief, nearly every rule can only arrive as related.
        owner.set_policy("brief.budget", LEAST_BUDGET)
        make_vectors(owner)
        at_start = [labels[fact.fact_id] for fact in owner.context().facts]

        def told(text):
            return [labels[fact.fact_id] for fact in owner.context(prompt=text).added]

        silent = sum(not told(text) for text in needless)
        print(
            f"    the prompt hook is silent on {silent} of {len(needless)} that need no rule"
            f"{verdict(silent, least and 6)}; with the {len(at_start)} rules of the brief, "
            f"its recall is {recall(lambda text: at_start + told(text), asked):.1f}"
        )


def recall(find, queries):
    shares = [
        len({*find(one["text"])} & {*one["relevant"]}) / len(one["relevant"]) for one in queries
    ]
    return 100 * sum(shares) / len(shares)


def verdict(figure, least):
    return f", {'met' if figure >= least else 'MISSED'} (at least {least})" if least else ""
