"""Keeps items in step with merges of tasks and people, and adds their links to snapshots."""

from django.db.models import Func, OuterRef, Subquery
from django.dispatch import receiver
from django.utils import timezone

from items.models import Association, Item, Participation
from tasks import signals
from tasks.lib.json_types import Json
from tasks.models import Person, Task
from tasks.services.people import MORE_COUNTS
from tasks.snapshots.parts import Absent, Facts, Part


@receiver(signals.tasks_merging)
def share_items(source: Task, target: Task, **kwargs: object) -> None:
    has = set(target.associations.live().values_list("item_id", flat=True))
    for link in source.associations.live().exclude(item_id__in=has):
        fields = {"note": link.note, "imported_text": link.imported_text, "removed_at": None}
        Association.objects.update_or_create(task=target, item_id=link.item_id, defaults=fields)


@receiver(signals.people_merged)
def hand_over_items(survivor: Person, source: Person, **kwargs: object) -> None:
    copies = [
        Participation(item_id=each.item_id, person=survivor, role=each.role, merged_from=source)
        for each in source.participations.all()
    ]
    Participation.objects.bulk_create(copies, ignore_conflicts=True)


@receiver(signals.person_restored)
def take_items_back(person: Person, **kwargs: object) -> None:
    Participation.objects.filter(merged_from=person).delete()


def _read_links(ids: list[int]) -> Facts:
    return Association.objects.filter(task__in=ids, removed_at=None).values_list("task", "item", "note")


def _write_link(task: Task, pk: str, note: Json) -> None:
    item_id = Item.with_removed.values_list("same_as", flat=True).get(pk=pk) or int(pk)
    if note is Absent:
        task.associations.filter(item_id=item_id).update(removed_at=timezone.now())
    else:
        Association.objects.update_or_create(task=task, item_id=item_id, defaults={"note": note, "removed_at": None})


Part("item", _read_links, _write_link, keeps_new=True)
_theirs = Participation.objects.filter(person=OuterRef("pk"), item__removed_at=None).order_by()
MORE_COUNTS["item_count"] = Subquery(_theirs.values(count=Func("pk", function="COUNT")))
