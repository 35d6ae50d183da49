import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dent8 import quick_json

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(VALUES)
def test_it_reads_and_writes_as_the_json_package_does(value):
    assert quick_json.dumps(value) == json.dumps(value)
    assert quick_json.loads(f" {json.dumps(value, indent=1)}\r\n".encode()) == value


@pytest.mark.parametrize("data", [b"", b"{", b'{"a" 1}', b"[1] x", b'"\\x"', b"\xff"])
def test_what_is_not_json_is_a_value_error_though_that_package_is_not_loaded(data):
    code = f"from dent8.quick_json import loads\ntry: loads({data})\nexcept ValueError: print('no')"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "no\n"
