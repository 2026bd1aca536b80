import json
from contextlib import contextmanager

from websockets.sync.client import connect


class Screen:
    """A tab's side of a terminal's websocket."""

    def __init__(self, socket):
        self.socket, self.text = socket, ""
        self.scrollback = self._frame()

    def _frame(self):
        frame = self.socket.recv(60).decode(errors="replace")
        self.socket.send("{}")
        return frame

    def send(self, **message):
        self.socket.send(json.dumps(message))

    def until(self, words):
        """What it has printed since the last call."""
        while words not in self.text:
            self.text = self.text[-200_000:] + self._frame()
        shown, self.text = self.text, ""
        return shown


@contextmanager
def screen(server, process, size=(100, 30)):
    url = f"{server.url.replace('http', 'ws')}/terminal/{process['id']}"
    with connect(url, additional_headers={"Authorization": f"Bearer {server.token}"}) as socket:
        opened = Screen(socket)
        opened.send(size=size)
        yield opened
