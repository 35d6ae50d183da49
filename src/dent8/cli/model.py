"""The `--model` option of `dent8 init` and `dent8 join`: how this user searches."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from dent8.core.errors import invalid
from dent8.core.hidden import visible
from dent8.extras import needing
from dent8.meaning import choice, fetch

_NONE, _USUAL = "none", "default"

model_option = click.option(
    "--model",
    metavar="DIR",
    help="Search by meaning with the model in this folder. `none` declines; `default` fetches one.",
)


def named_model(given: str | None) -> choice.ModelFiles | None:
    """Asked before anything is made, so that a wrong folder changes nothing."""
    if given is None or given.lower() == _NONE:
        return None
    with needing("semantic"):
        from dent8.meaning.model import Model, Unusable
    if given.lower() == _USUAL:
        return None
    files = choice.files_in(given)
    try:
        Model(files)
    except Unusable as error:
        raise invalid(str(error)) from None
    return files


def set_up_model(given: str | None, named: choice.ModelFiles | None) -> list[str]:
    """Records the choice, fetches the usual model if it is due, and says what has changed."""
    try:
        return [visible(line) for line in _set_up((given or "").lower(), named)]
    except OSError as error:
        cause = visible(str(getattr(error, "reason", None) or error.strerror or error))
        choice.is_first_notice(choice.notice_of(choice.NO_MODEL))
        return [
            f"Search goes by words for now: the model could not be fetched ({cause}). "
            "`dent8 init` tries again, and `--model DIR` takes a copy from a folder."
        ]


def _set_up(given: str, named: choice.ModelFiles | None) -> Iterator[str]:
    if named:
        choice.choose(named)
        yield f"Search goes by meaning too, with the model in {named.folder}."
        return
    if given == _NONE:
        choice.choose(None)
        yield "Search goes by words. To search by meaning too: dent8 init --model default"
        return
    if not choice.has_extra():
        return
    before = choice.chosen()
    if before and given != _USUAL:
        if before.model is None:
            return
        if before.model.are_whole():
            choice.choose(before.model)  # so that a running server loads a model that is back
            return
        if before.model != fetch.usual_model():
            yield (
                f"Search goes by words: the model in {before.model.folder} is missing or has "
                "changed. Name it again with --model DIR, or fetch one with --model default."
            )
            return
    with _download_bar() as advance:
        model = fetch.fetch(advance)
    choice.choose(model)
    yield f"Search goes by meaning too, with {fetch.NAME}. The model runs on this machine."


@contextmanager
def _download_bar() -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda size: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    columns = "Fetching the model for search by meaning", BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=fetch.BYTES)
        yield lambda size: bar.advance(task, size)
