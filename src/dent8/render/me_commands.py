"""The commands that take `--me`, and adding it to those that a message suggests.

Rules and operations word a next step without knowing which log they are in. Typed as it stands, it
would act on the folder's project.
"""

import re

TAKE_ME = (
    *("remember", "assert", "supersede", "contradict", "derive", "reinforce", "retract", "expire"),
    *(
        "search",
        "facts",
        "explain",
        "replay",
        "conflicts",
        "context",
        "review",
        "reject",
        "quarantine",
    ),
    *("erase", "import", "capture", "export", "backup", "restore", "recover", "verify"),
    *("init", "log", "identity", "policy", "upgrade", "forget"),
)
_SUGGESTED = (
    r'"(?:[^"\\\n]|\\.)*"'  # stored text is shown in quotes, and passed over
    rf"|(?P<command>(?:(?<=`)|(?<=: )|(?<=^  ))dent8 (?:{'|'.join(TAKE_ME)})\b"
    r"(?:(?:(?<=identity)|(?<=policy)) [a-z]+)?)(?P<rest>[^`\n\"]*)"
)


def with_me(text: str) -> str:
    def completed(found: re.Match[str]) -> str:
        if not found["command"] or "--me" in found["rest"] or "keygen" in found["command"]:
            return found[0]
        return f"{found['command']} --me{found['rest']}"

    return re.sub(_SUGGESTED, completed, text, flags=re.MULTILINE)
