import pytest
from support.ssh import ssh_agent, token_agent  # noqa: F401

from dent8.core.errors import Refused


@pytest.fixture
def refusal():
    """Make a call that must be refused, and return `<code>: <message>`."""

    def refusal(function, *arguments):
        with pytest.raises(Refused) as caught:
            function(*arguments)
        return str(caught.value)

    return refusal
