from django.utils.translation import gettext as _

from agentic_site.import_export.drafts import Draft, Reading, Record, checks_in, with_sections

DERIVED = ("dependency_count", "dependent_count", "comment_count", "content_hash")


def read_issue(reading: Reading, issue: Record, where: str) -> None:
    kind = issue.text("_type") or "issue"
    if kind != "issue" or issue.get("status") == "tombstone":
        what = kind if kind != "issue" else "tombstone"
        reading.note(where, _("Left out a “%(kind)s”, which is no task.") % {"kind": what})
        return
    sections = {_("Design"): issue.text("design"), _("Notes"): issue.text("notes")}
    draft = Draft(
        issue.text("id"),
        where,
        issue.text("title"),
        with_sections(issue.text("description"), sections),
        status=issue.text("status"),
        priority=issue.text("priority"),
        tags=issue.texts("labels"),
        people=issue.people("assignee"),
        checks=checks_in(issue.text("acceptance_criteria")),
        comments=[
            {"text": each.text("text"), "author": each.text("author"), "created": each.text("created_at")}
            for each in issue.records("comments")
        ],
        deadline=issue.text("due_at"),
        created=issue.text("created_at"),
        updated=issue.text("updated_at"),
        started=issue.text("started_at"),
    )
    others: dict[str, list[str]] = {}
    for link in issue.records("dependencies"):
        kind, other = link.text("type") or "blocks", link.text("depends_on_id")
        if kind == "blocks":
            draft.waits_on[other] = ""
        elif kind == "parent-child" and not draft.parent:
            draft.parent = other
        else:
            others.setdefault(kind, []).append(other)
    draft.metadata = issue.rest(*DERIVED) | others
    reading.add(draft)
