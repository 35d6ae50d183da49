"""Notices that the branch of a decision has been merged or deleted, so that review can ask.

`refs.py` asks git which branches there are, and which have been merged. Git forgets a deleted
branch, and cannot tell it from one that never existed. So `watch.py` keeps in the state folder
what this clone has been seen to have. All of it is the word of the `.git` folder, which an agent
can forge: it only ever raises a question for a person, and changes nothing that agents are told.
"""
