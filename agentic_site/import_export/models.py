from typing import Self

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from tasks.lib.errors import Refused
from tasks.models import Repository, Task
from tasks.models.timeline import Attributed


class ImportQuerySet(models.QuerySet["Import"]):
    def unfinished(self) -> Self:
        return self.filter(state__in=Import.UNFINISHED)

    def with_waiting(self) -> Self:
        """Annotate `waiting`: how many of an import's commands nobody has accepted."""
        return self.annotate(waiting=models.Count("commands")).order_by("-id")


class Import(Attributed):
    """An import of a file or folder, and what came of it."""

    class State(models.TextChoices):
        # An import that is cut off while staging is taken back. In the next two states, it is completed.
        STAGING = "staging", _("Reading")
        PUBLISHING = "publishing", _("Adding")
        UNDOING = "undoing", _("Undoing")
        PREVIEWED = "previewed", _("Preview")
        DONE = "done", _("Imported")
        FAILED = "failed", _("Failed")
        UNDONE = "undone", _("Undone")

    class Dates(models.TextChoices):
        DAY_FIRST = "dmy", _("Day first")
        MONTH_FIRST = "mdy", _("Month first")
        YEAR_FIRST = "ymd", _("Year first")

    UNFINISHED = (State.STAGING, State.PUBLISHING, State.UNDOING)

    name = models.CharField(max_length=4096)
    path = models.CharField(max_length=4096)
    tracker = models.CharField(max_length=50, blank=True)
    dry_run = models.BooleanField(default=False)
    dates = models.CharField(max_length=3, choices=Dates, blank=True)
    # What a person said of how to read it, and how it was read: the `Choices` and the `Layout` of choices.py.
    choices = models.JSONField(default=dict, blank=True)
    layout = models.JSONField(default=dict, blank=True)
    repository = models.ForeignKey(Repository, models.SET_NULL, null=True, blank=True, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.STAGING, db_index=True)
    percent = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)
    counts = models.JSONField(default=dict, blank=True)
    # What could not be mapped.
    notes = models.JSONField(default=list, blank=True)
    # The first few tasks, each with a `title`, a `status`, and any of `deadline` and `people`.
    sample = models.JSONField(default=list, blank=True)
    # Imports of the same project share this: the id of the first.
    series = models.PositiveBigIntegerField(null=True, blank=True)
    # By model, the rows that are its own: `{"from", "to"}` for a range of ids, or `{"keys"}`.
    rows = models.JSONField(default=dict, blank=True)

    objects = ImportQuerySet.as_manager()

    class Meta:
        verbose_name = _("import")
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("import", args=[self.pk])

    @property
    def is_unfinished(self) -> bool:
        return self.state in self.UNFINISHED

    def require_done(self) -> None:
        if self.state != self.State.DONE:
            raise Refused(_("Import %(id)s has added nothing, or is undone already.") % {"id": self.pk})

    def store(self, **fields: object) -> None:
        for name, value in fields.items():
            setattr(self, name, value)
        self.save(update_fields=list(fields))


class BackupFailure(models.Model):
    """Why the daily backup fails. The row is there until a backup succeeds."""

    error = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("backup failure")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.error


class Origin(models.Model):
    """A task's key in the source that it came from, by which a later import recognises it."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    brought_by = models.ForeignKey(Import, models.CASCADE, related_name="origins")
    key = models.TextField()
    title = models.TextField()
    digest = models.CharField(max_length=16)

    class Meta:
        verbose_name = _("origin")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.key


class HeldCommand(models.Model):
    """Something imported that the app would run or act on. It stays here until a person accepts it."""

    brought_by = models.ForeignKey(Import, models.CASCADE, related_name="commands")
    model = models.CharField(max_length=100)
    key = models.CharField(max_length=200)
    label = models.TextField()
    values = models.JSONField()

    class Meta:
        verbose_name = _("held command")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.label

    @property
    def text(self) -> str:
        """The values that accepting the command would store."""
        filled = {name: value for name, value in self.values.items() if value not in ("", None, [], {})}
        if list(filled) == ["command"]:
            return filled["command"]
        return "\n".join(f"{name}: {value}" for name, value in filled.items())
