"""Every Python name in the manual, and in the manual of release 0.1.0, is there to be used."""

import inspect
import pkgutil
import re

import pytest
from support.manual import PAGES, text

import dent8

RELEASED = """
dent8.open dent8.temporary dent8.verify_proof dent8.Memory dent8.Refused dent8.Written dent8.Receipt
dent8.Brief dent8.Evidence dent8.Provenance dent8.Authority dent8.Code dent8.EvidenceKind dent8.Held
dent8.Listing dent8.Summary dent8.WritePath dent8.keys.load_signer dent8.doctor.examining.examine
dent8.agents.review.review dent8.agents.review.approve dent8.agents.review.reject
dent8.agents.edits.propose_edit dent8.agents.importing.import_file
dent8.agents.exporting.export_block
"""
# The adapters need their frameworks, so tests/adapters imports them, by the manual's own examples.
ADAPTERS = "dent8.adapters."

# Each method of `Memory`, with the parameters that the manual of 0.1.0 names.
METHODS = {
    "remember": "text replaces",
    "assert_fact": "subject predicate value",
    "supersede": "subject predicate value replaces",
    "contradict": "subject predicate value",
    "derive": "subject predicate value basis",
    "reinforce": "subject predicate reason",
    "retract": "subject predicate reason",
    "expire": "subject predicate reason",
    "used_in_decision": "subject predicate decision",
    "record_retrieval": "purpose",
    "get": "subject predicate",
    "explain": "subject predicate as_of valid_at",
    "replay": "subject predicate as_of valid_at",
    "search": "query limit as_of valid_at",
    "facts": "kind key predicate only limit after as_of valid_at",
    "conflicts": "as_of valid_at",
    "context": "record as_of valid_at",
    "inbox": "kind limit after",
    "approve": "ids value",
    "reject": "ids",
    "dependants": "limit",
    "retract_cascade": "dry_run previewed",
    "erase": "dry_run",
    "set_policy": "name value predicate kind",
    "remove_rule": "predicate kind",
    "capture": "consume",
}
OTHER_METHODS = """
inbox_item waiting quarantine grants whoami grant rotate revoke signed_writes policy whatif
each_source audit verify backup export recover add_witness remove_witness accept_witness
send_to_witnesses witness_status publish_head verify_published prove create_token list_tokens
revoke_token signing_with close
"""
# These are spelt like Python names, and are git settings, predicates or tags.
NOT_PYTHON = re.compile(r"dent8\.(project|store|seal|edit|outline|token|log|.*\.v\d)")


def names_in_the_manual():
    for page in PAGES:
        yield from re.findall(r"`(dent8(?:\.\w+)+)[`(]", text(page))
        for module, imported in re.findall(r"(?m)^from (dent8\S*) import (.*)", text(page)):
            yield from (f"{module}.{name}" for name in imported.split(", "))


@pytest.mark.parametrize("name", RELEASED.split())
def test_a_released_name_imports(name):
    assert callable(pkgutil.resolve_name(name))


@pytest.mark.parametrize("method", [*METHODS, *OTHER_METHODS.split()])
def test_a_released_method_takes_the_parameters_that_it_took(method):
    taken = inspect.signature(getattr(dent8.Memory, method)).parameters

    assert set(METHODS.get(method, "").split()) <= set(taken)


def test_every_python_name_in_todays_manual_imports():
    names = {name for name in names_in_the_manual() if not NOT_PYTHON.fullmatch(name)}

    assert len(names) > 10
    for name in names:
        if not name.startswith(ADAPTERS):
            assert pkgutil.resolve_name(name)
