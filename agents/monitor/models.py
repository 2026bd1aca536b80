from typing import Self

from django.db import models
from django.db.models import Case, Exists, F, OuterRef, Q, Value, When
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.runs.models import Run
from agents.runs.sessions.models import Session
from tasks.lib import provenance
from tasks.models import Gate, Task


class Provider(models.TextChoices):
    CLAUDE = "claude", "Claude Code"
    CODEX = "codex", "Codex"
    PI = "pi", "pi"
    OPENCODE = "opencode", "opencode"
    GEMINI = "gemini", "Gemini"


class State(models.TextChoices):
    WORKING = "working", _("Working")
    WAITING = "waiting", _("Waiting")
    IDLE = "idle", _("Idle")


class Spent(models.Model):
    """Tokens and dollars that were used. Null is unknown, and cached tokens are part of the input."""

    input_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    cached_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    output_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    cost = models.DecimalField(max_digits=14, decimal_places=6, null=True, blank=True)

    class Meta:
        abstract = True

    @property
    def tokens(self) -> int | None:
        return None if self.input_tokens is None else self.input_tokens + (self.output_tokens or 0)


class MonitoredSessionQuerySet(models.QuerySet["MonitoredSession"]):
    def listed(self) -> Self:
        """Keep what the caller may see, each with its `state`. An agent sees only the sessions of its task."""
        who = provenance.current()
        allowed = Q(session__task=who.task_id or 0, session__is_hidden=False) if who.is_agent else Q()
        # A question of the app's own, such as a summary, only counts in the totals.
        rows = self.filter(allowed).exclude(title="").exclude(session__is_hidden=True, session__is_attached=False)
        return rows.select_related("session__task", "session__harness").with_state()

    def with_state(self) -> Self:
        """Annotate `state`, from our own runs where there are any, and else from the log."""
        runs = Run.objects.filter(session=OuterRef("session"))
        asking = Gate.objects.open().filter(runs__session=OuterRef("session"), runs__ended_at=None)
        return self.annotate(
            state=Case(
                When(session=None, then=F("log_state")),
                When(Exists(asking), then=Value(State.WAITING)),
                When(Exists(runs.active()), then=Value(State.WORKING)),
                When(Exists(runs.filter(ended_at__gte=OuterRef("active_at"))), then=Value(State.IDLE)),
                default=F("log_state"),
                output_field=models.CharField(),
            )
        )


class MonitoredSession(Spent):
    """A conversation with an agent on this machine, whoever started it, as worked out from logs and runs."""

    # Blank for a harness that is none of the five.
    provider = models.CharField(max_length=10, choices=Provider, blank=True)
    external_id = models.CharField(_("session id"), max_length=255, blank=True, db_index=True)
    folder = models.CharField(max_length=4096, blank=True)
    # The repository that the folder is a checkout or worktree of, else the folder.
    project = models.CharField(max_length=4096, blank=True)
    branch = models.CharField(max_length=255, blank=True)
    # Blank while no log of it has a prompt.
    title = models.CharField(max_length=200, blank=True)
    model = models.CharField(max_length=200, blank=True)
    # Ours, or attached to a task.
    session = models.ForeignKey(Session, models.SET_NULL, null=True, blank=True, related_name="monitored")
    # The log that holds its transcript.
    log = models.ForeignKey("SessionLog", models.SET_NULL, null=True, blank=True, related_name="+")
    log_state = models.CharField(max_length=10, choices=State, default=State.IDLE)
    # The latest calls, each with `id`, `name`, `kind`, `text` and `status`.
    tools = models.JSONField(default=list, blank=True)
    # Steps, each with `content` and `status`.
    plan = models.JSONField(default=list, blank=True)
    context_used = models.PositiveBigIntegerField(null=True, blank=True)
    context_size = models.PositiveBigIntegerField(null=True, blank=True)
    active_at = models.DateTimeField(_("last activity"), default=timezone.now)
    updated_at = models.DateTimeField(auto_now=True, db_index=True)

    objects = MonitoredSessionQuerySet.as_manager()

    # Set by `with_state`.
    state: str

    class Meta:
        verbose_name = _("monitored session")
        ordering = ["-active_at", "-id"]
        indexes = [
            models.Index(fields=["-active_at", "-id"], name="monitored_recent"),
            models.Index(fields=["log_state"], name="monitored_by_state"),
        ]

    def __str__(self) -> str:
        return self.title or self.external_id

    def get_absolute_url(self) -> str:
        return reverse("monitored", args=[self.pk])

    @property
    def task(self) -> Task | None:
        task = self.session.task if self.session and not self.session.is_hidden else None
        return None if task and task.deleted_at else task

    @property
    def agent_name(self) -> str:
        return self.get_provider_display() or str((self.session and self.session.harness) or _("Agent"))

    @property
    def is_ours(self) -> bool:
        return bool(self.session and not self.session.is_attached)

    @property
    def step_name(self) -> str:
        """Its title without the workflow's name, with which that of a workflow's session starts."""
        return self.title.partition(": ")[2] or self.title

    @property
    def steps_done(self) -> int:
        return sum(step["status"] == "completed" for step in self.plan)

    @property
    def current_step(self) -> str:
        steps = (step for status in ("in_progress", "pending") for step in self.plan if step["status"] == status)
        return next((step["content"] for step in steps), "")

    @property
    def context_percent(self) -> int | None:
        if self.context_used and self.context_size:
            return min(round(100 * self.context_used / self.context_size), 100)
        return None


