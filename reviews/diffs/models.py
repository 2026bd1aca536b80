from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.worktrees.models import Worktree


class ViewedFile(models.Model):
    worktree = models.ForeignKey(Worktree, models.CASCADE, related_name="viewed_files", db_index=False)
    path = models.CharField(max_length=4096)
    # Its mode and blob when it was marked. The mark holds while those do.
    version = models.CharField(max_length=80)

    class Meta:
        verbose_name = _("viewed file")
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["worktree", "path"], name="one_mark_per_file")]

    def __str__(self) -> str:
        return self.path


class DiffView(models.Model):
    """A worktree's content when its diff was last opened, and the different one before that."""

    worktree = models.OneToOneField(Worktree, models.CASCADE, primary_key=True, related_name="diff_view")
    tree = models.CharField(max_length=64)
    earlier_tree = models.CharField(max_length=64, blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        db_table = "reviews_look"
        verbose_name = _("look at a diff")
        verbose_name_plural = _("looks at diffs")

    def __str__(self) -> str:
        return self.tree[:8]
