"""Reads a log's records by position, from a file of lines, one JSON document, or opencode's database."""

import os
import sqlite3
import stat
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from agents.acp.payloads import dicts_at
from agents.monitor.listener import object_in
from tasks.lib.json_types import JsonObject

MAX_RECORD = 16 * 1024 * 1024
SAMPLE = 512
CHUNK = 1024 * 1024
Record = JsonObject
UNREADABLE = (OSError, sqlite3.Error)


class Source:
    # The position after its last record.
    end: int
    # Positions that hold about a page of a transcript.
    page = 60
    # How many records before the end may still change.
    unsettled = 0

    def header(self) -> Record:
        """Return what is known of the session apart from its records."""
        return {}

    def records(self, start: int) -> Iterator[tuple[int, int, Record]]:
        """Yield each record from `start` on, after its position and the next one's. An unreadable one is empty."""
        raise NotImplementedError

    def fingerprint(self, position: int) -> str:
        """Return a text that stays the same while the log only grows past `position`."""
        raise NotImplementedError


class Lines(Source):
    page = 256 * 1024

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.stat = file, os.fstat(file.fileno())
        self.end = self.stat.st_size

    def records(self, start: int) -> Iterator[tuple[int, int, Record]]:
        self.file.seek(max(start - 1, 0))
        if start:
            self._pass_line()
        while (position := self.file.tell()) < self.end and (line := self.file.readline(MAX_RECORD)):
            if len(line) == MAX_RECORD and not line.endswith(b"\n"):
                self._pass_line()
                yield position, self.file.tell(), {}
            elif (record := object_in(line)) or line.endswith(b"\n"):
                yield position, position + len(line), record
            else:
                return  # The agent has not written all of it yet.

    def fingerprint(self, position: int) -> str:
        size = min(position, SAMPLE)
        sample = os.pread(self.file.fileno(), size, 0) + os.pread(self.file.fileno(), size, position - size)
        return f"{self.stat.st_ino}-{zlib.crc32(sample)}"

    def _pass_line(self) -> None:
        while (piece := self.file.readline(CHUNK)) and not piece.endswith(b"\n"):
            pass


class Document(Source):
    """A log that is one JSON document, which older versions of Gemini write again at each change."""

    def __init__(self, file: BinaryIO) -> None:
        content = file.read(MAX_RECORD + 1)
        if len(content) > MAX_RECORD:
            raise OSError(f"It is one JSON document of over {MAX_RECORD // CHUNK} MB")
        self.checksum, self.session = zlib.crc32(content), object_in(content)
        self.messages = dicts_at(self.session, "messages")
        self.end = len(self.messages)

    def header(self) -> Record:
        return self.session

    def records(self, start: int) -> Iterator[tuple[int, int, Record]]:
        return ((position, position + 1, each) for position, each in enumerate(self.messages[start:], start))

    def fingerprint(self, position: int) -> str:
        return str(self.checksum)


class Messages(Source):
    """A session's messages in opencode's database."""

    unsettled = 4
    FROM = "FROM message WHERE session_id = ? ORDER BY time_created, id LIMIT -1 OFFSET ?"

    def __init__(self, database: sqlite3.Connection, key: str) -> None:
        self.database, self.key = database, key
        self.end = database.execute("SELECT count(*) FROM message WHERE session_id = ?", [key]).fetchone()[0]

    def header(self) -> Record:
        query = "SELECT parent_id, directory, title, time_created FROM session WHERE id = ?"
        parent, folder, title, created = self.database.execute(query, [self.key]).fetchone() or [None] * 4
        info = {"id": self.key, "parentID": parent, "directory": folder, "title": title, "time": {"created": created}}
        return {"info": info}

    def records(self, start: int) -> Iterator[tuple[int, int, Record]]:
        messages = self.database.execute(f"SELECT id, data {self.FROM}", [self.key, start])
        of_message = "SELECT id, data FROM part WHERE message_id = ? AND length(data) <= ? ORDER BY id"
        for position, (message_id, data) in enumerate(messages, start):
            parts = self.database.execute(of_message, [message_id, MAX_RECORD])
            yield position, position + 1, {"info": _row(message_id, data), "parts": [_row(*each) for each in parts]}

    def fingerprint(self, position: int) -> str:
        return str(self.database.execute(f"SELECT id {self.FROM}", [self.key, position - 1]).fetchone())[:255]


def _row(id: str, data: object) -> Record:
    found = object_in(data) if isinstance(data, str | bytes) else {}
    return found and found | {"id": id}


@contextmanager
def opened(path: str, key: str = "") -> Iterator[Source]:
    if key:
        with database_at(path) as database:
            yield Messages(database, key)
        return
    # Opening a pipe would otherwise wait for its writer.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError("It is not a file")
        yield Document(file) if path.endswith(".json") else Lines(file)


def database_at(path: str) -> "closing[sqlite3.Connection]":
    # With no writer, even a read-only connection would leave journal files in the agent's folder.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    database = sqlite3.connect(f"{Path(path).as_uri()}?{mode}", uri=True, timeout=0.2)
    database.text_factory = lambda text: text.decode(errors="replace")
    return closing(database)
