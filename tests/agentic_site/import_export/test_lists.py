"""CSV files and checklists, as people save them."""

import json

import pytest
from django.utils import timezone

from tasks.models import Task

SHEET = """\
ID,Title,Status,Priority,Due date,Tags,Depends on,Parent,Estimate
1,Pay the café,To Do,High,2027-02-13,"home, money",,,3
2,"Say ""hi"", twice",In Progress,,2027-03-01,,1,,
3,Sweep,Done,low,,,,2,
"""
TASKS = [
    ("Pay the café", "open", "high", "2027-02-13", ["home", "money"], [], None, ["3"]),
    ('Say "hi", twice', "blocked", "medium", "2027-03-01", [], ["Pay the café"], None, []),
    ("Sweep", "done", "low", None, [], [], 'Say "hi", twice', []),
]


def facts():
    return [
        (
            *(task.title, task.status, task.priority, task.deadline and f"{timezone.localtime(task.deadline):%F}"),
            *(task.tag_names, [each.before.title for each in task.links_back.all()], task.parent and task.parent.title),
            [value for name, value in task.metadata.items() if name != "imported_id"],
        )
        for task in Task.objects.order_by("pk")
    ]


def dated(first, second):
    return SHEET.replace("2027-02-13", first).replace("2027-03-01", second)


