"""Schemathesis, against the server's own description of itself."""

import os

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

EXAMPLES = int(os.environ.get("PYTEST_FUZZ_EXAMPLES", "12"))
# Random text is seldom a subject, so half the requests are given one that reaches the rules.
SOUND = {"subject": "repo:shop", "predicate": "database"}
FUSSY = ("ttl", "cite", "replaces", "as_of", "valid_at", "valid_from", "valid_to", "after")


def test_schemathesis_finds_no_server_error(hosted):
    # It needs newer packages than `make test-lowest` has.
    schemathesis = pytest.importorskip("schemathesis")
    from schemathesis.checks import not_a_server_error
    from schemathesis.specs.openapi import checks

    hosted.repo.signed("assert", *SOUND.values(), "postgres")
    server, token, statuses = hosted.server, hosted.token(), set()
    conforms = [checks.status_code_conformance, checks.response_schema_conformance]

    def call(case):
        read = "{read}" in case.path and reads("POST", "")["read"]
        known = {"project": hosted.project, "read": read}
        case.path_parameters = {name: known[name] for name in known if f"{{{name}}}" in case.path}
        response = case.call(headers={"Authorization": f"Bearer {token}"}, timeout=60)
        if read := read or (case.path.endswith("reads") and response.json().get("read")):
            reads("DELETE", f"/{read}")
        case.validate_response(response, checks=[not_a_server_error, *conforms])
        statuses.add(response.status_code)

    def reads(method, which):
        return server.ask(method, f"{hosted.path}/log/reads{which}", None, token)[1]

    for found in schemathesis.openapi.from_url(f"{server.http}/openapi.json").get_all_operations():
        operation = found.ok()
        modes = list(schemathesis.GenerationMode) if operation.body else []
        cases = [operation.as_strategy(generation_mode=mode) for mode in modes]

        @given(st.one_of(cases or [operation.as_strategy()]), st.booleans())
        @settings(max_examples=EXAMPLES if modes else 1, phases=[Phase.generate])
        def fuzz(case, sound):
            if sound and isinstance(case.body, dict):
                kept = {name: field for name, field in case.body.items() if name not in FUSSY}
                case.body = kept | SOUND
            call(case)

        fuzz()

    assert statuses >= {200, 400, 403, 409}
    assert hosted.repo("verify").code == 0
