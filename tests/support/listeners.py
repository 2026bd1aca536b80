"""A loopback server that notes what reaches it."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler


class Echo(BaseHTTPRequestHandler):
    """As a site it says what it was asked. As a proxy it is also every host."""

    def do_GET(self):
        self.server.seen.append((self.requestline.rpartition(" ")[0], self.headers["Proxy-Authorization"]))
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"hi")

    def do_CONNECT(self):
        self.server.seen.append((f"CONNECT {self.path}", self.headers["Proxy-Authorization"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.handle_one_request()

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(server):
    with server:
        server.seen, server.port = [], server.server_address[1]
        server.url = f"http://127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()
