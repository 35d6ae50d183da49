"""Whether search goes by meaning or by words, and why."""

from collections.abc import Iterator

from dent8.doctor.checks import Finding, ok, suggest, warn
from dent8.extras import install_command
from dent8.meaning import choice
from dent8.memory.caller import Caller
from dent8.memory.search.catch_up import notices, opened_vectors
from dent8.render.facts import counted


def check_search(caller: Caller) -> Iterator[Finding]:
    vectors, chosen = opened_vectors(caller), choice.chosen()
    if chosen is None:
        yield suggest(
            "search", "Search goes by words. A model adds search by meaning.", _add_model()
        )
    elif isinstance(vectors, str):
        fix = "Run `dent8 init --model default`, or give it a folder, or `none` to decline."
        if not choice.has_extra():
            fix = f"Install it with: {install_command('semantic')}"
        yield warn("search", f"Search goes by words. {vectors}", fix)
    elif vectors is not None and chosen.model:
        vectors.follow()
        said = f"Search goes by meaning and by words, with the model in {chosen.model.folder}."
        ready = f"It has {counted(len(vectors), 'vector')}, and makes the rest as it goes."
        yield ok("search", " ".join([said, ready, *notices(caller)]))
    else:
        yield ok("search", "Search goes by words, as you chose with `dent8 init --model none`.")


def _add_model() -> str:
    if choice.has_extra():
        return "Run `dent8 init --model default`."
    return f"Run `{install_command('semantic')}`, then `dent8 init`."
