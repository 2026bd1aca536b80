from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from reviews.preparation.models import Preparation
from reviews.preparation.services import prepare
from reviews.verification.admin import STOP
from tasks.lib.web.admin import RecordAdmin, bulk_action, download


@admin.register(Preparation)
class PreparationAdmin(RecordAdmin):
    list_display = ["id", "repository", "status", "error", "created_at"]
    list_filter = ["status"]
    list_select_related = ["repository"]
    search_fields = ["error", "repository__name"]
    actions = [STOP, bulk_action("again", _("Prepare again"), lambda each: prepare(each.repository)), download]
