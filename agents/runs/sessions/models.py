from typing import Self

from django.core.validators import RegexValidator
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.harnesses.models import Harness
from agents.worktrees.models import Worktree
from tasks.models import Task

validate_session_id = RegexValidator(r"\A[^\s-]\S*\Z", _("A session id has no spaces, and does not start with “-”."))


class SessionQuerySet(models.QuerySet["Session"]):
    def listed(self) -> Self:
        return self.filter(is_hidden=False).select_related("harness")

    def reopenable(self) -> Self:
        return self.listed().exclude(external_id="")

    def chats(self) -> Self:
        """Keep the conversations that belong to no task."""
        return self.listed().filter(task=None)


class Session(models.Model):
    """A conversation with one harness, in one folder."""

    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="sessions")
    harness = models.ForeignKey(Harness, models.SET_NULL, null=True, related_name="sessions")
    worktree = models.ForeignKey(Worktree, models.SET_NULL, null=True, blank=True, related_name="sessions")
    cwd = models.CharField(max_length=4096)
    # The top of the git checkout that holds `cwd`. Without one, turns cannot be undone.
    checkout = models.CharField(max_length=4096, blank=True)
    # The harness's own id for it; blank until the agent has started.
    external_id = models.CharField(_("session id"), max_length=255, blank=True, validators=[validate_session_id])
    label = models.CharField(max_length=200, blank=True)
    is_attached = models.BooleanField(default=False)
    # It took over work that was begun in its folder, so the task's next prompt goes there too.
    keeps_folder = models.BooleanField(default=False)
    # A summary's session, or one that was removed. Its runs are kept.
    is_hidden = models.BooleanField(default=False)
    # Requests that the person allowed for the rest of the session.
    allowed = models.JSONField(default=list, blank=True)
    # The `model` and `mode` that the agent began with, to go back to after a run that picked others.
    defaults = models.JSONField(default=dict, blank=True)
    # The last running totals that the agent reported, from which each turn's share follows.
    readings = models.JSONField(default=list, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = SessionQuerySet.as_manager()

    class Meta:
        verbose_name = _("session")
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.label or self.external_id or f"#{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("task", args=[self.task_id]) if self.task_id else reverse("chat", args=[self.pk])

    @property
    def folder(self) -> str:
        """The checkout or folder that the session works in, which takes one writer at a time."""
        return self.checkout or self.cwd
