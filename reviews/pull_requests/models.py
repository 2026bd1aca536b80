from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from agents.runs.models import Run
from agents.worktrees.models import Worktree
from items.models import Item
from reviews.landing.models import Landing, LandingPart
from tasks.models import Task


class TaskPullRequestQuerySet(models.QuerySet["TaskPullRequest"]):
    def live(self) -> Self:
        """Leave out those that were unlinked or removed, and those of deleted tasks."""
        link = {"item__associations__task": models.F("task"), "item__associations__removed_at": None}
        return self.filter(**link, item__removed_at=None, task__deleted_at=None)

    def open(self) -> Self:
        """Keep the open ones. One that was just opened has no state until it is fetched."""
        return self.live().filter(item__state__in=["OPEN", ""])

    def whole(self) -> Self:
        return self.select_related("task", "item", "worktree__repository").defer("item__sync")


class TaskPullRequest(models.Model):
    """A pull request that holds the work of a task's worktree. It is followed until it is merged."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="pull_requests", db_index=False)
    worktree = models.ForeignKey(Worktree, models.CASCADE, related_name="pull_requests")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    # How often the agent was asked to mend its CI with no person's word, and that turn, until its fix is pushed.
    ci_fixes = models.PositiveSmallIntegerField(default=0)
    fix = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    # When its merge was dealt with.
    concluded_at = models.DateTimeField(null=True, blank=True)

    objects = TaskPullRequestQuerySet.as_manager()

    class Meta:
        verbose_name = _("pull request of a task")
        verbose_name_plural = _("pull requests of tasks")
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["task", "item"], name="one_row_per_pull_request")]

    def __str__(self) -> str:
        return self.item.external_id

    def row(self) -> TaskPullRequestQuerySet:
        return TaskPullRequest.objects.filter(pk=self.pk)

    def last_push(self) -> LandingPart | None:
        pushes = self.worktree.landing_parts.filter(pull_request=self.item_id)
        return pushes.select_related("checkpoint", "worktree__repository").last()


class Alert(models.Model):
    """Something about a pull request that waits for a person. The row goes once that no longer holds."""

    class Kind(models.TextChoices):
        FAILED_CI = "failed_ci", _("Failed CI")
        FEEDBACK = "pull_request_feedback", _("Reviews of your pull requests")
        CONFLICT = "pull_request_conflict", _("Pull requests that conflict")
        CLOSED = "pull_request_closed", _("Pull requests closed without a merge")
        READY = "ready_to_merge", _("Ready to merge")

    pull_request = models.ForeignKey(TaskPullRequest, models.CASCADE, related_name="alerts", db_index=False)
    kind = models.CharField(max_length=30, choices=Kind)
    # The commit or the comment that it is about. Another makes a new row, which no dismissal hides.
    key = models.CharField(max_length=100)
    reason = models.TextField()
    # Why Agentic did not deal with it by itself, although the repository lets it.
    obstacle = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("alert about a pull request")
        verbose_name_plural = _("alerts about pull requests")
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["pull_request", "kind"], name="one_alert_per_kind")]

    def __str__(self) -> str:
        return f"{self.reason} {self.obstacle}".strip()


def has_pull_request(field: str = "task") -> Exists:
    return Exists(TaskPullRequest.objects.open().filter(task=OuterRef(field)))


def is_with_reviewers(field: str = "task") -> Q:
    """Match rows whose task has an open pull request with all of its agent's work, or with a fix on its way there."""
    turns = Run.objects.chats().filter(task=OuterRef("task"), changed_count__gt=0, ended_at__gt=OuterRef("created_at"))
    pushes = Landing.objects.filter(task=OuterRef(field), parts__pull_request__isnull=False)
    is_mending = Exists(TaskPullRequest.objects.open().filter(task=OuterRef(field), fix__isnull=False))
    return Q(has_pull_request(field), Exists(pushes.filter(~Exists(turns)))) | Q(is_mending)
