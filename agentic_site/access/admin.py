from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from agentic_site.access.models import Device
from agentic_site.access.services import sign_out
from tasks.lib.web.admin import RecordAdmin, bulk_action


@admin.register(Device)
class DeviceAdmin(RecordAdmin):
    list_display = ["id", "__str__", "address", "created_at", "seen_at", "signed_out_at"]
    list_filter = ["seen_at"]
    search_fields = ["user_agent", "address"]
    # No download: a row holds its cookie.
    actions = [bulk_action("sign_out", _("Sign out"), sign_out)]
