from typing import Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator
from django.db import models
from django.db.models import Case, Q, Value, When
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tasks.models.repository import Repository, RepositoryGroup

MAX_STEPS = 50
MAX_STEP_LENGTH = 2000
MAX_SUMMARY_LENGTH = 20_000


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


def validate_steps(steps: Any) -> None:
    def is_step(step: Any) -> bool:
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


class TaskQuerySet(models.QuerySet["Task"]):
    def in_flight(self) -> Self:
        return self.filter(resolution="")

    def matching(self, words: str) -> Self:
        for word in words.split()[:20]:
            self = self.filter(Q(title__icontains=word) | Q(description__icontains=word) | Q(summary__icontains=word))
        return self

    def with_repositories(self) -> Self:
        return self.prefetch_related("repository_links")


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

    summary = models.TextField(blank=True, validators=[MaxLengthValidator(MAX_SUMMARY_LENGTH)])
    next_steps = models.JSONField(default=list, blank=True, validators=[validate_steps])
    context_updated_at = models.DateTimeField(null=True, blank=True, editable=False)

    # The facts behind the status. The database derives it, so no write can leave it stale.
    resolution = models.CharField(max_length=10, blank=True, choices=[(each.value, each.label) for each in CLOSED])
    held = models.BooleanField(default=False)
    submitted_at = models.DateTimeField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    status = models.GeneratedField(
        expression=Case(
            When(~Q(resolution=""), then="resolution"),
            When(held=True, then=Value("blocked")),
            When(submitted_at__isnull=False, then=Value("in_review")),
            When(started_at__isnull=False, then=Value("in_progress")),
            default=Value("open"),
        ),
        output_field=models.CharField(max_length=12),
        db_persist=True,
        choices=Status.choices,
    )

    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(default=timezone.now, editable=False)
    deleted_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects = TaskManager()
    with_deleted = models.Manager()

    class Meta:
        verbose_name = _("task")
        ordering = ["-updated_at", "-id"]
        indexes = [
            models.Index(fields=["-updated_at", "-id"], condition=Q(deleted_at=None), name="task_recent"),
            models.Index(fields=["status", "-updated_at", "-id"], condition=Q(deleted_at=None), name="task_by_status"),
            models.Index(fields=["resolution", "-updated_at", "-id"], condition=Q(deleted_at=None), name="task_open"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("task", args=[self.pk])

    @property
    def linked_repositories(self) -> list[Repository]:
        """In the order of linking: the first is the task's main repository."""
        return [link.repository for link in self.repository_links.all()]

    @property
    def repository_ids(self) -> list[int]:
        return [link.repository_id for link in self.repository_links.all()]

    def facts_for(self, status: str) -> dict[str, Any]:
        """What to store so that `status` follows."""
        if status in CLOSED:
            return {"resolution": status}
        if status == Status.BLOCKED:
            return {"resolution": "", "held": True}
        now = timezone.now()
        return {
            "resolution": "",
            "held": False,
            "submitted_at": (self.submitted_at or now) if status == Status.IN_REVIEW else None,
            "started_at": None if status == Status.OPEN else self.started_at or now,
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
