"""A tab's one websocket. It says when the timeline has moved, and carries the open conversation.

The next frame waits until the browser has acknowledged the last, because Daphne would buffer
without limit for a tab that has stalled.
"""

import asyncio
import logging
from typing import Any

from channels.generic.websocket import AsyncJsonWebsocketConsumer

from agents.conversation import Follower
from tasks.models import Event
from tasks.web.changes import until, wakeups
from tasks.web.streams import read

logger = logging.getLogger(__name__)

# Some things change with no commit, such as a worker falling silent.
LOOK_AGAIN_SECONDS = 10


class LiveConsumer(AsyncJsonWebsocketConsumer):
    """The browser sends `{view, event, follow}` for each page that it shows, and `{}` to acknowledge a frame."""

    pump: asyncio.Task[None] | None = None

    async def receive_json(self, content: Any, **kwargs: Any) -> None:
        if "view" in content:
            await self.disconnect(None)
            self.acknowledged = asyncio.Event()
            self.pump = asyncio.create_task(self._push(content))
        elif self.pump:
            self.acknowledged.set()

    async def disconnect(self, code: int | None) -> None:
        if self.pump:
            self.pump.cancel()

    async def _push(self, page: dict[str, Any]) -> None:
        try:
            view = View(page)
            with wakeups() as changed:
                while True:
                    if frame := await read(view.next_frame):
                        self.acknowledged.clear()
                        await self.send_json(frame)
                        await self.acknowledged.wait()
                    if not (frame and view.follower and view.follower.is_behind):
                        await until(changed, LOOK_AGAIN_SECONDS)
        except Exception:
            logger.exception("A live connection failed")
            await self.close()  # The browser reconnects from where it was.


class View:
    def __init__(self, page: dict[str, Any]) -> None:
        self.number, self.event = page["view"], page.get("event")
        follow = page.get("follow")
        self.follower = Follower.at(follow) if follow else None

    def next_frame(self) -> dict[str, Any] | None:
        html = self.follower.news() if self.follower else []
        seen, self.event = self.event, Event.objects.newest_id()
        if not html and seen == self.event:
            return None
        follow = self.follower and self.follower.position
        return {"view": self.number, "event": self.event, "html": html, "follow": follow}
