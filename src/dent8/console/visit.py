"""One request from the browser that was let in: what it asks, and the ways to answer it."""

from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlencode

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup
from starlette.datastructures import QueryParams
from starlette.responses import HTMLResponse, RedirectResponse, Response

from dent8.console import reasons, text
from dent8.console.state import Console, Notice, Pulse
from dent8.core.errors import Refused, invalid
from dent8.core.events import OWN_PREDICATES
from dent8.core.fact import MEMO_PREDICATES, short
from dent8.core.fact_text import show_scope
from dent8.core.quoting import quoted
from dent8.core.typed_times import parse_time_through
from dent8.memory.api import caller_of
from dent8.memory.status import now
from dent8.render.facts import counted, marks, scope_mark
from dent8.render.governance import terms
from dent8.render.review_files import ARRIVALS
from dent8.render.witnesses import lag

T = TypeVar("T", bound=str)


@jinja2.pass_context
def _linked(context: Context, message: str) -> Markup:
    return text.with_links(message, context["v"].url_of_fact)


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("dent8.console"),
    autoescape=True,
    finalize=text.plain,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(ARRIVALS=ARRIVALS, MEMO=MEMO_PREDICATES, OWN=OWN_PREDICATES)
TEMPLATES.filters.update(
    ago=text.ago,
    coded=text.coded,
    counted=counted,
    for_input=text.for_input,
    lag=lag,
    linked=_linked,
    marked=text.marked,
    marks=marks,
    number="{:,}".format,
    reason=reasons.reason,
    scope=show_scope,
    scope_mark=scope_mark,
    short=short,
    terms=terms,
    time=text.to_the_second,
    verb=reasons.verb,
    words=text.words,
)


class Visit:
    def __init__(
        self, console: Console, path: dict[str, str], query: QueryParams, form: QueryParams
    ) -> None:
        self.console, self.memory = console, console.memory
        self.path, self.form, self._query = path, form, query
        self.looked_at: int | None = None  # the newest trusted write when a form was taken up

    def asked(self, name: str) -> str | None:
        return self._query.get(name, "").strip() or None

    def typed(self, page: str) -> QueryParams:
        """The form that was sent, which is kept as the page's draft. Or else that draft."""
        if self.form:
            self.console.drafts[page] = self.form
        return self.console.drafts.get(page, self.form)

    def choice(self, name: str, choices: tuple[T, ...]) -> T | None:
        given = self.asked(name)
        found = next((choice for choice in choices if choice == given), None)
        if given and not found:
            raise invalid(f"{quoted(given)} is not one of {', '.join(choices)}.")
        return found

    def number(self, name: str) -> int | None:
        given = self.asked(name)
        if given and not (given.isdecimal() and len(given) < 19):
            raise invalid(f"`{name}` takes a whole number, and {quoted(given)} is not one.")
        return int(given) if given else None

    @cached_property
    def as_of(self) -> int | None:
        given = self.asked("as_of")
        return parse_time_through(given, now(caller_of(self.memory))) if given else None

    @property
    def chosen(self) -> int | None:
        """The date to keep. One that cannot be read must not spoil the page that says so."""
        with suppress(Refused):
            return self.as_of
        return None

    def url(self, page: str, **query: object) -> str:
        """It keeps the chosen date, unless `as_of` is given. A form's action leads to today."""
        if not self.form:
            query.setdefault("as_of", self.chosen)
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return f"/{self.path['pass']}/{page}{'?' * bool(given)}{given}"

    def then(self, page: str, **query: object) -> str:
        """A link that stays at the time that this page shows."""
        return self.url(page, **query, as_of=self.chosen)

    def url_of_fact(self, typed_id: str) -> str | None:
        return self.url(f"fact/{typed_id}") if caller_of(self.memory).has_fact(typed_id) else None

    def page(self, template: str, status: int = 200, **context: Any) -> Response:
        notice, self.console.notice = self.console.notice, None
        return self.part(template, status, **{"notice": notice, **context})

    def part(self, template: str, status: int = 200, **context: Any) -> Response:
        try:
            pulse = self.console.pulse()
        except Refused:
            # A log that does not verify must not take Health away too.
            pulse = Pulse(now(caller_of(self.memory)), 0, {})
        shared = {"v": self, "console": self.console, "key": self.console.key, "pulse": pulse}
        page = TEMPLATES.get_template(template).render(**shared, **context)
        return HTMLResponse(page.encode(errors="backslashreplace"), status)

    def go(self, url: str, notice: Notice | None = None) -> Response:
        self.console.notice = notice
        return RedirectResponse(url, 303)
