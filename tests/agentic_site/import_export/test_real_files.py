"""Other tools' exports and ordinary spreadsheets, each with the tasks that it holds."""

import io
import zipfile
from datetime import UTC, date, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from openpyxl import Workbook

from agentic_site.import_export.models import Import
from tasks.models import Task
from tasks.services.dependencies import link


@pytest.fixture(autouse=True)
def on_the_second_of_january(monkeypatch, settings):
    settings.TIME_ZONE = "UTC"
    monkeypatch.setattr(timezone, "now", lambda: datetime(2027, 1, 2, 9, tzinfo=UTC))


def facts():
    """Each task's title, with what is not the default."""
    found = {}
    for task in Task.objects.order_by("pk"):
        own = {
            "status": task.status != "open" and task.status,
            "priority": task.priority != "medium" and task.priority,
            "due": task.deadline and f"{task.deadline:%F}",
            "parent": task.parent and task.parent.title,
            "waits": [each.before.title for each in task.links_back.all()],
            "tags": task.tag_names,
            "people": [each.person.name for each in task.involvements.filter(role="person").order_by("pk")],
            "asked": [each.person.name for each in task.involvements.filter(role="requester")],
            "comments": [each.text for each in task.comments.all()],
            "section": task.metadata.get("section"),
        }
        found[task.title] = {name: value for name, value in own.items() if value}
    return found


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


