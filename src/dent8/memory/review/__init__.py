"""What waits for a person, and their answers to it.

`operations` is the one review that every door uses. It joins two things that wait: records in the
log, and a checkout's instruction files, which it reaches through the protocol in `files`. `inbox`
lists the records and `decide` answers them. An approval never promotes an agent's record: it signs
the text afresh (`approvals`), and only while that is still what the person was shown
(`items.Shown`). `cascade` takes a fact out of use with all that rests on it.
"""
