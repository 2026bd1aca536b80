from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from reviews.comments.models import Forwarded, LineComment
from reviews.comments.services import remove_comment
from reviews.diffs.models import DiffView, ViewedFile
from tasks.lib.web.admin import RecordAdmin, bulk_action, download, register_records


@admin.register(LineComment)
class LineCommentAdmin(RecordAdmin):
    list_display = ["__str__", "text", "created_at"]
    list_filter = [("run", admin.EmptyFieldListFilter)]
    search_fields = ["path", "text"]
    actions = [bulk_action("remove", _("Remove"), remove_comment), download]


register_records(ViewedFile, ["path", "version"], "worktree__repository")
register_records(DiffView, ["tree", "updated_at"], "updated_at")


register_records(Forwarded, ["key", "task_id"], "item__kind")
