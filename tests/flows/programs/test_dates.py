import pytest

from tests.flows.programs.readings import readings, sent


@pytest.mark.parametrize(
    ("task", "taught", "later"),
    [
        ("sum last month", "period='2026-05'", {"period": "2026-12"}),
        ("sum last month", "year=2026, month=5", {"year": 2026, "month": 12}),
        ("sum last month", "path='out/sales_202605.csv'", {"path": "out/sales_202612.csv"}),
        ("sum last year", "year=2025", {"year": 2026}),
        ("sum this month", "month=6", {"month": 1}),
        ("sum this month", "name='June'", {"name": "January"}),
        ("sum last quarter", "period='Q1 2026'", {"period": "Q4 2026"}),
        ("sum this week", "period='2026-W24'", {"period": "2027-W02"}),
        ("sum today", "day='06/10/2026'", {"day": "01/14/2027"}),
        ("sum today", "day='Wednesday, June 10th, 2026'", {"day": "Thursday, January 14th, 2027"}),
        ("sum since yesterday", "after=1780956000", {"after": 1799794800}),
        ("sum today", "after='2026-06-10T00:00:00+02:00'", {"after": "2027-01-14T00:00:00+01:00"}),
        ("sum today", "after='2026-06-09T22:00:00Z'", {"after": "2027-01-13T23:00:00Z"}),
        ("sum the last 3 hours", "after='2026-06-10T07:20:00'", {"after": "2027-01-14T07:20:00"}),
        ("sum the last 2 months", "since='2026-04-10'", {"since": "2026-11-14"}),
        ("sum May 2026", "period='2026-05'", {"period": "2026-05"}),
        ("sum it all", "version='2026-05-01', since='1970-01-01'", {"version": "2026-05-01", "since": "1970-01-01"}),
        ("sum this month", "period='2026-06', limit=6", {"period": "2027-01", "limit": 6}),
    ],
)
def test_a_date_moves_with_the_clock_in_whatever_form_the_code_held_it(task, taught, later):
    [draft] = readings({task: taught}, zone="Europe/Berlin")
    assert sent(draft, day="2027-01-14", zone="Europe/Berlin") == later


@pytest.mark.parametrize(("period", "start"), [("month", "2026-09-01"), ("week", "2026-09-14")])
def test_a_period_that_is_taught_on_its_first_day_is_not_today(period, start):
    [draft] = readings({f"sum this {period}": "since='2026-06-01'"}, day="2026-06-01")
    assert sent(draft, day="2026-09-17") == {"since": start}


def test_words_that_settle_nothing_leave_every_reading():
    drafts = readings({"sum the running cycle": "since='2026-06-01'"}, day="2026-06-01")
    assert {sent(draft, day="2026-09-17")["since"] for draft in drafts} == {"2026-09-17", "2026-09-14", "2026-09-01"}


def test_a_date_that_no_words_explain_may_also_be_meant_to_stay():
    drafts = readings({"sum it": "edition='2026-05'"})
    assert [(sent(draft, day="2027-01-14")["edition"], draft.fixed) for draft in drafts] == [
        ("2026-12", ()),
        ("2026-05", ("2026-05",)),
    ]


def test_a_day_that_equals_its_month_leaves_both_orders():
    drafts = readings({"sum today": "day='06/06/2026'"}, day="2026-06-06")
    assert {sent(draft, day="2027-01-14")["day"] for draft in drafts} == {"01/14/2027", "14/01/2027"}


def test_the_year_of_a_given_date_is_not_left_fixed():
    [draft] = readings({f"file {n} June 2026": f"day='2026-06-0{n}', folder='archive/2026'" for n in (3, 5)})
    assert sent(draft, "2028-02-29") == {"day": "2028-02-29", "folder": "archive/2028"}


def test_a_week_starts_on_the_day_that_the_settings_name(configure):
    [draft] = readings({"sum this week": "since='2026-06-08'"})
    configure(clock={"week_starts": "sunday"})
    assert sent(draft, day="2026-09-17") == {"since": "2026-09-13"}


def test_a_table_of_months_in_code_that_reckons_by_itself_stays():
    names = ["March", "April", "May", "June"]
    [draft] = readings({"sum last month": f"name=({names} * 4)[period_start('month').month - 4]"})
    assert str(names) in draft.code


def test_two_layouts_in_one_program_do_not_freeze_one_of_them():
    drafts = readings({"sum today": "day='10.06.2026', edition='2026/04'"})
    assert {sent(draft, day="2027-01-14")["edition"] for draft in drafts} == {"2026/11", "2026/04"}


def test_a_year_beside_a_month_may_be_that_months_year():
    drafts = readings({"sum the closed period": "year=2026, month=5"})
    days = ("2028-01-14", "2028-07-14")
    assert [{"year": 2027, "month": 12}, {"year": 2028, "month": 6}] in [
        [sent(each, day=day) for day in days] for each in drafts
    ]
