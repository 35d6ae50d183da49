"""Where a client finds its token: in the environment or a private file, never in a checkout."""

import os

from dent8 import home
from dent8.core.errors import Code, Refused
from dent8.memory.govern.tokens import TOKEN


def find_token(project: str) -> str:
    path = os.path.join(home.config_folder(), "tokens", project)
    where, token = "DENT8_TOKEN", os.environ.get("DENT8_TOKEN", "")
    if not token.strip():
        where, token = path, _private_text(path)
    if not TOKEN.fullmatch(token := token.strip()):
        message = f"{where} does not hold a token, which is dent8_ and 43 more characters."
        raise Refused(Code.TOKEN_REJECTED, f"{message} Put the token there, and nothing else.")
    return token


def _private_text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            if os.fstat(file.fileno()).st_mode & 0o077:
                message = f"Other users can read the token in {path}. Run `chmod 600` on it."
                raise Refused(Code.TOKEN_REJECTED, message)
            return file.read(4096)
    except OSError as error:
        raise Refused(
            Code.TOKEN_REJECTED,
            f"This server needs a token, and {path} cannot be read ({error.strerror}). "
            "Put one there or in DENT8_TOKEN. An owner makes one with `dent8 token create`.",
        ) from None