SAVED = {
    "clean": SHEET,
    "windows": "\ufeff" + SHEET.replace("\n", "\r\n"),
    "semicolons": SHEET.replace(",", ";").replace("; ", ", "),
    "tabs": SHEET.replace(",", "\t").replace("\t ", ", "),
    "header case": SHEET.replace(
        SHEET.partition("\n")[0], " id ,TITLE,status,PRIORITY,due_date,tags,DependsOn,parent,E"
    ),
    "blank rows": SHEET.replace("\n", "\n\n,,,,\n"),
    "a title above": "Task\nExported in March, by hand\n\n" + SHEET,
    "day first": dated("13/02/2027", "01/03/2027"),
    "month first": dated("2/13/27", "3/1/27"),
    "dots": dated("13.02.2027", "1.3.2027"),
    "month names": dated("13 Feb 2027", '"March 1, 2027"'),
    "links by title": SHEET.replace(",,1,,", ",,pay the café,,").replace(",2,\n", ',"Say ""hi"", twice",\n'),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_sheet_gives_the_same_tasks_however_it_was_saved(exchange, way):
    assert exchange.bring(exchange.file("a.csv", SAVED[way]))["notes"] == []
    assert facts() == TASKS


def test_a_date_that_reads_two_ways_is_asked_about(exchange):
    path = exchange.file("a.csv", "Title,Due\nOne,\nTwo,01/02/2027\n")

    assert exchange.attempt(path)["error"].startswith("a.csv, row 3: “01/02/2027” may have its day or its month first")
    exchange.bring(path, dates="dmy")
    assert [each[3] for each in facts()] == [None, "2027-02-01"]


REFUSED = [
    ("a.csv", "Title,Tags\n,b\n", "a.csv, row 2: Give the task a title."),
    ("a.csv", "Title,Tags\nOne, two,a\n", "a.csv, row 2: It has more cells than the header"),
    ("a.csv", 'Title,Tags\nOne,a\n"Two,b\nThree,c\n', "a.csv, row 3: A quotation mark is not closed"),
    ("a.csv", "What,When\nOne,\n", "no header row"),
    ("a.csv", b"\x89PNG\0\0\0\xff\x81", "a.csv is not text"),
    ("a.xlsx", "Title\nOne\n", "a.xlsx is no Excel workbook"),
    ("a.xls", b"\xd0\xcf\x11\xe0", "save it as .xlsx or CSV"),
    ("a.zip", "Title\nOne\n", "a.zip cannot be unpacked"),
    ("a.csv", "Id,Title,Parent\n" + "".join(f"{n},T,{n - 1}\n" for n in range(1, 30)), "row 23: Subtasks go at most"),
    ("a.md", "".join(f"{'  ' * n}- [ ] T\n" for n in range(30)), "a.md, line 22: Subtasks go at most 20"),
    ("a.md", "Only prose.\n", "has no line like"),
    ("a.md", "---\nid: 1\nstatus: &a [x]\ntitle: *a\n---\n", "YAML alias"),
    ("a.md", "---\nid: 1\nstatus: " + "[" * 500 + "\n---\n", "nested more than 50 levels"),
    ("a.json", "[" * 90_000, "nested more than 50 levels"),
    ("a.json", '[{"name": "One"}]', "of no tracker that Agentic knows"),
    ("a.json", '{"format": "agentic", "version": 2}', "format version 2"),
    ("a.jsonl", '{"id": "a", "title": "A", "issue_type": "bug"}\n{"id": \n', "a.jsonl, line 3: It is not valid JSON"),
    ("a.jsonl", '{"id": "a", "title": "A\\ud800", "issue_type": "bug"}', "line 1: It holds a NUL character or half"),
    ("a.jsonl", '{"id": "a", "title": ["A"], "issue_type": "bug"}', "line 1: It has a list or an object where"),
]


@pytest.mark.parametrize(("name", "content", "words"), REFUSED, ids=[each[2][-30:] for each in REFUSED])
def test_bad_input_names_its_place_and_cause_and_adds_nothing(exchange, name, content, words):
    assert words in exchange.attempt(exchange.file(name, content))["error"]
    assert not Task.with_deleted.exists()


def test_a_file_past_the_limit_is_refused_unread(api, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(257 * 1024 * 1024)

    assert "over the limit of 256 MB" in api.post("/imports", path=file.name).json()["detail"]


def test_cycles_dangling_links_and_unknown_words_are_reported_and_kept_in_metadata(exchange):
    sheet = "Id,Title,Status,Blocked by,Parent\na,One,Simmering,b,\nb,Two,,a,\nc,Three,,gone,c\n"

    record = exchange.bring(exchange.file("a.csv", sheet))

    assert record["notes"] == [
        "a.csv, row 2: The status “Simmering” is unknown, so its tasks are open and keep it in metadata.",
        "a.csv, row 4: It waits on gone, which is not there.",
        "a.csv, row 3: Left out the first link of the cycle b → a → b.",
        "a.csv, row 4: Left out its parent, as it would be part of itself: c → c.",
    ]
    assert [(each[1], each[7]) for each in facts()] == [
        ("blocked", ["Simmering"]),
        ("open", [["a"]]),
        ("open", [["gone"], "c"]),
    ]


def test_a_long_title_is_kept_whole_in_the_description(exchange):
    exchange.bring(exchange.file("a.csv", "Title\n" + "word " * 100))

    assert (len(Task.objects.get().title), Task.objects.get().description) == (300, ("word " * 100).strip())


CHECKLIST = """\
# Spring
Some prose.

- [ ] Paint the shed #garden !high due:2027-04-01
  Two coats.

  ```
  - [ ] not a task
  ```
\t* [X] Buy paint
<!-- - [ ] commented out -->
1. [-] Sell the boat

## In progress
- [ ] Mow
- [ ] Mow
- [x](https://example.com)
"""


def test_a_checklist_s_boxes_are_tasks_and_indented_ones_subtasks(exchange):
    record = exchange.bring(exchange.file("TODO.md", CHECKLIST))

    assert facts() == [
        ("Paint the shed", "open", "high", "2027-04-01", ["garden"], [], None, ["Spring"]),
        ("Buy paint", "done", "medium", None, [], [], "Paint the shed", ["Spring"]),
        ("Sell the boat", "cancelled", "medium", None, [], [], None, ["Spring"]),
        *[("Mow", "in_progress", "medium", None, [], [], None, [])] * 2,
    ]
    assert Task.objects.get(title="Paint the shed").description == "Two coats.\n\n```\n- [ ] not a task\n```"
    assert record["notes"] == ["TODO.md: Left out the lines that belong to no box: 2, 17."]


def test_a_list_that_has_grown_adds_only_what_is_new_and_says_what_changed(exchange):
    exchange.bring(exchange.file("a.csv", SHEET))

    again = exchange.bring(exchange.file("a.csv", SHEET.replace("Sweep", "Mop") + "4,New,,,,,2,,\n"))

    assert facts() == [*TASKS, ("New", "blocked", "medium", None, [], ['Say "hi", twice'], None, [])]
    assert "row 4: It is here as #3 and differs now" in again["notes"][0]


def test_another_project_with_the_same_ids_is_not_taken_for_the_first(exchange):
    for name, titles in (("a", ["Set up", "Bake", "Ice"]), ("b", ["Set up", "Dig", "Sow"]), ("a", ["Knit", "Purl"])):
        tasks = [{"id": number, "title": title} for number, title in enumerate(titles, 1)]

        record = exchange.bring(exchange.file(f"{name}/tasks.json", json.dumps({"tasks": tasks})))

        assert record["counts"]["tasks"] == len(titles)
