from collections.abc import Iterable

from django.db import models
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _

from tasks.models.hideable import Hideable

SCAN_CHOICES = [("default", _("Default")), ("include", _("Include")), ("exclude", _("Exclude"))]


class Repository(Hideable):
    """A git checkout on this machine. Removing it only hides the row, since worktrees and checkpoints refer to it."""

    class Finish(models.TextChoices):
        LAND = "land", _("Land")
        PUSH = "push", _("Land and push")
        PULL_REQUEST = "pull_request", _("Pull request")

    name = models.CharField(max_length=200)
    path = models.CharField(max_length=4096, unique=True)
    remote_url = models.CharField(max_length=2000, blank=True)
    default_branch = models.CharField(max_length=255, blank=True)
    # How its tasks' work finishes. Blank until a person has chosen; the work then lands, and nothing is pushed.
    finish = models.CharField(max_length=20, choices=Finish, blank=True)
    # For a fork: the `owner/name` that its last pull request went to. Its bases are fetched from there.
    upstream_project = models.CharField(max_length=255, blank=True)
    # Whether the review scan lists its pull requests.
    review_scan = models.CharField(max_length=10, choices=SCAN_CHOICES, default="default")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("repository")
        verbose_name_plural = _("repositories")
        ordering = [Lower("name"), "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def finishes_remotely(self) -> bool:
        return self.finish in (self.Finish.PUSH, self.Finish.PULL_REQUEST)

    @classmethod
    def finish_of(cls, repositories: Iterable["Repository"]) -> str:
        """Return how work in these repositories finishes: by pull request if one says so, by a push only if all do."""
        finishes = {each.finish for each in repositories}
        if cls.Finish.PULL_REQUEST in finishes:
            return cls.Finish.PULL_REQUEST
        return cls.Finish.PUSH if finishes == {cls.Finish.PUSH} else cls.Finish.LAND


class RepositoryGroup(models.Model):
    """A set of checkouts that may all matter to a task, so its agent is told of them."""

    name = models.CharField(max_length=200, unique=True)
    description = models.CharField(max_length=2000, blank=True)
    repositories = models.ManyToManyField(Repository, related_name="groups", blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("repository group")
        ordering = [Lower("name")]

    def __str__(self) -> str:
        return self.name

    @property
    def repository_ids(self) -> list[int]:
        return [repository.pk for repository in self.repositories.all()]
