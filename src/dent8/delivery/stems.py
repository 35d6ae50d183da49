"""The stems by which a decision is indexed, and a prompt is looked up. They are search's own."""

from functools import cache

from dent8.core.topics import EVERYDAY_WORDS
from dent8.delivery.related import LONGEST_TEXT
from dent8.log.words import index_words


def telling_stems(text: str) -> list[str]:
    """Of a long text, its start and its end: a request comes before or after what was pasted."""
    if len(text) > LONGEST_TEXT:
        text = f"{text[: LONGEST_TEXT // 2]} {text[-LONGEST_TEXT // 2 :]}"
    return [stem for stem in dict.fromkeys(index_words(text)) if not _is_everyday(stem)]


@cache
def _is_everyday(stem: str) -> bool:
    # Stemming the whole list would cost each prompt several milliseconds.
    alike = (word for word in EVERYDAY_WORDS if word.startswith(stem[:-1]))
    return (len(stem) == 1 and stem.isascii()) or any(index_words(word) == [stem] for word in alike)
