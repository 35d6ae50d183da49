"""`dent8 ui`."""

from dent8.cli.output import command
from dent8.core.errors import Code, Refused


@command("ui", example="dent8 ui")
def ui() -> None:
    """Not built yet."""
    raise Refused(Code.OPERATION_FAILED, "This command is not built yet.")
