"""The sidebar, theme and notices that every page shows around its own content."""

from collections.abc import Callable
from functools import cached_property

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from agentic_site.pages import navigation
from agentic_site.themes import library as themes
from agents.runs.models import Run
from tasks.inbox import GATES
from tasks.lib import disk
from tasks.models import Event, Task
from tasks.overview import Overview

SIDEBAR_TASKS = 30


class Shell:
    """The `shell` of a template's context. Each part is read on first use, so a fragment pays for none."""

    is_demo = settings.IS_DEMO
    main_pages = navigation.MAIN

    def __init__(self, request: HttpRequest) -> None:
        self._request = request

    @cached_property
    def icons(self) -> list[tuple[navigation.Destination, bool]]:
        return navigation.arranged(self._request)

    @cached_property
    def _stamped_theme(self) -> tuple[str, themes.Theme]:
        """The stamp is taken first, so that a file which is saved meanwhile makes the page look again."""
        return themes.stamp(), themes.current()

    @property
    def theme(self) -> themes.Theme:
        return self._stamped_theme[1]

    @cached_property
    def full_disk(self) -> disk.DiskFull | None:
        return disk.full(*disk.own_folders())

    def themes_stamp(self) -> str:
        """Return a stamp of the themes' files, or "" if saving one could not change this page."""
        is_listing = getattr(self._request.resolver_match, "url_name", "") == "appearance"
        return self._stamped_theme[0] if is_listing or not self.theme.is_built_in else ""

    @cached_property
    def gate_task_ids(self) -> list[int | None]:
        return [each.task_id for each in Overview.of(self._request).facts if each.kind == GATES.name]

    @cached_property
    def inbox_count(self) -> int:
        return Overview.of(self._request).count

    @cached_property
    def is_chat_working(self) -> bool:
        return Run.objects.active().filter(task=None).exists()

    @cached_property
    def tasks(self) -> list[dict[str, object]]:
        """The sidebar's tasks: first those that need you, then the most recently changed."""
        in_flight = Task.objects.in_flight().values("pk", "title", "status")
        needy = in_flight.filter(pk__in=self.gate_task_ids[:SIDEBAR_TASKS]).order_by()
        rows = {row["pk"]: row for row in [*needy, *in_flight[:SIDEBAR_TASKS]]}
        tags: dict[int, list[str]] = {pk: [] for pk in rows}
        for pk, name in Task.tags.through.objects.filter(task__in=rows).values_list("task", "tag__name"):
            tags[pk].append(name)
        stages = Overview.of(self._request).stages_of({pk: row["status"] for pk, row in rows.items()})
        return [{**row, "tags": tags[pk], "stage": stages[pk]} for pk, row in rows.items()]


def shell(request: HttpRequest) -> dict[str, Shell]:
    return {"shell": Shell(request)}


def timeline_position(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware that notes the newest event before a page reads anything, so its socket misses no later one."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method == "GET" and not request.path.startswith("/api/"):
            request.timeline_position = Event.objects.newest_id()  # type: ignore[attr-defined]
        return get_response(request)

    return middleware
