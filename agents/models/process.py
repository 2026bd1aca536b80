from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.models.job import Job, JobQuerySet
from agents.models.worktree import Worktree
from tasks.models import Task


class ProcessQuerySet(JobQuerySet["Process"]):
    pass


class Process(Job):
    """One supervised command, with a log, an exit code and Stop."""

    class Kind(models.TextChoices):
        SETUP = "setup", _("Setup")
        TEARDOWN = "teardown", _("Teardown")
        CHECK = "check", _("Check")
        LANDING = "landing", _("Landing step")
        STEP = "step", _("Workflow step")
        PLAN = "plan", _("Plan command")

    kind = models.CharField(max_length=20, choices=Kind)
    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="processes")
    worktree = models.ForeignKey(Worktree, models.CASCADE, null=True, blank=True, related_name="processes")
    command = models.TextField()
    cwd = models.CharField(max_length=4096)
    # On top of its worktree's variables.
    env = models.JSONField(default=dict, blank=True)
    time_limit = models.PositiveIntegerField(help_text=_("In seconds."))
    exit_code = models.IntegerField(null=True, blank=True)
    log = models.TextField(blank=True)

    objects = ProcessQuerySet.as_manager()

    executor = "agents.processes.job.execute"

    class Meta:
        verbose_name = _("process")
        verbose_name_plural = _("processes")
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"

    @property
    def is_of_recipe(self) -> bool:
        """These are meant to be run again. Any other is a step of a job, which decides what follows a crash."""
        return self.kind in (self.Kind.SETUP, self.Kind.TEARDOWN)

    def get_absolute_url(self) -> str:
        return reverse("process", args=[self.pk])
