"""`dent8 eval`."""

from dent8.cli.output import command
from dent8.core.errors import Code, Refused


@command("eval", example="dent8 eval")
def evaluate() -> None:
    """Not built yet."""
    raise Refused(Code.OPERATION_FAILED, "This command is not built yet.")
