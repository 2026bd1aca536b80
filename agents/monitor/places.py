"""Where each agent keeps its logs, and which are there."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from agents.monitor.sources import database_at
from agents.options import MONITOR
from tasks.lib.text import storable

# A session's own time moves only with a new message, so the newest message and its parts are asked too.
SESSIONS = """
    SELECT recent.id, max(recent.time_updated, coalesce(message.time_updated, 0),
        coalesce((SELECT max(time_updated) FROM part WHERE message_id = message.id), 0)), message.id
    FROM (SELECT id, time_updated FROM session ORDER BY time_updated DESC LIMIT ?) AS recent
    LEFT JOIN message ON message.id =
        (SELECT id FROM message WHERE session_id = recent.id ORDER BY time_created DESC, id DESC LIMIT 1)
"""
SESSIONS_THAT_MAY_BE_LIVE = 40
ROLLOUT = r"(.+/)?rollout-[^/]+\.jsonl"


class Found(NamedTuple):
    path: str
    key: str
    stamp: str
    modified_at: float


@dataclass(frozen=True)
class Folder:
    provider: str
    path: str
    # Of a log's path inside it.
    pattern: str

    def logs(self, under: str = "") -> Iterator[Found]:
        for folder, _folders, names in os.walk(under or self.path):
            yield from filter(None, (self.log_at(os.path.join(folder, name)) for name in names))

    def log_at(self, path: str) -> Found | None:
        if re.fullmatch(self.pattern, path.removeprefix(f"{self.path}/")) and storable(path) == path:
            with suppress(OSError):
                stat = os.stat(path)
                return Found(path, "", f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ino}", stat.st_mtime)
        return None


@dataclass(frozen=True)
class Database:
    provider: str
    path: str

    def logs(self, most: int = -1) -> Iterator[Found]:
        with database_at(self.path) as database:
            rows = database.execute(SESSIONS, [most]).fetchall()
        return (Found(self.path, key, f"{at}-{last}"[:100], at / 1000) for key, at, last in rows if isinstance(at, int))

    def stamp(self) -> list[tuple[int, int]]:
        stats = []
        for name in (self.path, f"{self.path}-wal"):
            with suppress(OSError):
                stats.append(os.stat(name))
        return [(each.st_size, each.st_mtime_ns) for each in stats]


def places() -> list[Folder | Database]:
    """Return where each agent keeps its logs, whether or not that exists. The variables are the agents' own."""
    if settings.IS_DEMO or not MONITOR.get():
        return []
    return [
        Folder(
            "claude", _path("CLAUDE_CONFIG_DIR", "~/.claude", "projects"), r"[^/]+/([^/]+/subagents/.+|[^/]+)\.jsonl"
        ),
        Folder("codex", _path("CODEX_HOME", "~/.codex", "sessions"), ROLLOUT),
        Folder("pi", _path("PI_CODING_AGENT_DIR", "~/.pi/agent", "sessions"), r".+\.jsonl"),
        Folder("gemini", _path("GEMINI_CLI_HOME", "~", ".gemini/tmp"), r"[^/]+/chats/.+\.jsonl?"),
        Database("opencode", _path("XDG_DATA_HOME", "~/.local/share", "opencode/opencode.db")),
        Folder("codex", _path("CODEX_HOME", "~/.codex", "archived_sessions"), ROLLOUT),
    ]


def id_in_name_of(path: str) -> str:
    name = Path(path).stem
    return found[0] if (found := re.search(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", name)) else name


def folder_of_gemini_log(path: str) -> str:
    """Read the folder that Gemini names beside its logs. No link is followed: it could lead to a secret."""
    marker = Path(path.rpartition("/chats/")[0], ".project_root")
    with (
        suppress(OSError),
        open(os.open(marker, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), errors="replace") as file,
    ):
        return storable(file.read(4096).strip())
    return ""


def _path(variable: str, default: str, rest: str) -> str:
    return os.path.realpath(os.path.join(os.path.expanduser(os.environ.get(variable) or default), rest))
