import pytest
from support.world import refusal

from dent8.core import limits
from dent8.core.body import Body, Provenance, Value

SALT = bytes(32)


def test_json_keeps_its_letters_and_is_compared_by_meaning():
    assert Value.of(["é"]).text == '["é"]'
    assert Value("json", '{"a": 1, "b": 2}').identity == Value.of({"b": 2, "a": 1}).identity
    assert Value("text", "a").identity == b"ta" != Value("json", '"a"').identity


def test_what_json_cannot_hold_is_refused():
    deep = []
    for _ in range(100_000):
        deep = [deep]

    assert "nested" in refusal(Value.of, deep).message
    assert "neither text nor JSON" in refusal(Value.of, float("nan")).message
    assert "Unicode" in refusal(Body(reason="\ud800").salted, SALT).message


def test_the_content_checks_see_every_string():
    body = Body(Value("json", '{"key": "\\u0076alue"}'), provenance=Provenance(actor="actor"))

    assert {"key", "value", "actor"} <= set(body.strings())


@pytest.mark.parametrize(
    "data", [b"not JSON", b'{"reason": "spaced"}', b'{"reason":"a","reason":"b"}']
)
def test_only_a_canonical_body_is_read(data):
    assert refusal(Body.parse, SALT + data).code == "invalid-event"


def test_a_body_may_reach_its_limit_and_not_pass_it(monkeypatch):
    salted = Body(reason="why").salted(SALT)
    monkeypatch.setattr(limits, "BODY_BYTES", len(salted))

    assert Body.parse(salted).reason == "why"
    assert "over" in refusal(Body.parse, Body(reason="why?").salted(SALT)).message
