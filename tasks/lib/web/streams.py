"""Server-sent events for the CLI and scripts."""

import json
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import HttpRequest, StreamingHttpResponse

from tasks.lib.json_types import JsonObject
from tasks.lib.web.changes import until, wakeups

P = ParamSpec("P")
T = TypeVar("T")

PING_SECONDS = 15
# Daphne buffers without limit for a reader that has stalled. Past this a stream ends, and its reader resumes.
MAX_BYTES_PER_CONNECTION = 4 * 1024 * 1024

# Sockets and streams read through these threads, which keep their database connections.
_readers = ThreadPoolExecutor(2, "reader")


async def read(query: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await sync_to_async(query, thread_sensitive=False, executor=_readers)(*args, **kwargs)


@dataclass
class Frame:
    id: int
    payload: JsonObject
    is_last: bool = False


def resume_point(request: HttpRequest, after: int) -> int:
    sent = request.headers.get("Last-Event-ID", "")
    return int(sent[:18]) if sent.isdecimal() else after


def event_stream(frames_after: Callable[[int], list[Frame]], cursor: int) -> StreamingHttpResponse:
    async def body(cursor: int) -> AsyncIterator[str]:
        sent, spoke_at = 0, time.monotonic()
        yield "retry: 500\n\n"
        with wakeups() as changed:
            while True:
                while frames := await read(frames_after, cursor):
                    text = "".join(f"id: {frame.id}\ndata: {json.dumps(frame.payload)}\n\n" for frame in frames)
                    yield text
                    cursor, sent, spoke_at = frames[-1].id, sent + len(text), time.monotonic()
                    if frames[-1].is_last or sent > MAX_BYTES_PER_CONNECTION:
                        return
                if time.monotonic() - spoke_at >= PING_SECONDS:
                    spoke_at = time.monotonic()
                    yield ": ping\n\n"
                await until(changed, PING_SECONDS)

    connection.close()  # The request's thread would hold it for as long as the stream lasts.
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(body(cursor), content_type="text/event-stream", headers=headers)
