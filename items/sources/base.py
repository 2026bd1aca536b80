"""The types that every source takes and returns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from django.utils.translation import gettext as _

from items.errors import Unanswered
from items.models.item import Message
from items.references import Reference
from tasks.lib.json_types import JsonObject

# Tells the page what a fetch is doing, and renews its lease.
Progress = Callable[[str], None]


@dataclass(frozen=True)
class Participant:
    # A GitHub login or a Slack id.
    account: str
    role: str
    name: str = ""
    email: str = ""


@dataclass
class Fetched:
    title: str
    content: str = ""
    messages: list[Message] = field(default_factory=list)
    metadata: JsonObject = field(default_factory=dict)
    state: str = ""
    began_at: datetime | None = None
    participants: list[Participant] = field(default_factory=list)
    # What the source says that it really is.
    reference: Reference | None = None
    sync: JsonObject = field(default_factory=dict)


@contextmanager
def documented_shape(service: object) -> Iterator[None]:
    """Turn the errors of picking a service's JSON apart into `Unanswered`."""
    try:
        yield
    except (KeyError, IndexError, TypeError, AttributeError, ValueError):
        raise Unanswered(
            _("%(service)s answered in a form that it does not document; check its URL in Settings.")
            % {"service": service}
        ) from None
