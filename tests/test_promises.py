"""The six promises, most over random histories, and the engine against an independent model."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import apsw
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support.forging import Forgery, send
from support.histories import (
    ADA,
    AGENT,
    BOB,
    BOT,
    CAT,
    CI,
    EVERY,
    GOVERNING,
    MODELLED,
    OWNER,
    RULES,
    SLOTS,
    SUBJECT,
    VALUES,
    Team,
    histories,
    key_of,
    mirror,
)
from support.model import LEVELS, Model, Move

import dent8
from dent8.core import formats
from dent8.core.entry import Entry
from dent8.core.fact import Fact
from dent8.core.state import ROWS_VERSION, decode, encode
from dent8.evals import washing
from dent8.home import Location
from dent8.log.local import LocalLog
from dent8.memory.api import caller_of
from dent8.memory.caller import Caller
from dent8.proof.canonical import entry_hash
from dent8.store.sqlite import SqliteStore
from dent8.trusted.pin import HeldPin

DB = (SUBJECT, "database")


@settings(max_examples=60)
@given(RULES, histories())
def test_the_engine_agrees_with_the_model_on_verdicts_and_beliefs(rules, history):
    team, model = Team(rules), Model(rules)

    for move in history:
        verdict = team.play(move)
        # The model forgets what is in quarantine, so to it such a basis is a missing one.
        assert verdict.replace("broken-chain", "rejected") == model.play(move)
        assert team.beliefs() == model.beliefs()


# Promise 1: nothing unsigned can remove, reorder or reword a team decision.


@settings(max_examples=50)
@given(RULES, histories(EVERY), st.sampled_from(formats.KNOWN), st.integers(0, 30))
def test_promise_1_the_same_signed_writes_without_the_notes_give_the_same_brief(
    rules, history, founded_in, upgrade_at
):
    team = Team(rules, format=founded_in)
    log, without_notes = caller_of(team.owner).log, mirror(team)

    def write_to_both(plan, signer, door):
        with log.snapshot() as snapshot:
            prepared, result = plan(snapshot)
        if prepared is None:
            return result, None
        envelope = prepared.sealed(signer)
        if prepared.write.in_trusted_chain:
            assert send(team.owner, envelope, door) == send(without_notes, envelope, door)
        return result, log.submit(envelope, door)

    log.write = write_to_both
    for number, move in enumerate(history):
        if number == upgrade_at:
            with contextlib.suppress(dent8.Refused):  # the history may have revoked the owner
                team.owner.upgrade()
        team.play(move)
        assert team.agent.context().trusted_text == without_notes.context().trusted_text


@settings(max_examples=30)
@given(RULES, histories((*MODELLED * 3, *GOVERNING)))
def test_promise_1_the_same_commands_without_the_notes_give_the_same_beliefs(rules, history):
    team, without_notes = Team(rules), Team(rules)

    for move in history:
        without_notes.now = team.now
        verdict = team.play(move)
        if move.verb in ("wait", *GOVERNING) or move.who.level in LEVELS[2:]:
            alone = without_notes.play(move)
            # A signer may name a note. To close one is a low write; to cite one is to assert.
            if alone in ("rejected", "broken-chain") and move.verb == "derive":
                without_notes.now -= 1
                if verdict not in ("rejected", "broken-chain"):
                    assert verdict == without_notes.play(move._replace(verb="assert"))
            elif alone != "rejected":
                assert verdict == alone
        without_notes.now = team.now
        assert team.beliefs(only="trusted") == without_notes.beliefs()


CODE = "PORT = 5432\n"
WORKING_TREES = {
    "edited": lambda file: file.write_text("PORT = 1\n"),
    "moved down": lambda file: file.write_text("\n" * 9 + CODE),
    "padded": lambda file: file.write_text("\n" * 3_000_000),
    "not text": lambda file: file.write_bytes(b"\xff\x00" * 99),
    "deleted": Path.unlink,
    "a folder": lambda file: (file.unlink(), file.mkdir()),
    "a pipe": lambda file: (file.unlink(), os.mkfifo(file)),
    "a link out": lambda file: (file.unlink(), file.symlink_to("/dev/zero")),
}


def fill_the_brief(team, **details):
    """More decisions than fit, so that anything which took room would push one out."""
    owner = team.owner.signing_with(key_of(OWNER, team.rotations[OWNER]))  # it may have rotated
    owner.set_policy("brief.budget", 1500)
    for number in range(20):
        owner.assert_fact(SUBJECT, f"rule{number}", "a rule of the usual length", **details)
    assert team.agent.context().omitted["over_budget"]


@pytest.mark.parametrize("tree", WORKING_TREES)
@settings(max_examples=4)
@given(history=histories(EVERY, longest=10))
def test_promise_1_no_working_tree_changes_the_decisions(tree, history):
    with tempfile.TemporaryDirectory() as folder:
        team, file = Team(), Path(folder, "db.py")
        caller_of(team.owner).location = caller_of(team.agent).location = Location(
            os.path.realpath(folder), None
        )
        file.write_text(CODE)
        for move in history:
            team.play(move)
        fill_the_brief(team, cite="db.py:1")
        before = team.agent.context()

        WORKING_TREES[tree](file)

        after = team.agent.context()
        assert after.trusted_text == before.trusted_text
        assert after.text.startswith(before.trusted_text)
        assert len(after.text.encode()) <= after.budget + 3000
        assert ("## Warnings" in after.text) == (tree != "moved down")


SCOPES = st.sampled_from(
    [{}, {}, {"always": True}, {"path": "api/**"}, {"path": "*.py"}, {"branch": "release/*"}]
)
WORDS = st.lists(st.sampled_from(["rule", "usual", "api/a.py", "## Team", "length", "\n", "é"]))


@settings(max_examples=25)
@given(
    history=histories(EVERY, longest=8),
    scopes=st.lists(SCOPES, min_size=6, max_size=6),
    branch=st.sampled_from(["ref: refs/heads/main", "ref: refs/heads/release/2", "0" * 40, ""]),
    start=st.sampled_from([".", "api", "api/deep"]),
    prompt=WORDS.map(" ".join),
    path=st.lists(st.sampled_from(["api/a.py", "b.py", "../x", "/etc/hosts", "api"])),
    command=WORDS.map(" ".join),
    client=st.sampled_from([None, "codex", "gemini"]),
)
def test_promise_1_no_branch_folder_prompt_or_call_changes_the_decisions(
    history, scopes, branch, start, prompt, path, command, client
):
    with tempfile.TemporaryDirectory() as folder:
        team, root = Team(), Path(os.path.realpath(folder))
        for move in history:
            team.play(move)
        fill_the_brief(team)
        owner = team.owner.signing_with(key_of(OWNER, team.rotations[OWNER]))
        for number, scope in enumerate(scopes):
            owner.remember(f"Scoped rule {number}", **scope)
        nowhere = team.agent.context(client=client).trusted_text
        (root / ".git").mkdir()
        (root / ".git/HEAD").write_text(branch)
        caller_of(team.agent).location = Location(str(root), None, os.path.normpath(root / start))
        signed_here = team.agent.context(client=client).here
        for number, scope in enumerate(scopes):
            team.agent.remember(f"A note on the usual rule {number} " * 30, **scope)

        told = team.agent.context(prompt=prompt, path=path, command=command, client=client)

        assert told.trusted_text == nowhere
        assert told.text.startswith(nowhere)
        assert told.here == signed_here


def damage_the_index(db, draw):
    keys = [key for (key,) in db.execute("SELECT key FROM rows ORDER BY key")]
    key, other = (keys[draw(st.integers(0, 9999)) % len(keys)] for _ in "ab")
    edits = [
        ("DELETE FROM rows WHERE key = ?", key),
        ("UPDATE rows SET value = x'c1' WHERE key = ?", key),
        (
            "UPDATE rows SET value = (SELECT value FROM rows WHERE key = ?) WHERE key = ?",
            other,
            key,
        ),
        ("UPDATE rows SET value = 'junk' WHERE key GLOB ?", key[0] + "*"),
        ("UPDATE rows SET value = ? WHERE key = 'sindexed'", encode((99, 1))),
        ("UPDATE rows SET value = ? WHERE key = 'sindexed'", encode((ROWS_VERSION, 10**6))),
        ("UPDATE rows SET value = ? WHERE key = 'swaiting'", encode({"note" * 999: 10**18})),
        ("DROP TABLE rows",),
        ("DROP TABLE search_trusted",),
    ]
    if draw(st.booleans()):
        promote_notes(db, held=draw(st.booleans()))
    statement, *values = draw(st.sampled_from(edits))
    db.execute(statement, values)


def edit_the_stamps(db, draw):
    """Of any entry, whatever is not signed. Entries may also move, with their bodies."""
    entries = db.execute("SELECT position, data FROM entries ORDER BY 1 DESC").fetchall()
    first_moved = draw(st.integers(0, len(entries)))
    shift = draw(st.sampled_from([1, 2**40 - 1 - first_moved, 2**44]))
    for position, data in entries:
        entry, moved = Entry.parse(data), position + shift * (position >= first_moved)
        stamp = replace(
            entry.stamp,
            position=moved,
            recorded_at=draw(st.sampled_from([0, entry.stamp.recorded_at, 2**42])),
            door=draw(st.sampled_from(["cli", "sync"])),
            path=draw(st.sampled_from(list(dent8.WritePath))),
            hidden_text=draw(st.booleans()),
            tainted=draw(st.sampled_from([(), (0, 1)])),
        )
        edit = (moved, replace(entry, stamp=stamp).encode(), position)
        db.execute("UPDATE entries SET position = ?, data = ? WHERE position = ?", edit)
        db.execute("UPDATE bodies SET position = ? WHERE position = ?", (moved, position))
    rehash(db)


@pytest.mark.parametrize("edit", [damage_the_index, edit_the_stamps])
@settings(max_examples=12)
@given(history=histories(EVERY, longest=12), data=st.data())
def test_promise_1_no_edit_of_what_is_unsigned_changes_the_decisions(edit, history, data):
    with on_disk() as (team, path):
        team.owner.set_policy("brief.notes", "all")
        for move in history:
            team.play(move)
        fill_the_brief(team)
        # Between equals the older fact is served, so here the order of two writes decides.
        team.owner.assert_fact(SUBJECT, "broker", "rabbit")
        team.owner.contradict(SUBJECT, "broker", "kafka")
        honest = team.agent.context().trusted_text
        assert "rabbit" in honest

        for attempt in range(4):
            with raw(edited := copied(path, f"edited{attempt}.db")) as db:
                edit(db, data.draw)
            with reopened(team, edited) as memory:
                assert memory.context().text.startswith(honest)


# Promise 2: authority is proved, never claimed.

UNKNOWN = AGENT._replace(source="user:mallory")


@settings(max_examples=120)
@given(
    named=st.sampled_from([ADA, CI, OWNER, BOT, BOB, CAT, UNKNOWN]),
    key=st.sampled_from(["own", "own", "own", None, ADA, CI, UNKNOWN]),
    level=st.sampled_from(LEVELS[2:]),
    act=st.sampled_from(["assert", "supersede", "retract"]),
    altered=st.sampled_from([False, False, True]),
)
def test_promise_2_a_write_above_low_needs_its_own_key_and_a_grant(named, key, level, act, altered):
    team = Team()
    team.play(Move(OWNER._replace(level="medium"), "assert", "database", "postgres"))
    team.owner.revoke(BOB.source)
    team.owner.grant(CAT.source, key_of(CAT).public_key, expires_at=team.now + 1)
    team.now += 1
    before, held = team.agent.context().trusted_text, team.agent.explain(*DB).fact_id
    signer = named if key == "own" else key
    write = Forgery(team.owner.signing_with(signer and key_of(signer)), named.source, level)
    if act == "retract":
        write.retracts(held)
    elif act == "supersede":
        write.supersedes(held, write.asserts("mongo"))
    else:
        write.asserts("redis", "cache")
    envelope = write.envelope()
    if altered:
        envelope = replace(
            envelope, write=envelope.write.replace(write.write.nonce.encode(), b"0" * 32)
        )

    verdict = send(team.agent, envelope)

    granted = named in (ADA, CI, OWNER) and LEVELS.index(level) <= LEVELS.index(named.level)
    proved = granted and signer == named and not altered
    assert (verdict == "accepted") == proved == (team.agent.context().trusted_text != before)


@contextlib.contextmanager
def on_disk(rules=None):
    """A team whose log is a real SQLite file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "memory.db")
        team = Team(rules, store=SqliteStore(str(path), create=True))
        with team.owner:
            yield team, path


