"""A terminal's pseudo-terminal. It lives in a worker, so it outlasts tabs and the web process.

The web process connects on loopback and sends lines of JSON: the secret, then `{"input"}` or `{"size"}`. It gets
the length of what an earlier viewer has seen, and then the output. A viewer that falls behind skips ahead, so no tab
holds the program up.
"""

import contextlib
import fcntl
import json
import os
import select
import socket
import struct
import termios
import time
from dataclasses import dataclass

from django.utils.crypto import constant_time_compare, salted_hmac

from agents.execution.process_log import Log
from agents.guard.command import Guarded
from agents.job_queue.lease import Lease
from agents.processes.models import Process
from agents.processes.scrollback import Scrollback

LENGTH = struct.Struct("!I")
CHUNK = 64 * 1024
MOST_BYTES_A_SECOND = 2_000_000
MOST_VIEWERS, MOST_INPUT = 20, 8 * 1024 * 1024
# A program asks its terminal questions as it starts, so it waits this long for a viewer.
PATIENCE_SECONDS = 3


def secret_of(process: Process) -> str:
    return salted_hmac("terminal", process.process_mark, algorithm="sha256").hexdigest()


@dataclass
class Viewer:
    connection: socket.socket
    received: bytes = b""
    unsent: bytes = b""
    # How far it has been given the output. None until it has sent the secret.
    place: int | None = None

    def is_behind(self, end: int) -> bool:
        return bool(self.unsent) or (self.place is not None and self.place < end)


class Terminal:
    def __init__(self, process: Process, lease: Lease) -> None:
        self.process, self.lease = process, lease
        self._output, self._viewers = Scrollback(), list[Viewer]()
        self._input, self._seen, self._has_size, self._read_at = b"", 0, False, 0.0

    def serve(self, arguments: list[str], env: dict[str, str]) -> int | None:
        self._master, slave = os.openpty()
        command = None
        try:
            with socket.create_server(("127.0.0.1", 0)) as self._listener, open(slave, "rb", 0):
                os.set_blocking(self._master, False)
                self._listener.setblocking(False)
                self._resize(80, 24)
                self.process.this_attempt().update(port=self._listener.getsockname()[1])
                start_at = time.monotonic() + PATIENCE_SECONDS
                while not self._has_size and time.monotonic() < start_at and not self.lease.interrupt:
                    self._exchange()
                command = Guarded(arguments, self.process.cwd, env, self.process.process_mark, terminal=slave)
                while not self.lease.interrupt:
                    self.lease.require_held()
                    code = command.exit_code  # Before reading, so that its last words are not missed.
                    if not self._exchange() and code is not None:
                        return code
                return None
        finally:
            os.close(self._master)  # A hang-up, on which a shell saves its history.
            if command:
                command.wait(0.3)
                command.end()
            self._say_goodbye()

    def _exchange(self) -> bool:
        """Move bytes between the program and its viewers once. Return whether it printed something, or may have."""
        pause = self._read_at - time.monotonic()
        viewers = {each.connection.fileno(): each for each in self._viewers}
        behind = [number for number, each in viewers.items() if each.is_behind(self._output.end)]
        readable, writable, _broken = select.select(
            [self._listener.fileno(), *viewers, *[self._master] * (pause <= 0)],
            [*behind, *[self._master] * bool(self._input)],
            [],
            pause if pause > 0 else 0.1,
        )
        for number, viewer in viewers.items():
            self._attend(viewer, number in readable, number in writable)
        if self._listener.fileno() in readable:
            self._accept()
        return self._talk(self._master in readable, self._master in writable) or pause > 0

    def _talk(self, is_readable: bool, is_writable: bool) -> bool:
        output = b""
        with contextlib.suppress(OSError):
            if is_writable:
                self._input = self._input[os.write(self._master, self._input[:1024]) :]
        with contextlib.suppress(OSError):
            while is_readable and len(output) < CHUNK and (more := os.read(self._master, CHUNK)):
                output += more
        self._output.add(output)
        if len(output) > 1024:
            self._read_at = time.monotonic() + len(output) / MOST_BYTES_A_SECOND
        return bool(output)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            connection = self._listener.accept()[0]
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, CHUNK)  # Else Ctrl-C would show seconds late.
            self._viewers.append(Viewer(connection))
        if len(self._viewers) > MOST_VIEWERS:
            self._drop(next((each for each in self._viewers if each.place is None), self._viewers[0]))

    def _attend(self, viewer: Viewer, is_readable: bool, is_writable: bool) -> None:
        try:
            if is_writable:
                self._send(viewer)
            if is_readable:
                self._receive(viewer)
        except BlockingIOError:
            return
        except (OSError, ValueError, struct.error):
            self._drop(viewer)

    def _send(self, viewer: Viewer) -> None:
        if not viewer.unsent and viewer.place is not None:
            end = min(max(viewer.place, self._output.start) + CHUNK, self._output.end)
            viewer.unsent, viewer.place = self._output.between(viewer.place, end), end
            self._seen = max(self._seen, end)
        viewer.unsent = viewer.unsent[viewer.connection.send(viewer.unsent) :]

    def _receive(self, viewer: Viewer) -> None:
        more = viewer.connection.recv(CHUNK)
        *lines, viewer.received = (viewer.received + more).split(b"\n")
        if not more or len(viewer.received) > (1024 if viewer.place is None and not lines else MOST_INPUT):
            raise ConnectionError
        for line in lines:
            if viewer.place is None:
                if not constant_time_compare(line, secret_of(self.process)):
                    raise ConnectionError
                replay, viewer.place = self._output.between(0, self._seen), max(self._seen, self._output.start)
                viewer.unsent = LENGTH.pack(len(replay)) + replay
                continue
            match json.loads(line):
                case {"input": str(text)} if len(self._input) < MOST_INPUT:
                    self._input += text.encode("utf-8", "replace")
                case {"size": [int(columns), int(rows)]}:
                    self._has_size = True
                    self._resize(columns, rows)

    def _resize(self, columns: int, rows: int) -> None:
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def _drop(self, viewer: Viewer) -> None:
        viewer.connection.close()
        self._viewers = [each for each in self._viewers if each is not viewer]

    def _say_goodbye(self) -> None:
        for viewer in self._viewers:
            self._drop(viewer)
        (log := Log(self.process)).add(self._output.between(self._output.start, self._output.end), is_last=True)
        log.save()
