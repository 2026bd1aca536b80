from typing import Self

from django.core.validators import MaxLengthValidator
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from agents.models import Run, Worktree
from items.models import Item
from tasks.models import Check, Task
from tasks.models.hiding import Hideable


class LineComment(Hideable):
    """A remark on a line. It is a draft until its review is sent."""

    worktree = models.ForeignKey(Worktree, models.CASCADE, related_name="line_comments")
    path = models.CharField(max_length=4096)
    # The line is in this version of the file. For a removed line, that is the old one.
    blob = models.CharField(max_length=64)
    line = models.PositiveIntegerField()
    is_removed_line = models.BooleanField(default=False)
    code = models.TextField(blank=True)
    text = models.TextField(validators=[MaxLengthValidator(20_000)])
    created_at = models.DateTimeField(auto_now_add=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")
    fix = models.ForeignKey(Check, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        verbose_name = _("line comment")
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class ViewedFile(models.Model):
    worktree = models.ForeignKey(Worktree, models.CASCADE, related_name="viewed_files", db_index=False)
    path = models.CharField(max_length=4096)
    # Its mode and blob when it was marked. The mark holds while those do.
    version = models.CharField(max_length=80)

    class Meta:
        verbose_name = _("viewed file")
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["worktree", "path"], name="one_mark_per_file")]

    def __str__(self) -> str:
        return self.path


class Look(models.Model):
    """A worktree's content when its diff was last opened, and the different one before that."""

    worktree = models.OneToOneField(Worktree, models.CASCADE, primary_key=True, related_name="look")
    tree = models.CharField(max_length=64)
    earlier_tree = models.CharField(max_length=64, blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = _("look at a diff")
        verbose_name_plural = _("looks at diffs")

    def __str__(self) -> str:
        return self.tree[:8]


class Forwarded(models.Model):
    """A pull request's comment or failed CI job that has been sent to the agent."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="forwarded", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    key = models.CharField(max_length=100)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")

    class Meta:
        verbose_name = verbose_name_plural = _("forwarded feedback")
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["task", "item", "key"], name="forwarded_once")]

    def __str__(self) -> str:
        return self.key


class UnlandedWorkQuerySet(models.QuerySet["UnlandedWork"]):
    def stranded(self) -> Self:
        """Without those of a task that has been reopened, and of a worktree that a person has removed."""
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
