"""A terminal's websocket. It relays between a tab and the worker that holds the pseudo-terminal.

The next frame waits until the browser has drawn the last, so a flood fills no buffer here.
"""

import asyncio
import contextlib
import socket

from autobahn.exception import Disconnected
from channels.generic.websocket import AsyncWebsocketConsumer

from agents.execution.terminal import CHUNK, LENGTH, secret_of
from agents.processes.models import Process
from tasks.lib.web.streams import read

LOOK_SECONDS = 0.05
ENDED = 4000


class TerminalConsumer(AsyncWebsocketConsumer):
    """Relays one tab's terminal. The tab sends `{"input"}`, `{"size"}`, and `{}` to acknowledge a frame."""

    pump: asyncio.Task[None] | None = None
    writer: asyncio.StreamWriter | None = None

    async def connect(self) -> None:
        await self.accept()
        self.acknowledged = asyncio.Event()
        self.pump = asyncio.create_task(self._relay(self.scope["url_route"]["kwargs"]["process_id"]))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if text_data == "{}":
            self.acknowledged.set()
        elif text_data and self.writer and not self.writer.is_closing():
            self.writer.write(text_data.encode(errors="replace") + b"\n")

    async def disconnect(self, code: int | None) -> None:
        if self.pump:
            self.pump.cancel()

    async def _relay(self, process_id: int) -> None:
        terminal = Process.objects.active().light().filter(pk=process_id, kind=Process.Kind.TERMINAL)
        with contextlib.suppress(Disconnected):
            while (process := await read(terminal.first)) and not process.port:
                await asyncio.sleep(LOOK_SECONDS)
            if process:
                with contextlib.suppress(OSError, asyncio.IncompleteReadError):
                    await self._copy(process)
            await self.close(None if process else ENDED)  # On any other code the tab connects again.

    async def _copy(self, process: Process) -> None:
        reader, self.writer = await asyncio.open_connection("127.0.0.1", process.port, limit=CHUNK)
        try:
            self.writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, CHUNK)
            self.writer.write(f"{secret_of(process)}\n".encode())
            output = await reader.readexactly(LENGTH.unpack(await reader.readexactly(LENGTH.size))[0])
            while True:
                self.acknowledged.clear()
                await self.send(bytes_data=output or b"\0")  # An empty frame is not sent, and a NUL draws nothing.
                await self.acknowledged.wait()
                if not (output := await reader.read(CHUNK)):
                    return
        finally:
            self.writer.close()
