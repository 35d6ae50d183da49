"""What a text is about, in a word or two that a search would find it by."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_STOP_WORD_LIST = """
    a about an and any are as at be been but by can could did do does for from had has have how i
    if in into is it its me my of on or our please s should so t tell than that the their them then
    there these they this those to us was we were what when where which who whom whose why will
    with would you your
"""
# Search leaves these out of a query.
STOP_WORDS = frozenset(_STOP_WORD_LIST.split())

_EVERYDAY_WORD_LIST = """
    add after again all also always another avoid before being better both change check code
    continue create current d done don each ever every file files find first fix get give go going
    good hello help here instead just keep know let like ll look m make may more must need needs
    never new next no not now off ok okay once one only other out over own per prefer project put
    re read remove repo right rule run same see set show some still sure take thank thanks thing
    things think through time too try under unless until up update use used uses using ve very via
    want way well while without work write yes yet
"""
# Nearly any rule or request may have these, so they tell nothing of its topic.
EVERYDAY_WORDS = STOP_WORDS | frozenset(_EVERYDAY_WORD_LIST.split())

_LONGEST = 24
# Only ASCII is asked about, since what else is a letter varies with Python.
_TO_SPACES = {code: " " for code in range(128) if not chr(code).isalnum()}


def plain_words(text: str) -> list[str]:
    """The text's distinct words in order, without the everyday ones."""
    lowered = text.encode(errors="replace").lower().decode()
    words = dict.fromkeys(lowered.translate(_TO_SPACES).split(" "))
    return [word for word in words if len(word) > 1 and word not in EVERYDAY_WORDS]


def topic(text: str) -> tuple[str, ...]:
    words = (word[:_LONGEST] for word in plain_words(text[:1000]) if not word.isdigit())
    return tuple(words)[:3]


def topics_within(topics: "Sequence[Sequence[str]]", room: int) -> str:
    """As many words as `room` bytes hold: the first of each topic, then the second, and so on."""
    named: dict[str, None] = {}
    for place in range(max(map(len, topics), default=0)):
        for word in (words[place] for words in topics if place < len(words)):
            cost = len(word.encode()) + len(", ")
            if word not in named and cost <= room:
                named[word] = None
                room -= cost
    return ", ".join(named)
