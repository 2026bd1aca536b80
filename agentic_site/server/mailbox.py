import pickle
import socket

BUFFER_BYTES = 128 * 1024


class Mailbox:
    """A queue between forked processes, any of which may be killed at any moment.

    A multiprocessing queue breaks for good if a reader dies holding its lock, or between a message's length and
    its body. A datagram needs no lock, and is read whole or not at all.
    """

    def __init__(self) -> None:
        self._sender, self._receiver = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER_BYTES)
        self._receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)

    def put(self, message: object) -> None:
        self._sender.send(pickle.dumps(message))

    def get(self) -> object:
        return pickle.loads(self._receiver.recv(2 * BUFFER_BYTES))  # Linux doubles the size that it is asked for.
