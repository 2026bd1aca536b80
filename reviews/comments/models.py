from django.core.validators import MaxLengthValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.runs.models import Run
from agents.worktrees.models import Worktree
from items.models import Item
from tasks.models import Check, Task
from tasks.models.hideable import Hideable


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
