from datetime import date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dent8.core.errors import Refused
from dent8.core.times import DAY, MAX_TIME, show_duration, show_time
from dent8.core.typed_times import parse_duration, parse_time

MARCH_1 = 1_772_323_200_000
AFTERNOON = MARCH_1 + (14 * 60 + 5) * 60_000
NOW = AFTERNOON + 7
SPELLINGS = {
    MARCH_1: [
        *("2026-03-01", " 2026/3/1\r\n", "1 March 2026", "March 1, 2026", "1st mar 2026"),
        *("01-Mar-2026", "Today", "1772323200000", MARCH_1, date(2026, 3, 1)),
    ],
    AFTERNOON: [
        *("2026-03-01T14:05:00Z", "2026-03-01t14:05:00z", "2026-03-01 14:05"),
        *("2026-03-01T19:35:00+05:30", "2026-03-01 09:05 -0500", "March 1, 2026, 14:05 UTC"),
        datetime(2026, 3, 1, 14, 5),
        datetime(2026, 3, 1, 15, 5, tzinfo=timezone(timedelta(hours=1))),
    ],
    NOW: ["now", "2026-03-01T14:05:00.007999999Z"],
    MARCH_1 - DAY: ["yesterday"],
    MARCH_1 - 1000: ["2026-02-28T23:59:60Z"],
    NOW + 7 * DAY: ["+7d", "+1 week"],
    NOW - 7 * DAY: ["-7d", "7 days ago"],
    0: ["0", "1970-01-01"],
    2026: [2026],
    1000: ["1000"],
}


@pytest.mark.parametrize(
    ("typed", "moment"), [(typed, ms) for ms, forms in SPELLINGS.items() for typed in forms]
)
def test_times_are_read_as_people_type_them(typed, moment):
    assert parse_time(typed, NOW) == moment


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("01/02/2026", "ambiguous.*year first"),
        ("2026", "ambiguous.*2026-01-01"),
        ("20260301", "ambiguous.*2026-03-01"),
        ("1772323200", "ambiguous.*1772323200000"),
        *((t, "no such time") for t in ("2026-02-30", "2026-03-01 25:00", "1 Smarch 2026")),
        ("2026-03-01T00:00+99:00", "no such time"),
        *((t, "1970 to 9999") for t in ("1969-12-31", -1, MAX_TIME + 1, "-99999d")),
        *((t, "Cannot read") for t in ("", "soon", "2026-03-01-05", "9" * 5000, "²", "--7d7")),
        *((t, "not a time") for t in (1.5, True, None)),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_doubtful_time_is_refused_with_the_fix(typed, named):
    with pytest.raises(Refused, match=f"invalid-argument: .*{named}"):
        parse_time(typed, NOW)


@pytest.mark.parametrize(
    ("typed", "length"),
    [
        *((t, 7 * DAY) for t in ("7d", "7 Days", "1w", timedelta(days=7))),
        *((t, 5_400_000) for t in ("1h30m", "1 hour, 30 minutes", "90m")),
        ("250ms", 250),
    ],
)
def test_durations_are_read_as_people_type_them(typed, length):
    assert parse_duration(typed) == length


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        *((t, "no unit") for t in ("7", 7)),
        *((t, "above zero") for t in ("0d", "-7d", timedelta(0), timedelta(days=-1))),
        *((t, "Cannot read") for t in ("", "1.5h", "1h30", "3 months", "d")),
        ("3M", "minutes or months"),
        ("9999999w", "longer than"),
    ],
)
def test_a_doubtful_duration_is_refused(typed, named):
    with pytest.raises(Refused, match=named):
        parse_duration(typed)


def test_times_and_durations_are_shown_briefly():
    assert show_time(NOW) == "2026-03-01 14:05 UTC"
    assert show_time(MAX_TIME + DAY) == "after the year 9999"
    assert show_duration(7 * DAY) == "7d"


@given(st.integers(1, MAX_TIME))
def test_what_is_shown_can_be_typed_back(ms):
    assert parse_duration(show_duration(ms)) == ms
    assert parse_time(show_time(ms), NOW) == ms - ms % 60_000


@given(st.text("0129-+/:. TZdmago", max_size=25) | st.text())
def test_any_text_is_a_time_in_range_or_a_refusal(typed):
    try:
        time = parse_time(typed, NOW)
    except Refused as refused:
        assert refused.code == "invalid-argument"
    else:
        assert 0 <= time <= MAX_TIME


def test_the_limits_of_a_time_and_a_duration_can_be_reached():
    assert parse_time(MAX_TIME, 0) == parse_duration(f"{MAX_TIME}ms") == MAX_TIME
    assert show_time(MAX_TIME) == "9999-12-31 23:59 UTC"
    assert parse_duration("1ms") == 1


def test_one_unknown_unit_or_a_bare_first_year_is_refused():
    with pytest.raises(Refused, match="2parsecs"):
        parse_duration("1d 2parsecs")
    with pytest.raises(Refused, match="1970"):
        parse_time("1970", 0)
