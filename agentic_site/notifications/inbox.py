from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agentic_site.notifications.models import Delivery
from tasks.inbox import Action, Entry, Kind


def _latest_failures() -> QuerySet[Delivery]:
    """Return each channel's latest failed delivery, unless a later one got through."""
    tried = Delivery.objects.filter(Q(state=Delivery.State.SENT) | ~Q(error=""))
    later = tried.filter(channel=OuterRef("channel"), pk__gt=OuterRef("pk"))
    return Delivery.objects.filter(~Exists(later), channel__removed_at=None).exclude(error="").select_related("channel")


def _failure(delivery: Delivery) -> Entry:
    url, ids = reverse("delivery_resend", args=[delivery.pk]), {"delivery_id": delivery.pk}
    again = Action(f"resend:{delivery.pk}", "resend_notification", _("Send again"), url, ids=ids)
    return Entry(None, delivery.error, [again], reverse("notifications"), title=delivery.channel.label)


Kind("failed_delivery", gettext_lazy("Notifications that did not arrive"), 35, _latest_failures, _failure)
