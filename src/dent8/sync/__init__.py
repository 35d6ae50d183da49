"""Shares the trusted chain on one branch of a git remote, which puts the team's writes in order.

Each trusted write is a file on the branch. A signer fetches, signs on the newest write, and pushes.
The remote takes one push on top of any tip, so of two signers one wins and the other signs again.
Only then is the write stored and acknowledged. A note leaves the machine only if a person
shares it.

Nothing that is fetched is believed: it goes through the write path like any other write, and what
does not verify raises an alarm.

    log.py, commit.py       `SyncedLog`, and the way of a signed write; `moved_branch.py` helps
    fetched.py, preview.py  how a read notices a `git fetch`, and sees one that it cannot store
    exchange.py             one turn with the branch: `intake.py` takes in, `tip_check.py` judges
    record.py               what this machine knows of the branch, kept beside the pin
    layout.py, branch.py    the files on the branch, and its commits
    unpushed.py             signed writes that wait in review for want of a push
    history.py              whether the branch's history still holds an erased text
    post.py                 proposals and their verdicts, on a ref of their own
    start.py, share.py, repair.py, refill.py    the first sync, later ones, and the ways back
    marks.py, salvage.py    an owner's sign on a repair, and what it saves from a fork
"""