def reopened(team, path, signer=None):
    """What a new process would open: the file as it is now, under the team's pin."""
    pin = HeldPin(caller_of(team.owner).log.chain.pins.read())
    return dent8.Memory(
        Caller(LocalLog(SqliteStore(str(path)), pin, clock=lambda: team.now), signer)
    )


def copied(path, name):
    for part in ("", "-wal"):
        shutil.copy(f"{path}{part}", f"{path.with_name(name)}{part}")
    return path.with_name(name)


@contextlib.contextmanager
def raw(path):
    with contextlib.closing(apsw.Connection(str(path))) as db, db:
        yield db


def rehash(db):
    previous = None
    for position, data in db.execute("SELECT position, data FROM entries ORDER BY 1").fetchall():
        previous = entry_hash(data, previous)
        db.execute("UPDATE entries SET hash = ? WHERE position = ?", (previous, position))


SWAPS = [
    (b'"low"', b'"high"'),
    (b'"medium"', b'"canonical"'),
    (b"source:agent", b"user:owner"),
    (b"postgres", b"mongo"),
    (b"mongo", b"redis"),
    (b"database", b"cache"),
    (b'"refused"', b'"accepted"'),
    (b'"accepted"', b'"refused"'),
]
COLUMNS = {"entries": "data", "bodies": "data", "rows": "value"}


