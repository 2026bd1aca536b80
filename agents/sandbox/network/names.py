"""A sandbox's name server, for programs that ignore the proxy variables. It sends no question on.

Each name gets a loopback address of its own, so a connection to that address tells which host was meant.
"""

import asyncio
import contextlib
import ipaddress
import socket
import struct

from agents.sandbox.network.connections import Blocked, Job, Stream, forward_to, serve
from agents.sandbox.network.namespace import Address, Namespace, listen
from agents.sandbox.network.plan import WEB_PORTS

FIRST_ADDRESS = ipaddress.ip_address("127.77.0.2")
MOST_NAMES = 1000
# A server in the sandbox may want any other port, so one that nobody connects to is soon given back.
LENT_SECONDS = 2
HEADER = struct.Struct("!2s5H")
TYPE_A, FOUND, NOT_FOUND = b"\0\1", 0x8180, 0x8183
# Points to the name in the question, and says that four bytes follow which are not to be cached.
RECORD = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4"


class Names:
    """The name server. It listens on the web's ports and `ports` of each address, and adds those to `taken`."""

    def __init__(self, job: Job, namespace: Namespace, ports: list[int], taken: set[Address]) -> None:
        self.job, self.namespace, self.ports, self.taken = job, namespace, {*WEB_PORTS, *ports}, taken
        self._addresses: dict[str, str] = {}
        self._used: set[Address] = set()

    async def answer_on(self, server: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        while True:
            question, sender = await loop.sock_recvfrom(server, 512)
            with contextlib.suppress(OSError, IndexError, UnicodeError):
                server.sendto(await self._answer(question), sender)

    async def _answer(self, question: bytes) -> bytes:
        labels, end = [], HEADER.size
        while length := question[end]:
            labels.append(question[end + 1 : (end := end + 1 + length)].decode("ascii").lower())
        address = await self._address_of(".".join(labels))
        record = RECORD + socket.inet_aton(address) if address and question[end + 1 : end + 3] == TYPE_A else b""
        header = HEADER.pack(question[:2], FOUND if address else NOT_FOUND, 1, bool(record), 0, 0)
        return header + question[HEADER.size : end + 5] + record

    async def _address_of(self, name: str) -> str:
        if name == socket.gethostname().lower() or name.rpartition(".")[2] == "localhost":
            return "127.0.0.1"
        if name not in self._addresses and len(self._addresses) >= MOST_NAMES:
            return ""
        try:
            await self.job.require_allowed((name, 0))
        except Blocked:
            return ""
        address = self._addresses.setdefault(name, str(FIRST_ADDRESS + len(self._addresses)))
        for port in self.ports:
            if (address, port) not in self.taken:
                with contextlib.suppress(OSError):
                    await self._listen((address, port), name)
        return address

    async def _listen(self, at: Address, name: str) -> None:
        async def handle(client: Stream) -> None:
            self._used.add(at)
            await forward_to(self.job, (name, at[1]))(client)

        def give_back() -> None:
            if at not in self._used:
                server.close()
                self.taken.discard(at)

        listener = listen(self.namespace.socket, at)
        self.taken.add(at)
        server = await serve(listener, handle)
        if at[1] not in WEB_PORTS:
            asyncio.get_running_loop().call_later(LENT_SECONDS, give_back)
