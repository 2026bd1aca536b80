"""The task, with its tags and its links to repositories."""

import json
import unicodedata
from datetime import UTC, datetime, timedelta
from typing import Self, TypedDict

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator
from django.db import models
from django.db.models import Case, F, Q, Value, When
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tasks.lib.json_types import Json
from tasks.models.repository import Repository, RepositoryGroup

MAX_STEPS = 50
MAX_STEP_LENGTH = 2000
MAX_SUMMARY_LENGTH = 20_000
MAX_METADATA_KEYS = 100
MAX_METADATA_LENGTH = 64_000
NEVER = datetime(9000, 1, 1, tzinfo=UTC)


class Status(models.TextChoices):
    OPEN = "open", _("Open")
    IN_PROGRESS = "in_progress", _("In progress")
    IN_REVIEW = "in_review", _("In review")
    BLOCKED = "blocked", _("Blocked")
    DONE = "done", _("Done")
    CANCELLED = "cancelled", _("Cancelled")


class Priority(models.TextChoices):
    LOW = "low", _("Low")
    MEDIUM = "medium", _("Medium")
    HIGH = "high", _("High")
    URGENT = "urgent", _("Urgent")


CLOSED = (Status.DONE, Status.CANCELLED)
# The fields that people and agents set directly. The API's bodies, the page's form and the timeline follow this list.
EDITABLE_FIELDS = (
    *("title", "description", "priority", "deadline", "parent", "group"),
    *("metadata", "summary", "next_steps"),
)


class StatusFacts(TypedDict, total=False):
    """The stored fields from which the database derives a task's status."""

    resolution: str
    held: bool
    submitted_at: datetime | None
    started_at: datetime | None
    claimed_by: str


def validate_steps(steps: object) -> None:
    def is_step(step: object) -> bool:
        return (
            isinstance(step, dict)
            and isinstance(step.get("done"), bool)
            and isinstance(step.get("text"), str)
            and 0 < len(step["text"].strip()) <= MAX_STEP_LENGTH
        )

    if not isinstance(steps, list) or len(steps) > MAX_STEPS or not all(map(is_step, steps)):
        raise ValidationError(
            _("Give at most %(count)s steps, each with “done” and a “text” of 1 to %(length)s characters."),
            params={"count": MAX_STEPS, "length": MAX_STEP_LENGTH},
        )


def validate_metadata(bag: object) -> None:
    if not isinstance(bag, dict) or len(bag) > MAX_METADATA_KEYS or not all(0 < len(key) <= 100 for key in bag):
        raise ValidationError(_("Give at most 100 keys, each of 1 to 100 characters."))
    try:
        length = len(json.dumps(bag, ensure_ascii=False, allow_nan=False))
    except ValueError:
        raise ValidationError(_("JSON has no NaN or Infinity.")) from None
    if length > MAX_METADATA_LENGTH:
        raise ValidationError(_("All of it together may have 64,000 characters."))


class Tag(models.Model):
    """A label on tasks. It keeps the spelling with which it was first typed."""

    name = models.CharField(max_length=50)
    # The name in folded case, by which it is matched.
    key = models.CharField(max_length=200, unique=True, editable=False)

    class Meta:
        verbose_name = _("tag")
        ordering = ["key"]

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def spelling(typed: str) -> str:
        return " ".join(unicodedata.normalize("NFC", typed).split()).lstrip("#＃ ")

    @classmethod
    def key_for(cls, typed: str) -> str:
        return cls.spelling(typed).casefold()


class TaskQuerySet(models.QuerySet["Task"]):
    def in_flight(self) -> Self:
        return self.filter(resolution="")

    def best_first(self) -> Self:
        return self.order_by("urgency", "due", "id")

    def ready(self) -> Self:
        return self.filter(status=Status.OPEN).best_first()

    def due_within(self, days: int) -> Self:
        """Filter to the open tasks that are overdue or due in so many days, soonest first."""
        return self.in_flight().filter(deadline__lte=timezone.now() + timedelta(days=days)).order_by("deadline", "id")


class PresentTasks(models.Manager["Task"]):
    def get_queryset(self) -> TaskQuerySet:
        return TaskQuerySet(self.model, using=self._db).filter(deleted_at=None)


TaskManager = PresentTasks.from_queryset(TaskQuerySet)


