"""The rules that only the notes need. Nothing trusted imports them.

The notes' layer holds all that is not in the trusted chain: what agents wrote, proposals, and
alarms. It lies over trusted state. It reads that state, so a note loses to a trusted fact in its
slot, and it cannot write there. `core/__init__.py` defines the words.

A note is judged by the same rules as a trusted fact. What differs is that this side also reads the
*stamp*: what the log itself recorded about a write, such as when it came and by which door. Nobody
signs a stamp, so the trusted fold never sees one.

    fold.py       sends each entry of a log to its layer, and keeps a refused write as a proposal
    admission.py  what a write outside the trusted chain must show
    overlay.py    what a trusted write does to the notes: those in its slot close
    keeping.py    a person lets a note through to agents
    restoring.py  a person takes back a verdict on a note or a proposal
    unpushed.py   a signer's decision that waits as a proposal until it can be pushed
    alarms.py     what a person should hear of at once
    state.py      the layer's rows, which are checked as they are read
"""
