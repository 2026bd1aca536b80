"""The app's pages, for the sidebar, the palette and the list of keys."""

from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agentic_site.pages import device
from tasks.lib.translatable import StrOrPromise


@dataclass(frozen=True)
class Destination:
    view: str
    label: StrOrPromise
    icon: str
    key: str = ""
    # The page has a frame of its own, so it is loaded whole.
    is_outside: bool = False
    query: str = ""

    @property
    def url(self) -> str:
        return reverse(self.view) + (f"?{self.query}" if self.query else "")

    @property
    def slug(self) -> str:
        return self.view.partition(":")[0]


MAIN = [
    Destination("inbox", _("Needs you"), icon="inbox", key="g i"),
    Destination("home", _("Tasks"), icon="list-todo", key="g t"),
    Destination("stack", _("Stack"), icon="layers", key="g k"),
    Destination("autopilot", _("Autopilot"), icon="moon", key="g o"),
    Destination("items", _("Items"), icon="paperclip", key="g l"),
    Destination("chats", _("Chats"), icon="message-square", key="g c"),
    Destination("monitor", _("Monitor"), icon="radar", key="g n"),
    Destination("reviews", _("Reviews"), icon="clipboard-check", key="g r"),
]
FOOT = [
    Destination("feedback", _("PR feedback"), icon="message-circle", key="g b"),
    Destination("graph", _("Graph"), icon="workflow", key="g g"),
    Destination("people", _("People"), icon="users", key="g p"),
    Destination("queue", _("Queue"), icon="list-ordered", key="g q"),
    Destination("processes", _("Processes"), icon="terminal", key="g x"),
    Destination("schedules", _("Schedules"), icon="calendar-clock", key="g d"),
    Destination("metrics", _("Metrics"), icon="chart-column", key="g m"),
    Destination("usage", _("Usage"), icon="gauge", key="g u"),
    Destination("activity", _("Activity"), icon="history", key="g a"),
    Destination("settings", _("Settings"), icon="settings", key="g s"),
    Destination("search", _("Search"), icon="search", key="g f"),
    Destination("history", _("Snapshots"), icon="camera"),
    Destination("api:openapi-view", _("API"), icon="braces", is_outside=True),
    Destination("admin:index", _("Admin"), icon="database", is_outside=True),
]
HIDDEN_AT_FIRST = "-processes.-schedules.-search.-history.-api.-admin"
OTHERS = [
    Destination("home", _("Tasks: board"), icon="columns-3", query="view=board"),
    Destination("home", _("Tasks: list"), icon="list", query="view=list"),
    Destination("stack", _("Stack: history"), icon="layers", query="history"),
    Destination("monitor_columns", _("Monitor: columns"), icon="columns-3"),
    Destination("monitor_totals", _("Monitor: totals"), icon="gauge"),
    Destination("schedule_history", _("Runs of schedules"), icon="calendar-clock"),
    Destination("morning_review", _("Morning review"), icon="list-checks"),
    Destination("plans", _("Plans"), icon="map"),
    Destination("workflows", _("Workflows"), icon="route"),
    Destination("extensions", _("Extensions"), icon="puzzle"),
    Destination("repositories", _("Settings: repositories"), icon="folder-git-2"),
    Destination("harnesses", _("Settings: agents"), icon="bot"),
    Destination("permission_rules", _("Settings: permission rules"), icon="shield-check"),
    Destination("prompts", _("Settings: prompts"), icon="play"),
    Destination("command_templates", _("Settings: command templates"), icon="terminal"),
    Destination("source_settings", _("Settings: sources and tokens"), icon="link"),
    Destination("refresh_settings", _("Settings: refresh"), icon="refresh-cw"),
    Destination("scan_settings", _("Settings: review requests"), icon="clipboard-check"),
    Destination("notifications", _("Settings: notifications"), icon="send"),
    Destination("appearance", _("Settings: theme and language"), icon="contrast"),
    Destination("sidebar_settings", _("Settings: sidebar"), icon="panel-left"),
    Destination("devices", _("Settings: devices and token"), icon="shield"),
    Destination("updates", _("Settings: updates"), icon="download"),
    Destination("doctor", _("Settings: doctor"), icon="wrench"),
    Destination("imports", _("Import"), icon="upload"),
    Destination("exports", _("Export and backup"), icon="download"),
    Destination("operations", _("Operations"), icon="history"),
]


def arranged(request: HttpRequest) -> list[tuple[Destination, bool]]:
    """Return the sidebar's icons in this device's order, each with whether it is shown. A new page comes first."""
    stored = (device.recall(request, "icons") or HIDDEN_AT_FIRST).split(".")
    places = {slug.removeprefix("-"): place for place, slug in enumerate(stored)}
    return [(page, f"-{page.slug}" not in stored) for page in sorted(FOOT, key=lambda page: places.get(page.slug, -1))]


def arrangement(order: list[str], shown: list[str]) -> str:
    known = {page.slug for page in FOOT}
    return ".".join(slug if slug in shown else f"-{slug}" for slug in dict.fromkeys(order) if slug in known)
