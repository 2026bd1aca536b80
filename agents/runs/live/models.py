from typing import Self, TypedDict

from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.acp.policy import Policy
from agents.job_queue.models import Job, JobQuerySet
from agents.runs.models import Run
from agents.runs.sessions.models import Session


class BackgroundCommand(TypedDict):
    pid: int
    # Seconds since 1970. With the pid, it tells the process from a later one.
    started_at: float
    command: str


class LiveAgentQuerySet(JobQuerySet["LiveAgent"]):
    def idle(self) -> Self:
        return self.running().exclude(idle_since=None)

    def with_commands(self) -> Self:
        return self.filter(~models.Q(commands=[]) | models.Q(is_waiting=True))

    def in_folder(self, path: str) -> Self:
        """Keep the agents that can write there: in a task with several repositories, each can write in all."""
        beside = models.Q(session__task__worktrees__path=path, session__task__worktrees__is_side=False)
        beside &= models.Q(session__worktree__is_side=False)
        return self.filter(pk__in=LiveAgent.objects.filter(models.Q(session__checkout=path) | beside))


class LiveAgent(Job):
    """The process of a session's agent. Its row lasts as long as it does.

    It keeps a heartbeat only between turns. During one, its run's lease stands for both.
    """

    session = models.OneToOneField(Session, models.CASCADE, related_name="live_agent")
    # The turn that it plays, or played last. Its token has that run's rights while the run lasts, and else none.
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="live_agents")
    permissions = models.CharField(max_length=10, choices=Policy)
    idle_since = models.DateTimeField(null=True, blank=True)
    memory = models.PositiveIntegerField(default=0, help_text=_("In MiB."))
    commands = models.JSONField(default=list, blank=True)
    # It has been told that it will hear when a background command ends, and goes on then.
    is_waiting = models.BooleanField(default=False)

    objects = LiveAgentQuerySet.as_manager()

    class Meta:
        verbose_name = _("live agent")
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.session.harness.name if self.session.harness else str(_("The agent"))

    @property
    def task_id(self) -> int | None:  # type: ignore[override]
        return self.session.task_id

    @property
    def doorbell(self) -> str:
        return f"agent-{self.pk}"

    @property
    def command_names(self) -> str:
        return ", ".join(f"“{each['command'][:80]}”" for each in self.commands)

    @property
    def state(self) -> str:
        if self.interrupt:
            return "stopping"
        if self.idle_since:
            return "waiting" if self.is_waiting else "idle"
        return "working" if self.run_id else "starting"
