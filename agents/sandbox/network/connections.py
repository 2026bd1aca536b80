"""Carries a sandbox's connections to the hosts that its job allows."""

import asyncio
import base64
import contextlib
import json
import socket
import ssl
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

from agents.sandbox.network.namespace import Address

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Handler = Callable[[Stream], Awaitable[None]]

CHUNK = 1 << 18
CONNECT_SECONDS = 30
END_OF_HEAD = b"\r\n\r\n"


class Blocked(Exception):
    pass


@dataclass(frozen=True)
class Answer:
    refusal: str = ""
    # The user's own proxy, if the host is reached through one.
    via: str = ""


class Job:
    """The worker at the other end of this process's standard input and output."""

    def __init__(self) -> None:
        self._answers: dict[Address, asyncio.Future[Answer]] = {}

    def tell(self, **facts: object) -> None:
        print(json.dumps(facts), flush=True)

    async def require_allowed(self, target: Address) -> str:
        """Ask the worker about a target, and return the proxy to go through, or "". Port 0 is a name lookup."""
        if target not in self._answers:
            self._answers[target] = asyncio.get_running_loop().create_future()
            self.tell(target=target)
        if (answer := await asyncio.shield(self._answers[target])).refusal:
            raise Blocked(answer.refusal)
        return answer.via

    async def listen(self) -> None:
        """Take the worker's answers until it lets go. A refusal is not kept, since a person may still allow it."""
        lines = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
        async for line in lines:
            (host, port), refusal, via = json.loads(line)
            waiting = self._answers.pop((host, port)) if refusal else self._answers[host, port]
            waiting.set_result(Answer(refusal, via))


async def serve(listener: socket.socket, handle: Handler) -> asyncio.Server:
    async def on_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, Blocked, asyncio.LimitOverrunError):
            await handle((reader, writer))

    return await asyncio.start_server(on_connection, sock=listener, limit=CHUNK, backlog=socket.SOMAXCONN)


def forward_to(job: Job, target: Address) -> Handler:
    """Return a handler that joins its clients to `target`, for programs that know of no proxy."""

    async def handle(client: Stream) -> None:
        await join(client, await connect(target, await job.require_allowed(target)))

    return handle


def http_proxy(job: Job, login: str) -> Handler:
    """Return the HTTP proxy's handler. `login` is `user:password`, for one that other users can reach."""

    async def handle(client: Stream) -> None:
        line, *headers = (await client[0].readuntil(END_OF_HEAD)).decode("latin-1").split("\r\n")[:-2]
        if login and not any(each.endswith(f" {_encoded(login)}") for each in headers):
            return _refuse(client, "407 Proxy Authentication Required", "", 'Proxy-Authenticate: Basic realm="Agentic"')
        try:
            server = await _open_for(job, line, headers)
        except Blocked as refusal:
            return _refuse(client, "403 Forbidden", str(refusal))
        except ValueError:
            return _refuse(client, "400 Bad Request", "This is the proxy of Agentic's sandbox.")
        except (OSError, EOFError) as error:
            return _refuse(client, "502 Bad Gateway", f"Agentic's sandbox could not connect: {error!r}")
        if line.startswith("CONNECT "):
            client[1].write(_head("HTTP/1.1 200 Connection established"))
        return await join(client, server)

    return handle


async def connect(target: Address, via: str) -> Stream:
    if not via:
        return await _open(*target)
    if (proxy := urlsplit(via)).scheme.startswith("socks"):
        return await _open_through_socks(target, proxy)
    authority = f"[{target[0]}]:{target[1]}" if ":" in target[0] else f"{target[0]}:{target[1]}"
    reader, writer = await _ask_proxy(proxy, f"CONNECT {authority} HTTP/1.1", [f"Host: {authority}"])
    if not (status := (await reader.readuntil(END_OF_HEAD)).partition(b"\r\n")[0]).partition(b" ")[2].startswith(b"2"):
        writer.close()
        raise ConnectionError(f"Your own proxy answered: {status.decode('latin-1')}")
    return reader, writer


