from django.utils.translation import gettext_lazy as _

from tasks.lib.options import Option, switch

KEEP_AWAKE = Option(
    "keep_awake",
    switch,
    "true",
    _("Keep the machine awake"),
    _("While agents, checks or workflows are at work. The screen may still turn off and lock."),
)
