from reviews.morning.models import Approval
from tasks.lib.web.admin import register_records

register_records(Approval, ["error", "task", "finish", "approved_at", "released_at"], "finish")
