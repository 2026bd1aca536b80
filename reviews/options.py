from django.utils.translation import gettext_lazy as _

from tasks.options import Option, whole_number

METHODS = {"squash": _("Squash"), "merge": _("Merge commit"), "rebase": _("Rebase")}


def method(text: str) -> str:
    if text.lower() not in METHODS:
        raise ValueError(_("squash, merge or rebase"))
    return text.lower()


LAND_METHOD = Option(
    "land_method", method, "squash", _("Landing method"), _("squash, merge or rebase. A repository can have its own.")
)
CHECK_TIMEOUT = Option(
    "check_timeout",
    whole_number(1, 7 * 24 * 3600),
    "1800",
    _("Check time limit"),
    _("In seconds, for a check’s command, and for a landing’s hooks or push."),
)
