from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from reviews.review_queue.lookups import want
from reviews.review_queue.models import PullRequest, Scan, Undecided
from tasks.lib.web.admin import RecordAdmin, bulk_action, download, register_records


@admin.register(PullRequest)
class PullRequestAdmin(RecordAdmin):
    list_display = ["__str__", "title", "author", "state", "request_source", "checked_at", "error"]
    list_filter = ["state", "request_source"]
    search_fields = ["key", "title", "author"]
    actions = [bulk_action("ask", _("Ask GitHub again"), lambda pull: want([(pull.repository, pull.number)])), download]


register_records(Scan, ["error", "last_run_at", "found", "kept"], "origin")
register_records(Undecided, ["name", "count"], "count")
