"""A minimal HTTP/1.0 client. Importing `http.client` would take a quarter of a command's whole time."""

from __future__ import annotations

import io
import socket
from urllib.parse import urlsplit


class Response:
    def __init__(self, body: io.BufferedReader) -> None:
        self.body = body
        words = body.readline(1024).split()
        if len(words) < 2 or not words[1].isdigit():
            raise ConnectionError("no HTTP answer")
        self.status = int(words[1])
        lines = iter(lambda: body.readline(65536).strip(), b"")
        self.header_names = {line.partition(b":")[0].lower().decode("latin-1") for line in lines}

    def __enter__(self) -> Response:
        return self

    def __exit__(self, *exception: object) -> None:
        self.body.close()


def exchange(method: str, url: str, headers: dict[str, str], body: bytes, timeout: float) -> Response:
    """Send a request. Raise ValueError if its URL or a header is unfit, and OSError if no server answers."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(url)
    fields = {"Host": parts.netloc, "Content-Length": str(len(body)), **headers}
    lines = [f"{method} {parts.path}?{parts.query} HTTP/1.0", *(f"{name}: {value}" for name, value in fields.items())]
    if not all(line.isprintable() for line in lines):
        raise ValueError(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    # As bytes, a host name does not load the IDNA codec.
    connection = socket.create_connection((parts.hostname.encode(), port), timeout)  # type: ignore[arg-type]
    if parts.scheme == "https":
        import ssl  # noqa: PLC0415 - the CLI's quick start

        connection = ssl.create_default_context().wrap_socket(connection, server_hostname=parts.hostname)
    with connection:  # The file keeps it open.
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        return Response(connection.makefile("rb"))
