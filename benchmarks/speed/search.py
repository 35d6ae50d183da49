"""Search at 10,000 facts, against Mem0 with the same model: its time, and what it finds.

questions.tsv is model-written: a fact, a question in its own words, and one that avoids them.
"""

import logging
from pathlib import Path
from random import randrange

import peers
from speed.logs import TRUSTED, sentence, unused, use_model
from speed.measuring import compare, medians, process

import dent8

SIZE, BEST = 10_000, 10  # ours gives half to trusted facts and half to notes
QUESTIONS = [
    line.split("\t") for line in (Path(__file__).parent / "questions.tsv").read_text().splitlines()
]


def run(logs):
    logging.getLogger("mem0").setLevel(logging.ERROR)
    folder = logs.of(SIZE - TRUSTED)
    with logs.open(folder) as owner, peers.mem0(logs.folder()) as index:
        agent, facts = owner.signing_with(None), [row[0] for row in QUESTIONS]
        for text in facts:
            agent.remember(text)
        use_model(folder)
        for text in (*map(sentence, range(SIZE)), *facts):
            index.add(text, user_id="p", infer=False)

        def ours(question):
            return [fact.value for fact in agent.search(question, limit=BEST // 2).facts]

        def theirs(question):
            found = index.search(question, filters={"user_id": "p"}, top_k=BEST)
            return [hit["memory"] for hit in found["results"]]

        numbers = [randrange(SIZE - TRUSTED) for _ in range(44)]
        named = [(sentence(n), f"Which port does svc{n:05} use?") for n in numbers]
        taken = medians(40, ours=lambda n: ours(named[n][1]), theirs=lambda n: theirs(named[n][1]))
        compare("search, against Mem0's", taken["ours"], taken["theirs"], 1 / 10)
        for kind, pairs in {
            "an identifier": named[:30],
            "the fact's own words": [row[:2] for row in QUESTIONS],
            "other words": [row[::2] for row in QUESTIONS],
        }.items():
            hits = [sum(fact in find(asked) for fact, asked in pairs) for find in (ours, theirs)]
            print(f"  of {len(pairs)} questions by {kind}: dent8 finds {hits[0]}, Mem0 {hits[1]}")
    writes(logs, folder)


def writes(logs, folder):
    """`remember` as a command also looks for related decisions, once the note is stored."""
    declined = logs.folder()
    by_words = ("env", f"XDG_CONFIG_HOME={declined}")

    def text():
        return f"Job {unused()} runs at night."

    with dent8.open(cwd=folder) as plain, dent8.open(cwd=folder) as searching:
        searching.search("warm")
        taken = medians(
            200, model=lambda n: searching.remember(text()), none=lambda n: plain.remember(text())
        )
    compare("a note, with the model loaded and without", taken["model"], taken["none"], 1.1)
    taken = medians(
        10,
        model=lambda n: process("dent8", "remember", text(), cwd=folder),
        none=lambda n: process(*by_words, "dent8", "remember", text(), cwd=folder),
    )
    compare("`dent8 remember`, with its related decisions", taken["model"], taken["none"], 1.1)
