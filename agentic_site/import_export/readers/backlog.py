"""Reads Backlog.md's task files and its JSON list."""

import json
import re
from collections import defaultdict
from pathlib import Path

from django.utils.translation import gettext as _

from agentic_site.import_export.drafts import Draft, Reading, Record, checks_in, records_in, with_sections
from agentic_site.import_export.readers.files import FRONT_MATTER, at, front_matter, read_text
from tasks.lib.json_types import JsonObject

MARKER = re.compile(r"(?m)^<!-- [A-Z_:]+:(BEGIN|END) -->[ \t]*$")
COMMENT = re.compile(r"(?ms)^((?:\w+: [^\n]*\n){1,5})---[ \t]*\n(.*?)\n---[ \t]*$(?=\s*(?:\Z|\w+: ))")
# Backlog.md reads “assignee: @pat”, which YAML does not allow unquoted.
BARE_HANDLES = re.compile(r"(?m)^((?:assignee|reporter):[ \t]*|[ \t]*-[ \t]+)(@.*?|\[.*@.*\])[ \t]*$")
NUMBERED = re.compile(r"(?:([A-Z]+)-)?(\d{1,18}(?:\.\d{1,18})*)")
ARCHIVED = " (archived)"
KINDS = {"acceptance criteria": "criterion", "definition of done": "deliverable"}


def read_files(reading: Reading, files: list[Path]) -> None:
    reading.tracker = "Backlog.md"
    milestones, tasks = {}, []
    for path in files:
        with reading.one_record(path.name):
            if not (found := FRONT_MATTER.match(read_text(reading, path))):
                reading.note(path.name, _("Left out a file with no fields, which is no task."))
                continue
            fields, body = front_matter(f"---\n{BARE_HANDLES.sub(_quoted, found[1])}---\n{found[2]}")
            fields = Record({name: value for name, value in fields.items() if value not in ("null", "~")})
            if path.parent.name == "milestones":
                milestones[fields.text("id")] = fields.text("title")
            else:
                tasks.append((path, fields, body))
    keys, archived = set(), set()
    for path, fields, body in tasks:
        with reading.one_record(path.name):
            if milestone := fields.text("milestone"):
                fields["milestone"] = milestones.get(milestone, milestone)
            draft = _draft(fields, path.name)
            _read_body(draft, body)
            is_done = draft.status.lower() == "done"
            if path.parent.parent.name == "archive":
                draft.status = draft.status if is_done else "archived"
                # Backlog.md gives an archived task's id out again.
                draft.key += ARCHIVED if draft.key in keys else ""
                archived.add(draft.key)
            elif path.parent.name == "drafts" and not is_done:
                draft.held = True
            keys.add(draft.key)
            reading.add(draft)
    _resolve_links(reading.drafts, archived)


def _quoted(line: re.Match[str]) -> str:
    if line[2].startswith("["):
        return line[1] + re.sub(r"(?<=[\[,])\s*(@[^,\]\"']*)(?=[,\]])", lambda each: json.dumps(each[1]), line[2])
    return line[1] + json.dumps(line[2], ensure_ascii=False)


def _resolve_links(drafts: list[Draft], archived: set[str]) -> None:
    """Match links to tasks by number, since a project keeps its old links when it changes its prefix or padding."""

    def number_of(key: str) -> tuple[object, ...]:
        found = NUMBERED.fullmatch(key.removesuffix(ARCHIVED))
        return (found[1] == "DRAFT", *map(int, found[2].split("."))) if found else (key,)

    numbered = defaultdict(list)
    for draft in drafts:
        numbered[number_of(draft.key)].append(draft.key)

    def key_of(written: str, draft: Draft) -> str:
        def distance(key: str) -> tuple[bool, bool]:
            return key.partition("-")[0] != written.partition("-")[0], (key in archived) != (draft.key in archived)

        return min(numbered.get(number_of(written), [written]), key=distance)

    for draft in drafts:
        draft.parent = draft.parent and key_of(draft.parent, draft)
        draft.waits_on = {key_of(written, draft): "" for written in draft.waits_on}


def read_list(reading: Reading, document: JsonObject, name: str) -> None:
    reading.tracker = "Backlog.md"
    reading.note(name, _("This list has no descriptions, criteria or dependencies; the project’s folder has."))
    with at(name):
        for task in records_in(document.get("tasks"), "tasks"):
            with reading.one_record(where := f"{name}, {task.get('id')}"):
                reading.add(_draft(task, where))
    _resolve_links(reading.drafts, set())


def _draft(task: Record, where: str) -> Draft:
    key = task.text("id").upper()

    def key_of(written: str) -> str:
        return f"{key.partition('-')[0]}-{written}" if written[:1].isdecimal() and "-" in key else written.upper()

    return Draft(
        key,
        where,
        task.text("title"),
        status=task.text("status"),
        priority=task.text("priority"),
        parent=key_of(task.text("parent_task_id", "parentTaskId")),
        waits_on=dict.fromkeys(map(key_of, task.texts("dependencies")), ""),
        tags=task.texts("labels"),
        people=task.people("assignee", "assignees"),
        requesters=task.people("reporter"),
        deadline=_in_utc(task.text("due_date", "dueDate")),
        created=_in_utc(task.text("created_date", "createdAt")),
        updated=_in_utc(task.text("updated_date", "updatedAt")),
        metadata=task.rest("ordinal", "isReady", "acceptanceCriteriaCompleted", "acceptanceCriteriaCount"),
    )


def _in_utc(time: str) -> str:
    """Mark a time as UTC, which Backlog.md writes without saying so. Its first versions wrote 31-12-25."""
    if old := re.fullmatch(r"(\d\d)([-/.])(\d\d)\2(\d\d)", time):
        return f"20{old[4]}-{old[3]}-{old[1]}"
    return f"{time}Z" if re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d", time) else time


def _read_body(draft: Draft, body: str) -> None:
    description, others = [], {}
    for heading, text in _sections(body).items():
        if heading.lower() in KINDS:
            draft.checks += checks_in(re.sub(r"(?m)^([ \t]*[-*]\s\[.\])\s#\d+\s", r"\1 ", text), KINDS[heading.lower()])
        elif heading.lower() == "comments" and (comments := COMMENT.findall(text)):
            for head, said in comments:
                facts = dict(line.split(": ", 1) for line in head.split("\n") if line)
                created = _in_utc(facts.get("created", "").strip())
                draft.comments.append({"text": said, "author": facts.get("author", "").strip(), "created": created})
            others[heading] = COMMENT.sub("", text)
        elif heading.lower() in ("", "description"):
            description.append(text.strip())
        else:
            others[heading] = text
    draft.description = with_sections("\n\n".join(description), others)


def _sections(body: str) -> dict[str, str]:
    """Split a body by its headings. A heading between two markers or in a code block is part of the text."""
    sections: dict[str, list[str]] = {"": []}
    lines, is_marked, is_code = sections[""], False, False
    for line in body.split("\n"):
        if marker := MARKER.match(line):
            is_marked, is_code = marker[1] == "BEGIN", False
        elif re.match(r"##\s", line) and not is_marked and not is_code:
            lines = sections.setdefault(" ".join(line[3:].split()), [])
        else:
            is_code ^= line.startswith("```")
            lines.append(line)
    return {heading: "\n".join(lines) for heading, lines in sections.items()}
