"""Admits only the owner to websockets, and ends a websocket or a stream when its login ends."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial

from autobahn.exception import Disconnected
from channels.security.websocket import WebsocketDenier
from django.conf import settings
from django.db import Error as DatabaseFailure
from django.http import HttpRequest
from django.http.request import split_domain_port, validate_host

from agentic_site.access import identity
from agentic_site.access.proxy import Application, Message, Receive, Scope, Send, headers_of
from agentic_site.access.throttle import slow_if_guess
from tasks.lib.web.streams import read

# A login is looked up this often, since another process may have ended it.
RECHECK_SECONDS = 1
SIGNED_OUT = 4401


class OwnerOnly:
    def __init__(self, application: Application) -> None:
        self.application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = headers_of(scope)
        look_up = partial(read, identity.look_up, headers, scope["session"].session_key)
        is_ours = validate_host(split_domain_port(headers.get("host", ""))[0], settings.ALLOWED_HOSTS)
        if is_ours and not identity.is_foreign_origin(headers, scope.get("scheme") == "wss"):
            if not (who := await look_up()):
                await slow_if_guess(scope)
            elif not who.is_agent:
                return await self._serve_while(look_up, scope, receive, send)
        return await WebsocketDenier.as_asgi()(scope, receive, send)

    async def _serve_while(
        self, is_known: Callable[[], Awaitable[object]], scope: Scope, receive: Receive, send: Send
    ) -> None:
        is_over = False

        async def watch() -> None:
            nonlocal is_over
            with suppress(DatabaseFailure):  # The tab connects again, and is asked then.
                await asyncio.sleep(RECHECK_SECONDS)
                while await is_known():
                    await asyncio.sleep(RECHECK_SECONDS)
            is_over = True
            with suppress(Disconnected):
                await send({"type": "websocket.close", "code": SIGNED_OUT})

        async def receive_until_over() -> Message:
            message = await receive()
            return {"type": "websocket.disconnect", "code": SIGNED_OUT} if is_over else message

        async def send_until_over(message: Message) -> None:
            if not is_over:
                await send(message)

        watcher = asyncio.create_task(watch())
        try:
            await self.application(scope, receive_until_over, send_until_over)
        finally:
            watcher.cancel()


async def while_known(request: HttpRequest, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    asked_at = time.monotonic()
    async for chunk in chunks:
        if time.monotonic() - asked_at > RECHECK_SECONDS:
            if not await read(identity.look_up, request.headers, request.session.session_key):
                return
            asked_at = time.monotonic()
        yield chunk
