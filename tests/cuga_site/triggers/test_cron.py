from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent.errors import Refused
from cuga_site.triggers import form
from cuga_site.triggers.cron import next_times

BERLIN = ZoneInfo("Europe/Berlin")
SPRING, AUTUMN = datetime(2027, 3, 27, 22, 59, tzinfo=UTC), datetime(2027, 10, 30, 21, 59, tzinfo=UTC)


def runs_on_the_day(cron, eve, late):
    """Each run is started `late`, and the next time is counted from then."""
    times, day = next_times(cron, BERLIN.key, eve), (eve + timedelta(hours=6)).date()
    while times[-1].astimezone(BERLIN).date() == day:
        times += next_times(cron, BERLIN.key, times[-1] + late)
    return [f"{time.astimezone(BERLIN):%H:%M}" for time in times[:-1]]


@pytest.mark.parametrize("late", [timedelta(), timedelta(minutes=40)])
def test_a_clock_change_neither_skips_nor_doubles_a_time_of_day(late):
    assert runs_on_the_day("30 2 * * *", SPRING, late) == ["03:00"]
    assert runs_on_the_day("30 2 * * *", AUTUMN, late) == ["02:30"]
    assert [len(runs_on_the_day("0 */2 * * *", eve, late)) for eve in (SPRING, AUTUMN)] == [12, 12]
    assert [len(runs_on_the_day("0 * * * *", eve, late)) for eve in (SPRING, AUTUMN)] == [23, 25]


@pytest.mark.parametrize(
    "cron", ["61 * * * *", "* * * *", "* * * * * *", "0 0 30 2 *", "*/0 * * * *", "@daily", "² * * * *"]
)
def test_a_schedule_that_never_comes_or_cannot_be_read_is_refused(cron):
    with pytest.raises(Refused, match="The schedule"):
        next_times(cron, "UTC", SPRING)


def test_the_form_shows_a_schedule_as_it_was_chosen():
    repeats = {"* * * * *": "minutes", "*/5 * * * *": "minutes", "5 0 * * *": "daily", "30 8 * * 1-5": "weekdays"}
    repeats |= {"0 9 L * *": "monthly", "0 9 31 * *": "cron", "*/7 * * * *": "cron", "05 09 * * *": "cron"}
    assert {cron: form.timing_of(cron)["repeat"] for cron in repeats} == repeats
