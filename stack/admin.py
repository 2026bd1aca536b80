from functools import partial

from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from stack import services
from stack.models import StackEntry
from tasks.lib.web.admin import RecordAdmin, bulk_action, download


@admin.register(StackEntry)
class StackEntryAdmin(RecordAdmin):
    list_display = ["task", "is_current", "execution_count", "duration", "left_because"]
    list_filter = ["left_because"]
    list_select_related = ["task"]
    search_fields = ["task__title"]
    actions = [
        bulk_action("promote", _("Make current"), partial(services.move, position=0)),
        bulk_action("remove", _("Take off the stack"), services.remove),
        download,
    ]