class SessionLog(models.Model):
    """A log that an agent keeps, and how far it has been read. The log itself is never copied or written."""

    provider = models.CharField(max_length=10, choices=Provider)
    path = models.CharField(max_length=4096)
    # Which session, where one file holds them all.
    key = models.CharField(max_length=255, blank=True)
    monitored = models.ForeignKey(MonitoredSession, models.SET_NULL, null=True, blank=True, related_name="logs")
    # Changes whenever the log does. Blank when the log is gone.
    stamp = models.CharField(max_length=100, blank=True)
    modified_at = models.DateTimeField()
    is_pending = models.BooleanField(default=True)
    # Bytes of a file, or messages of a database, and a sample of what came before, which a rewrite changes.
    position = models.PositiveBigIntegerField(default=0)
    fingerprint = models.CharField(max_length=255, blank=True)
    digest = models.JSONField(default=dict, blank=True)
    error = models.TextField(blank=True)

    class Meta:
        verbose_name = _("session log")
        ordering = ["-modified_at", "-id"]
        constraints = [models.UniqueConstraint(fields=["path", "key"], name="one_row_per_log")]
        indexes = [
            models.Index(fields=["-modified_at", "-id"], condition=Q(is_pending=True), name="log_to_read"),
            models.Index(fields=["provider"], condition=~Q(error=""), name="log_unreadable"),
        ]

    def __str__(self) -> str:
        return f"{self.path} {self.key}".strip()


class LoggedRequest(models.Model):
    """A request to a model, as one log tells it. It outlasts the log's file, so a later copy is still known."""

    log = models.ForeignKey(SessionLog, models.CASCADE, related_name="requests")
    # A hash of what the agent calls it.
    key = models.BigIntegerField()
    day = models.DateField()
    input_tokens = models.PositiveBigIntegerField()
    cached_tokens = models.PositiveBigIntegerField()
    output_tokens = models.PositiveBigIntegerField()
    microdollars = models.PositiveBigIntegerField()
    # It counts for another log.
    is_repeat = models.BooleanField(default=False)

    class Meta:
        verbose_name = _("logged request")
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["key", "log"], name="one_row_per_request_and_log")]

    def __str__(self) -> str:
        return f"{self.log_id} {self.key:x}"


class DayUsage(Spent):
    """What a monitored session used on one local day."""

    monitored = models.ForeignKey(MonitoredSession, models.CASCADE, related_name="days")
    day = models.DateField(db_index=True)

    class Meta:
        verbose_name = _("day of a session")
        verbose_name_plural = _("days of sessions")
        ordering = ["-day", "-id"]

    def __str__(self) -> str:
        return f"{self.monitored_id} {self.day}"
