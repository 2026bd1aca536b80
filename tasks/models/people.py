"""People, and their part in tasks."""

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from tasks.models.hideable import Hideable
from tasks.models.task import Task


def validate_aliases(aliases: object) -> None:
    is_valid = (
        isinstance(aliases, list)
        and len(aliases) <= 100
        and all(isinstance(each, str) and 0 < len(each) <= 254 for each in aliases)
    )
    if not is_valid:
        raise ValidationError(_("Give at most 100, each of 1 to 254 characters."))


class Person(Hideable):
    name = models.CharField(max_length=200)
    email = models.EmailField(blank=True)
    handle = models.CharField(max_length=100, blank=True)
    aliases = models.JSONField(default=list, blank=True, validators=[validate_aliases])
    notes = models.TextField(blank=True, validators=[MaxLengthValidator(20_000)])
    # Every name that the person is known by, folded, a line each, for matching.
    known_as = models.TextField(editable=False, blank=True)
    # After a merge: the survivor's id, and what the survivor gained, so that it can be undone.
    merged = models.JSONField(default=dict, editable=False, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = _("person")
        verbose_name_plural = _("people")
        ordering = [Lower("name"), "id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("person", args=[self.pk])


class PresentInvolvements(models.Manager["Involvement"]):
    def get_queryset(self) -> models.QuerySet["Involvement"]:
        return super().get_queryset().filter(person__removed_at=None)


class Involvement(models.Model):
    class Role(models.TextChoices):
        PERSON = "person", _("Involved")
        REQUESTER = "requester", _("Requester")

    task = models.ForeignKey(Task, models.CASCADE, related_name="involvements", db_index=False)
    person = models.ForeignKey(Person, models.CASCADE, related_name="involvements")
    role = models.CharField(max_length=10, choices=Role)

    objects = PresentInvolvements()

    class Meta:
        verbose_name = _("involvement")
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["task", "person", "role"], name="one_link_per_role")]

    def __str__(self) -> str:
        return f"{self.person_id} → {self.task_id}"
