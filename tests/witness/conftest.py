import pytest
from signed_logs import SignedLog

from dent8.witness.state import WitnessState


@pytest.fixture
def log():
    return SignedLog()


@pytest.fixture
def witness(tmp_path, log):
    with WitnessState(tmp_path / "witness", "witness.example") as witness:
        witness.add_log(log.origin, log.key)
        yield witness
