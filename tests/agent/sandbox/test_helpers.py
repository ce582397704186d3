from datetime import UTC, datetime

import pytest

from agent.clock import Moment
from agent.sandbox.interpreter import Program, execute

NOW = Moment(datetime(2028, 3, 31, 23, 30, tzinfo=UTC), "America/New_York", 0)


def run(code):
    return execute(Program(f"from datetime import date, datetime\nresult = {code}", NOW), lambda _: None, ())


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("add_months(date.today(), -1)", "2028-02-29"),
        ("add_months(date.today(), 9)", "2028-12-31"),
        ("[period_start('quarter', -1), period_end('quarter', -1)]", ["2027-10-01", "2027-12-31"]),
        ("[period_start('week'), period_end('year')]", ["2028-03-27", "2028-12-31"]),
        ("datetime.now(time_zone('Asia/Tokyo'))", "2028-04-01T08:30:00+09:00"),
        ("datetime(2028, 1, 5, tzinfo=time_zone('Europe/Paris', date(2028, 1, 5)))", "2028-01-05T00:00:00+01:00"),
    ],
)
def test_code_reckons_with_months_periods_and_zones(code, expected):
    assert run(code).result == expected


@pytest.mark.parametrize("name", ["Mars/Olympus", "../passwd", ""])
def test_an_unknown_zone_is_an_error_that_says_what_is_wanted(name):
    assert "takes an IANA name" in run(f"time_zone({name!r})").error
