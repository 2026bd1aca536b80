from django.contrib import admin

from reviews.landing.train.models import Trial
from reviews.verification.admin import STOP, VerificationAdmin
from tasks.lib.web.admin import download


@admin.register(Trial)
class TrialAdmin(VerificationAdmin):
    list_display = ["id", "task", "status", "ahead", "error", "created_at"]
    actions = [STOP, download]
