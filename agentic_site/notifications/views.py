from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agentic_site.access.services import address_for_others
from agentic_site.notifications import services
from agentic_site.notifications.models import Channel, Delivery
from tasks.lib.errors import Refused, find
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import done

NOTIFICATIONS_A_PAGE = 20


def settings_page(request: HttpRequest) -> HttpResponse:
    context = {
        "channels": services.channels(),
        "page": page_of(request, services.history(), NOTIFICATIONS_A_PAGE),
        "is_under_way": Delivery.objects.filter(state__in=[Delivery.State.WAITING, Delivery.State.SENDING]).exists(),
        "is_local": not address_for_others(request),
    }
    return render(request, "agentic_site/notifications/notifications.html", context)


@require_POST
def add(request: HttpRequest) -> HttpResponse:
    services.add_channel(request.POST.get("url", ""), request.POST.get("label", ""))
    return done(request)


@require_POST
def remove(request: HttpRequest, channel_id: int) -> HttpResponse:
    services.remove_channel(channel := find(services.channels(), channel_id))
    message = _("Removed the notification channel %(name)s") % {"name": channel}
    return done(request, message, undo=reverse("channel_restore", args=[channel_id]))


@require_POST
def restore(request: HttpRequest, channel_id: int) -> HttpResponse:
    services.restore_channel(find(Channel, channel_id))
    return done(request)


@require_POST
def test(request: HttpRequest) -> HttpResponse:
    return _report(request, services.send_test().deliveries.all())


@require_POST
def resend(request: HttpRequest, delivery_id: int) -> HttpResponse:
    return _report(request, [services.send_again(find(Delivery, delivery_id))])


def _report(request: HttpRequest, deliveries: Iterable[Delivery]) -> HttpResponse:
    if failures := [f"{each.channel}: {each.error}" for each in deliveries if each.error]:
        raise Refused("\n".join(failures))
    return done(request, _("Sent."))
