"""Sockets in a sandbox's network namespace, and the ports that are listened on there and on this machine."""

import fcntl
import ipaddress
import socket
import struct
from collections.abc import Callable, Iterator

Address = tuple[str, int]
# Makes a socket of a family, a type and a protocol.
SocketMaker = Callable[[int, int, int], socket.socket]

NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, DUMP_REQUEST, TCP_LISTEN = 4, 20, 0x301, 10
HEADER = struct.Struct("IHHII")
SET_ADDRESS, SET_NETMASK, INTERFACE = 0x8916, 0x891C, struct.Struct("16sH2x4s16x")
ANSWER_SECONDS = 2


class Namespace:
    """Gets sockets of a sandbox's network namespace from `inside.py`. A socket stays where it was made."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        line.settimeout(ANSWER_SECONDS)

    def socket(self, family: int, kind: int, protocol: int = 0) -> socket.socket:
        self._line.sendall(bytes([family, kind, protocol]))
        if not (descriptors := socket.recv_fds(self._line, 1, 1)[1]):
            raise OSError("The sandbox made no socket.")
        return socket.socket(fileno=descriptors[0])

    def add_address(self, host: str, number: int) -> None:
        """Give the namespace an IPv4 address, so that it can be listened on."""
        with self.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
            for request, value in ((SET_ADDRESS, host), (SET_NETMASK, "255.255.255.255")):
                interface = INTERFACE.pack(f"lo:{number}".encode(), socket.AF_INET, socket.inet_aton(value))
                fcntl.ioctl(any_socket, request, interface)

    def start_command(self) -> None:
        self._line.sendall(bytes(3))


def family_of(address: Address) -> int:
    return socket.AF_INET6 if ":" in address[0] else socket.AF_INET


def listen(make: SocketMaker, address: Address) -> socket.socket:
    listener = make(family_of(address), socket.SOCK_STREAM, 0)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
    except OSError:
        listener.close()
        raise
    listener.setblocking(False)
    return listener


class Listeners:
    """Asks the kernel who listens in one namespace. Reading /proc/net/tcp takes a hundred times as long."""

    def __init__(self, make: SocketMaker) -> None:
        self._kernel = make(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_SOCK_DIAG)
        self._kernel.settimeout(ANSWER_SECONDS)

    def on_loopback(self) -> dict[Address, bool]:
        """Return each loopback address that takes connections, and whether its server listens on every address."""
        found: dict[Address, bool] = {}
        for host, port in (*self._of(socket.AF_INET), *self._of(socket.AF_INET6)):
            host = getattr(host, "ipv4_mapped", None) or host
            if host.is_unspecified:
                found |= {(each, port): True for each in ("127.0.0.1", "::1")[: 1 if host.version == 4 else 2]}
            elif host.is_loopback:
                found.setdefault((str(host), port), False)
        return found

    def _of(self, family: int) -> Iterator[tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int]]:
        request = struct.pack("BB2xI48x", family, socket.IPPROTO_TCP, 1 << TCP_LISTEN)
        self._kernel.send(HEADER.pack(HEADER.size + len(request), SOCK_DIAG_BY_FAMILY, DUMP_REQUEST, 0, 0) + request)
        while messages := self._kernel.recv(1 << 16):
            while messages:
                length, kind = HEADER.unpack_from(messages)[:2]
                if kind != SOCK_DIAG_BY_FAMILY or length < HEADER.size:
                    return
                port, host = struct.unpack_from("!4xH2x16s", messages, HEADER.size)
                yield ipaddress.ip_address(host[:4] if family == socket.AF_INET else host), port
                messages = messages[length:]
