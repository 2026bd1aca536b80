from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from django.core.validators import MaxLengthValidator
from django.db import models
from django.utils import timezone
from django.utils.timesince import timesince
from django.utils.translation import gettext_lazy as _

from agents.options import EDITOR_URL_TEMPLATE
from agents.sandbox.allowances import validate_allowances
from agents.sandbox.choice import validate_sandbox
from tasks.models import Repository, Task

if TYPE_CHECKING:
    from agents.runs.models import Run


class Recipe(models.Model):
    """What makes a new worktree of a repository ready to work in."""

    repository = models.OneToOneField(Repository, models.CASCADE, primary_key=True, related_name="recipe")
    # Patterns as in .gitignore, one a line.
    copy_files = models.TextField(blank=True, validators=[MaxLengthValidator(20_000)])
    setup = models.TextField(blank=True, validators=[MaxLengthValidator(20_000)])
    teardown = models.TextField(blank=True, validators=[MaxLengthValidator(20_000)])
    dev_server = models.TextField(blank=True, validators=[MaxLengthValidator(20_000)])
    sandbox = models.CharField(max_length=4096, blank=True, validators=[validate_sandbox])
    # What its sandboxes may also reach, one a line.
    allowances = models.TextField(blank=True, validators=[MaxLengthValidator(100_000), validate_allowances])
    # Its setup and checks passed in the default sandbox when it was last prepared, so its agents get that too.
    is_sandbox_proved = models.BooleanField(default=False, editable=False)

    class Meta:
        verbose_name = _("worktree recipe")

    def __str__(self) -> str:
        return str(self.repository)

    @classmethod
    def of(cls, repository: Repository) -> "Recipe":
        return cls.objects.filter(repository=repository).first() or cls(repository=repository)


class WorktreeQuerySet(models.QuerySet["Worktree"]):
    def active(self) -> Self:
        return self.filter(removed_at=None)


class Worktree(models.Model):
    task = models.ForeignKey(Task, models.PROTECT, related_name="worktrees")
    repository = models.ForeignKey(Repository, models.PROTECT, related_name="worktrees")
    branch = models.CharField(max_length=255)
    base = models.CharField(max_length=255, blank=True)
    # A pull request has merged the branch up to this commit, and `merged_as` is the base's commit that holds that.
    merged_up_to = models.CharField(max_length=64, blank=True)
    merged_as = models.CharField(max_length=64, blank=True)
    path = models.CharField(max_length=4096)
    port = models.PositiveIntegerField()
    # A parallel branch of a workflow works in it. It is never the task's own.
    is_side = models.BooleanField(default=False)
    # A stranger's code. Nothing is copied into it or run in it, and an agent there may only read.
    is_untrusted = models.BooleanField(default=False)
    # Until its setup has passed or was skipped, no agent works in it.
    needs_setup = models.BooleanField(default=False)
    # The digest of each lockfile and manifest when its setup last passed, by path. None until one has.
    setup_inputs = models.JSONField(null=True, blank=True)
    # When its first setup passed. Ignored files that have changed since are stray.
    untouched_at = models.DateTimeField(null=True, blank=True)
    # What its setup left may be out of date, as a build is. Checks then need a new setup.
    needs_clean_copy = models.BooleanField(default=False)
    # Its copy on another host has ignored files that its setup did not make.
    has_strays_elsewhere = models.BooleanField(default=False)
    # What went wrong while it was made, and did not stop that.
    warning = models.TextField(blank=True)
    # Where its agents and checks last ran. Another host than the home has a copy of it.
    host = models.CharField(max_length=255, blank=True)
    # True with submodules or Git LFS files, which a copy on another host would lack.
    stays_home = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    removed_at = models.DateTimeField(null=True, blank=True)
    # Restoring the task brings such a worktree back too.
    removed_with_task = models.BooleanField(default=False)
    # Where its folder went on removal, until the trash is emptied.
    trash_path = models.CharField(max_length=4096, blank=True)

    objects = WorktreeQuerySet.as_manager()

    class Meta:
        verbose_name = _("worktree")
        ordering = [models.F("removed_at").desc(nulls_first=True), "is_side", "-id"]
        constraints = [
            models.UniqueConstraint(fields=["path"], condition=models.Q(removed_at=None), name="one_worktree_per_path")
        ]

    def __str__(self) -> str:
        return self.branch

    @property
    def status(self) -> str:
        return "removed" if self.removed_at else "active"

    @property
    def editor_url(self) -> str:
        return "" if self.removed_at else EDITOR_URL_TEMPLATE.get().replace("{path}", quote(self.path))


