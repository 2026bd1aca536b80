"""The item, and the keys by which a resource is recognised."""

from datetime import datetime
from typing import TypedDict

from django.core.validators import MaxLengthValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from items.models.pending import Pending
from tasks.lib import provenance
from tasks.models.hideable import Hideable
from tasks.models.task import validate_metadata
from tasks.models.timeline import Attributed

MAX_CONTENT = 200_000
# A list of items needs none of these fields.
HEAVY = ("content", "messages", "sync")


class Source(models.TextChoices):
    GITHUB = "github", "GitHub"
    SLACK = "slack", "Slack"
    DRIVE = "gdrive", "Drive"
    URL = "url", _("Web")
    NOTE = "note", _("Note")
    FILE = "file", _("File")
    RESEARCH = "research", _("Research")
    DOCS = "docs", _("Library docs")


REFRESHABLE = (Source.GITHUB, Source.SLACK, Source.DRIVE, Source.URL, Source.FILE)


ISSUE, PULL_REQUEST, COMMIT = "issue", "pull_request", "commit"
# A note that holds part of a transcript, so agents of other tasks do not see it.
HANDOFF = "handoff"
# A task's views, and the kind of item that each is about.
VIEWS = {"issue": ISSUE, "pr": PULL_REQUEST}
KIND_LABELS = {ISSUE: _("Issue"), PULL_REQUEST: _("Pull request"), COMMIT: _("Commit"), "thread": _("Slack thread")}
KIND_LABELS[HANDOFF] = _("Handoff")


class Message(TypedDict):
    """A comment, a review or a Slack message."""

    id: str
    author: str
    # ISO 8601, in UTC.
    at: str
    text: str
    # What sets it apart from a plain comment, such as “approved” or a file and line.
    about: str


class Item(Attributed, Hideable, Pending):
    """A piece of context, fetched or written."""

    source = models.CharField(max_length=10, choices=Source)
    kind = models.CharField(max_length=30, blank=True)
    url = models.CharField(max_length=4096, blank=True)
    external_id = models.CharField(max_length=500, blank=True)
    custom_title = models.CharField(max_length=300, blank=True)
    # What the source calls it; for a note, its first line.
    source_title = models.CharField(max_length=300, blank=True, editable=False)
    content = models.TextField(blank=True, validators=[MaxLengthValidator(MAX_CONTENT)])
    # Typed in place of the source's, so that only a refresh of this one item replaces it.
    is_content_pasted = models.BooleanField(default=False, editable=False)
    messages = models.JSONField(default=list, blank=True, editable=False)
    metadata = models.JSONField(default=dict, blank=True, validators=[validate_metadata])
    # GitHub's OPEN, CLOSED or MERGED.
    state = models.CharField(max_length=10, blank=True, editable=False)
    # When the source says that it began. A refresh policy counts its age from then.
    began_at = models.DateTimeField(null=True, blank=True, editable=False)
    updated_at = models.DateTimeField(default=timezone.now, editable=False)
    # The item that this one turned out to be another spelling of.
    same_as = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, editable=False, related_name="+")

    # For research and docs: what was asked.
    request = models.JSONField(default=dict, blank=True, editable=False)
    # What a source keeps between fetches: ETags, and the pages read before a rate limit.
    sync = models.JSONField(default=dict, blank=True, editable=False)
    # For a followed item: its forge's stamp when the latest fetch was asked for. Blank if something else asked.
    stamp = models.CharField(max_length=100, blank=True, editable=False)
    is_url_from_person = models.BooleanField(default=False, editable=False)
    is_wanted_by_agent = models.BooleanField(default=False, editable=False)
    progress = models.CharField(max_length=200, blank=True, editable=False)
    fetched_at = models.DateTimeField(null=True, blank=True, editable=False)
    fetch_error = models.TextField(blank=True, editable=False)
    # Failed fetches in a row. Each doubles the time until a refresh pass tries again.
    failures = models.PositiveIntegerField(default=0, editable=False)
    failed_at = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        verbose_name = _("item")
        ordering = ["-updated_at", "-id"]
        indexes = [
            models.Index(fields=["-updated_at", "-id"], condition=Q(removed_at=None), name="item_recent"),
            models.Index(fields=["source", "removed_at"], name="item_by_source"),
            models.Index(fields=["wanted_at"], condition=Q(wanted_at__isnull=False), name="item_wanted"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("item", args=[self.pk])

    @property
    def title(self) -> str:
        return (
            self.custom_title
            or self.source_title
            or Truncator(self.external_id if self.source == Source.GITHUB else self.url.partition("://")[2]).chars(300)
        )

    @property
    def label(self) -> str:
        return str(KIND_LABELS.get(self.kind) or Source(self.source).label)

    @property
    def is_fetchable(self) -> bool:
        return self.source != Source.NOTE

    @property
    def is_text_editable(self) -> bool:
        """Whether the text may be typed, which it may only in place of one that was not fetched."""
        return self.is_content_pasted or not self.fetched_at

    @property
    def web_url(self) -> str:
        return self.url if self.url.startswith(("http://", "https://")) else ""

    @property
    def body(self) -> str:
        """The content without a first heading that only repeats the title."""
        return self.content.removeprefix(f"# {self.title}\n")

    @property
    def transcript(self) -> str:
        return "\n\n".join(map(written_out, self.messages))

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [self.content, self.transcript]))


class ItemKey(models.Model):
    """The key that all spellings of a resource share. A resource that was renamed or moved has several."""

    key = models.CharField(max_length=4200, unique=True)
    item = models.ForeignKey(Item, models.CASCADE, related_name="keys")

    class Meta:
        verbose_name = _("item key")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.key


def readable(path: str = "") -> Q:
    """Match the items that the caller may read. `path` leads to them from another model, as in `item__`."""
    if not (who := provenance.current()).is_agent:
        return Q()
    return ~Q(**{f"{path}kind": HANDOFF}) | Q(**{f"{path}metadata__task_id": who.task_id or 0})


def written_out(message: Message) -> str:
    when = f"{timezone.localtime(datetime.fromisoformat(message['at'])):%Y-%m-%d %H:%M}"
    return f"{message['author']} ({', '.join(filter(None, [when, message['about']]))}): {message['text']}"
