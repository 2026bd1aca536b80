from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class PullRequest(models.Model):
    """What GitHub last said of a pull request in the review queue."""

    class Request(models.TextChoices):
        REQUESTED = "requested", _("requested")
        REVIEWED = "reviewed", _("reviewed")

    # `owner/name#number`, in lower case.
    key = models.CharField(max_length=600, unique=True)
    repository = models.CharField(max_length=550)
    number = models.PositiveIntegerField()
    title = models.CharField(max_length=300, blank=True)
    author = models.CharField(max_length=100, blank=True)
    state = models.CharField(max_length=10, blank=True)
    draft = models.BooleanField(null=True, blank=True)
    head_sha = models.CharField(max_length=64, blank=True)
    head_branch = models.CharField(max_length=300, blank=True)
    base_branch = models.CharField(max_length=300, blank=True)
    labels = models.JSONField(null=True, blank=True)
    created_at = models.DateTimeField(null=True, blank=True)

    # Which search of the review scan found it, and when first.
    request_source = models.CharField(max_length=10, choices=Request, blank=True, db_index=True)
    first_seen_at = models.DateTimeField(null=True, blank=True)

    wanted_at = models.DateTimeField(null=True, blank=True, db_index=True)
    checked_at = models.DateTimeField(null=True, blank=True)
    # Of the last look-up. The earlier answer is kept.
    error = models.TextField(blank=True)
    sync = models.JSONField(default=dict, blank=True)

    class Meta:
        verbose_name = _("pull request")
        ordering = ["key"]

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"


class Scan(models.Model):
    origin = models.CharField(max_length=10, choices=[("background", _("Background")), ("manual", _("By hand"))])
    last_run_at = models.DateTimeField(default=timezone.now)
    found = models.PositiveIntegerField(default=0)
    kept = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        verbose_name = _("review scan")
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.last_run_at:%Y-%m-%d %H:%M}"


class Undecided(models.Model):
    """A pull request's feedback that awaits a decision. It mirrors the store, so that the inbox can count it in SQL."""

    key = models.CharField(max_length=600, unique=True)
    name = models.CharField(max_length=600)
    count = models.PositiveIntegerField()

    class Meta:
        verbose_name = verbose_name_plural = _("undecided feedback")
        ordering = ["key"]

    def __str__(self) -> str:
        return self.name
