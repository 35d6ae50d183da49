"""The one search behind every door, and what a person is shown as related.

    catch_up.py   opens the model, and makes the vectors that are missing
    finding.py    gathers candidates: by name, by words and by meaning
    naming.py     the facts that a query names by id, subject or path
    ranking.py    puts candidates in order
    related.py    the nearest decisions to a text, and the closest pairs

The store's word index and the vectors only suggest ids. What each fact says, and whether it is
believed, is read from the log. Decisions and notes are gathered and ranked apart, so no note can
crowd out or reorder a decision. Nearness cannot tell a sentence from its opposite, so nothing is
ever merged or decided by it.
"""
