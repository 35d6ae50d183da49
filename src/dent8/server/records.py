"""The server's log and counters. They name routes, callers and codes, and never a value."""

import json
import logging
import sys
import time
import traceback
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

LOG = logging.getLogger("dent8.server")
_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0)


def record(event: str, level: int = logging.INFO, **fields: object) -> None:
    LOG.log(level, event, extra={"fields": fields})


def failure(error: BaseException) -> dict[str, object]:
    """What went wrong and where, without the message, which may quote a request."""
    frames = traceback.extract_tb(error.__traceback__)
    return {"error": type(error).__name__, "at": [f"{f.filename}:{f.lineno}" for f in frames[-8:]]}


def log_to_stderr(requests: bool = True) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    LOG.setLevel(logging.INFO if requests else logging.WARNING)


class _JsonLines(logging.Formatter):
    def format(self, entry: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(entry.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": when, "level": entry.levelname.lower()}
        if entry.name == LOG.name:
            return json.dumps({**line, "event": entry.msg, **getattr(entry, "fields", {})})
        # A library's message may quote a request too.
        cause = failure(entry.exc_info[1]) if entry.exc_info and entry.exc_info[1] else {}
        where = {"event": "library", "logger": entry.name, "line": entry.lineno}
        return json.dumps({**line, **where, **cause})


class Metrics:
    """In Prometheus's text format. No label holds text that a caller chose."""

    def __init__(self) -> None:
        self._started = time.time()
        self._requests: Counter[tuple[str, str, str]] = Counter()
        self._durations: dict[str, list[int]] = {}
        self._seconds: dict[str, float] = {}

    def count(self, project: str, route: str, outcome: str, seconds: float) -> None:
        self._requests[project, route, outcome] += 1
        counts = self._durations.setdefault(project, [0] * (len(_BUCKETS) + 1))
        counts[bisect_left(_BUCKETS, seconds)] += 1
        self._seconds[project] = self._seconds.get(project, 0) + seconds

    def text(self, only: str | None = None) -> str:
        return "".join(f"{line}\n" for line in self._lines(only))

    def _lines(self, only: str | None) -> Iterator[str]:
        yield from _family("process_start_time_seconds", "gauge", "When the server started.")
        yield f"process_start_time_seconds {self._started:.3f}"
        yield from _family("dent8_requests_total", "counter", "Requests, by how they ended.")
        for (project, route, outcome), count in sorted(self._requests.items()):
            if only in (None, project):
                labels = f'project="{project}",route="{route}",outcome="{outcome}"'
                yield f"dent8_requests_total{{{labels}}} {count}"
        name = "dent8_request_duration_seconds"
        yield from _family(name, "histogram", "Time until a reply began.")
        for project, counts in sorted(self._durations.items()):
            if only in (None, project):
                for step, bound in enumerate((*_BUCKETS, "+Inf"), 1):
                    yield f'{name}_bucket{{project="{project}",le="{bound}"}} {sum(counts[:step])}'
                yield f'{name}_sum{{project="{project}"}} {self._seconds[project]:.6f}'
                yield f'{name}_count{{project="{project}"}} {sum(counts)}'


def _family(name: str, kind: str, meaning: str) -> tuple[str, str]:
    return f"# HELP {name} {meaning}", f"# TYPE {name} {kind}"
