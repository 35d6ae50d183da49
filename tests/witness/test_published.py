import errno
import fcntl
import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from signed_logs import SignedLog

from dent8.core.errors import Refused
from dent8.witness import published
from dent8.witness.published import HmacAnchor, publish, verify_published

LOG = SignedLog()


class Heads:
    def __init__(self, path, signer, key):
        self.path, self.signer, self.key = path, signer, key

    def publish(self, size, log=LOG):
        return publish(self.path, log.origin, lambda: size, log.tree.root, self.signer)

    def verify(self, size, log=LOG):
        return verify_published(self.path, log.origin, lambda: size, log.tree.root, [self.key])


@pytest.fixture(params=["ed25519", "hmac"])
def heads(request, tmp_path):
    """A file with the heads of 3, 7 and 12 entries."""
    anchor = HmacAnchor(b"a secret of some length")
    pair = (anchor, anchor) if request.param == "hmac" else (LOG.signer, LOG.signer.public_key)
    heads = Heads(tmp_path / "heads.jsonl", *pair)
    for size in (3, 7, 12):
        heads.publish(size)
    return heads


def test_a_log_that_only_grew_is_ok(heads):
    report = heads.verify(20)

    assert (report.verdict, report.heads, report.size) == ("ok", 3, 12)


def test_a_rewrite_is_tamper_at_the_first_head_over_it(heads):
    report = heads.verify(20, LOG.forked(5))

    assert report.verdict == "tamper"
    assert "line 2 " in report.message
    assert heads.verify(8, LOG.forked(5)).verdict == "tamper"


def test_a_truncated_log_is_a_rollback(heads):
    assert heads.verify(11).verdict == "rollback"


def test_publishing_never_goes_back_forks_or_repeats(heads):
    before = heads.path.read_bytes()

    assert heads.publish(11).verdict == "rollback"
    assert heads.publish(20, LOG.forked(5)).verdict == "tamper"
    assert heads.publish(12).verdict == "ok"
    assert heads.path.read_bytes() == before


def test_an_old_head_added_again_rewinds_nothing(heads):
    lines = heads.path.read_bytes().splitlines(keepends=True)
    heads.path.write_bytes(b"".join([*lines, lines[0]]))

    assert heads.verify(20).verdict == "rollback"
    assert heads.publish(5).verdict == "rollback"


def test_publishers_that_race_keep_the_order(heads):
    growing = itertools.count(13)

    def one(_):
        return publish(heads.path, LOG.origin, growing.__next__, LOG.tree.root, heads.signer)

    with ThreadPoolExecutor(8) as pool:
        assert {report.verdict for report in pool.map(one, range(16))} == {"ok"}
    assert (heads.verify(99).verdict, heads.verify(99).heads) == ("ok", 19)


def test_a_file_saved_by_an_editor_reads_and_grows_like_a_clean_one(heads):
    heads.path.write_bytes(
        b"\xef\xbb\xbf" + heads.path.read_bytes().replace(b"\n", b"\r\n\r\n").strip()
    )

    assert heads.publish(13).verdict == "ok"
    assert (heads.verify(13).verdict, heads.verify(13).heads) == ("ok", 4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"\n", "holds no head"),
        (lambda data: data[:-9], "line 3 .* not a whole"),
        (lambda data: data + b"x" * 99999, "longer than"),
        (lambda data: data.replace(b'"size":12', b'"size":-1'), "not a whole"),
        (lambda data: data.replace(b'"size":12', b'"size":11'), "none of the keys"),
        (lambda data: data.replace(b"/log", b"/gol"), "another log"),
    ],
)
def test_a_file_that_proves_nothing_is_refused_by_name(heads, change, cause):
    heads.path.write_bytes(change(heads.path.read_bytes()))

    with pytest.raises(Refused, match=f"cannot-verify.*{cause}"):
        heads.verify(20)


def test_a_missing_file_is_never_ok(heads):
    heads.path.unlink()

    with pytest.raises(Refused, match="cannot read"):
        heads.verify(20)


def test_a_new_key_can_carry_the_file_on(heads):
    new = SignedLog(seed=b"new").signer
    log = (heads.path, LOG.origin, lambda: 20, LOG.tree.root)

    with pytest.raises(Refused, match="none of the keys"):
        publish(*log, new)
    publish(*log, new, [heads.key])

    assert verify_published(*log, [heads.key, new.public_key]).size == 20


def test_a_full_disk_leaves_the_file_as_it_was(heads, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = heads.path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)

    with pytest.raises(Refused, match="No space"):
        heads.publish(20)
    assert heads.path.read_bytes() == before


def test_a_held_lock_is_not_waited_on_for_ever(heads, monkeypatch):
    monkeypatch.setattr(published, "LOCK_WAIT", 0.05)
    with heads.path.open() as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)

        with pytest.raises(Refused, match="store-locked"):
            heads.publish(20)


def test_a_short_secret_is_refused():
    with pytest.raises(Refused, match="16 bytes"):
        HmacAnchor(b"hunter2")
