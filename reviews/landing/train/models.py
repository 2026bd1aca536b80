from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.job_queue.models import JobQuerySet
from agents.worktrees.commits import some_of
from agents.worktrees.models import Worktree
from reviews.landing.models import Landing
from reviews.verification.models import Procedure

# What a check reaches outside its folder cannot be compared, so a result does not count for ever.
COUNTS_FOR = timedelta(hours=24)


class TrialQuerySet(JobQuerySet["Trial"]):
    def counting(self, key: str, landing: Landing | None = None) -> Self:
        """Return the trials that tell of a combination. To land again after a failure is to ask for a new run."""
        trials = self.filter(key=key, interrupt="").exclude(status=Trial.Status.CANCELLED)
        trials = trials.filter(Q(ended_at=None) | Q(ended_at__gt=timezone.now() - COUNTS_FOR))
        return trials.exclude(status=Trial.Status.FAILED, ended_at__lt=landing.created_at) if landing else trials


class Trial(Procedure):
    """A task's checks, run before its turn on the files that its landing is expected to have."""

    worktree = models.ForeignKey(Worktree, models.CASCADE, related_name="trials")
    # The base branch's commit, and the ids of the tasks whose work is expected on top of that by then.
    tip = models.CharField(max_length=64)
    ahead = models.JSONField(default=list, blank=True)
    # Git trees: the expected base, the task's own work, and the two combined.
    base = models.CharField(max_length=64)
    work = models.CharField(max_length=64)
    tree = models.CharField(max_length=64)
    # A digest of the trees, the checks and their environment. The result counts only where that is the same.
    key = models.CharField(max_length=64, blank=True, db_index=True)
    # A check has failed. Finding whose fault that is takes longer, and those behind it need not wait for that.
    has_failed_check = models.BooleanField(default=False)

    objects = TrialQuerySet.as_manager()

    class Meta(Procedure.Meta):
        verbose_name = _("check ahead")
        verbose_name_plural = _("checks ahead")

    def __str__(self) -> str:
        return _("Check ahead %(id)s") % {"id": self.pk}

    @property
    def is_out(self) -> bool:
        """Whether its work is not expected to land."""
        return self.has_failed_check or self.status == self.Status.FAILED

    @property
    def ahead_in_words(self) -> str:
        return some_of([f"#{pk}" for pk in reversed(self.ahead)])
