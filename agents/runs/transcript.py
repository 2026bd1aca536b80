"""The one writer of a run's events, and of the entries that fold them. It masks secrets before it stores them."""

import time
from functools import cached_property

from django.db import OperationalError, connection, transaction
from django.db.models import QuerySet

from agents.acp import tool_calls
from agents.acp.payloads import bounded, text_at
from agents.job_queue.models import Superseded
from agents.runs.masking import ToolMask, masked
from agents.runs.models import Entry, Run, RunEvent
from tasks.lib.json_types import JsonObject
from tasks.lib.masking import Mask, MaskedPieces
from tasks.lib.text import storable
from tasks.lib.transactions import out_of_line, topic_of

Type = RunEvent.Type

# A growing passage is rendered again on each change, so a long one is cut: at a paragraph if one comes in time.
PASSAGE_LENGTH = 3000
MAX_PASSAGE_LENGTH = 16_000
TOOL_CALLS_REMEMBERED = 200
BATCH_SIZE = 200
FENCE = "```"
# After this long a silence, a last letter is shown although a secret starts with it.
PAUSE_SECONDS = 0.5


class Transcript:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._events: list[RunEvent] = []
        self._changed: dict[int, Entry] = {}
        self._run_fields: dict[str, object] = {}
        self._passage: Entry | None = None
        self._is_in_code = False
        self._plan: Entry | None = None
        self._tools: dict[str, Entry] = {}
        # The calls that had a secret in them, as they were sent. A policy judges these.
        self._unmasked: dict[str, tool_calls.ToolCall] = {}
        self._text_type, self._text_at = "", 0.0
        self._message_ids: dict[str, str] = {}
        # The types of text whose last message is over, so that more of it starts another.
        self._ended: set[str] = set()
        self.use_mask(Mask())

    def use_mask(self, mask: Mask) -> None:
        """Set the secrets to mask. Call it before the agent speaks."""
        self.mask, self._pieces, self._tool_mask = mask, MaskedPieces(mask), ToolMask(mask)

    @property
    def has_running_tool(self) -> bool:
        return any(entry.data["status"] in tool_calls.UNFINISHED for entry in self._tools.values())

    @property
    def has_unstored(self) -> bool:
        return bool(self._events)

    def add(self, type: str, text: str = "", data: JsonObject | None = None, shown: bool = True) -> None:
        self._make_way(is_new_entry=shown)
        event = self._event(type, storable(masked(self.mask, text)), bounded(masked(self.mask, data or {})))
        if shown:
            self._touch(self._entry(type, event.text, event.data))

    def add_text(self, type: str, text: str, message_id: str = "") -> None:
        """Add a chunk of a message or thought. Chunks of one that arrive within one batch become one event."""
        is_next = bool(message_id) and self._message_ids.get(type, message_id) != message_id
        if is_next or type != self._text_type:
            self.end_text()
        if is_next:
            self._ended.add(type)
        self._message_ids[type] = message_id or self._message_ids.get(type, "")
        self._text_type, self._text_at = type, time.monotonic()
        self._write(self._pieces.add(text))

    def end_text(self) -> None:
        """Add the tail that was held back because a secret might start with it."""
        self._write(self._pieces.end())

    def _make_way(self, is_new_entry: bool) -> None:
        """Write out held-back text before an event. Unless that is a new entry, the rest of a secret may still come."""
        self._write(self._pieces.end() if is_new_entry else self._pieces.harmless_tail())

    def _write(self, text: str) -> None:
        type = self._text_type
        while text:
            mark: JsonObject = {"starts_message": True} if type in self._ended else {}
            if mark:
                self._ended.remove(type)
                self._passage, self._is_in_code = None, False
            passage = self._passage if self._passage and self._passage.type == type else None
            # A code block that outgrew its passage is opened again in the next.
            so_far = passage.text if passage else f"{FENCE}\n" if self._is_in_code else ""
            cut = _cut(so_far, text)
            piece, text = (text, "") if cut is None else (text[:cut], text[cut:])
            if passage and self._events and self._events[-1].seq == passage.last_seq:
                self._events[-1].text += piece
            else:
                self._event(type, piece, mark)
            passage = passage or self._entry(type, so_far, mark)
            passage.text += piece
            self._touch(passage)
            self._passage = passage if cut is None else None
            self._is_in_code = cut is not None and passage.text.count(FENCE) % 2 == 1

    def add_tool_update(self, update: JsonObject) -> tool_calls.ToolCall:
        key = text_at(update, "toolCallId")
        self._make_way(is_new_entry=key not in self._tools)
        if key not in self._tools:
            self._ended |= set(self._message_ids)
        sent, update = update, self._tool_mask(update)
        if sent != update or key in self._unmasked:
            self._unmasked[key] = tool_calls.merge(self.unmasked_tool_call(key), sent, self.run.session.cwd)
        call = tool_calls.merge(self.tool_call(key), update, self.run.session.cwd)
        entry = self._tools.pop(key, None)
        self._event(Type.TOOL_UPDATE if entry else Type.TOOL_CALL, call["title"], bounded(update))
        entry = self._tools[key] = entry or self._entry(Type.TOOL_CALL, "", {})
        entry.text, entry.data = call["title"], call
        self._touch(entry)
        if len(self._tools) > TOOL_CALLS_REMEMBERED:
            del self._tools[oldest := next(iter(self._tools))]
            self._unmasked.pop(oldest, None)
        return call

    def tool_call(self, key: str) -> tool_calls.ToolCall:
        return self._tools[key].data if key in self._tools else tool_calls.ToolCall()

    def unmasked_tool_call(self, key: str) -> tool_calls.ToolCall:
        return self._unmasked.get(key) or self.tool_call(key)

    def set_plan(self, steps: list[dict[str, str]]) -> None:
        self._make_way(is_new_entry=not self._plan)
        event = self._event(Type.PLAN, "", bounded({"entries": masked(self.mask, steps)}))
        self._plan = self._plan or self._entry(Type.PLAN, "", {})
        self._plan.data = event.data
        self._touch(self._plan)

    def interrupt_tools(self) -> None:
        """Mark the open tool calls as interrupted, since a stopped or killed agent sends no last word on them."""
        unfinished = self.run.entries.filter(type=Type.TOOL_CALL, data__status__in=tool_calls.UNFINISHED)
        for entry in list(unfinished):
            self._tools[entry.data["id"]] = entry
            self.add_tool_update({"toolCallId": entry.data["id"], "status": "interrupted"})

    def leave_tools_running(self) -> set[str]:
        """Mark the open tool calls as going on in the background, and return their ids."""
        left = {key for key, entry in self._tools.items() if entry.data["status"] in tool_calls.UNFINISHED}
        for key in left:
            self.add_tool_update({"toolCallId": key, "status": tool_calls.BACKGROUND})
        return left

    def note(self, **fields: object) -> None:
        """Set fields of the run, to store with the next batch of events."""
        self._run_fields |= fields

    def flush(self) -> bool:
        """Store what has been added, and return whether there was anything."""
        if not self._events and time.monotonic() - self._text_at > PAUSE_SECONDS:
            self._write(self._pieces.harmless_tail())
        if not self._events:
            return False
        new = [entry for entry in self._changed.values() if not entry.pk]
        try:
            self._store(new)
        except OperationalError:
            if connection.in_atomic_block or connection.vendor == "sqlite":
                raise
            # The server went away in the middle, and may or may not have committed.
            if not self._held.filter(last_seq=self.run.last_seq).exists():
                for row in (*self._events, *new):
                    row.pk = None
                self._store(new)
        self._events, self._changed, self._run_fields = [], {}, {}
        return True

    def _store(self, new: list[Entry]) -> None:
        with out_of_line(topic_of("run", self.run.pk)), transaction.atomic():
            if not self._held.update(last_seq=self.run.last_seq):
                raise Superseded
            if self._run_fields:
                self._held.update(**self._run_fields)
            RunEvent.objects.bulk_create(self._events)
            for entry in self._changed.values():
                if entry.pk:
                    Entry.objects.filter(pk=entry.pk).update(text=entry.text, data=entry.data, last_seq=entry.last_seq)
            Entry.objects.bulk_create(new)

    @cached_property
    def _held(self) -> QuerySet[Run]:
        return Run.objects.active().filter(pk=self.run.pk, attempt=self.run.attempt)

    def _event(self, type: str, text: str, data: JsonObject) -> RunEvent:
        if len(self._events) >= BATCH_SIZE:
            self.flush()
        self.run.last_seq += 1
        self._events.append(RunEvent(run=self.run, seq=self.run.last_seq, type=type, text=text, data=data))
        return self._events[-1]

    def _entry(self, type: str, text: str, data: JsonObject) -> Entry:
        self._passage, self._is_in_code = None, False
        return Entry(run=self.run, first_seq=self.run.last_seq, type=type, text=text, data=data)

    def _touch(self, entry: Entry) -> None:
        entry.last_seq = self.run.last_seq
        self._changed[entry.first_seq] = entry


def _cut(passage: str, more: str) -> int | None:
    """Return how much of `more` completes `passage`, or None if the passage can take it all and go on."""
    if len(passage) + len(more) < PASSAGE_LENGTH:
        return None
    text = passage + more[: MAX_PASSAGE_LENGTH - len(passage)]
    position = max(PASSAGE_LENGTH, len(passage) - 1)
    while (position := text.find("\n\n", position)) != -1:
        position += 2
        if text.count(FENCE, 0, position) % 2 == 0:
            return position - len(passage)
    return len(text) - len(passage) if len(text) == MAX_PASSAGE_LENGTH else None
