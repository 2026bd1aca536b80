"""The HTTP server that plays scripts."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import urlsplit

from . import anthropic, gemini, openai_chat, openai_responses
from .answer import Answer
from .conversation import Conversation, Json
from .script import Failure, Step, next_step

DIALECTS = {
    "/chat/completions": openai_chat,
    "/responses": openai_responses,
    "/messages": anthropic,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
}
ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
NOT_FOUND = Failure(404, "The scripted provider has no such route.")


class ScriptedLLM(ThreadingHTTPServer):
    """Serves on a free loopback port for the length of a `with` block."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Conversation] = []
        """The conversations seen, oldest first, without side requests."""
        self.heard_at: list[float] = []
        """When each of `requests` came, by `time.time()`."""
        self.scripts: dict[str, tuple[Step, ...]] = {}
        self.closing = threading.Event()

    def on(self, phrase: str, *steps: Step) -> None:
        """Answer prompts that hold `phrase` with `steps`, leaving out those whose tool the agent does not offer."""
        self.scripts[phrase] = steps

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedLLM

    def handle(self) -> None:
        with suppress(ConnectionError):  # A cancelled or killed agent hangs up mid-reply.
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Keep the access log out of test output."""

    def do_CONNECT(self) -> None:
        """It can also be the user's proxy, and is then every host."""
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.handle_one_request()

    def do_GET(self) -> None:
        self._send_failure(NOT_FOUND)

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urlsplit(self.path).path
        dialect = next((dialect for ending, dialect in DIALECTS.items() if path.endswith(ending)), None)
        if dialect is None:
            self._send_failure(NOT_FOUND)
            return
        body = json.loads(content)
        conversation = dialect.parse(path, body)
        if not conversation.is_side_request:
            self.server.heard_at.append(time.time())
            self.server.requests.append(conversation)
        step = next_step(self.server.scripts, conversation)
        if isinstance(step, Failure):
            self._send_failure(step)
            return
        answer = Answer(step, conversation, self.server.closing)
        if body.get("stream") or path.endswith(":streamGenerateContent"):
            self._send_events(dialect.stream(answer))
        else:
            self._send_json(200, dialect.whole(answer), {})

    def _send_failure(self, failure: Failure) -> None:
        # One body that each provider's client can read.
        kind = ERROR_TYPES.get(failure.status, "api_error")
        error = {"type": kind, "code": failure.status, "message": failure.message} | failure.details
        self._send_json(failure.status, {"type": "error", "error": error}, failure.headers)

    def _send_json(self, status: int, body: Json, headers: dict[str, str]) -> None:
        content = json.dumps(body).encode()
        self._send_head(status, {"Content-Type": "application/json", "Content-Length": str(len(content))} | headers)
        self.wfile.write(content)

    def _send_events(self, events: Iterator[str]) -> None:
        self._send_head(200, {"Content-Type": "text/event-stream"})
        for event in events:
            self.wfile.write(event.encode())

    def _send_head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