NOTION = """\
Name,Summary,Status,Assignee,Due,Parent item,Sub-item,Blocked by,Done
"Dig, then sow",A gist,Not started,"Ada Byron, Bob Ray","March 1, 2027 → March 5, 2027",,Dig (Dig%20a1.md),,No
Dig,,,,"March 2, 2027 1:00 AM (GMT+2)",,,,Yes
Sow,,In progress,,,"Dig, then sow (https://www.notion.so/a0)",,Dig (https://www.notion.so/Dig-a1),No
"""
EXPORTS = {
    "Todoist": (
        """\
TYPE,CONTENT,PRIORITY,INDENT,AUTHOR,RESPONSIBLE,DATE,DATE_LANG,TIMEZONE,DEADLINE
meta,view_style=list,,,,,,,,
task,Paint the fence @garden,1,1,Pat (1),Sam (2),2027-02-01,en,UTC,2027-02-09
task,Buy brushes,4,2,Pat (1),,,en,UTC,
note,Wide ones,,,Pat (1),,,,,
,,,,,,,,,
section,Work,,,,,,,,
task,Mow the lawn,4,1,Pat (1),,every monday,en,UTC,
""",
        {
            "Paint the fence": {"priority": "urgent", "due": "2027-02-09", "tags": ["garden"], "people": ["Sam"]},
            "Buy brushes": {"parent": "Paint the fence", "comments": ["**Pat:**\n\nWide ones"]},
            "Mow the lawn": {"section": "Work"},
        },
    ),
    "Trello": (
        """\
Card ID,Card Name,Labels,Members,Due Date,List Name,Archived,Due Complete
a1,Dig,"Soil (green_dark), (red)","pat, sam",2027-02-01T12:00:00.000Z,Doing,false,false
a2,Sow,,,,Done,true,false
a3,Weed,,,,Ideas,true,false
a4,Water,,,,Ideas,false,true
""",
        {
            "Dig": {"status": "in_progress", "due": "2027-02-01", "tags": ["red", "Soil"]}
            | {"people": ["pat", "sam"], "section": "Doing"},
            "Sow": {"status": "done", "section": "Done"},
            "Weed": {"status": "cancelled", "section": "Ideas"},
            "Water": {"status": "done", "section": "Ideas"},
        },
    ),
    "Asana": (
        """\
Task ID,Created At,Completed At,Name,Section/Column,Assignee,Parent task,Blocked By (Dependencies)
11,2026-09-01,,Dig,Beds,"Smith, John",,
12,2026-09-01,2026-09-05,Buy a spade,,,Dig,
13,2026-09-01,,Sow,Done,,,11
""",
        {
            "Dig": {"people": ["Smith, John"], "section": "Beds"},
            "Buy a spade": {"status": "done", "parent": "Dig"},
            "Sow": {"status": "blocked", "waits": ["Dig"], "section": "Done"},
        },
    ),
    "Notion": (
        NOTION,
        {
            "Dig, then sow": {"due": "2027-03-05", "people": ["Ada Byron", "Bob Ray"]},
            "Dig": {"status": "done", "due": "2027-03-01", "parent": "Dig, then sow"},
            "Sow": {"status": "in_progress", "parent": "Dig, then sow", "waits": ["Dig"]},
        },
    ),
    "GitHub Projects": (
        "Title\tURL\tAssignees\tStatus\tParent issue\n"
        '"Dig" fails\thttps://github.com/a/b/issues/1\tpat, sam\tTodo\t\n'
        "Sow\thttps://github.com/a/b/issues/2\t\tDone\thttps://github.com/a/b/issues/1\n",
        {'"Dig" fails': {"people": ["pat", "sam"]}, "Sow": {"status": "done", "parent": '"Dig" fails'}},
    ),
    "Jira": (
        """\
Summary,Issue key,Issue id,Status,Resolution,Reporter,Labels,Labels,Comment,Outward issue link (Blocks),\
Parent,Status Category
Dig,G-1,101,Analyzing,,"Smith, John",a,b,15/Sep/26 6:42 PM;pat;Deep; very,G-2,,In Progress
Sow,G-2,102,To Do,,,,,,,101,To Do
Weed,G-3,103,Closed,Won't Do,,,,,,,Done
""",
        {
            "Dig": {"status": "in_progress", "tags": ["a", "b"], "asked": ["Smith, John"]}
            | {"comments": ["**pat:**\n\nDeep; very"]},
            "Sow": {"status": "blocked", "parent": "Dig", "waits": ["Dig"]},
            "Weed": {"status": "cancelled"},
        },
    ),
    "Linear": (
        """\
ID,Team,Title,Status,Priority,Cycle Number,Completed,Archived,Due Date,Parent issue,Canceled
G-3,G,Weed,Todo,,,,2026-08-01T10:00:00Z,,,
G-1,G,Dig,Shipped,No priority,,2026-05-01T10:00:00Z,2026-08-01T10:00:00Z,,
G-2,G,Sow,Todo,High,,,,Mon Mar 01 2027 01:00:00 GMT+0700 (Indochina Time),G-1
""",
        {
            "Weed": {"status": "cancelled"},
            "Dig": {"status": "done"},
            "Sow": {"priority": "high", "due": "2027-02-28", "parent": "Dig"},
        },
    ),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_tool_s_export_is_read_by_its_own_columns(exchange, tool):
    exchange.bring(exchange.file("export.csv", EXPORTS[tool][0]))

    assert facts() == EXPORTS[tool][1]


@pytest.mark.parametrize(
    "sheet",
    ["Kind,What\ntask,Dig\nnote,Deep\ntask,Sow\n", "task,Dig\ntask,Sow\n", "Dig,todo\nSow,done\n", "Dig\nTask\nSow\n"],
)
def test_a_data_row_is_not_taken_for_the_header(exchange, sheet):
    record = exchange.attempt(exchange.file("a.csv", sheet))

    assert (record["state"], record["layout"]["question"]) == ("failed", "header")


def test_a_sheet_with_no_header_is_read_as_a_person_says(exchange):
    path = exchange.file("a.csv", "x;Dig;46447\n;Sow;\n")

    assert exchange.attempt(path, columns={"2": "title"})["layout"]["question"] == "header"
    assert "no column “4”" in exchange.attempt(path, header=0, columns={"4": "title"})["error"]
    exchange.bring(path, header=0, columns={"1": "done", "2": "title", "3": "deadline"})
    assert facts() == {"Dig": {"status": "done", "due": "2027-03-01"}, "Sow": {}}


def test_the_preview_shows_each_column_and_takes_corrections(owner):
    upload = SimpleUploadedFile("a.csv", b'What,Owner,When\nDig,"Ada, Bob",15-Nov\n')

    def answer(**values):
        return owner.post(f"/import/{Import.objects.first().pk}/confirm", values, follow=True).text

    asked = owner.post("/import", {"file": upload}, follow=True).text
    assert ("Needs an answer" in asked, "--column" in asked) == (True, False)
    assert "<b>“Ada, Bob”</b>" in answer(**{"header": "1", "1": "title", "2": "person"})
    assert "may be in 2026 or 2027" in answer(**{"1": "title", "2": "people", "3": "deadline"})
    shown = answer(year="2026")
    assert ("<b>“Ada” + “Bob”</b>" in shown, "<b>15 Nov 2026</b>" in shown, facts()) == (True, True, {})
    answer(**{"header": "1", "year": "2026", "1": "title", "2": "people", "3": "deadline"})
    assert facts() == {"Dig": {"due": "2026-11-15", "people": ["Ada", "Bob"]}}


@pytest.mark.parametrize(
    ("due", "created", "year", "right"),
    [
        ("15-Nov", "1-Oct", "", ("2026-11-15", "2026-10-01")),
        ("15/11", "1/10", "", ("2026-11-15", "2026-10-01")),
        ("10-Jan", "20-Dec", "", ("2027-01-10", "2026-12-20")),
        ("1 Feb", "2-Jan", "", ("2027-02-01", "2027-01-02")),
        ("15-Nov", "", "nearest", ("2026-11-15", "2027-01-02")),
        ("15-Nov", "1-Oct", "2025", ("2025-11-15", "2025-10-01")),
        ("46447", "46296.5", "", ("2027-03-01", "2026-10-01")),
        ("2027-03-01", "2027-10-01", "", ("2027-03-01", "2027-01-02")),
    ],
)
def test_a_date_gets_its_year_and_nothing_is_created_in_the_future(exchange, due, created, year, right):
    exchange.bring(exchange.file("a.csv", f"Task,Due,Created\nRenew the lease,{due},{created}\n"), year=year)

    task = Task.objects.get()
    assert (f"{task.deadline:%F}", f"{task.created_at:%F}") == right
    assert task.created_at <= timezone.now()


@pytest.mark.parametrize(
    ("cells", "people"),
    [
        ('Assignee\nA,"Smith, John"', ["Smith, John"]),
        ('Assignees\nA,"Smith, John; Ray, Bob"', ["Smith, John", "Ray, Bob"]),
        ('Assignee\nA,"Ada, Bob"\nB,Bob', ["Ada", "Bob"]),
        ('Assignee\nA,"@ada, @bob"', ["ada", "bob"]),
    ],
)
def test_a_comma_is_in_a_name_or_between_two(exchange, cells, people):
    exchange.bring(exchange.file("a.csv", f"Title,{cells}\n"))

    assert facts()["A"] == {"people": people}


def test_our_csv_keeps_names_with_commas_and_what_a_blocked_task_was(exchange, api, make):
    first = make(title="First", people=["Smith, John"], tags=["a;b"])
    waiting = make(title="Waits", people=["Smith, John", 'Bob "B"; Jr'], status="in_progress")
    held = make(title="Held", status="in_review")
    api.patch(f"/tasks/{held}", status="blocked")
    link(Task.objects.get(pk=first), Task.objects.get(pk=waiting))
    before, exported = facts(), exchange.export("csv")
    assert before["Waits"]["status"] == "blocked"
    Task.with_deleted.all().delete()

    exchange.bring(exchange.file("tasks.csv", exported))

    assert facts() == before
    stored = Task.objects.order_by("pk")
    assert [(each.held, bool(each.started_at), bool(each.submitted_at)) for each in stored] == [
        (False, False, False),
        (False, True, False),
        (True, True, True),
    ]


@pytest.mark.parametrize(
    ("encoding", "title"),
    [("cp1252", "Repaint the café’s door"), ("cp1252", "It’s"), ("utf-16", "Café"), ("cp932", "請求書を送る")],
)
def test_a_sheet_is_read_in_the_encoding_that_excel_saved(exchange, encoding, title):
    exchange.bring(exchange.file("a.csv", f"Task,Due\r\n{title},2027-03-01\r\n".encode(encoding)))

    assert facts() == {title: {"due": "2027-03-01"}}


def test_an_odd_cell_or_row_gets_a_note_and_stops_no_other(exchange):
    sheet = "Id,Task,Due,Hours\n1,Dig,TBD,2\n2,,,1\n1,Sow,Oct-27,3\n4,Weed,x,y,z\n5,Total recall,,1\n,Total,,7\n"

    record = exchange.bring(exchange.file("a.csv", sheet))

    assert facts() == {"Dig": {}, "Sow": {}, "Total recall": {}}
    assert (Task.objects.get(title="Dig").metadata["deadline"], record["counts"]["left_out"]) == ("TBD", 2)
    assert [note[7:42] for note in record["notes"]] == [
        "row 3: Left out. Give the task a ti",
        "row 5: Left out. It has more cells ",
        "row 7: Left out a row of totals.",
        "row 4: Its id 1 is also that of a.c",
        "row 2: The deadline “TBD” cannot be",
        "row 4: The deadline “Oct-27” cannot",
    ]


def test_a_remark_in_a_column_with_no_name_is_kept(exchange):
    exchange.bring(exchange.file("a.csv", "Task,Due,,\nDig,,,\nSow,,,ask Pat\nWeed,,,\n"))

    assert Task.objects.get(title="Sow").metadata == {"column 4": "ask Pat"}


def test_a_workbook_gives_its_sheet_of_tasks(exchange):
    book = Workbook()
    book.active.append(["Read me first"])
    for title, rows in {
        "Spring": [["Garden"], [], [None, "Task", "Due", "Done"], [None, "Dig", date(2027, 3, 1), True], [None, 7]],
        "Autumn": [["Task"], ["Rake"]],
    }.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path := exchange.folder / "a.xlsx")

    assert "Read the sheet “Spring”, and not Sheet, Autumn" in exchange.bring(path)["notes"][0]
    exchange.bring(path, sheet="Autumn")
    assert facts() == {"Dig": {"status": "done", "due": "2027-03-01"}, "7": {}, "Rake": {}}


