import contextlib
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    # The query, and a form's fields.
    values: dict
    headers: dict
    body: bytes
    status: int = 0


@dataclass
class Answer:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0

    def encoded(self):
        if isinstance(self.body, dict | list):
            return json.dumps(self.body).encode(), "application/json; charset=utf-8"
        return self.body.encode() if isinstance(self.body, str) else self.body, "text/html; charset=utf-8"


def redirect(url, status=302):
    return Answer(status=status, headers={"Location": url})


def article(title, *paragraphs):
    body = "".join(f"<p>{each}</p>" for each in paragraphs)
    return (
        f"<html><head><title>{title}</title><script>track()</script></head><body>"
        f"<nav><a href='/'>Home</a> <a href='/pricing'>Pricing</a></nav><main><article>{body}</article></main>"
        "<footer>All rights reserved</footer></body></html>"
    )


class Site:
    """Serves `pages`. What `once` queues comes first."""

    def __init__(self):
        self.pages, self.requests, self._queued = {}, [], []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                form = body.decode() if "urlencoded" in self.headers.get("Content-Type", "") else ""
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Request(self.command, address.path, dict(parse_qsl(f"{address.query}&{form}")), headers, body)
                site.requests.append(request)
                answer = site._answer(request)
                request.status = answer.status
                content, type = answer.encoded()
                time.sleep(answer.delay)
                with contextlib.suppress(ConnectionError):
                    self.send_response(answer.status)
                    for name, value in {"Content-Type": type, "Content-Length": len(content), **answer.headers}.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(content)

            do_POST = do_PUT = do_PATCH = do_GET

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def page(self, path, body, **more):
        self.pages[path] = body if isinstance(body, Answer) else Answer(body, **more)
        return self.url + path

    def once(self, answer, when=lambda request: True):
        """`answer` may be a function of the request."""
        self._queued.append((when, answer))

    def answer(self, request):
        return self.pages.get(request.path) or Answer("<h1>Not found</h1>", 404)

    def _answer(self, request):
        for queued in self._queued:
            if queued[0](request):
                self._queued.remove(queued)
                return queued[1](request) if callable(queued[1]) else queued[1]
        return self.answer(request)
