from datetime import timedelta
from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.job_queue.models import Job, JobQuerySet
from agents.sandbox.choice import NONE, name_of
from tasks.lib import provenance
from tasks.models import Gate, Repository, Task

SILENCE = timedelta(seconds=20)


class ProcessQuerySet(JobQuerySet["Process"]):
    def finite(self) -> Self:
        return self.exclude(kind__in=Process.OPEN_ENDED)

    def holding_up(self) -> Self:
        """Return those that a change to their worktree must wait for. A check that runs ahead is in a copy."""
        return self.active().finite().exclude(part_of__startswith="trial-")

    def startable(self) -> Self:
        return self.queued().exclude(gates__state=Gate.State.OPEN)

    def light(self) -> Self:
        return self.defer("log", "arguments", "env")


class Process(Job):
    """A supervised command, with a log, an exit code and Stop."""

    class Kind(models.TextChoices):
        SETUP = "setup", _("Setup")
        TEARDOWN = "teardown", _("Teardown")
        CHECK = "check", _("Check")
        SCRATCH_SETUP = "scratch_setup", _("Scratch setup")
        SCRATCH_TEARDOWN = "scratch_teardown", _("Scratch teardown")
        LANDING = "landing", _("Landing step")
        HOOK = "hook", _("Git hook")
        POST_MERGE = "post_merge", _("Post-merge hook")
        STEP = "step", _("Workflow step")
        PLAN = "plan", _("Plan command")
        TERMINAL = "terminal", _("Terminal")
        DEV = "dev", _("Dev server")
        BATCH = "batch", _("Batch run")
        SCHEDULE = "schedule", _("Scheduled command")
        UPDATE = "update", _("Agent update")

    SETUPS = (Kind.SETUP, Kind.SCRATCH_SETUP)
    # Kinds that run code that an agent may have written. So does a workflow's command step.
    ON_WORK = (*SETUPS, Kind.TEARDOWN, Kind.SCRATCH_TEARDOWN, Kind.CHECK, Kind.HOOK, Kind.POST_MERGE, Kind.DEV)
    # A person starts these for their own sake, and a rerun repeats them.
    BY_HAND = (Kind.TERMINAL, Kind.DEV, Kind.BATCH)
    # Kinds that are no step of another job.
    STANDING_ALONE = (*BY_HAND, Kind.SCHEDULE, Kind.UPDATE)
    # Kinds that go on until they are stopped, so nothing waits for them.
    OPEN_ENDED = (Kind.TERMINAL, Kind.DEV)
    # The tab of its task's page that shows each of them.
    TASK_TABS: dict[str, str] = {Kind.TERMINAL: "terminal", Kind.DEV: "preview"}

    kind = models.CharField(max_length=20, choices=Kind)
    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="processes")
    worktree = models.ForeignKey("Worktree", models.CASCADE, null=True, blank=True, related_name="processes")
    # Its template's or its schedule's name.
    label = models.CharField(max_length=200, blank=True)
    command = models.TextField()
    # With these it runs without a shell, and `command` only shows them.
    arguments = models.JSONField(default=list, blank=True)
    cwd = models.CharField(max_length=4096)
    # On top of its worktree's variables.
    env = models.JSONField(default=dict, blank=True)
    # The one that it was started in, or `none`. Blank until then, unless its job has chosen.
    sandbox = models.TextField(blank=True)
    # The job that it is a step of, such as `landing-7`.
    part_of = models.CharField(max_length=50, blank=True)
    # A person started it, or the job that it is a step of.
    is_by_person = models.BooleanField(default=provenance.is_person)
    gates = models.ManyToManyField(Gate, related_name="processes", blank=True)
    time_limit = models.PositiveIntegerField(help_text=_("In seconds; 0 means none."))
    exit_code = models.IntegerField(null=True, blank=True)
    log = models.TextField(blank=True)
    # The characters of all whole lines so far, with those that were cut out of the log.
    log_length = models.PositiveBigIntegerField(default=0)
    output_at = models.DateTimeField(null=True, blank=True)
    # Where a dev server listens, or where the web process reaches a terminal.
    port = models.PositiveIntegerField(null=True, blank=True)

    objects = ProcessQuerySet.as_manager()

    class Meta:
        verbose_name = _("process")
        verbose_name_plural = _("processes")
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"

    @property
    def is_of_recipe(self) -> bool:
        """Whether it is a worktree's setup or teardown, which is meant to be run again after a crash."""
        return self.kind in (self.Kind.SETUP, self.Kind.TEARDOWN)

    @property
    def is_in_timeline(self) -> bool:
        """Whether its start and end are events. For a step of a job, that job tells the timeline itself."""
        return self.is_of_recipe or self.kind in self.STANDING_ALONE

    @property
    def subject(self) -> str:
        """The command on one line, as an allowance names it. A hook has a fixed name, as its command varies."""
        names: dict[str, str] = {self.Kind.HOOK: "hooks", self.Kind.POST_MERGE: "post-merge"}
        return names.get(self.kind) or " ".join(self.command.split())

    @property
    def repository_id(self) -> int | None:
        """The worktree's repository. A preparation has no worktree, and names its repository by a variable."""
        if self.worktree:
            return self.worktree.repository_id
        named = Repository.objects.filter(path=self.env.get("AGENTIC_REPOSITORY", ""))
        return named.values_list("pk", flat=True).first()

    @property
    def sandbox_name(self) -> str:
        return name_of(self.sandbox)

    @property
    def has_failed_in_sandbox(self) -> bool:
        return self.status == self.Status.FAILED and self.sandbox not in ("", NONE)

    @property
    def can_rerun(self) -> bool:
        return self.kind in self.BY_HAND and not self.is_active

    @property
    def elapsed(self) -> timedelta | None:
        return (self.ended_at or timezone.now()) - self.started_at if self.started_at else None

    @property
    def has_timed_out(self) -> bool:
        return bool(self.time_limit and self.duration and self.duration.total_seconds() >= self.time_limit)

    @property
    def is_silent(self) -> bool:
        """Whether it has printed nothing for a while. Many agents print nothing before they have finished."""
        since = self.output_at or self.started_at
        is_watched = self.status == self.Status.RUNNING and self.kind not in self.OPEN_ENDED
        return bool(is_watched and since and timezone.now() - since > SILENCE)

    @property
    def preview_url(self) -> str:
        """A running dev server's address. Cookies go by host and not by port, so it has a host of its own."""
        is_up = self.kind == self.Kind.DEV and self.is_active and self.port
        return f"http://worktree-{self.worktree_id}.localhost:{self.port}/" if is_up else ""

    @property
    def stamp(self) -> str:
        """Changes whenever what a page shows of it does."""
        return f"{self.status}/{self.port}/{self.log_length}/{self.output_at}"

    @property
    def panel_url(self) -> str:
        """Where it is shown: beside its task's conversation if it has a tab there, else on its own page."""
        if not self.task_id or self.kind not in self.TASK_TABS:
            return self.get_absolute_url()
        return reverse("task", args=[self.task_id], query={"tab": self.TASK_TABS[self.kind], "process": self.pk})

    def get_absolute_url(self) -> str:
        return reverse("process", args=[self.pk])
