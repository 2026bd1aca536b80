"""Shows this machine's ports inside a sandbox, and the sandbox's own ones outside."""

import asyncio
import contextlib
import socket
from collections.abc import Container

from agents.sandbox.network.connections import CHUNK, Handler, Job, Stream, forward_to, join, serve
from agents.sandbox.network.namespace import Address, Listeners, Namespace, SocketMaker, family_of, listen

LOOK_SECONDS = 0.1


class Ports:
    """Forwards ports both ways. The machine reaches the `published` ones, and the job allows the other direction."""

    def __init__(self, job: Job, namespace: Namespace, published: Container[int], is_open_to_all: bool) -> None:
        self.job, self.namespace, self.published, self.is_open_to_all = job, namespace, published, is_open_to_all
        self._outside, self._inside = Listeners(socket.socket), Listeners(namespace.socket)
        self._going_out: dict[Address, asyncio.Server] = {}
        self._coming_in: dict[Address, asyncio.Server] = {}
        # The proxy's own listeners in the sandbox.
        self.reserved: set[Address] = set()

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            await self.look()

    async def look(self) -> None:
        theirs = self._outside.on_loopback().keys() - self._coming_in.keys()
        own = {
            address: is_public
            for address, is_public in self._inside.on_loopback().items()
            if address[1] in self.published and address not in self._going_out and address not in self.reserved
        }
        before = {port for _host, port in self._coming_in}
        for servers, wanted in ((self._going_out, theirs), (self._coming_in, own.keys())):
            for address in servers.keys() - wanted:
                servers.pop(address).close()
        for address in theirs - self._going_out.keys():
            await _open(self._going_out, address, self.namespace.socket, address, forward_to(self.job, address))
        for address in own.keys() - self._coming_in.keys():
            is_public = self.is_open_to_all and own[address] and family_of(address) == socket.AF_INET
            at = ("0.0.0.0", address[1]) if is_public else address
            await _open(self._coming_in, address, socket.socket, at, self._into(address))
        if (now := {port for _host, port in self._coming_in}) != before:
            self.job.tell(ports=sorted(now))

    def _into(self, address: Address) -> Handler:
        async def handle(client: Stream) -> None:
            with self.namespace.socket(family_of(address), socket.SOCK_STREAM) as inner:
                inner.setblocking(False)
                await asyncio.get_running_loop().sock_connect(inner, address)
                await join(client, await asyncio.open_connection(sock=inner.dup(), limit=CHUNK))

        return handle


async def _open(
    servers: dict[Address, asyncio.Server], address: Address, make: SocketMaker, at: Address, handle: Handler
) -> None:
    with contextlib.suppress(OSError):  # That side has a server of its own there.
        servers[address] = await serve(listen(make, at), handle)
