from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from tasks.lib import provenance
from tasks.lib.errors import Invalid, find, validate
from tasks.lib.provenance import Actor
from tasks.models import Comment, SearchDocument, Task
from tasks.search import index
from tasks.services.fields import require_unchanged
from tasks.services.timeline import record


@transaction.atomic
def add_comment(task: Task, text: str) -> Comment:
    comment = store(Comment(task=task, text=text.strip()))
    record("comment_added", _("Commented"), task.pk, comment_id=comment.pk)
    return comment


@transaction.atomic
def edit_comment(comment: Comment, text: str, expected: str | None = None) -> Comment:
    _require_own(comment)
    if (earlier := comment.text) != text.strip():
        require_unchanged(earlier, expected, _("comment"))
        comment.text, comment.edited_at = text.strip(), timezone.now()
        store(comment)
        changes = {"text": {"from": earlier, "to": comment.text}}
        record("comment_edited", _("Edited a comment"), comment.task_id, comment_id=comment.pk, changes=changes)
    return comment


@transaction.atomic
def remove_comment(comment: Comment) -> None:
    _require_own(comment)
    comment.removed_at = timezone.now()
    store(comment)
    changes = {"text": {"from": comment.text}}
    record("comment_removed", _("Removed a comment"), comment.task_id, comment_id=comment.pk, changes=changes)


@transaction.atomic
def restore_comment(comment: Comment) -> None:
    _require_own(comment)
    comment.removed_at = None
    record("comment_added", _("Restored a comment"), store(comment).task_id, comment_id=comment.pk)


def store(comment: Comment) -> Comment:
    """Validate and save a comment, and update the search index. No event is recorded."""
    if not comment.text:
        raise Invalid(_("Write a comment."))
    validate(comment, exclude=["task"])
    comment.save()
    if comment.removed_at:
        index.drop(index.COMMENT, [comment.pk])
    else:
        index.put(
            [SearchDocument(kind=index.COMMENT.name, object_id=comment.pk, task_id=comment.task_id, body=comment.text)]
        )
    return comment


def _require_own(comment: Comment) -> None:
    comment.refresh_from_db()
    find(Task, comment.task_id)
    if comment.actor != Actor.AGENT:
        provenance.require_person(_("An agent cannot change a person’s comment."))
