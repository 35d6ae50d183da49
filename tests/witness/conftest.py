import pytest
from signed_logs import SignedLog

from dent8.witness.state import Witness


@pytest.fixture
def log():
    return SignedLog()


@pytest.fixture
def witness(tmp_path, log):
    with Witness(tmp_path / "witness", "witness.example") as witness:
        witness.add_log(log.origin, log.key)
        yield witness
