"""Sends notifications to their channels through apprise, and tries again after a failure."""

import logging
import re
from datetime import timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from agentic_site.notifications.models import Delivery, Notification
from agents.job_queue.models import Host
from tasks.lib.errors import Invalid
from tasks.lib.locks import locked_if_free
from tasks.lib.masking import Mask
from tasks.lib.secrets import passwords_in
from tasks.services.timeline import record

if TYPE_CHECKING:
    from apprise import NotifyBase

TIME_LIMIT = 20
# The waits after a delivery's first and second failure. A third failure is final.
PAUSES = (timedelta(seconds=30), timedelta(minutes=5))
# What chat services would take for a mention, or for a link with another label. Agents write these texts.
MARKUP = re.compile(r"[<>]|@(?=everyone|here|channel|all\b)")
DEFUSED = {"<": "‹", ">": "›", "@": "@\u200b"}


def name_of(url: str) -> str:
    """Return the name of a URL's service. It repeats nothing of the URL, any part of which may be the secret."""
    return str(_service(url).service_name or url.partition(":")[0])


def send_due() -> None:
    with locked_if_free("deliveries") as is_ours:
        if not is_ours:
            return
        for delivery in Delivery.objects.overdue().select_related("channel"):
            # Not tried again unasked, which could tell it twice.
            _end(delivery, _("The app stopped while it was being sent, so it may not have arrived."), False)
        while pk := Delivery.objects.due().values_list("pk", flat=True).first():
            send(pk)


def send(delivery_id: int, may_try_again: bool = True) -> None:
    import apprise  # noqa: F401, PLC0415 - slow, so it is loaded before the claim

    ends_at = timezone.now() + timedelta(seconds=2 * TIME_LIMIT)
    with transaction.atomic():
        mine = Delivery.objects.due().filter(pk=delivery_id)
        if not mine.update(state=Delivery.State.SENDING, due_at=ends_at, tries=F("tries") + 1):
            return
    delivery = Delivery.objects.select_related("channel", "notification").get(pk=delivery_id)
    try:
        error = _try(delivery.channel.url, delivery.notification)
    except Invalid as refusal:
        error = str(refusal)
    _end(delivery, error, may_try_again)


def _try(url: str, notification: Notification) -> str:
    """Send a notification once. Return what went wrong, or ""."""
    import apprise  # noqa: PLC0415 - large

    service, link = _service(url), Host.objects.values_list("url", flat=True).get(is_home=True) + notification.path
    if hasattr(service, "click") and service.click is None:  # ntfy opens it on a tap.
        service.click = link
    title, body = (_as_text(each) for each in (notification.title, notification.body))
    sender = apprise.Apprise(service)
    with sender.notify(
        f"{body}\n{link}", title, body_format="text", timeout=TIME_LIMIT, log_level=logging.WARNING
    ) as result:
        if result:
            return ""
        said = " ".join(dict.fromkeys(entry.message for entry in result.logs()))
    parts = {*re.split(r"[/:@?&=]", url), *passwords_in(url)}
    return Mask(parts).text(settings.LOG_MASK(said))[:500] or _("The service did not take it.")


@transaction.atomic
def _end(delivery: Delivery, error: str, may_try_again: bool) -> None:
    outcome: dict[str, object] = {"state": Delivery.State.FAILED if error else Delivery.State.SENT}
    if error and may_try_again and delivery.tries <= len(PAUSES) and not delivery.channel.removed_at:
        outcome = {"state": Delivery.State.WAITING, "due_at": timezone.now() + PAUSES[delivery.tries - 1]}
    Delivery.objects.filter(pk=delivery.pk).update(error=error, **outcome)
    if error and not delivery.error:
        record("delivery_failed", _("A notification could not be sent to %(name)s") % {"name": delivery.channel})
    elif delivery.error and not error:
        record("delivery_sent", _("A notification was sent to %(name)s after all") % {"name": delivery.channel})


def _service(url: str) -> "NotifyBase":
    import apprise  # noqa: PLC0415 - large

    asset = apprise.AppriseAsset(app_id="Agentic", app_desc="Agentic", app_url="", image_url_mask="", image_url_logo="")
    if not (service := apprise.Apprise.instantiate(url, asset=asset)) or not service.enabled:
        raise Invalid(_("Apprise cannot use that URL. Write it like ntfys://ntfy.sh/TOPIC, or paste a Slack webhook."))
    return service


def _as_text(text: str) -> str:
    return MARKUP.sub(lambda found: DEFUSED[found[0]], settings.LOG_MASK(text))
