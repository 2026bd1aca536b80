from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from agentic_site.notifications import deliveries
from agentic_site.notifications.models import Channel, Delivery, Notification
from tasks.lib.errors import Invalid, Refused, validate
from tasks.services.timeline import record

MOST_CHANNELS = 20
KEPT_FOR = timedelta(days=30)


def channels() -> QuerySet[Channel]:
    return Channel.objects.filter(removed_at=None)


def history() -> QuerySet[Notification]:
    return Notification.objects.prefetch_related("deliveries__channel")


def add_channel(url: str, label: str = "") -> Channel:
    channel = Channel(url=(url := url.strip()), label=label.strip() or "?")
    if len(url.split()) != 1:
        raise Invalid(_("Give one URL, with no space in it."))  # The URL is a secret, so no message repeats it.
    if len(url) > 2000:
        raise Invalid(_("The URL is over the limit of 2,000 characters."))
    name = deliveries.name_of(url)
    channel.label = label.strip() or name
    validate(channel)
    with transaction.atomic():
        if same := channels().filter(url=url).first():
            raise Refused(_("That URL is the channel “%(name)s” already.") % {"name": same})
        if channels().count() >= MOST_CHANNELS:
            raise Refused(_("There can be %(count)s channels; remove one first.") % {"count": MOST_CHANNELS})
        channel.save()
        record("channel_added", _("Added the notification channel %(name)s") % {"name": channel})
    return channel


@transaction.atomic
def remove_channel(channel: Channel) -> None:
    Channel.objects.filter(pk=channel.pk).update(removed_at=timezone.now())
    channel.deliveries.filter(state=Delivery.State.WAITING).delete()
    record("channel_removed", _("Removed the notification channel %(name)s") % {"name": channel})


@transaction.atomic
def restore_channel(channel: Channel) -> None:
    if channel.removed_at and not channels().filter(url=channel.url).exists():
        Channel.objects.filter(pk=channel.pk).update(removed_at=None)
        record("channel_added", _("Added the notification channel %(name)s") % {"name": channel})


@transaction.atomic
def notify(kind: str, title: str, body: str, path: str, only: Channel | None = None) -> Notification:
    notification = Notification.objects.create(
        kind=kind, title=Truncator(" ".join(title.split())).chars(200), body=Truncator(body).chars(500), path=path
    )
    wanted = [only] if only else channels()
    Delivery.objects.bulk_create(Delivery(notification=notification, channel=each) for each in wanted)
    return notification


def send_test(only: Channel | None = None) -> Notification:
    """Send a test notification at once, so that whoever asked sees how it went."""
    body = _("This is how you will hear that something needs you.")
    notification = notify("test", _("A test from Agentic"), body, reverse("inbox"), only)
    for delivery in notification.deliveries.all():
        deliveries.send(delivery.pk, may_try_again=False)
    return history().get(pk=notification.pk)


def send_again(delivery: Delivery) -> Delivery:
    failed = Delivery.objects.filter(pk=delivery.pk, channel__removed_at=None).exclude(error="")
    with transaction.atomic():
        if not failed.exclude(state=Delivery.State.SENDING).update(state=Delivery.State.WAITING, due_at=timezone.now()):
            raise Refused(_("Only a delivery that has failed, to a channel that is still there, can be sent again."))
    deliveries.send(delivery.pk, may_try_again=False)
    return Delivery.objects.select_related("channel").get(pk=delivery.pk)


def prune() -> None:
    old = timezone.now() - KEPT_FOR
    Channel.objects.filter(removed_at__lt=timezone.now() - timedelta(days=1)).delete()  # That deletes their secrets.
    while batch := list(Notification.objects.filter(created_at__lt=old).values_list("pk", flat=True)[:500]):
        Notification.objects.filter(pk__in=batch).delete()
