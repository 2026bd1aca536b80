import os
import shlex
from decimal import Decimal
from functools import cached_property

from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.acp.policy import CHOOSABLE_POLICIES
from agents.harnesses.default_models import read_default_model
from agents.harnesses.profiles import Profile, profile_for
from agents.job_queue.models import harnesses_elsewhere
from agents.models.harness import validate_arguments, validate_variables
from agents.sandbox.choice import validate_paths, validate_sandbox
from agents.toolchains.programs import find_program
from tasks.lib.options import remembered
from tasks.models import Task


class Harness(models.Model):
    """A program that speaks ACP on its standard input and output."""

    id = models.SlugField(primary_key=True)
    name = models.CharField(max_length=100)
    description = models.CharField(max_length=500, blank=True)
    command = models.CharField(max_length=4096)
    args = models.JSONField(default=list, blank=True, validators=[validate_arguments])
    env = models.JSONField(default=dict, blank=True, validators=[validate_variables])
    permissions = models.CharField(max_length=10, choices=CHOOSABLE_POLICIES, blank=True)
    sandbox = models.CharField(max_length=4096, blank=True, validators=[validate_sandbox])
    # What it may write in a sandbox, besides what Agentic knows of the program.
    state_paths = models.CharField(max_length=4096, blank=True, validators=[validate_paths])
    model = models.CharField(max_length=200, blank=True)
    # Blank for what Agentic knows of the program.
    default_model_source = models.CharField(max_length=4096, blank=True)
    resume_command = models.CharField(max_length=4096, blank=True)
    is_default = models.BooleanField(default=False)
    # The order in lists, and of preference while none is marked as the default.
    position = models.PositiveIntegerField(default=100, editable=False)

    # The `models`, `modes` and `commands` that it offered when last asked, or the `error` that it gave.
    offers = models.JSONField(default=dict, blank=True, editable=False)
    asked_at = models.DateTimeField(null=True, blank=True, editable=False)
    # Its provider set a limit, and no run of it starts before this.
    held_until = models.DateTimeField(null=True, blank=True, editable=False)
    held_because = models.CharField(max_length=500, blank=True, editable=False)

    class Meta:
        verbose_name = _("harness")
        verbose_name_plural = _("harnesses")
        ordering = ["position", "id"]
        constraints = [
            models.UniqueConstraint(fields=["is_default"], condition=models.Q(is_default=True), name="one_default")
        ]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def program(self) -> str | None:
        """Where the command is installed, if it is."""
        return find_program(os.path.expanduser(self.command), self.env.get("PATH"))

    @property
    def is_available(self) -> bool:
        """Whether the agent is installed here or on another host."""
        return bool(self.program) or self.pk in remembered(harnesses_elsewhere)

    @property
    def profile(self) -> Profile:
        return profile_for([self.command, *self.args])

    @property
    def is_held(self) -> bool:
        return bool(self.held_until and self.held_until > timezone.now())

    @cached_property
    def default_model(self) -> str:
        """What the agent uses when we pick nothing."""
        sources = [self.default_model_source] if self.default_model_source else self.profile.model_sources
        return read_default_model(sources, {**os.environ, **self.env}) or self.offers.get("model", "")

    @property
    def command_line(self) -> str:
        return shlex.join([self.command, *self.args])

    @property
    def why_missing(self) -> str:
        names = {"name": self.name, "command": self.command, "install": self.profile.install}
        if self.profile.install:
            return _("%(name)s is not installed (no “%(command)s” on the PATH); install it with: %(install)s") % names
        if " " in self.command:
            return _("The program “%(command)s” was not found; give its arguments apart from it (--arg).") % names
        return _("The program “%(command)s” was not found; install it, or correct %(name)s in Settings.") % names


class Assignment(models.Model):
    """A task's own harness and budget."""

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="assignment")
    harness = models.ForeignKey(Harness, models.SET_NULL, null=True, blank=True)
    # In US dollars, for all of the task's runs together.
    budget = models.DecimalField(
        max_digits=10, decimal_places=2, null=True, blank=True, validators=[MinValueValidator(Decimal("0.01"))]
    )
    # What answering its gate adds: the budget as the person last set it.
    budget_step = models.DecimalField(max_digits=10, decimal_places=2, null=True, editable=False)

    class Meta:
        verbose_name = _("task assignment")

    def __str__(self) -> str:
        return f"{self.task_id} → {self.harness_id}"
