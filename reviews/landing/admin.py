from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from reviews.landing.models import Landing, LandingPart, UnlandedWork, WorkSummary
from reviews.landing.services import revert
from reviews.verification.admin import FIX, STOP, VerificationAdmin
from tasks.lib.web.admin import bulk_action, download, register_records


@admin.register(Landing)
class LandingAdmin(VerificationAdmin):
    list_display = ["id", "kind", "task", "status", "error", "created_at"]
    list_filter = ["kind", "status"]
    actions = [STOP, FIX, bulk_action("revert", _("Revert"), revert), download]


register_records(LandingPart, ["branch", "method", "result", "is_landed"], "is_landed")


register_records(UnlandedWork, ["paths", "error", "created_at"], "is_reverted")
register_records(WorkSummary, ["files", "behind", "conflicts", "read_at"], "read_at")
