"""What is remembered about the sources: refresh passes, rate limits and account names."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from items.models.item import Source
from items.models.pending import Pending
from items.options import GITHUB_LOGIN


class RefreshPass(Pending):
    """A source's latest pass over its items."""

    source = models.CharField(max_length=10, choices=Source, primary_key=True)
    origin = models.CharField(max_length=10, choices=[("background", _("Background")), ("manual", _("By hand"))])
    # A forced pass takes every item, whatever the policy says.
    is_forced = models.BooleanField(default=False)
    # The last item that the pass has looked at.
    cursor = models.PositiveBigIntegerField(default=0)
    checked = models.PositiveIntegerField(default=0)
    due = models.PositiveIntegerField(default=0)
    refreshed = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    # The first of the items that the pass tried: `item_id`, `source`, `title`, `refreshed` and `error`.
    results = models.JSONField(default=list, blank=True)
    error = models.TextField(blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("refresh pass")
        verbose_name_plural = _("refresh passes")
        ordering = ["source"]

    def __str__(self) -> str:
        return self.source

    @property
    def tried(self) -> int:
        return self.refreshed + self.failed


class Hold(models.Model):
    """A rate limit that was hit. Nothing is sent there until it ends."""

    # A host, or for Slack a method.
    scope = models.CharField(max_length=300, primary_key=True)
    until = models.DateTimeField()
    # Limits hit in a row.
    strikes = models.PositiveIntegerField(default=0)

    class Meta:
        verbose_name = _("rate limit")
        ordering = ["scope"]

    def __str__(self) -> str:
        return self.scope


class SlackName(models.Model):
    """The name that Slack last gave for a user or a channel."""

    id = models.CharField(max_length=50, primary_key=True)
    name = models.CharField(max_length=200, blank=True)
    email = models.CharField(max_length=254, blank=True)
    is_bot = models.BooleanField(default=False)
    fetched_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = _("Slack name")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name or self.id


class GitHubAccount(models.Model):
    """The account that the token belonged to when GitHub was last asked."""

    login = models.CharField(max_length=100)
    fetched_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = _("GitHub account")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.login

    @classmethod
    def own_login(cls) -> str:
        """Return the user's GitHub login, or "" if it is not known."""
        return GITHUB_LOGIN.get().removeprefix("@") or cls.objects.values_list("login", flat=True).first() or ""
