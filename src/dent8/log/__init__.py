"""The engine: the one way to write a log, and the snapshots that reads use. It knows no operation.

A log is a store's entries, plus two things that are made from them. Trusted state is folded in
memory by `trusted/chain.py`, and checked against the pin before every use. The notes' layer, the
search words and the Merkle tree are indexes in the store, and can be dropped and built again.

A read takes a snapshot. `trusted_snapshot` needs no index, so the team's decisions never wait for
one. A write is the three steps of `Log.write`:

    plan      an operation looks at a snapshot and says what to write      commit.py
    sign      after the checks of form and content, and the user's scanner  screen.py, scanner.py
    append    one transaction judges it, stores it and indexes it           append.py, indexes.py

The store's write lock is never held while a person, a scanner or the network is waited for.

Start with `base.py`, then `local.py`. The rest:

    snapshot.py     both layers of state, and the bodies behind them
    withheld.py     the same for an agent, with what was written after reading outside blanked
    same_value.py   the checks that compare values, which the fold never sees
    walk.py         reads a stored log through, checking its hashes; `replay.py` folds it again
    scratch.py      holds the indexes that `verify` builds
    signatures_ahead.py, signature_process.py    check a long run's signatures on another core
    catch_up.py     builds the indexes in steps
    expecting.py    tells a distant store what a write is about to read
    links.py        which session wrote each note; `refusals.py` counts what left no entry
    tree.py         the Merkle tree
    words.py, stems.py, word_forms.py        the words of the search index, and of a query
    clocks.py, personal.py, beside_pin.py    wrong clocks, personal files, and what lies by the pin
"""
