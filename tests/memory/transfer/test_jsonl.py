import io

import msgspec
import pytest
from support.world import refusal

from dent8.core.errors import Refusal
from dent8.memory.transfer import jsonl


class Line(msgspec.Struct, forbid_unknown_fields=True):
    text: object


def read(data):
    found = jsonl.read_records(io.BytesIO(data), Line)
    return [(n, one.message if isinstance(one, Refusal) else one.text) for n, one in found]


def test_a_file_as_people_save_it_reads_like_a_clean_one():
    saved = '\ufeff{"text": "a"}\r\n\r\n \t\r\n\ufeff {"text": "b\u2028c\x85"}  '

    assert read(saved.encode()) == [(1, "a"), (4, "b\u2028c\x85")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "caf\xe9"}', "not UTF-8"),
        (b'{"text": "a"},', "one object on each line"),
        (b'{"text": ' + b"[" * 50_000, "nested too deep"),
        (b'{"\\u001b[2J": 1}', "unknown field"),
        (b'{"ghp_' + b"aB3xK9mQ2" * 4 + b'": 1}', "a field holds"),
        (b'{"text": "' + b"x" * 300_000 + b'"}', "is over 100,000 bytes"),
    ],
    ids=range(6),
)
def test_a_bad_line_is_named_safely_and_the_next_is_read(monkeypatch, line, cause):
    monkeypatch.setattr(jsonl, "LINE_BYTES", 100_000)

    (_, message), after = read(line + b'\n{"text": "next"}\n')

    assert message.startswith("Line 1 ") and cause in message
    assert "\x1b" not in message and "ghp_" not in message
    assert after == (2, "next")


def test_a_missing_file_and_an_endless_one_are_refused(monkeypatch):
    monkeypatch.setattr(jsonl, "FILE_BYTES", 20_000_000)

    assert "Cannot read gone" in refusal(list, jsonl.read_records("gone", Line)).message
    assert "Split it" in refusal(list, jsonl.read_records("/dev/zero", Line)).message
