"""What teammates send one another for review: requests, proposals, notes and requests to join.

Each is a signed *letter* (`core/letters.py`). A log keeps one as a record of dent8's own, which no
agent is shown and which can be erased. Teammates who share a store see it there, and `sync/post.py`
carries it between clones. No record is ever closed: where a letter stands is worked out from the
verdicts beside it and from the trusted chain.

    box.py       keeping letters, and where each stands
    sending.py   making and signing one
    items.py     a letter as review shows it
    person.py    who is at this machine

`memory/review/letters.py` approves and rejects them.
"""