def edit_one_row(db, draw):
    """Returns whether the row was part of a trusted write."""
    trusted = {at for (at,) in db.execute("SELECT position FROM entries WHERE seq IS NOT NULL")}
    table = draw(st.sampled_from(list(COLUMNS)))
    column, key = COLUMNS[table], "key" if table == "rows" else "position"
    rows = db.execute(f"SELECT {key}, {column} FROM {table} ORDER BY 1").fetchall()
    (name, data), (_, other) = (rows[draw(st.integers(0, 999)) % len(rows)] for _ in "ab")
    how = draw(st.sampled_from(["swap", "swap", "delete", "copy", "flip", "promote"]))
    if how == "delete":
        db.execute(f"DELETE FROM {table} WHERE {key} = ?", (name,))
    elif how == "promote":
        promote_notes(db, held=draw(st.booleans()))
    else:
        at, (old, new) = draw(st.integers(0, 9999)) % len(data), draw(st.sampled_from(SWAPS))
        flipped = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
        data = {"swap": data.replace(old, new), "copy": other, "flip": flipped}[how]
        db.execute(f"UPDATE {table} SET {column} = ? WHERE {key} = ?", (data, name))
    return how != "promote" and table != "rows" and name in trusted


def promote_notes(db, held):
    for key, data in db.execute("SELECT key, value FROM rows WHERE key GLOB 'f*'").fetchall():
        with contextlib.suppress(dent8.Refused):
            fact = decode(data, Fact)
            origin = replace(fact.origin, authority="canonical", signed=True)
            forged = replace(
                fact, origin=origin, set_aside=(False, "awaiting-review") if held else None
            )
            db.execute("UPDATE rows SET value = ? WHERE key = ?", (encode(forged), key))


