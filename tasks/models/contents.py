"""A task's checks, comments and dependencies. Removed checks and comments are only hidden."""

from typing import Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MaxValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from tasks.lib.provenance import Actor
from tasks.models.hideable import Hideable
from tasks.models.repository import Repository
from tasks.models.task import Task
from tasks.models.timeline import Attributed

MAX_PATHS, MAX_RETRIES = 50, 5


def validate_paths(paths: object) -> None:
    if not isinstance(paths, list) or len(paths) > MAX_PATHS or not all(isinstance(each, str) for each in paths):
        raise ValidationError(_("Give a list of at most 50 patterns."))
    for path in (each.removeprefix("!") for each in paths):
        if not path or len(path) > 500 or not path.isprintable() or path[0] in "/:" or ".." in path.split("/"):
            cause = _("“%(path)s” is no path inside the repository; write one such as web/ or *.py.")
            raise ValidationError(cause % {"path": path[:100]})


class Check(Attributed, Hideable):
    """A criterion, a deliverable or a fix that a task must meet."""

    class Kind(models.TextChoices):
        CRITERION = "criterion", _("Criterion")
        DELIVERABLE = "deliverable", _("Deliverable")
        FIX = "fix", _("Fix")

    class How(models.TextChoices):
        FLAKY = "flaky", _("Flaky")
        SKIPPED = "skipped", _("Not needed")

    task = models.ForeignKey(Task, models.CASCADE, related_name="checks")
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.CRITERION)
    text = models.CharField(max_length=2000)
    # A check with a command is not ticked: it is met by a passing run on the worktree's present content.
    command = models.TextField(blank=True, validators=[MaxLengthValidator(10_000)])
    # Whose worktree the command runs in. None is the task's main repository.
    repository = models.ForeignKey(Repository, models.CASCADE, null=True, blank=True, related_name="+")
    # The check is one of that repository's default checks.
    is_default = models.BooleanField(default=False)
    # With paths, the command runs only for work that changes a file which they match.
    paths = models.JSONField(default=list, blank=True, validators=[validate_paths])
    # How many more times a failing command is run.
    retries = models.PositiveSmallIntegerField(default=0, validators=[MaxValueValidator(MAX_RETRIES)])
    met_at = models.DateTimeField(null=True, blank=True)
    # How the command met the check, if not by passing at once. This means nothing while the check is unmet.
    met_how = models.CharField(max_length=10, choices=How, blank=True)
    met_by = models.CharField(max_length=10, choices=Actor, blank=True)
    evidence = models.TextField(blank=True, validators=[MaxLengthValidator(20_000)])

    class Meta:
        verbose_name = _("check")
        ordering = ["id"]
        indexes = [models.Index(fields=["met_at"], condition=~models.Q(command=""), name="check_by_command")]

    def __str__(self) -> str:
        return self.text

    @property
    def met(self) -> bool:
        return self.met_at is not None

    @property
    def is_flaky(self) -> bool:
        return self.met and bool(self.command) and self.met_how == self.How.FLAKY

    @property
    def is_skipped(self) -> bool:
        return self.met and bool(self.command) and self.met_how == self.How.SKIPPED

    def forget_run(self) -> None:
        """Unset the pass of a copied or restored check, since nobody knows if its command still passes."""
        if self.command:
            self.met_at, self.met_by, self.evidence = None, "", ""


class Comment(Attributed, Hideable):
    task = models.ForeignKey(Task, models.CASCADE, related_name="comments")
    text = models.TextField(validators=[MaxLengthValidator(50_000)])
    edited_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("comment")
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        return self.text[:80]


class DependencyQuerySet(models.QuerySet["Dependency"]):
    def live(self) -> Self:
        """Leave out the links of deleted tasks, which are kept only for when those come back."""
        return self.filter(before__deleted_at=None, after__deleted_at=None)

    def blocking(self) -> Self:
        """Return the links that still hold a task back, since the task before it is open."""
        return self.live().filter(before__resolution="")


class Dependency(Attributed):
    """A link between two tasks: `after` is blocked until `before` is closed."""

    before = models.ForeignKey(Task, models.CASCADE, related_name="links_onward", db_index=False)
    after = models.ForeignKey(Task, models.CASCADE, related_name="links_back")
    reason = models.CharField(max_length=1000, blank=True)

    objects = DependencyQuerySet.as_manager()

    class Meta:
        verbose_name = _("dependency")
        verbose_name_plural = _("dependencies")
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["before", "after"], name="one_link_per_pair"),
            models.CheckConstraint(condition=~models.Q(before=models.F("after")), name="no_link_to_itself"),
        ]

    def __str__(self) -> str:
        return f"#{self.before_id} → #{self.after_id}"
