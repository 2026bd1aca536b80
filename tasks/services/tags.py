"""Services that count, rename, merge and delete a tag on every task that has it."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from tasks.lib import provenance
from tasks.lib.errors import Invalid, NotFound
from tasks.models import Tag, Task
from tasks.services.fields import tag_named
from tasks.services.restructure import update_each
from tasks.services.tasks import TaskChanges
from tasks.services.timeline import record


def counted_tags() -> QuerySet[Tag]:
    """Return every tag, with the `count` of its tasks that are not deleted."""
    return Tag.objects.annotate(count=Count("tasks", filter=Q(tasks__deleted_at=None), distinct=True))


def find_tag(name: str) -> Tag:
    if not (tag := Tag.objects.filter(key=Tag.key_for(name)).first()):
        raise NotFound(_("There is no tag “%(name)s”; list them to find the right name.") % {"name": name})
    return tag


def rename_tag(tag: Tag, name: str) -> Tag:
    """Give a tag another name, and return the tag that has it. If another has that name, the two are merged."""
    provenance.require_person(_("Only a person can rename a tag."))
    if not Tag.key_for(name) or "," in name:
        raise Invalid(_("Give the tag a name, with no comma in it."))
    with transaction.atomic():
        tag, renamed = Tag.objects.get(pk=tag.pk), tag_named(name)
        if renamed == tag:  # Only its letter case changes.
            renamed.name = Tag.spelling(name)
            renamed.save()
        record("tag_renamed", _("Renamed the tag “%(old)s” to “%(new)s”") % {"old": tag, "new": renamed})
    if renamed != tag:
        _replace(tag, [renamed])
    return renamed


def delete_tag(tag: Tag) -> None:
    provenance.require_person(_("Only a person can delete a tag."))
    _replace(tag, [])
    with transaction.atomic():
        record("tag_deleted", _("Deleted the tag “%(name)s”") % {"name": tag})


def _replace(tag: Tag, successors: Sequence[Tag]) -> None:
    """Retag the tasks, in batches that the history can undo, and delete the tag."""
    changes = TaskChanges(add_tags=[each.name for each in successors], remove_tags=[tag.name])
    if refusals := update_each(list(tag.tasks.all()), lambda task: changes):
        task, refusal = refusals[0]
        raise type(refusal)(f"#{task.pk}: {refusal}")
    with transaction.atomic():
        for successor in successors:  # What is left are deleted tasks, which may be restored.
            successor.tasks.add(*Task.with_deleted.filter(tags=tag))
        Tag.objects.filter(pk=tag.pk).delete()
