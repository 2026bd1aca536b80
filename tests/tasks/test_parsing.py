"""Dates and one-line captures as people type them."""

from datetime import UTC, datetime

import pytest
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.formats import date_format

from tasks.lib.errors import Invalid
from tasks.parsing.capture import read_line
from tasks.parsing.dates import parse_deadline
from tasks.parsing.steps import parse_steps, steps_as_text


@pytest.fixture(autouse=True)
def a_wednesday_noon_in_paris(settings, monkeypatch):
    settings.TIME_ZONE = "Europe/Paris"
    monkeypatch.setattr(timezone, "now", lambda: datetime(2026, 10, 21, 10, tzinfo=UTC))


@pytest.mark.parametrize(
    ("typed", "local"),
    [
        *(
            (each, "2026-11-01 17:00")
            for each in ("2026-11-01", "1 Nov 2026", "Nov 1st, 2026", " 1  nov ", "2026/11/01")
        ),
        *((each, "2026-11-01 17:00") for each in ("Sun 1 Nov", "in 11 days", "+11d", "1-Nov-26", "20261101")),
        *((each, "2026-11-01 09:30") for each in ("2026-11-01T09:30", "1 Nov 9:30am", "2026-11-01T08:30:00Z")),
        *((each, "2026-11-13 17:00") for each in ("13/11/2026", "11/13/2026", "13.11.2026", "13/11")),
        ("2026-11-01T09:30-05:00", "2026-11-01 15:30"),
        ("11/11/2026", "2026-11-11 17:00"),
        ("Tomorrow", "2026-10-22 17:00"),
        ("tomorrow at 9am", "2026-10-22 09:00"),
        ("today noon", "2026-10-21 12:00"),
        ("fri", "2026-10-23 17:00"),
        ("Thurs, 8:15", "2026-10-22 08:15"),
        ("wed", "2026-10-21 17:00"),
        ("wed 9:00", "2026-10-28 09:00"),
        ("next wed", "2026-10-28 17:00"),
        ("next monday", "2026-10-26 17:00"),
        ("9am", "2026-10-22 09:00"),
        ("in 2 hours", "2026-10-21 14:00"),
        ("5 Jan", "2027-01-05 17:00"),
        ("29 Feb", "2028-02-29 17:00"),
        ("27-11-01", "2027-11-01 17:00"),
        *((each, "2026-10-28 17:00") for each in ("next week", "in a week")),
        *((each, "2026-10-23 17:00") for each in ("5pm fri", "fri.")),
        ("Noon tomorrow", "2026-10-22 12:00"),
        *((each, "2027-01-20 17:00") for each in ("2027年1月20日", "１月２０日", "２０２７／１／２０", "1월 20일")),
        ("明日 9:00", "2026-10-22 09:00"),
        ("1月20日 9時30分", "2027-01-20 09:30"),
        ("Mon Feb 06 2023 05:00:00 GMT+0700 (Indochina Time)", "2023-02-05 23:00"),
        ("November 1, 2026 3:00 PM (GMT-5)", "2026-11-01 21:00"),
    ],
)
def test_a_deadline_is_read(typed, local):
    assert f"{timezone.localtime(parse_deadline(typed)):%Y-%m-%d %H:%M}" == local


@pytest.mark.parametrize("language", ["en", "ja", "ko", "vi", "zh-hans"])
@pytest.mark.parametrize("hour", [0, 12, 17])
def test_a_deadline_is_read_as_the_pages_show_it(language, hour):
    moment = timezone.make_aware(datetime(2027, 2, 3, hour))  # noqa: DTZ001
    with translation.override(language):
        timed = ["DATETIME_FORMAT", *map(translation.gettext, ("D j M Y, H:i", "j M, H:i", "D j M, H:i"))]
        for pattern in timed:
            assert parse_deadline(date_format(moment, pattern)) == moment
        for pattern in map(translation.gettext, ("j M", "j M Y", "D j M Y")):
            assert parse_deadline(date_format(moment, pattern)) == moment.replace(hour=17)


@pytest.mark.parametrize(
    ("typed", "question"),
    [
        ("01/02/2027", "2 Jan 2027 or 1 Feb 2027"),
        ("next fri", "23 Oct 2026 or 30 Oct 2026"),
        ("20 Oct", "20 Oct 2026 or 20 Oct 2027"),
    ],
)
def test_an_ambiguous_one_is_asked_about(typed, question):
    with pytest.raises(Invalid, match=question):
        parse_deadline(typed)


@pytest.mark.parametrize(
    "typed",
    ["soon", "5", "Nov 2026", "2026-02-30", "2026-13-01", "1 Nov 5pm CST", "fri maybe", "9" * 400, "0001-01-01"],
)
def test_what_is_no_date_is_not_guessed_at(typed):
    with pytest.raises(Invalid, match="is not a date"):
        parse_deadline(typed)


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        (
            "Fix login #bug !HIGH due:fri",
            {"title": "Fix login", "tags": ["bug"], "priority": "high", "deadline": "10-23"},
        ),
        ('#é, #ui/forms Ship due:"1 Nov"', {"title": "Ship", "tags": ["é", "ui/forms"], "deadline": "11-01"}),
        ("Port #c++ #C#, #.net #r&d #हिंदी", {"title": "Port", "tags": ["c++", "C#", ".net", "r&d", "हिंदी"]}),
        (
            "請求書\u3000＃経理、 ！high due：1月20日",
            {"title": "請求書", "tags": ["経理"], "priority": "high", "deadline": "01-20"},
        ),
        ("Call Bob due:fri 9:00 now", {"title": "Call Bob now", "deadline": "10-23"}),
        ("Port #123, (#4) #5. to C# !important a#b", {"title": "Port #123, (#4) #5. to C# !important a#b"}),
        (r"Keep `x #y` and \#this \!low", {"title": "Keep `x #y` and #this !low"}),
    ],
)
def test_a_line_gives_its_marks_and_keeps_the_rest(line, fields):
    read = read_line(line)

    assert read | ({"deadline": f"{read['deadline']:%m-%d}"} if "deadline" in read else {}) == fields


def test_the_preview_of_a_line_names_its_priority_in_the_page_s_language(owner):
    page = owner.get(reverse("task_preview"), {"line": "Pay !high"}, headers={"Accept-Language": "ja"}).text

    assert ("高" in page, "High" in page) == (True, False)


def test_next_steps_come_back_from_their_text():
    steps = [
        {"text": text, "done": done} for text in ("Test", "[x] is a box", "- 1", "[link](a)") for done in (True, False)
    ]

    assert parse_steps(steps_as_text(steps)) == steps
    assert parse_steps("- [X] Test\r\n\n  Test \n[ ]") == steps[:2]
