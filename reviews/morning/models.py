from django.db import models
from django.utils.translation import gettext_lazy as _

from tasks.models import Task


class Approval(models.Model):
    """A person's yes to a task's work. It does nothing until it is released, and can be taken back until then."""

    class Finish(models.TextChoices):
        LAND = "land", _("Land")
        PUSH = "push", _("Land and push")
        PULL_REQUEST = "pull_request", _("Pull request")
        CLOSE = "close", _("Close with no change")

    task = models.OneToOneField(Task, models.CASCADE, related_name="approval")
    # Blank for a task that was named for landing, and not reviewed here.
    finish = models.CharField(max_length=20, choices=Finish, blank=True)
    # What was shown: each worktree's fork point and tree, by its id.
    work = models.JSONField(default=dict, blank=True)
    # The keys of the test changes that releasing accepts, and the ids of the checks that it ticks.
    accepts = models.JSONField(default=list, blank=True)
    ticks = models.JSONField(default=list, blank=True)
    # The work was another when it was last read.
    is_outdated = models.BooleanField(default=False)
    approved_at = models.DateTimeField()
    # When it was sent on to land, and why that was refused.
    released_at = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)

    class Meta:
        verbose_name = _("approval")
        ordering = ["id"]

    def __str__(self) -> str:
        return f"#{self.task_id}"
