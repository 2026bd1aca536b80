import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from autobahn.exception import Disconnected

from agentic_site.pages.consumers import LiveConsumer


@pytest.mark.parametrize(("error", "logged"), [(Disconnected(), []), (ValueError(), ["A live connection failed"])])
def test_a_tab_that_closes_just_before_a_frame_is_no_failure(db, caplog, error, logged):
    """Daphne raises `Disconnected` between a browser's closing frame and the end of its connection."""

    async def visit():
        received = asyncio.Queue()
        received.put_nowait({"type": "websocket.connect"})
        received.put_nowait({"type": "websocket.receive", "text": json.dumps({"view": 1, "event": -1})})

        async def send(message):
            if message["type"] == "websocket.send":
                received.put_nowait({"type": "websocket.disconnect", "code": 1001})
                raise error

        await asyncio.wait_for(LiveConsumer.as_asgi()({"type": "websocket"}, received.get, send), 30)

    with ThreadPoolExecutor(1) as thread:  # Playwright may hold this thread's loop.
        thread.submit(asyncio.run, visit()).result()

    assert [each.message for each in caplog.records if each.name == "agentic_site.pages.consumers"] == logged