def test_a_merged_cell_counts_for_each_of_its_rows(exchange):
    book = Workbook()
    for row in [["Task", "Status"], ["Dig", "Done"], ["Sow"], ["Rake"]]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(path := exchange.folder / "a.xlsx")

    exchange.bring(path)

    assert facts() == {"Dig": {"status": "done"}, "Sow": {"status": "done"}, "Rake": {}}


def test_the_zip_of_the_export_page_is_imported(exchange, make):
    make(title="Sow", before_ids=[make(title="Dig", people=["Smith, John"])])
    before, exported = facts(), exchange.export("files")
    Task.with_deleted.all().delete()

    exchange.bring(exchange.file("tasks.zip", exported))

    assert facts() == before


def test_an_archive_gives_its_one_table_and_is_measured_unpacked(exchange, api, monkeypatch):
    path = exchange.file("a.zip", zipped({"T a1.csv": "Name\nDig\n", "T a1_all.csv": NOTION, "T/Dig.md": " " * 5000}))

    assert exchange.bring(path)["counts"]["tasks"] == 3
    monkeypatch.setattr("agentic_site.import_export.sources.MAX_BYTES", 4000)
    assert "over the limit" in api.post("/imports", path=str(path)).json()["detail"]


def test_a_backlog_is_read_as_backlog_md_reads_it(exchange):
    for name, fields in {
        "tasks/back-1": "id: BACK-01\ntitle: Plant\nstatus: Done\nassignee: @pat\nreporter: @sam",
        "tasks/back-2": "id: BACK-2\ntitle: Water\nassignee: [@pat, '@al']\nparent_task_id: task-1\ndue_date: null",
        "tasks/back-3": "id: BACK-3\ntitle: Pick\nreporter: Smith, John\ndependencies: [task-2]",
        "tasks/back-4": "id: BACK-4\ntitle: Broken: [",
        "drafts/draft-2": "id: draft-2\ntitle: Maybe dig a pond\nstatus: To Do",
        "archive/tasks/back-2": "id: BACK-2\ntitle: Dropped\nstatus: To Do",
    }.items():
        exchange.file(f"backlog/{name} - T.md", f"---\n{fields}\n---\n")

    record = exchange.bring(exchange.folder)

    assert facts() == {
        "Plant": {"status": "done", "people": ["pat"], "asked": ["sam"]},
        "Water": {"parent": "Plant", "people": ["pat", "al"]},
        "Pick": {"status": "blocked", "waits": ["Water"], "asked": ["Smith, John"]},
        "Maybe dig a pond": {"status": "blocked"},
        "Dropped": {"status": "cancelled"},
    }
    assert [note[:57] for note in record["notes"]] == ["back-4 - T.md: Left out. Its fields are not valid YAML: m"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"id": "a", "title": [], "issue_type": "bug"}\n{"id": "b", "title": "Dig", "issue_type": "bug"}'),
        ("tasks.json", '{"tasks": [{"id": 1, "title": {}}, {"id": 2, "title": "Dig"}]}'),
        ("a.md", "- [ ] Dig due:someday\n"),
    ],
)
def test_one_odd_record_of_any_tracker_gets_a_note(exchange, name, content):
    assert len(exchange.bring(exchange.file(name, content))["notes"]) == 1
    assert facts() == {"Dig": {}}


