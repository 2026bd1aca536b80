"""The links from items to tasks, to people and to filed issues."""

from typing import Self
from uuid import uuid4

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from items.models.item import HEAVY, Item, readable
from tasks.models import Person, Task


class AssociationQuerySet(models.QuerySet["Association"]):
    def live(self) -> Self:
        return self.filter(readable("item__"), removed_at=None, item__removed_at=None, task__deleted_at=None)

    def light(self) -> Self:
        """Load each link's item too, but without its texts."""
        return self.select_related("item").defer("imported_text", *(f"item__{name}" for name in HEAVY))


class Association(models.Model):
    """An item's link to a task. Unlinking only hides it."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="associations", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="associations")
    note = models.CharField(max_length=2000, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    removed_at = models.DateTimeField(null=True, blank=True)

    # The task was imported from this item.
    is_origin = models.BooleanField(default=False)
    # The title that the import gave the task. Until someone changes that, a better one may replace it.
    imported_title = models.CharField(max_length=300, blank=True)
    # What the import put into the description, which is a stranger's text.
    imported_text = models.TextField(blank=True)
    awaits_fetch = models.BooleanField(default=False)
    awaits_naming = models.BooleanField(default=False)

    objects = AssociationQuerySet.as_manager()

    class Meta:
        verbose_name = _("association")
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["task", "item"], name="one_association_per_pair")]

    def __str__(self) -> str:
        return f"{self.item_id} → {self.task_id}"


class ParticipationQuerySet(models.QuerySet["Participation"]):
    def live(self) -> Self:
        return self.filter(person__removed_at=None, item__removed_at=None)


class Participation(models.Model):
    """A link from an item to a person whom it involves."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="participations", db_index=False)
    person = models.ForeignKey(Person, models.CASCADE, related_name="participations")
    # Blank if the person was linked by hand.
    role = models.CharField(max_length=20, blank=True)
    # The link came with a merge of that person, and goes if that is undone.
    merged_from = models.ForeignKey(Person, models.CASCADE, null=True, blank=True, related_name="+")

    objects = ParticipationQuerySet.as_manager()

    class Meta:
        verbose_name = _("participation")
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["item", "person"], name="one_participation_per_pair")]

    def __str__(self) -> str:
        return f"{self.person_id} → {self.item_id}"


class Filing(models.Model):
    """A task's issue in one repository. It is stored before the request, whose answer may never come."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="filings", db_index=False)
    repository = models.CharField(max_length=200)
    # Hidden in the body, by which it is found again.
    marker = models.UUIDField(default=uuid4)
    sent_at = models.DateTimeField(null=True, blank=True)
    item = models.ForeignKey(Item, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        verbose_name = _("filed issue")
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["task", "repository"], name="one_filing_per_repository")]

    def __str__(self) -> str:
        return f"#{self.task_id} → {self.repository}"
