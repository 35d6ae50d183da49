"""What a reviewer must believe: the trusted chain, its pin, and the team's decisions.

A trusted write is signed, and names the hash of the trusted write before it. So those writes form a
chain that proves its own order. This package turns that chain into the first section of the brief:

    pin.py        what this machine has seen, kept apart from the store
    chain.py      folds the chain's signed bytes, and holds the result against the pin
    cache.py      saves that fold, under a digest in the pin
    snapshot.py   fetches each fact's text, and checks it against what was signed
    decisions.py  chooses and orders the facts, and writes the section
    passages.py   puts an imported file's rules back into their sections
    shortlist.py  keeps that order from one start to the next, while the chain stands still

`rules.py` picks, from the same state, the decisions that stop calls.

It may not import the notes, an index, the working tree or a writer. `make lint` checks that.
"""
