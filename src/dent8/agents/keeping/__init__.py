"""Lets a person keep held notes without leaving their agent's client.

When a turn ends, and once more at the next start, a hook shows the person the notes that are held
(`offering.py`). The client prints that, and gives the model none of it. The person answers by
typing `dent8 keep` as a prompt, which a hook takes and the model never sees (`answering.py`).
Nothing waits for the answer, so an unattended run goes on.

`shown.py` has what was last shown to each session, which is all that an answer can cover.
"""