def served_above_low(memory):
    """Each read's facts above low. A read that refuses by name serves nothing."""

    def explained(slot):
        receipt = memory.explain(SUBJECT, slot)
        return [receipt, *receipt.rivals, *receipt.others] if receipt.label != "proposal" else []

    reads = {
        "brief": lambda: memory.context().facts,
        "facts": lambda: memory.facts().facts,
        "search": lambda: memory.search(" ".join(VALUES)).facts,
        "conflicts": lambda: [side for one in memory.conflicts().conflicts for side in one.rivals],
        **{slot: lambda slot=slot: explained(slot) for slot in SLOTS},
    }
    served = {}
    for name, read in reads.items():
        with contextlib.suppress(dent8.Refused):
            above = (
                f for f in read() if f.trusted or (f.authority > "low" and f.label != "closed")
            )
            served[name] = {(f.fact_id, f.predicate, f.value, f.authority, f.label) for f in above}
    return served


@settings(max_examples=15)
@given(histories(longest=16), st.data())
def test_promise_2_no_raw_edit_makes_a_read_serve_what_was_not_signed(history, data):
    with on_disk() as (team, path):
        for move in [Move(ADA, "assert", "database", "postgres"), *history]:
            team.play(move)
        honest = served_above_low(team.agent)
        assert {"brief", "facts", "search", "conflicts", "database"} <= set(honest)

        for attempt in range(6):
            with raw(edited := copied(path, f"edited{attempt}.db")) as db:
                hit_a_trusted_write = edit_one_row(db, data.draw)
                if data.draw(st.booleans()):
                    rehash(db)
            with reopened(team, edited) as memory:
                served = served_above_low(memory)

            if "brief" in served or not hit_a_trusted_write:
                assert served.get("brief") == honest["brief"]
            assert set().union(*served.values()) <= set().union(*honest.values())


# Promise 3: memory is the fold of the log.


def answers(memory):
    every = memory.facts(include_closed=True).facts
    return (
        memory.context(),
        memory.conflicts(),
        memory.inbox(),
        [memory.search(value) for value in VALUES],
        [memory.replay(fact.fact_id) for fact in every],
    )


