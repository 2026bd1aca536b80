from typing import Self

from django.core.validators import MaxLengthValidator
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from agents.job_queue.models import JobQuerySet
from agents.worktrees.bases import Base
from agents.worktrees.models import Checkpoint, Worktree
from items.models import Item
from reviews.options import METHODS
from reviews.verification.models import Procedure
from tasks.models.task import is_in_flight


class LandingQuerySet(JobQuerySet["Landing"]):
    def in_line(self) -> Self:
        """Return the landings and reverts that are under way. A pull request moves no base, and need not wait."""
        return self.active().exclude(kind=Landing.Kind.PULL_REQUEST)


class Landing(Procedure):
    class Kind(models.TextChoices):
        LAND = "land", _("Landing")
        REVERT = "revert", _("Revert")
        PULL_REQUEST = "pull_request", _("Pull request")

    kind = models.CharField(max_length=20, choices=Kind, default=Kind.LAND)
    message = models.TextField(validators=[MaxLengthValidator(10_000)])
    # A landing or a revert that moves the branch on the remote, and the local one after it.
    pushes = models.BooleanField(default=False)
    # What was asked of a pull request: see `PullRequestFields`.
    request = models.JSONField(default=dict, blank=True)
    reverts = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="reversals")

    objects = LandingQuerySet.as_manager()

    class Meta(Procedure.Meta):
        verbose_name = _("landing")

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"

    @property
    def is_fixable(self) -> bool:
        return self.kind != self.Kind.REVERT and (
            super().is_fixable or any(part.conflicts for part in self.parts.all())
        )

    @property
    def where_landed(self) -> str:
        if self.kind == self.Kind.PULL_REQUEST:
            urls = ", ".join(self.parts.exclude(pull_request=None).values_list("pull_request__url", flat=True))
            return f"{_('Pushed to %(where)s.') % {'where': urls}} {self.notice}".strip()
        where = ", ".join(f"{part.branch} {part.result[:8]}" for part in self.parts.filter(is_landed=True))
        landed = _("Landed on %(where)s, and pushed.") if self.pushes else _("Landed on %(where)s.")
        return f"{landed % {'where': where}} {self.notice}".strip()


def is_landing(field: str = "task") -> models.Exists:
    """Match rows whose task has a landing, a revert or the opening of a pull request under way."""
    return models.Exists(Landing.objects.active().filter(task=models.OuterRef(field)))


class LandingPart(models.Model):
    """A landing's part in one repository."""

    landing = models.ForeignKey(Landing, models.CASCADE, related_name="parts")
    worktree = models.ForeignKey(Worktree, models.CASCADE, related_name="landing_parts")
    # The work as it was approved.
    checkpoint = models.ForeignKey(Checkpoint, models.PROTECT, null=True, blank=True, related_name="+")
    branch = models.CharField(max_length=255)
    method = models.CharField(max_length=10, choices=METHODS)
    # The branch's tip before and after. `result` is stored once the checks have passed, before the branch is moved.
    # For a pull request, they are where the work left its base, and the commit that was pushed.
    base = models.CharField(max_length=64, blank=True)
    result = models.CharField(max_length=64, blank=True)
    # Where the local branch was. It is behind `base` when the remote had newer commits.
    local_base = models.CharField(max_length=64, blank=True)
    is_landed = models.BooleanField(default=False)
    # The task's worktree has yet to follow the landing, or to get reverted work back.
    is_worktree_behind = models.BooleanField(default=False, db_index=True)
    conflicts = models.JSONField(default=list, blank=True)
    pull_request = models.ForeignKey(Item, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        db_table = "reviews_leg"
        verbose_name = _("part of a landing")
        verbose_name_plural = _("parts of landings")
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.landing_id} → {self.branch}"

    @property
    def store(self) -> str:
        """The path of the user's own checkout."""
        return self.worktree.repository.path

    def present_base(self) -> Base:
        return Base.named(self.worktree.repository, self.branch)


class WorkSummaryQuerySet(models.QuerySet["WorkSummary"]):
    def current(self) -> Self:
        """Leave out those of worktrees that Agentic has changed since. It takes a checkpoint with each change."""
        later = Checkpoint.objects.filter(
            worktree=models.OuterRef("worktree"), created_at__gt=models.OuterRef("read_at")
        )
        return self.filter(~models.Exists(later))

    def of_open_work(self) -> Self:
        return self.current().filter(is_in_flight("worktree__task"), worktree__removed_at=None)


class WorkSummary(models.Model):
    """What git last said of an open task's worktree: the size of its change, and how it stands against its base."""

    worktree = models.OneToOneField(Worktree, models.CASCADE, primary_key=True, related_name="summary")
    # Null if git cannot tell.
    files = models.PositiveIntegerField(null=True, blank=True)
    added = models.PositiveIntegerField(default=0)
    removed = models.PositiveIntegerField(default=0)
    base = models.TextField(blank=True)
    behind = models.PositiveIntegerField(default=0)
    # The first few files that conflict with the base, in words.
    conflicts = models.TextField(blank=True)
    read_at = models.DateTimeField()

    objects = WorkSummaryQuerySet.as_manager()

    class Meta:
        verbose_name = _("summary of a worktree")
        verbose_name_plural = _("summaries of worktrees")
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"+{self.added} −{self.removed}"

    @property
    def facts(self) -> tuple[object, ...]:
        return self.files, self.added, self.removed, bool(self.behind), self.conflicts


def may_have_changes(field: str = "task") -> Q:
    """Match rows whose task has a worktree that is not known to be the same as its base."""
    is_same = models.Exists(WorkSummary.objects.current().filter(worktree=models.OuterRef("pk"), files=0))
    return Q(models.Exists(Worktree.objects.active().filter(~is_same, task=models.OuterRef(field), is_side=False)))


class UnlandedWorkQuerySet(models.QuerySet["UnlandedWork"]):
    def stranded(self) -> Self:
        """Leave out the work of tasks that were reopened, and of worktrees that a person has removed."""
        of_closed_task = Q(worktree__removed_at=None) & ~Q(worktree__task__resolution="")
        return self.filter(of_closed_task | Q(is_reverted=True), worktree__task__deleted_at=None)


class UnlandedWork(models.Model):
    """What git last said of a worktree whose work is neither on its base nor in an open task's diff."""

    worktree = models.OneToOneField(Worktree, models.CASCADE, related_name="unlanded_work")
    tree = models.CharField(max_length=64, blank=True)
    # The first few, in words.
    paths = models.TextField(blank=True)
    # Its landing was reverted, and the worktree could not be given the work back.
    is_reverted = models.BooleanField(default=False)
    # Why git cannot tell.
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = UnlandedWorkQuerySet.as_manager()

    class Meta:
        verbose_name = verbose_name_plural = _("unlanded work")
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.paths or self.error or str(self.worktree_id)

    @property
    def reason(self) -> str:
        if self.error:
            words = _("%(branch)s may have work that has not landed. %(cause)s")
        elif not self.is_reverted:
            words = _("%(branch)s has work that has not landed: %(paths)s.")
        elif self.worktree.removed_at:
            words = _("Its landing was reverted, and the work is in the removed worktree %(branch)s.")
        else:
            words = _("Its landing was reverted, and the work is not back in %(branch)s yet. Land says why.")
        return words % {"branch": self.worktree, "paths": self.paths, "cause": self.error}
