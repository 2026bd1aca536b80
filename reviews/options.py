from datetime import timedelta

from django.utils.translation import gettext_lazy as _

from items.refresh.policy import NEVER, parse_duration
from tasks.lib.options import Option, folder, whole_number

METHODS = {"squash": _("Squash"), "merge": _("Merge commit"), "rebase": _("Rebase")}
OCCASIONS = {"idle": _("While the machine is idle"), "always": _("Always"), "never": _("Never")}


def method(text: str) -> str:
    if text.lower() not in METHODS:
        raise ValueError(_("squash, merge or rebase"))
    return text.lower()


def occasion(text: str) -> str:
    if text.lower() not in OCCASIONS:
        raise ValueError(_("idle, always or never"))
    return text.lower()


def interval(text: str) -> timedelta | None:
    return None if text.lower() in ("", *NEVER) else parse_duration("".join(text.lower().split()))


def inclusion(text: str) -> str:
    if text.lower() not in ("include", "exclude"):
        raise ValueError(_("include or exclude"))
    return text.lower()


def plain_login(login: str) -> str:
    """Return a GitHub login in one spelling. GitHub calls a bot `name[bot]`, `app/name` or `name`."""
    return login.lower().removeprefix("@").removeprefix("app/").removesuffix("[bot]")


def is_bot(login: str) -> bool:
    return login.endswith("[bot]") or login.startswith("app/")


def logins(text: str) -> tuple[str, ...]:
    return tuple(map(plain_login, text.replace(",", " ").split()))


LAND_METHOD = Option(
    "land_method", method, "squash", _("Landing method"), _("A repository can have its own."), choices=METHODS
)
CHECK_TIMEOUT = Option(
    "check_timeout",
    whole_number(1, 7 * 24 * 3600),
    "1800",
    _("Check time limit"),
    _("In seconds, for a check’s command, and for a landing’s hooks or push."),
)
CHECK_AHEAD = Option(
    "check_ahead",
    occasion,
    "idle",
    _("Check ahead"),
    _("When work that waits for approval is combined and checked, so that it lands at once."),
    choices=OCCASIONS,
)
PULL_REQUEST_INTERVAL = Option(
    "pull_request_interval",
    whole_number(1, 24 * 3600),
    "30",
    _("Time between looks at your pull requests"),
    _("In seconds. One request asks about all of them."),
    page="reviews",
)
SDLC_DIR = Option(
    "sdlc_dir",
    folder,
    "~/.sdlc",
    _("Review store"),
    _("The folder of review reports, findings and feedback."),
    overridable=False,
    page="reviews",
)
SCAN_INTERVAL = Option(
    "review_scan_interval",
    interval,
    "1h",
    _("Scan interval"),
    _("How often GitHub is asked what waits for your review, such as 1h. Blank stops that."),
    page="reviews",
    may_be_blank=True,
)
SCAN_DEFAULT = Option(
    "review_scan_default",
    inclusion,
    "include",
    _("Other repositories"),
    _("For a repository with no choice of its own."),
    choices={"include": _("Include"), "exclude": _("Exclude")},
    page="reviews",
)
SCAN_EXCLUDE_AUTHORS = Option(
    "review_scan_exclude_authors",
    logins,
    "dependabot[bot]",
    _("Authors to leave out"),
    _("Their logins, with commas."),
    page="reviews",
    may_be_blank=True,
)
SCAN_LIMIT = Option(
    "review_scan_limit",
    whole_number(1, 1000),
    "100",
    _("Most results"),
    _("For each of the two searches."),
    page="reviews",
)
SCAN_TICK = Option(
    "review_scan_tick",
    whole_number(0, 7 * 24 * 3600),
    "300",
    _("Time between looks"),
    _("Seconds between looks at whether a scan is due. 0 stops them."),
    page="reviews",
)