class Task(models.Model):
    title = models.CharField(max_length=300)
    description = models.TextField(blank=True, validators=[MaxLengthValidator(200_000)])
    priority = models.CharField(max_length=10, choices=Priority, default=Priority.MEDIUM)
    repositories: "models.ManyToManyField[Repository, TaskRepository]" = models.ManyToManyField(
        Repository, through="TaskRepository", related_name="tasks", blank=True
    )
    group = models.ForeignKey(RepositoryGroup, models.SET_NULL, null=True, blank=True, related_name="tasks")
    parent = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="subtasks")
    tags = models.ManyToManyField(Tag, related_name="tasks", blank=True)
    deadline = models.DateTimeField(null=True, blank=True)
    metadata = models.JSONField(default=dict, blank=True, validators=[validate_metadata])

    summary = models.TextField(blank=True, validators=[MaxLengthValidator(MAX_SUMMARY_LENGTH)])
    next_steps = models.JSONField(default=list, blank=True, validators=[validate_steps])
    context_updated_at = models.DateTimeField(null=True, blank=True, editable=False)

    # The facts behind the status, from which the database derives it.
    resolution = models.CharField(max_length=10, blank=True, choices=[(each.value, each.label) for each in CLOSED])
    held = models.BooleanField(default=False)
    submitted_at = models.DateTimeField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    claimed_by = models.CharField(max_length=200, blank=True)
    # Counted again by `settle`, in the transaction of each change.
    open_blockers = models.PositiveIntegerField(default=0, editable=False)
    check_count = models.PositiveIntegerField(default=0, editable=False)
    met_count = models.PositiveIntegerField(default=0, editable=False)
    status = models.GeneratedField(
        expression=Case(
            When(~Q(resolution=""), then="resolution"),
            When(Q(held=True) | Q(open_blockers__gt=0), then=Value("blocked")),
            When(
                Q(submitted_at__isnull=False) | Q(check_count__gt=0, met_count=F("check_count")),
                then=Value("in_review"),
            ),
            When(Q(started_at__isnull=False) | Q(met_count__gt=0), then=Value("in_progress")),
            default=Value("open"),
        ),
        output_field=models.CharField(max_length=12),
        db_persist=True,
        choices=Status.choices,
    )
    # These two are what “best first” sorts by.
    urgency = models.GeneratedField(
        expression=Case(*(When(priority=name, then=place) for place, name in enumerate(reversed(Priority.values)))),
        output_field=models.SmallIntegerField(),
        db_persist=True,
    )
    due = models.GeneratedField(
        expression=Coalesce("deadline", Value(NEVER)), output_field=models.DateTimeField(), db_persist=True
    )

    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(default=timezone.now, editable=False)
    deleted_at = models.DateTimeField(null=True, blank=True, editable=False)

    # Set by `Overview.set_stages`.
    stage: str

    objects = TaskManager()
    with_deleted = models.Manager()

    class Meta:
        verbose_name = _("task")
        ordering = ["-updated_at", "-id"]
        indexes = [
            models.Index(fields=["-updated_at", "-id"], condition=Q(deleted_at=None), name="task_recent"),
            models.Index(fields=["status", "-updated_at", "-id"], condition=Q(deleted_at=None), name="task_by_status"),
            models.Index(fields=["resolution", "-updated_at", "-id"], condition=Q(deleted_at=None), name="task_open"),
            models.Index(fields=["status", "urgency", "due", "id"], condition=Q(deleted_at=None), name="task_best"),
            models.Index(fields=["resolution", "deadline"], condition=Q(deleted_at=None), name="task_by_deadline"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("task", args=[self.pk])

    @property
    def linked_repositories(self) -> list[Repository]:
        """The repositories in the order of linking. The first is the task's main repository."""
        return [link.repository for link in self.repository_links.all()]

    @property
    def repository_ids(self) -> list[int]:
        return [link.repository_id for link in self.repository_links.all()]

    @property
    def tag_names(self) -> list[str]:
        return [tag.name for tag in self.tags.all()]

    @property
    def metadata_pairs(self) -> list[tuple[str, Json]]:
        """The metadata as pairs, for templates, where a key named “items” would hide the method."""
        return list(self.metadata.items())

    @property
    def is_overdue(self) -> bool:
        return bool(self.deadline and not self.resolution and self.deadline < timezone.now())

    def facts_for(self, status: str) -> StatusFacts:
        """Return the facts to store so that the database derives `status`."""
        if status in CLOSED:
            return {"resolution": status}
        if status == Status.BLOCKED:  # A task that waits is blocked already, and a hold would outlast that unseen.
            return {"resolution": "", "held": self.held or not self.open_blockers}
        now = timezone.now()
        return {
            "resolution": "",
            "held": False,
            "submitted_at": (self.submitted_at or now) if status == Status.IN_REVIEW else None,
            "started_at": None if status == Status.OPEN else self.started_at or now,
            "claimed_by": "" if status == Status.OPEN else self.claimed_by,
        }


class PresentLinks(models.Manager["TaskRepository"]):
    def get_queryset(self) -> models.QuerySet["TaskRepository"]:
        return super().get_queryset().filter(repository__removed_at=None).select_related("repository")


class TaskRepository(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="repository_links")
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="task_links")

    objects = PresentLinks()

    class Meta:
        verbose_name = _("repository link")
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["task", "repository"], name="one_link_per_repository")]

    def __str__(self) -> str:
        return f"{self.task_id} → {self.repository_id}"


def is_in_flight(field: str) -> models.Exists:
    """Match rows whose `field` points to an open task. With a join, SQLite would start from all open tasks."""
    return models.Exists(Task.objects.in_flight().filter(pk=models.OuterRef(field)))
