"""The rules: what dent8 believes, given the writes in its log.

Memory is never edited. A writer appends a *write*, which is a list of events that apply together or
not at all, and memory is what those writes add up to. Adding them up is called the *fold*. It is
pure: nothing here reads a file or a clock, and a rule that says no returns a `Refusal`.

The words
---------

    fact        A value that someone gave for a subject and predicate: repo:shop database postgres.
                The fold never sees the value. That is in a *body*, which can be erased.
    slot        A subject and a predicate. It has one value, unless policy makes it many-valued.
    authority   How far a write is trusted: unknown, low, medium, high or canonical.
    grant       Gives a named writer (a *source*) a key, and the highest authority that it may use.
    trusted     Signed above low, and naming the trusted write before it, so that these writes form
                the *trusted chain*. A signer's verdict on a note, or proposal, stays outside it.
    note        A fact at low or below, which is what an agent writes. It needs no signature.
    believed    Not closed (superseded, expired or retracted), and not set aside.
    holder      The believed fact that a read of its slot serves: the strongest, then the oldest.
    rival       A believed fact that disputes a holder. It waits for a person, and is not served.
    set aside   Kept in the log with no effect, as a proposal or in quarantine.
    proposal    A write that was too weak, or that asked for review. A person may approve it.
    quarantine  Where a record goes when its origin cannot be accounted for. It is for review only.
    basis       The facts that a fact was derived from: its *parents*. It is their *dependant*.
    flag        A reason to look at a believed fact again, such as that its basis was withdrawn.
    bar         Keeps a retracted value from returning below the authority that retracted it.

Two layers
----------

Trusted state is the fold of the trusted chain, and of nothing else. The notes are a second layer,
which can read the first and has no way to change it (`state.py`, `notes/`). So a trusted write is
judged as if no note existed, and that is why a note cannot change a team's decision.

A fact's fate, in order
-----------------------

Before the log, `plan.py` turns what a writer asks for into events. Nothing relies on it: any events
at all are judged by the steps below, which `fold.py` runs.

    1. entry.py        The bytes are one write, in its one spelling. `events.py` has the types.
    2. admission.py    The writer is who it says, and its grant (`grants.py`) reaches this far.
    3. custody.py      The write path and the parents are accounted for. If not: quarantine.
    4. statements.py   Each event about a fact passes these rules, or the whole write is refused:
         lifecycle.py    the fact can take the event, and the writer is at least its equal;
         arbitration.py  a replacement is as strong as the fact that it replaces;
         policy.py       the project's own limits are kept;
         slots.py        no barred value returns, and no slot ends up with two holders.
    5. step.py         What passed is stored, as rows (`rows.py`) that hold facts (`fact.py`).
    6. slots.py        If a holder closed, its rivals close or take over,
       custody.py      and whatever rested on it is flagged.
    7. set_aside.py    A write that was refused only for being too weak is kept as a proposal.

Events about keys and policy go to `governance.py` at step 4. `compromise.py` undoes what a stolen
key did, and `clock.py` what a wrong clock did. `approvals.py` says which writes need a second
person's signature, and `formats.py` what each version of the log may hold.

The other files serve writers and readers: they screen text, spell names and order a slot's history.
"""
