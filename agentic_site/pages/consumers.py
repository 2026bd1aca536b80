"""A tab's one websocket. It says when the timeline has moved, and carries the open conversation.

The next frame waits until the browser has acknowledged the last, because Daphne would buffer
without limit for a tab that has stalled.
"""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence

from autobahn.exception import Disconnected
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.utils import translation

from agentic_site.notifications.models import Notification
from agents.job_queue.models import Worker
from agents.runs.conversation import Follower
from tasks.lib.json_types import JsonObject
from tasks.lib.transactions import ANYTHING, topic_of
from tasks.lib.web.changes import until, wakeups
from tasks.lib.web.streams import read
from tasks.models import Event

logger = logging.getLogger(__name__)

# Some things change with no commit, such as a worker falling silent.
LOOK_AGAIN_SECONDS = 10
# After a look a tab pauses for some times as long, so that busy runs do not keep the web process to themselves.
PAUSE_FACTOR, MOST_PAUSE_SECONDS = 3, 0.04
# A tab that has slept through more gets the newest.
NOTIFICATIONS_A_FRAME = 10


class LiveConsumer(AsyncJsonWebsocketConsumer):
    """Pushes frames to a tab, which sends `{view, event, follow, language, notified}` for each page, `{}` to ack."""

    pump: asyncio.Task[None] | None = None

    async def receive_json(self, content: JsonObject, **kwargs: object) -> None:
        if "view" in content:
            await self.disconnect(None)
            self.acknowledged = asyncio.Event()
            self.pump = asyncio.create_task(self._push(content))
        elif self.pump:
            self.acknowledged.set()

    async def disconnect(self, code: int | None) -> None:
        if self.pump:
            self.pump.cancel()

    async def _push(self, page: JsonObject) -> None:
        try:
            view = View(page)
            with wakeups(view.cares) as changed:
                while True:
                    began, followed, frame = time.monotonic(), view.followed, await read(view.next_frame)
                    pause = min((time.monotonic() - began) * PAUSE_FACTOR, MOST_PAUSE_SECONDS)
                    if view.followed - followed:  # That run may have spoken while nobody listened for it.
                        changed.set()
                    if frame:
                        self.acknowledged.clear()
                        await self.send_json(frame)
                        await self.acknowledged.wait()
                    if not (frame and view.follower and view.follower.is_behind):
                        await asyncio.sleep(pause)
                        await until(changed, LOOK_AGAIN_SECONDS)
        except Disconnected:  # The tab has said goodbye, and Daphne has not told us yet.
            return
        except Exception:
            logger.exception("A live connection failed")
            await self.close()  # The browser reconnects from where it was.


class View:
    def __init__(self, page: JsonObject) -> None:
        self.number, self.event = page["view"], page.get("event")
        follow = page.get("follow")
        self.follower = Follower.at(follow) if follow else None
        self.language = page.get("language") if page.get("language") in dict(settings.LANGUAGES) else None
        # The last notification that the tab has had. None for one that wants none, and -1 for “from now on”.
        self.notified: int | None = page.get("notified")
        self._had_worker, self._looked_at = True, 0.0
        self._may_have_events = True

    @property
    def followed(self) -> set[str]:
        return {topic_of("run", pk) for pk in list(self.follower.cursors)} if self.follower else set()

    def next_frame(self) -> dict[str, object] | None:
        seen, notified = self.event, self.notified
        notifications: Sequence[Mapping[str, object]] = []
        if self._may_have_events:
            self._may_have_events = False
            self.event = Event.objects.newest_id()
            notifications = self._new_notifications()
        has_lost_workers = self._has_lost_workers()
        is_stale = has_lost_workers or seen != self.event
        html = []
        if self.follower:
            has_moved = is_stale and self.follower.take_note_of(Event.objects.filter(pk__gt=seen or 0))
            with translation.override(self.language or settings.LANGUAGE_CODE):
                html = self.follower.news(recheck_footers=has_moved or has_lost_workers)
        if not html and not is_stale and notified == self.notified:
            return None
        follow = self.follower and self.follower.position
        frame = {"view": self.number, "event": self.event, "stale": is_stale, "html": html, "follow": follow}
        return frame | {"notified": self.notified, "notifications": notifications}

    def cares(self, topics: set[str]) -> bool:
        if ANYTHING in topics:
            self._may_have_events = True
        return ANYTHING in topics or not topics.isdisjoint(self.followed)

    def _new_notifications(self) -> Sequence[Mapping[str, object]]:
        if self.notified is None:
            return []
        newest = Notification.objects.filter(pk__gt=self.notified).values("id", "kind", "title", "body", "path")
        rows, is_first = list(newest[:NOTIFICATIONS_A_FRAME]), self.notified < 0
        self.notified = rows[0]["id"] if rows else max(self.notified, 0)
        return [] if is_first else rows[::-1]

    def _has_lost_workers(self) -> bool:
        """Tell whether the last worker has just gone. This is polled, since a killed worker leaves no event."""
        if time.monotonic() - self._looked_at < LOOK_AGAIN_SECONDS / 2:
            return False
        had_worker, self._had_worker, self._looked_at = (
            self._had_worker,
            Worker.objects.alive().exists(),
            time.monotonic(),
        )
        return had_worker and not self._had_worker
