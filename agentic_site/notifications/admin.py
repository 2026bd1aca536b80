from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from agentic_site.notifications import services
from agentic_site.notifications.models import Channel, Delivery, Notification, Sighting
from tasks.lib.web.admin import RecordAdmin, bulk_action, download


@admin.register(Channel)
class ChannelAdmin(RecordAdmin):
    list_display = ["id", "label", "created_at", "removed_at"]
    list_filter = [("removed_at", admin.EmptyFieldListFilter)]
    search_fields = ["label"]
    # No download: a row holds its secret.
    actions = [
        bulk_action("test", _("Send test"), services.send_test),
        bulk_action("remove", _("Remove"), services.remove_channel),
        bulk_action("restore", _("Restore"), services.restore_channel),
    ]


@admin.register(Notification)
class NotificationAdmin(RecordAdmin):
    list_display = ["id", "kind", "title", "created_at"]
    list_filter = ["kind"]
    search_fields = ["title", "body"]
    actions = [download]


@admin.register(Delivery)
class DeliveryAdmin(RecordAdmin):
    list_display = ["id", "notification", "channel", "state", "tries", "error"]
    list_filter = ["state"]
    list_select_related = ["notification", "channel"]
    search_fields = ["error", "notification__title", "channel__label"]
    actions = [bulk_action("resend", _("Send again"), services.send_again), download]


@admin.register(Sighting)
class SightingAdmin(RecordAdmin):
    list_display = ["kind", "object_id"]
    list_filter = ["kind"]
    search_fields = ["kind"]
    actions = [download]
