"""The text of an instruction file that may be signed without showing it again."""

import os

from dent8.agents.files.changes import FileChanges, loads_by_name
from dent8.agents.files.content import read_content
from dent8.agents.files.reading import NotFollowed, read_text


def sealed_text(survey: FileChanges, path: str) -> str:
    """What a person last approved. For a file that never comes to review, what it holds now."""
    real = os.path.realpath(path)
    if real not in survey.seals and not loads_by_name(real, survey.root):
        return read_text(path)
    sealed = survey.seals.get(real)
    content = sealed.seal.content if sealed else None
    if content and content.text is not None:
        return content.text
    if content and survey.is_sealed(real, read_content(real)):
        return read_text(path)
    raise NotFollowed("has no sealed text.")
