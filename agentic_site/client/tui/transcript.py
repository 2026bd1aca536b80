"""Follows a run's transcript, and keeps its last lines."""

from collections import deque

from agentic_site.client.cli.run_output import describe
from agentic_site.client.http import PAGE_SIZE, Api, JsonObject
from agentic_site.client.tui.text import BLANK, Span, lines, plain

MOST_LINES = 2000
MOST_CHARACTERS = 200_000
LONGEST_LINE = 4000
MOST_EVENTS_BEHIND = 5000
STYLES = {"user": "cyan", "message": "", "thought": "dim italic", "warning": "yellow", "error": "red"}


class Transcript:
    def __init__(self, run_id: int) -> None:
        self.run_id, self.after = run_id, 0
        self._lines: deque[Span] = deque(maxlen=MOST_LINES)
        self._previous, self._has_skipped = "", False
        self._announced: set[str] = set()
        self._under_way: dict[str, str] = {}

    def catch_up(self, api: Api) -> None:
        while events := self._events(api, self.after, PAGE_SIZE):
            for event in events:
                self.add(event)
            if len(events) < PAGE_SIZE:
                return
            self._skip_ahead(api)

    def add(self, event: JsonObject) -> None:
        kind, text, data, self.after = event["type"], event["text"], event["data"], event["seq"]
        if kind in ("message", "thought"):
            start = self._lines.pop()[0] if kind == self._previous and not data.get("starts_message") else ""
            self._append(kind, start + text)
        elif line := text if kind == "error" else describe(kind, text, data, self._announced):
            self._under_way.pop(data.get("toolCallId", ""), None)
            self._append(kind if kind in STYLES else "other", line)
        elif kind == "tool_call" and data.get("toolCallId", "") not in self._announced:
            self._under_way[data.get("toolCallId", "")] = text

    def lines(self, is_active: bool) -> list[Span]:
        excess = sum(len(text) for text, _style in self._lines) - MOST_CHARACTERS
        while excess > 0:
            excess, self._has_skipped = excess - len(self._lines.popleft()[0]), True
        is_cut = self._has_skipped or len(self._lines) == MOST_LINES
        notice = (
            lines(f"Its start is left out; “agentic run stream {self.run_id}” prints it all.", "dim") if is_cut else []
        )
        tools = [line for text in self._under_way.values() for line in lines(f"[running] {text}", "dim")[:1]]
        return [*notice, *self._lines, *(tools if is_active else [])]

    def _append(self, kind: str, text: str) -> None:
        if self._lines and kind != self._previous and self._lines[-1][0]:
            self._lines.append(BLANK)
        for line in plain(text).split("\n"):
            for start in range(0, len(line) or 1, LONGEST_LINE):
                self._lines.append((line[start : start + LONGEST_LINE], STYLES.get(kind, "dim")))
        self._previous = kind

    def _skip_ahead(self, api: Api) -> None:
        """Skip the middle of a long run, which would not be kept, in growing strides."""
        stride, start = MOST_EVENTS_BEHIND, self.after
        while stride >= MOST_EVENTS_BEHIND:
            if self._events(api, self.after + stride + MOST_EVENTS_BEHIND, 1):
                self.after, stride = self.after + stride, stride * 2
            else:
                stride //= 2
        if self.after != start:
            self._lines.clear()
            self._under_way.clear()
            self._previous, self._has_skipped = "", True

    def _events(self, api: Api, after: int, limit: int) -> list[JsonObject]:
        return api.get(f"/runs/{self.run_id}/events", after=after, limit=limit)
