import segno
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from agentic_site.access import services, tokens
from agentic_site.access.models import Device
from tasks.lib.errors import Refused, find
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import dialog, done

DEVICES_A_PAGE = 50


def devices(request: HttpRequest) -> HttpResponse:
    context = {
        "page": page_of(request, Device.objects.signed_in(), DEVICES_A_PAGE),
        "this": services.device_of(request),
        "can_rotate": tokens.can_rotate(),
    }
    return render(request, "agentic_site/access/devices.html", context)


def add_device(request: HttpRequest) -> HttpResponse:
    try:
        link = services.new_pairing_link(request)
    except Refused as refusal:
        return dialog(request, "agentic_site/access/add_device.html", {"problem": refusal})
    code = segno.make(link).svg_data_uri(scale=6, light="#fff")
    return dialog(
        request,
        "agentic_site/access/add_device.html",
        {"link": link, "code": code, "is_plain": link.startswith("http:")},
    )


@require_POST
def sign_out(request: HttpRequest, device_id: int) -> HttpResponse:
    services.sign_out(device := find(Device.objects.signed_in(), device_id))
    return done(request, _("Signed out %(device)s.") % {"device": device} if services.device_of(request) else "")


@require_POST
def sign_out_others(request: HttpRequest) -> HttpResponse:
    count = services.sign_out_others(services.device_of(request))
    message = ngettext("Signed out %(count)s device.", "Signed out %(count)s devices.", count)
    return done(request, message % {"count": count})


@require_POST
def rotate_token(request: HttpRequest) -> HttpResponse:
    services.rotate_token(services.device_of(request))
    return done(request, _("There is a new token, and every other device is signed out."))