DONE, FIRST_OF_MARCH = {"status": "done"}, {"due": "2027-03-01"}


@pytest.mark.parametrize(
    ("text", "a", "b", "notes"),
    [
        ("Task;Done\nA;WAHR\nB;FAUX", DONE, {}, 0),
        ("Task,Done\nA,not by 3/4\nB,50%", {}, {"status": "in_progress"}, 1),
        ("Name;Aufgabe;Status;Fällig\nAnna;A;Erledigt;\nBo;B;Offen;1. März 2027", DONE, FIRST_OF_MARCH, 0),
        ("タイトル,状態,期限\nA,完了,\nB,未着手,2027-03-01 오후 3:04", DONE, FIRST_OF_MARCH, 0),
        ("Task,Status,Priority\nA,✅,\nB,1. To do,P1 - High", DONE, {"priority": "high"}, 0),
        ("Task,Due\nA,01-mars-27\nB,1 de marzo de 2027", FIRST_OF_MARCH, FIRST_OF_MARCH, 0),
        ("Task,Due\nA,Mon 01/03/2027\nB,20/1/2570", FIRST_OF_MARCH, {"due": "2027-01-20"}, 0),
        ('Name,Due\nA,"March 1, 2027 9:00 AM (GMT+2) → 11:00 AM"\nB,', FIRST_OF_MARCH, {}, 0),
        ("Task,Owner,Tags,Depends on\nA,-,N/A,None\nB,Unassigned,,", {}, {}, 0),
        ("Id,Task,Blocked by\n1.2E+15,A,\n1.2E+15,B,1.2E+15", {}, {}, 1),
        ('Id,Task,Parent,Due\n1,A,,"@March 1, 2027"\n2,B,１,', FIRST_OF_MARCH, {"parent": "A"}, 0),
        ("Id,Task,Predecessors\n1,A,\n2,B,1FS+2 days", {}, {"status": "blocked", "waits": ["A"]}, 0),
    ],
)
def test_sheets_as_people_keep_them_in_other_languages(exchange, text, a, b, notes):
    record = exchange.bring(exchange.file("a.csv", text))

    assert (facts(), len(record["notes"])) == ({"A": a, "B": b}, notes)


