"""Finds a sheet's header, and what each column means."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from django.utils.translation import gettext as _

from agentic_site.import_export.choices import Meaning
from agentic_site.import_export.readers.sheets.cells import Rows
from agentic_site.import_export.words import STATUSES, folded
from tasks.lib.errors import Invalid
from tasks.parsing.choices import one_of

ROWS_ABOVE_HEADER = 30
# The earlier name wins where a sheet has two. Columns that repeat one name are read together.
NAMES = {
    Meaning.TITLE: "title taskname tasktitle issuetitle cardname task summary name subject todo tasks content"
    " actionitem taskdescription",
    Meaning.KEY: "id issueid taskid cardid key issuekey number",
    Meaning.DESCRIPTION: "description carddescription taskdescription details body notes content",
    Meaning.STATUS: "status state",
    Meaning.DONE: "done completed complete completedat completedon completeddate datecompleted duecomplete",
    Meaning.CANCELLED: "cancelled canceled archived",
    Meaning.HELD: "held onhold",
    Meaning.UNBLOCKED: "unblockedstatus",
    Meaning.SECTION: "section sectioncolumn listname",
    Meaning.PRIORITY: "priority prio",
    Meaning.DEADLINE: "deadline due duedate dueat dueon dueby datedue targetdate enddate finish",
    Meaning.CREATED: "created createdat createddate createdon createdtime datecreated",
    Meaning.UPDATED: "updated updatedat updateddate modifiedat lastmodified lastupdated lasteditedtime"
    " lastactivitydate",
    Meaning.STARTED: "started startedat",
    Meaning.TAGS: "tags labels tag label",
    Meaning.PEOPLE: "people assignee assignees assignedto assign owner owners members responsible"
    " assigneename resourcenames",
    Meaning.REQUESTERS: "requesters requester reporter",
    Meaning.PARENT: "parent parentid parenttask parentissue parentitem parentkey customfieldepiclink",
    Meaning.SUBTASKS: "subtasks subitem subitems",
    Meaning.INDENT: "outlinelevel",
    Meaning.WAITS_ON: "waitson dependson dependencies blockedby blockedbydependencies predecessors"
    " inwardissuelinkblocks",
    Meaning.BLOCKS: "blocks blocking isblocking blockingdependencies outwardissuelinkblocks",
    Meaning.CHECKS: "checks criteria acceptancecriteria",
    Meaning.COMMENTS: "comments comment",
    Meaning.JSON: "metadata",
}
# The main columns in German, French, Spanish, Portuguese, Japanese, Chinese and Korean.
TRANSLATED = {
    Meaning.TITLE: "titel aufgabe zusammenfassung titre tâche título titulo tarea tarefa"
    " タイトル タスク タスク名 件名 标题 任务 任务名称 제목 작업",
    Meaning.DESCRIPTION: "beschreibung descripción descripcion descrição 説明 詳細 描述 설명",
    Meaning.STATUS: "statut état estado 状態 ステータス 状态 상태",
    Meaning.DONE: "erledigt terminé fait hecho completada concluído 完了 完成 완료",
    Meaning.PRIORITY: "priorität priorité prioridad prioridade 優先度 优先级 우선순위",
    Meaning.DEADLINE: "fällig fälligam fälligkeitsdatum frist échéance vencimiento fechalímite prazo"
    " 期限 期日 締切 截止日期 마감일 기한",
    Meaning.PEOPLE: "verantwortlich zuständig bearbeiter responsable responsável 担当 担当者 负责人 담당자",
}
SPELLINGS = {meaning: f"{names} {TRANSLATED.get(meaning, '')}".split() for meaning, names in NAMES.items()}
KNOWN = {name for names in SPELLINGS.values() for name in names}
OWN = "Agentic"
# Each tool by names that only its export has together.
TOOLS = {
    OWN: {"title", "waitson", "requesters", "metadata"},
    "Todoist": {"type", "content", "priority"},
    "Trello": {"cardname", "listname"},
    "Asana": {"taskid", "name", "completedat"},
    "Jira": {"summary", "issuekey"},
    "Linear": {"id", "team", "title", "cyclenumber"},
    "GitHub Projects": {"title", "url", "assignees"},
}
# Where a tool's column means something else than its name says.
OF_TOOLS = {
    "Todoist": {"indent": Meaning.INDENT, "date": Meaning.DEADLINE, "type": Meaning.SKIP},
    "Jira": {"subtasks": Meaning.METADATA},
}
WITH_ONE_ASSIGNEE = ("Todoist", "Asana", "Jira", "Linear")
AS_ONE = {Meaning.PEOPLE: Meaning.PERSON, Meaning.REQUESTERS: Meaning.REQUESTER}


@dataclass
class Header:
    # Counted from 1. A sheet that has none is 0.
    number: int
    is_sure: bool
    # Higher is likelier.
    rank: tuple[int, ...]


def find_header(rows: Rows) -> Header:
    """Return the row that names a title and the most other fields, else the first of the widest."""
    found, widths = [], [sum(map(bool, row)) for row in rows[:ROWS_ABOVE_HEADER]]
    for place, row in enumerate(rows[:ROWS_ABOVE_HEADER]):
        if Meaning.TITLE in (meanings := meanings_of(row)):
            known = len({folded(cell) for cell in row} & KNOWN)
            is_first = all(width < widths[place] for width in widths[:place])
            # “Task” alone, over a wider table, is the sheet's caption.
            is_wide = widths[place] > 1 or sum(width > 1 for width in widths[place:]) * 2 <= len(widths[place + 1 :])
            is_named = is_first or known > 2 or known == widths[place] == 2
            is_sure = is_wide and is_named and not _is_data(row, meanings.index(Meaning.TITLE), rows[place + 1 : 200])
            found.append(Header(place + 1, is_sure, (is_sure, known, widths[place], -place)))
    if (best := max(found, key=lambda each: each.rank, default=None)) and best.is_sure:
        return best
    usual = max(filter(None, widths), key=lambda width: (widths.count(width), width), default=0)
    first = next((place for place, width in enumerate(widths) if width >= usual), 0)
    return Header(first + 1, False, (False, usual > 1, widths.count(usual), usual))


def _is_data(row: list[str], title: int, below: Rows) -> bool:
    """Tell whether a row only seems to be a header: its “task” or “todo” is one of a column of such words."""
    if tool_of(row):
        return False
    others = [each[title] for each in below if len(each) > title and each[title] and each[: len(row)] != row]
    repeats = others.count(row[title])
    if repeats * 3 >= len(others) > 0:
        return True
    if folded(row[title]) in STATUSES and sum(folded(each) in STATUSES for each in others) * 2 > len(others):
        return True
    return sum(folded(cell) in KNOWN for cell in row) < 2 and any(re.match(r"\d+[-/.]\d+[-/.]\d", each) for each in row)


def tool_of(header: list[str]) -> str:
    names = set(map(folded, header))
    return next((tool for tool, own in TOOLS.items() if own <= names), "")


def meanings_of(header: list[str]) -> list[Meaning]:
    names, own = [folded(cell) for cell in header], OF_TOOLS.get(tool_of(header), {})
    meanings = {name: own[name] for name in names if name in own}
    if names[:1] == ["name"] and "summary" in names:  # Notion begins with the title, and may have a summary of it.
        meanings["name"] = Meaning.TITLE
    elif "name" in names and "aufgabe" in names:  # In German too, a name beside a task is a person's.
        meanings["aufgabe"] = Meaning.TITLE
    for meaning, spellings in SPELLINGS.items():
        free = (each for each in spellings if each in names and each not in meanings)
        if meaning in (Meaning.DONE, Meaning.CANCELLED):  # Any of them may say so.
            meanings |= dict.fromkeys(list(free), meaning)
        elif (meaning != Meaning.TITLE or meaning not in meanings.values()) and (spelling := next(free, None)):
            meanings[spelling] = meaning
    return [meanings.get(name, Meaning.METADATA) for name in names]


def settle_commas(header: list[str], meanings: list[Meaning], rows: Rows) -> None:
    """Decide for each column of people whether a comma parts two of them, or is in a name such as “Smith, John”."""
    tool = tool_of(header)
    for place, meaning in enumerate(meanings):
        if meaning in AS_ONE and (not tool or tool in WITH_ONE_ASSIGNEE):
            cells = {row[place] for row in rows if len(row) > place}
            if tool or not _has_lists(cells, folded(header[place]).endswith(("s", "people"))):
                meanings[place] = AS_ONE[meaning]


def _has_lists(cells: set[str], is_plural: bool) -> bool:
    with_commas = [cell for cell in cells if "," in cell]
    if any(re.search(r"[;\n]", cell) for cell in with_commas):
        return False
    for cell in with_commas:
        parts = [each.strip() for each in cell.split(",")]
        if "@" in cell or len(parts) > 2 or all(" " in each for each in parts) or not cells.isdisjoint(parts):
            return True
    return is_plural


def apply_choices(header: list[str], meanings: list[Meaning], chosen: Mapping[str, str]) -> None:
    """Give columns the meanings that a person chose. A title or an id that they chose replaces the one we found."""
    picked: dict[int, Meaning] = {}
    for column, typed in chosen.items():
        places = [int(column[:9]) - 1] if column.isdecimal() else _places_named(column, header)
        if not places or not 0 <= places[0] < len(header):
            raise Invalid(_("It has no column “%(name)s”.") % {"name": column})
        picked |= dict.fromkeys(places, Meaning(one_of(Meaning.values, typed, column)))
    single = set(picked.values()) & {Meaning.TITLE, Meaning.KEY, Meaning.STATUS, Meaning.PRIORITY, Meaning.DEADLINE}
    for place, meaning in enumerate(meanings):
        meanings[place] = picked.get(place, Meaning.METADATA if meaning in single else meaning)


def _places_named(name: str, header: list[str]) -> list[int]:
    return [place for place, each in enumerate(header) if folded(each) == folded(name)]
