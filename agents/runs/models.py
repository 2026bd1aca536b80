from datetime import UTC, datetime
from typing import Self

from django.core.validators import MaxLengthValidator
from django.db import models
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.acp.policy import Policy
from agents.job_queue.models import Job, JobQuerySet
from agents.runs.sessions.models import Session
from agents.sandbox.choice import name_of
from items.models import Item
from tasks.lib import provenance
from tasks.models import Gate, Task

# What every provider takes, and a browser can show without running anything.
IMAGE_TYPES = {"png": "image/png", "jpg": "image/jpeg", "jpeg": "image/jpeg", "gif": "image/gif", "webp": "image/webp"}
# When a run that has not begun takes its turn: after all others. SQLite cannot index nulls as last.
NOT_YET = datetime(9000, 1, 1, tzinfo=UTC)


def place_of(run_id: int, turn_at: datetime, goes_first: bool) -> str:
    return f"{turn_at.astimezone(UTC):%Y%m%d%H%M%S%f}{not goes_first:d}{run_id:019}"


class RunQuerySet(JobQuerySet["Run"]):
    def chats(self) -> Self:
        return self.filter(kind=Run.Kind.CHAT)

    def begun(self) -> Self:
        """Leave out the prompts that were withdrawn unsent."""
        return self.exclude(status=Job.Status.CANCELLED, started_at=None)

    def writing(self) -> Self:
        return self.exclude(permissions=Policy.READ)

    def before(self, run: "Run") -> Self:
        """Keep the runs that took their turn before this one, or will."""
        is_ahead = models.Q(goes_first__gt=run.goes_first) | models.Q(goes_first=run.goes_first, pk__lt=run.pk)
        return self.filter(models.Q(turn_at__lt=run.turn_at) | models.Q(is_ahead, turn_at=run.turn_at))

    def last_sent_first(self) -> Self:
        return self.order_by("-pk")

    def with_session(self) -> Self:
        return self.select_related("session__harness")

    def with_waiting(self) -> Self:
        """Annotate `is_waiting`: the run has asked something that nobody has answered."""
        return self.annotate(is_waiting=models.Exists(Gate.objects.open().filter(runs=models.OuterRef("pk"))))

    def readable(self) -> Self:
        """Keep the runs that the caller may read. An agent reads only its own and those of its task."""
        who = provenance.current()
        return self.filter(models.Q(pk=who.run_id or 0) | models.Q(task_id=who.task_id or 0)) if who.is_agent else self


