"""`prove` and `verify_proof`: a receipt for one trusted fact, that a stranger can check."""

import os

from msgspec.structs import replace

from dent8.core.errors import invalid
from dent8.core.fact import short
from dent8.memory.caller import Caller
from dent8.memory.witnessed.proved import Proved


def prove(
    caller: Caller,
    fact_id: str,
    path: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
) -> Proved:
    """Writes a receipt, by default to a file named after the fact. It asks the witnesses first."""
    from dent8.disk import whole_file
    from dent8.memory.erasure.written_files import note_written
    from dent8.memory.transfer.output_files import output_path
    from dent8.memory.witnessed.check_proof import check_proof
    from dent8.memory.witnessed.make_proof import make_proof

    with caller.naming_facts():
        receipt = make_proof(caller.log, fact_id)
    proved = check_proof(receipt, caller.project_id)
    path = output_path(caller.log, path or f"{short(proved.fact_id)}.tlog-proof")
    with whole_file(path, overwrite) as file:
        file.write(receipt)
    note_written(caller, path)
    return replace(proved, path=path)


def verify_proof(path: str | os.PathLike[str], project_id: str) -> Proved:
    """Checks a receipt. Take the project id from someone you trust, never from the receipt."""
    from dent8.memory.witnessed.check_proof import check_proof
    from dent8.proof.tlog_proof import LARGEST

    try:
        with open(path, "rb") as file:
            data = file.read(LARGEST + 1)
    except OSError as error:
        raise invalid(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    return check_proof(data, project_id)