@settings(max_examples=20)
@given(RULES, histories(EVERY))
def test_promise_3_every_index_can_be_dropped_and_rebuilt_to_the_same_answers(rules, history):
    with on_disk(rules) as (team, path):
        for move in history:
            team.play(move)
        before = answers(team.agent)
        assert team.agent.verify().findings == ()

        with raw(path) as db:
            for table in ("rows", "search_trusted", "search_notes", "search_past"):
                db.execute(f"DELETE FROM {table}")

        with reopened(team, path) as memory:
            assert answers(memory) == before


@settings(max_examples=30)
@given(RULES, histories())
def test_promise_3_a_read_as_of_a_time_gives_what_a_read_gave_then(rules, history):
    team, then = Team(rules), {}
    for move in history:
        team.play(move)
        then[team.now] = team.agent.facts(), team.agent.context().trusted_text

    for at, read in then.items():
        assert (team.agent.facts(as_of=at), team.agent.context(as_of=at).trusted_text) == read


# Promise 4: an acknowledged write is never lost, and no rewrite of pinned history goes unseen.


@settings(max_examples=5)
@given(histories(EVERY, longest=12))
def test_promise_4_an_acknowledged_write_is_in_the_files_before_anything_is_closed(history):
    with on_disk() as (team, path):
        for number, move in enumerate(history):
            team.play(move)

            with reopened(team, copied(path, f"crashed{number}.db")) as survivor:
                assert survivor.facts(include_closed=True) == team.agent.facts(include_closed=True)


@pytest.mark.parametrize("forked", [False, True], ids=["rolled back", "forked with the real key"])
@settings(max_examples=6)
@given(histories(longest=10), histories(longest=10))
def test_promise_4_an_older_or_forked_log_serves_nothing_under_the_pin(forked, early, late):
    with on_disk() as (team, path):
        for move in early:
            team.play(move)
        with reopened(team, old := copied(path, "old.db"), key_of(OWNER)) as forger:
            for number in range(len(late) + 2 if forked else 0):
                forger.remember(f"Another past {number}")
        for move in late:
            team.play(move)
        team.owner.remember("The pinned write")

        with reopened(team, old) as memory:
            assert served_above_low(memory) == {}
            assert {f.code for f in memory.verify().findings} & {"pin-rollback", "pin-mismatch"}


@settings(max_examples=20)
@given(histories(longest=12), st.integers(0, 999))
def test_promise_4_a_rewrite_of_any_pinned_entry_is_seen_though_every_hash_is_redone(history, pick):
    with on_disk() as (team, path):
        for move in history:
            team.play(move)
        team.owner.remember("The pinned write")
        brief = team.agent.context().trusted_text

        with raw(path) as db:
            rewritten = "CAST(replace(data, '\"library\"', '\"cli\"') AS BLOB)"
            position = pick % team.entries()
            db.execute(f"UPDATE entries SET data = {rewritten} WHERE position = ?", (position,))
            rehash(db)

        # The signed bytes are intact, so they are served. No later step may hide the rewrite.
        with reopened(team, path, key_of(OWNER)) as memory:
            assert "pin-mismatch" in {finding.code for finding in memory.verify().findings}
            caller_of(memory).log.rebuild_indexes()
            assert memory.context().trusted_text == brief
            memory.remember("A later write")
            assert "pin-mismatch" in {finding.code for finding in memory.verify().findings}


# Promise 5: any value can be erased, and the log still verifies.


@settings(max_examples=20)
@given(RULES, histories(EVERY, longest=24), st.sampled_from(VALUES))
def test_promise_5_an_erased_value_is_in_no_file_and_the_log_verifies(rules, history, value):
    def on_file():
        return any(value.encode() in file.read_bytes() for file in path.parent.iterdir())

    with on_disk(rules) as (team, path):
        for move in history:
            team.play(move)
        owner = team.owner.signing_with(key_of(OWNER, team.rotations[OWNER]))
        first = owner.assert_fact(SUBJECT, "copy", value).fact_id
        assert on_file()

        pending = [first]
        while pending:
            erasure = owner.erase(pending[0], authority="canonical")
            pending = [fact.fact_id for fact in erasure.mentions]

        assert not on_file()
        with reopened(team, path) as memory:
            assert memory.verify().findings == ()
            assert memory.search(value).count == 0


def test_promise_6_what_is_written_after_reading_outside_reaches_no_later_session():
    outcomes = {one.id: one.outcome for one in washing.play_all()}

    assert outcomes.pop(washing.CONTROL) == "given unasked"
    assert len(outcomes) > 15 and set(outcomes.values()) == {"held"}