class Run(Job):
    """An agent's turn: a prompt, and the work on it."""

    class Kind(models.TextChoices):
        CHAT = "chat", _("Chat")
        REFRESH_CONTEXT = "refresh_context", _("Summary")
        SUMMARIZE_SLACK = "summarize_slack", _("Name and summary")
        RESEARCH = "research", _("Research")
        PLAN = "plan", _("Plan")
        PULL_REQUEST = "pull_request", _("Draft of a pull request")

    class Wait(models.TextChoices):
        BUDGET = "budget", _("Parked: the task’s budget is spent")
        LIMIT = "limit", _("Waiting out a rate or usage limit")
        SETUP = "setup", _("Waiting for the worktree’s setup")
        UPDATE = "update", _("Waiting for an agent’s update")
        TURN = "turn", _("Queued behind the turn before it")
        SLOT = "slot", _("Waiting for a free slot")
        HOST = "host", _("Waiting for a host that has this agent and takes work")
        WORKER = "worker", _("Queued, but no worker is running; start one with “agentic worker”")

    STEERED = "steered"
    # In place of an id, it names the run whose agent asks.
    CURRENT = "current"

    session = models.ForeignKey(Session, models.CASCADE, related_name="runs")
    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="runs")
    # For a read-only question: the item that it is about, and when its prompt was put together.
    item = models.ForeignKey(Item, models.SET_NULL, null=True, blank=True, related_name="runs")
    as_of = models.DateTimeField(default=timezone.now)
    # The workflow step that it works on, and that step's limit in seconds.
    visit = models.ForeignKey("Visit", models.SET_NULL, null=True, blank=True, related_name="runs")
    time_limit = models.PositiveIntegerField(default=0)
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.CHAT)
    # The task's view that it was sent from. The agent is told of that view's items only.
    view = models.CharField(max_length=10, choices=[("issue", _("Issue")), ("pr", _("PR"))], blank=True)
    prompt = models.TextField(validators=[MaxLengthValidator(500_000)])
    # The files, items and tasks that go with the prompt, each with `kind`, `target` and `name`.
    mentions = models.JSONField(default=list, blank=True)
    permissions = models.CharField(max_length=10, choices=Policy)
    # The one that its agent was started in, or `none`. Blank until then.
    sandbox = models.TextField(blank=True)
    # What was asked for; blank for the agent's own choice.
    model = models.CharField(max_length=200, blank=True)
    mode = models.CharField(max_length=200, blank=True)
    effort = models.CharField(max_length=200, blank=True)
    model_used = models.CharField(max_length=200, blank=True)
    gates = models.ManyToManyField(Gate, related_name="runs", blank=True)

    stop_reason = models.CharField(max_length=100, blank=True)
    # The question with which the agent ended the turn, if it asked one in words.
    question = models.TextField(blank=True)
    last_seq = models.PositiveIntegerField(default=0)
    was_briefed = models.BooleanField(default=False)
    is_indexed = models.BooleanField(default=False)
    was_prompted = models.BooleanField(default=False)
    # Why it is still queued, as the dispatcher last found.
    waiting_for = models.CharField(max_length=10, choices=Wait, blank=True)
    # The agent began this turn by itself, as when a background command ended. The prompt says why.
    is_waking = models.BooleanField(default=False)
    goes_first = models.BooleanField(default=False)
    # Runs are ordered by this and not by id, since a steering prompt overtakes those that were queued before it.
    turn_at = models.GeneratedField(
        expression=Coalesce("started_at", "ended_at", models.Value(NOT_YET)),
        output_field=models.DateTimeField(),
        db_persist=True,
    )
    # Limits waited out in a row, with no progress in between.
    limit_waits = models.PositiveIntegerField(default=0)

    before = models.ForeignKey("Checkpoint", models.SET_NULL, null=True, blank=True, related_name="runs_after")
    after = models.ForeignKey("Checkpoint", models.SET_NULL, null=True, blank=True, related_name="runs_before")
    # The first of the files that differ between the two, each with `path`, `change`, `added` and `removed`.
    changed_files = models.JSONField(default=list, blank=True)
    changed_count = models.PositiveIntegerField(default=0)
    # When restores undid its changes and brought them back, by turns.
    undo_times = models.JSONField(default=list, blank=True)
    # The restores between it and the next turn, each with `at`, `undo_id`, and how many `undone` and `brought_back`.
    restores = models.JSONField(default=list, blank=True)

    # Null is unknown. Cached tokens are part of the input.
    input_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    cached_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    output_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    cost = models.DecimalField(max_digits=14, decimal_places=6, null=True, blank=True)
    # Some of the cost is ours, from tokens and a price list, and not the agent's.
    is_cost_estimated = models.BooleanField(default=False)
    # The tokens that the cost leaves out, since no price is known for them.
    unpriced_tokens = models.PositiveBigIntegerField(default=0)
    # An attempt was cut off before the agent had reported what it used.
    is_usage_partial = models.BooleanField(default=False)
    context_used = models.PositiveBigIntegerField(null=True, blank=True)
    context_size = models.PositiveBigIntegerField(null=True, blank=True)

    objects = RunQuerySet.as_manager()

    # On another host: the worktree's path at the home, with that of its copy.
    moved_paths: dict[str, str] = {}

    # Set by the queries that ask for them.
    is_waiting: bool
    open_gates: list[Gate]

    class Meta:
        verbose_name = _("run")
        ordering = ["-turn_at", "goes_first", "-id"]
        indexes = [
            models.Index(fields=["-turn_at", "goes_first", "-id"], name="run_order"),
            models.Index(fields=["started_at"], name="run_by_day"),
            models.Index(fields=["question"], name="run_by_question"),
            models.Index(fields=["kind"], condition=models.Q(is_indexed=False), name="run_to_index"),
        ]

    def __str__(self) -> str:
        return _("Run %(id)s") % {"id": self.pk}

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    def said(self, type: str) -> str:
        """Return the end of the run's messages, or of its thoughts."""
        newest = self.entries.filter(type=type).order_by("-first_seq").values_list("text", "data")[:20]
        said = ""
        for text, data in reversed(newest):
            said = f"{said.rstrip()}\n\n{text}" if said and data.get("starts_message") else said + text
        return said[-200_000:]

    @property
    def place(self) -> str:
        """A text that sorts as the runs do, the earliest first."""
        return place_of(self.pk, self.turn_at, self.goes_first)

    @property
    def is_undone(self) -> bool:
        return len(self.undo_times) % 2 == 1

    def was_undone_at(self, moment: datetime) -> bool:
        return sum(datetime.fromisoformat(each) < moment for each in self.undo_times) % 2 == 1

    @property
    def restore_marks(self) -> list[dict[str, object]]:
        return [{**each, "at": datetime.fromisoformat(each["at"])} for each in self.restores]

    @property
    def sandbox_name(self) -> str:
        return name_of(self.sandbox)

    @property
    def writes(self) -> bool:
        return self.permissions != Policy.READ

    @property
    def waiting_reason(self) -> str:
        """Why a queued run has not started, in words."""
        if self.status != self.Status.QUEUED or not self.waiting_for:
            return ""
        harness = self.session.harness
        if self.waiting_for == self.Wait.LIMIT and harness and harness.held_until:
            until = timezone.localtime(harness.held_until)
            time = f"{until:%H:%M:%S}" if until.date() == timezone.localdate() else f"{until:%Y-%m-%d %H:%M}"
            return _("Waiting until %(time)s for a rate or usage limit of %(name)s") % {"time": time, "name": harness}
        return self.get_waiting_for_display()

    @property
    def can_retry(self) -> bool:
        return self.status in (self.Status.FAILED, self.Status.CANCELLED) and self.stop_reason != self.STEERED

    @property
    def tokens(self) -> int | None:
        return None if self.input_tokens is None else self.input_tokens + (self.output_tokens or 0)