async def join(one: Stream, other: Stream) -> None:
    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while data := await reader.read(CHUNK):
                writer.write(data)
                await writer.drain()
            writer.write_eof()
        except (OSError, NotImplementedError):  # The second is TLS, which cannot be closed by halves.
            one[1].close()
            other[1].close()

    with contextlib.closing(other[1]):
        await asyncio.gather(copy(one[0], other[1]), copy(other[0], one[1]))


async def _open_for(job: Job, line: str, headers: list[str]) -> Stream:
    """Connect for a proxy request, and send a plain one on. It is its connection's last: the next may go elsewhere."""
    method, where, version = line.split(" ")
    url = urlsplit(f"//{where}" if method == "CONNECT" else where)
    if not url.hostname or url.scheme not in ("", "http", "https"):
        raise ValueError(where)
    target = (url.hostname, url.port or (80 if url.scheme == "http" else 443))
    via = await job.require_allowed(target)
    if method == "CONNECT":
        return await connect(target, via)
    kept = [each for each in headers if not each.lower().startswith(("proxy-", "connection:", "host:"))]
    is_upgrade = any(each.lower().startswith("upgrade:") for each in kept)
    kept += [f"Host: {url.netloc.rpartition('@')[2]}", f"Connection: {'upgrade' if is_upgrade else 'close'}"]
    if via.startswith("http"):
        return await _ask_proxy(urlsplit(via), line, kept)
    reader, writer = await connect(target, via)
    if url.scheme == "https":  # As axios asks for it.
        await writer.start_tls(ssl.create_default_context(), server_hostname=url.hostname)
    writer.write(_head(f"{method} {url._replace(scheme='', netloc='').geturl() or '/'} {version}", *kept))
    return reader, writer


async def _ask_proxy(proxy: SplitResult, line: str, headers: list[str]) -> Stream:
    is_secure = proxy.scheme == "https"
    reader, writer = await _open(proxy.hostname or "", proxy.port or (443 if is_secure else 80), is_secure)
    if proxy.username:
        login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
        headers = [*headers, f"Proxy-Authorization: Basic {_encoded(login)}"]
    writer.write(_head(line, *headers))
    return reader, writer


async def _open_through_socks(target: Address, proxy: SplitResult) -> Stream:
    from python_socks import ProxyError  # noqa: PLC0415 - each sandbox has this process, and few need SOCKS
    from python_socks.async_.asyncio import Proxy  # noqa: PLC0415 - as above

    url = proxy._replace(scheme=proxy.scheme.rstrip("ah")).geturl() + ("" if proxy.port else ":1080")
    try:
        made = await Proxy.from_url(url, rdns=True).connect(*target, timeout=CONNECT_SECONDS)
    except ProxyError as error:
        raise ConnectionError(f"Your own proxy answered: {error}") from None
    return await asyncio.open_connection(sock=made, limit=CHUNK)


async def _open(host: str, port: int, is_secure: bool = False) -> Stream:
    delay = None if host.replace(".", "").isdigit() else 0.25  # Only a name has several addresses to try at once.
    async with asyncio.timeout(CONNECT_SECONDS):
        return await asyncio.open_connection(host, port, ssl=is_secure or None, limit=CHUNK, happy_eyeballs_delay=delay)


def _refuse(client: Stream, status: str, words: str, *headers: str) -> None:
    body = f"{words}\n".encode()
    about = ("Content-Type: text/plain; charset=utf-8", f"Content-Length: {len(body)}", "Connection: close")
    client[1].write(_head(f"HTTP/1.1 {status}", *about, *headers) + body)


def _head(*lines: str) -> bytes:
    return "\r\n".join(lines).encode("latin-1") + END_OF_HEAD


def _encoded(login: str) -> str:
    return base64.b64encode(login.encode()).decode()