class StackBase(models.Model):
    """A throwaway commit with the base branch and the unlanded work of other tasks, for a worktree to build on.

    It is stored before the worktree moves, and counts while the worktree's branch has the commit. So a kill,
    a restored checkpoint and an agent's own merge all leave the rows true.
    """

    worktree = models.ForeignKey(Worktree, models.CASCADE, related_name="stack_bases")
    commit = models.CharField(max_length=64)
    # The tree of each task whose work it holds, by the task's id. Empty for the last, which leads back to the base.
    trees = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("base of a stacked worktree")
        verbose_name_plural = _("bases of stacked worktrees")
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.commit[:8]

    @property
    def task_ids(self) -> list[int]:
        return sorted(map(int, self.trees))


def was_stacked(field: str = "pk") -> models.Exists:
    """Match rows whose task has a worktree that is stacked, or once was."""
    return models.Exists(StackBase.objects.filter(worktree__task=models.OuterRef(field), worktree__removed_at=None))


class BaseFetch(models.Model):
    """How the last fetch of a base branch went."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+", db_index=False)
    branch = models.CharField(max_length=255)
    remote = models.CharField(max_length=255)
    tried_at = models.DateTimeField(default=timezone.now)
    # When a fetch last succeeded.
    fetched_at = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)

    class Meta:
        verbose_name = _("fetch of a base")
        verbose_name_plural = _("fetches of bases")
        ordering = ["-tried_at"]
        constraints = [models.UniqueConstraint(fields=["repository", "branch"], name="one_fetch_per_base")]

    def __str__(self) -> str:
        return f"{self.remote}/{self.branch}"

    @property
    def staleness(self) -> str:
        """A sentence on how old our view of the remote is, or "" if the last fetch succeeded."""
        if not self.error:
            return ""
        if self.fetched_at:
            words = _("%(name)s could not be fetched, so this is as it was %(age)s ago: %(cause)s")
        else:
            words = _("%(name)s could not be fetched, so this is as you last fetched it: %(cause)s")
        age = timesince(self.fetched_at, depth=1) if self.fetched_at else ""
        return words % {"name": self, "age": age, "cause": self.error.rstrip(".") + "."}


class Checkpoint(models.Model):
    """A checkout's HEAD, index and untracked files, as a commit that `ref` keeps in Agentic's own store."""

    class Reason(models.TextChoices):
        BEFORE_TURN = "before_turn", _("Before a turn")
        AFTER_TURN = "after_turn", _("After a turn")
        BEFORE_RESTORE = "before_restore", _("Before a restore")
        BEFORE_EDIT = "before_edit", _("Before your edit")
        BEFORE_LANDING = "before_landing", _("Before landing")
        BEFORE_SYNC = "before_sync", _("Before an update from the base")
        BEFORE_COMMAND = "before_command", _("Before an agent’s own command")
        BEFORE_JOIN = "before_join", _("Before a join")
        BEFORE_ARRIVAL = "before_arrival", _("Before work from another host")
        LEFT_ON_HOST = "left_on_host", _("Left on another host")
        REMOVAL = "removal", _("Before removal")

    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="checkpoints")
    # None where an agent worked in a scratch folder, or was told to work in the user's own checkout.
    worktree = models.ForeignKey(Worktree, models.CASCADE, null=True, blank=True, related_name="checkpoints")
    path = models.CharField(max_length=4096, db_index=True)
    reason = models.CharField(max_length=20, choices=Reason)
    commit = models.CharField(max_length=64)
    # The branch that was checked out; blank for a detached HEAD.
    branch = models.CharField(max_length=255, blank=True)
    # The digest of the list of its ignored and big files, which are not in the commit.
    extras = models.CharField(max_length=64, blank=True)
    # The names of the files that were too big to save.
    left_out = models.JSONField(default=list, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("checkpoint")
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.get_reason_display()} ({self.commit[:8]})"

    @property
    def ref(self) -> str:
        return f"refs/agentic/checkpoints/{self.commit}"

    @property
    def turns(self) -> list["Run"]:
        """The runs that the checkpoint was taken for."""
        return [*self.runs_before.all(), *self.runs_after.all()]