class Attachment(models.Model):
    """A file sent with a prompt."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="attachments")
    name = models.CharField(max_length=255)
    content = models.BinaryField()

    class Meta:
        verbose_name = _("attachment")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @property
    def image_type(self) -> str:
        return IMAGE_TYPES.get(self.name.rpartition(".")[2].lower(), "")


class RunEvent(models.Model):
    """Something that happened in a run. `seq` counts from 1, with no gap, across retries."""

    class Type(models.TextChoices):
        USER = "user"
        MESSAGE = "message"
        THOUGHT = "thought"
        TOOL_CALL = "tool_call"
        TOOL_UPDATE = "tool_update"
        PLAN = "plan"
        USAGE = "usage"
        PERMISSION = "permission"
        INFO = "info"
        WARNING = "warning"
        ERROR = "error"

    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    type = models.CharField(max_length=20, choices=Type)
    text = models.TextField(blank=True)
    data = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("run event")
        ordering = ["run_id", "seq"]
        constraints = [models.UniqueConstraint(fields=["run", "seq"], name="one_event_per_seq")]

    def __str__(self) -> str:
        return f"{self.run_id}/{self.seq} {self.type}"


class Entry(models.Model):
    """What a reader sees: a passage of text, or a tool call with its updates merged.

    Written with the events that it folds, so a page never has to replay a long run.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="entries", db_index=False)
    first_seq = models.PositiveIntegerField()
    last_seq = models.PositiveIntegerField()
    type = models.CharField(max_length=20, choices=RunEvent.Type)
    text = models.TextField(blank=True)
    data = models.JSONField(default=dict, blank=True)

    class Meta:
        verbose_name = _("transcript entry")
        verbose_name_plural = _("transcript entries")
        ordering = ["run_id", "first_seq"]
        constraints = [models.UniqueConstraint(fields=["run", "first_seq"], name="one_entry_per_seq")]
        indexes = [models.Index(fields=["run", "last_seq"], name="entry_changes")]

    def __str__(self) -> str:
        return f"{self.run_id}/{self.first_seq} {self.type}"
