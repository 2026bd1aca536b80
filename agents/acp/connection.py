"""JSON-RPC over an agent's pipes, read in wire order by one synchronous loop.

The ACP SDK is not used: it runs handlers concurrently, drops fields and lines that it does not know,
and caps nothing. A transcript needs the opposite of each.
"""

import contextlib
import itertools
import json
import queue
import threading
from collections.abc import Callable
from typing import IO

from agents.acp.payloads import bounded, text_at
from agents.guard.command import Guarded
from tasks.lib.json_types import JsonObject
from tasks.lib.text import clip

Message = JsonObject

MAX_LINE_BYTES = 64 * 1024 * 1024
STDERR_KEPT_BYTES = 4000
METHOD_NOT_FOUND = -32601
AUTH_REQUIRED = -32000
QUOTA_EXCEEDED = -32003
# Where agents put the words that explain an error.
DETAILS = ("message", "error", "error.message", "reason", "details", "additionalDetails")


class AgentGone(Exception):
    """The agent exited or closed its output, and all that it said has been read."""


class Garbage(Exception):
    """A line of output that is not a JSON-RPC message."""


class Oversized(Exception):
    pass


class RemoteError(Exception):
    def __init__(self, error: object) -> None:
        fields = error if isinstance(error, dict) else {"message": error}
        self.code = fields.get("code")
        self.data = fields.get("data")
        super().__init__(str(fields.get("message") or self.code))

    @property
    def in_words(self) -> str:
        """The message and the sentences in its data, on one line, each once."""
        words = text_at(str(self))
        for detail in self._details:
            words = detail if words in detail else words if detail in words else f"{words.rstrip('.:')}: {detail}"
        return clip(" ".join(words.split()), 2000)

    @property
    def cause(self) -> str:
        """All that explains the error. ACP leaves the shape of its data to each agent, so that may be shown as JSON."""
        if self._details or not self.data:
            return self.in_words
        return f"{self.in_words} {clip(json.dumps(bounded(self.data), ensure_ascii=False), 1000)}"

    @property
    def _details(self) -> list[str]:
        return list(filter(None, [text_at(self.data), *(text_at(self.data, *path.split(".")) for path in DETAILS)]))


class Connection:
    def __init__(self, agent: Guarded) -> None:
        self.agent = agent
        self._stderr = b""
        self._ids = itertools.count()
        # Bounded, so an agent that outpaces the database waits instead of filling memory.
        self._lines: queue.Queue[bytes] = queue.Queue(16)
        self._outbox: queue.Queue[bytes | None] = queue.Queue()
        self._was_quiet_after_exit = False
        self._start(self._write, agent.process.stdin)
        self._start(self._read, agent.process.stdout)
        self._stderr_reader = self._start(self._drain, agent.process.stderr)

    def request(self, method: str, params: Message) -> int:
        request_id = next(self._ids)
        self._send(id=request_id, method=method, params=params)
        return request_id

    def notify(self, method: str, params: Message) -> None:
        self._send(method=method, params=params)

    def respond(self, request_id: object, result: Message) -> None:
        self._send(id=request_id, result=result)

    def decline(self, request_id: object) -> None:
        self._send(id=request_id, error={"code": METHOD_NOT_FOUND, "message": "Method not found"})

    def receive(self, timeout: float) -> Message | None:
        try:
            line = self._lines.get(timeout=timeout)
        except queue.Empty:
            # A surviving descendant can hold the pipe open, so the exit counts as much as the end of output.
            if self._was_quiet_after_exit:
                raise AgentGone from None
            if self.agent.exit_code is not None:
                self._was_quiet_after_exit = True
                return self.receive(1)
            return None
        if not line:
            raise AgentGone
        if len(line) >= MAX_LINE_BYTES:
            raise Oversized
        text = line.decode(errors="replace").strip()
        with contextlib.suppress(ValueError, RecursionError):
            message = json.loads(text, parse_constant=lambda _: None) if text else None
            if message is None or (isinstance(message, dict) and ("method" in message or "id" in message)):
                return message
        raise Garbage(text[:200])

    def close(self) -> None:
        """Give the agent a moment to save its session, then end it and all that it started."""
        self._outbox.put(None)
        self.agent.wait(0.75)
        self.agent.end()
        self._stderr_reader.join(0.2)

    @property
    def stderr(self) -> str:
        return self._stderr.decode(errors="replace").strip()

    def _send(self, **message: object) -> None:
        self._outbox.put(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _start(self, pump: Callable[[IO[bytes]], None], pipe: IO[bytes] | None) -> threading.Thread:
        thread = threading.Thread(target=pump, args=[pipe], daemon=True)
        thread.start()
        return thread

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            while (line := self._outbox.get()) is not None:
                pipe.write(line)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(MAX_LINE_BYTES):
                self._lines.put(line)
        self._lines.put(b"")

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read1(65536):  # type: ignore[attr-defined]
                self._stderr = (self._stderr + chunk)[-STDERR_KEPT_BYTES:]
