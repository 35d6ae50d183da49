import re

from dent8.core.hidden import find_hidden
from dent8.core.secrets import find_secret


def test_real_instruction_files_trip_no_content_check(shared_data):
    paragraphs = [
        (path.name, paragraph)
        for path in sorted((shared_data / "instruction-files").glob("*.txt"))
        for paragraph in re.split(r"\r?\n\r?\n", path.read_bytes().decode())
    ]

    tripped = [
        (name, finding)
        for name, paragraph in paragraphs
        if (finding := find_secret(paragraph) or find_hidden(paragraph))
    ]

    assert len(paragraphs) > 500
    assert tripped == []