def test_dates_that_may_begin_with_their_year_are_asked_about(exchange):
    path = exchange.file("a.csv", "Task,Due\nA,27/01/20\nB,27/03/01")

    assert "--dates ymd" in exchange.attempt(path)["error"]
    exchange.bring(path, dates="ymd")
    assert facts() == {"A": {"due": "2027-01-20"}, "B": FIRST_OF_MARCH}


def test_two_stray_quotation_marks_join_no_rows(exchange):
    exchange.bring(exchange.file("a.tsv", 'Title\tStatus\n"A\tTodo\nB 5"\tDone\n'))

    assert facts() == {'"A': {}, 'B 5"': DONE}


def test_notion_s_zip_in_a_zip_is_read_within_the_limit(exchange, monkeypatch):
    inner = zipped({"T 1.csv": "Name\nA", "T 1_all.csv": "Name\nA\nB", "T/A.md": "a" * 9000})
    path = exchange.file("a.zip", zipped({"Export-Part-1.zip": inner}))

    exchange.bring(path)
    assert facts() == {"A": {}, "B": {}}
    monkeypatch.setattr("agentic_site.import_export.sources.MAX_BYTES", 5000)
    assert "over the limit" in exchange.attempt(path)["error"]


def test_a_workbook_that_spans_too_many_blank_cells_is_refused(exchange, monkeypatch):
    monkeypatch.setattr("agentic_site.import_export.readers.sheets.cells.MAX_CELLS", 10_000)
    (book := Workbook()).active["XFD1"] = "Title"
    book.save(path := exchange.folder / "a.xlsx")

    assert "counting blank ones" in exchange.attempt(path)["error"]
