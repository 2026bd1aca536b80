from django.utils.translation import gettext_lazy as _

from tasks.lib.options import Option, whole_number

DAILY_BACKUPS = Option(
    "daily_backups",
    whole_number(0, 365),
    "5",
    _("Daily backups to keep"),
    _("One is made on each day that the app runs. With 0, none is made."),
)
