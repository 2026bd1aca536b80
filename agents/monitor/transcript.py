"""A page of a log as transcript entries. It is read when asked for, and only as far back as it needs."""

import re
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from agents.acp import tool_calls
from agents.acp.payloads import dicts_at, text_at
from agents.monitor.formats import FORMATS
from agents.monitor.listener import Call, Listener
from agents.monitor.models import MonitoredSession, SessionLog
from agents.monitor.rows import mask_at
from agents.monitor.sources import UNREADABLE, Source, opened
from agents.runs.masking import masked
from agents.runs.models import Entry
from tasks.lib.masking import Mask
from tasks.lib.text import clip

# An entry's `first_seq` is its record's position times this, plus its place in the record.
PER_RECORD = 1000
FURTHEST_BACK = 256
PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)\n((?:(?!\*\*\* \w+ File).*\n)*)", re.MULTILINE)


@dataclass
class Passage:
    entries: list[Entry] = field(default_factory=list)
    # The `before` that gives what precedes it, if anything does.
    earlier: int | None = None


def passage_of(monitored: MonitoredSession, count: int, before: int | None = None) -> Passage:
    """Return the log's newest `count` entries, or those just before `before`. A record's entries stay together."""
    if not (log := monitored.log):
        return _notice(monitored, "info", _("Its agent’s log is gone."))
    try:
        with opened(log.path, log.key) as source:
            return _last_entries(monitored, log, source, count, before)
    except UNREADABLE as error:
        facts = {"path": log.path, "cause": getattr(error, "strerror", None) or error}
        return _notice(monitored, "error", _("%(path)s cannot be read: %(cause)s.") % facts)


def _notice(monitored: MonitoredSession, type: str, text: str) -> Passage:
    return Passage([Entry(run_id=-monitored.pk, first_seq=0, type=type, text=text)])


def _last_entries(
    monitored: MonitoredSession, log: SessionLog, source: Source, count: int, before: int | None
) -> Passage:
    end = source.end if before is None else min(-(-before // PER_RECORD), source.end)
    span = source.page
    while True:
        start = max(end - span, 0)
        page = _Page(monitored, source.end * PER_RECORD if before is None else before, mask_at(monitored.folder))
        for position, _after, record in source.records(start):
            # A call's result may lie past the page's end.
            if position >= end and (position > end + 4 * source.page or not page.has_open_call):
                break
            page.seq = position * PER_RECORD
            FORMATS[log.provider](record, page)
        # The first ones may repeat what an earlier record told.
        if not start or len(page.entries) > count + 3 or span >= FURTHEST_BACK * source.page:
            break
        span *= 4
    entries = list(page.entries.values())
    first = entries[-count].first_seq // PER_RECORD if len(entries) > count else start
    shown = [each for each in entries if each.first_seq >= first * PER_RECORD]
    has_earlier = start or len(shown) < len(entries)
    return Passage([page.finished(each) for each in shown], first * PER_RECORD if has_earlier else None)


class _Page(Listener):
    def __init__(self, monitored: MonitoredSession, before: int, mask: Mask | None = None) -> None:
        self.monitored, self.before, self.seq = monitored, before, 0
        self.mask = mask or Mask()
        self.entries: dict[object, Entry] = {}
        # By their entry's seq. They are merged only if it is shown, since that works out diffs.
        self._calls: dict[int, Call] = {}

    @property
    def has_open_call(self) -> bool:
        return any(call.status in tool_calls.UNFINISHED for call in self._calls.values())

    def say(self, type: str, text: str, key: str = "") -> None:
        if text.strip() and (entry := self._entry(type, key)):
            entry.text = clip(masked(self.mask, text.strip()))
        if type == "user" and self.seq < self.before:
            self.turn(False)

    def call(self, call: Call) -> None:
        if not (entry := self._entry("tool_call", call.id) if call.name else self.entries.get(("tool_call", call.id))):
            return
        known = self._calls.setdefault(entry.first_seq, call)
        known.status, known.output, known.exit_code = call.status, clip(masked(self.mask, call.output)), call.exit_code
        known.input = call.input or known.input

    def turn(self, is_under_way: bool) -> None:
        for call in [] if is_under_way else self._calls.values():
            call.status = "interrupted" if call.status in tool_calls.UNFINISHED else call.status

    def finished(self, entry: Entry) -> Entry:
        if not (call := self._calls.get(entry.first_seq)):
            return entry
        if call.kind == "plan" and call.steps:
            entry.type, entry.data = "plan", {"entries": masked(self.mask, call.steps)}
            return entry
        is_cut_off = call.status in tool_calls.UNFINISHED and self.monitored.state == "idle"
        update = {
            "toolCallId": call.id,
            "title": f"{call.name} {call.subject}".strip(),
            "kind": call.kind,
            "status": "interrupted" if is_cut_off else call.status,
            "rawInput": {"command": call.command} if call.command else call.input,
            "content": [*_diffs(call), {"type": "content", "content": {"type": "text", "text": call.output}}],
            "_meta": {"terminal_exit": {"exit_code": call.exit_code}},
        }
        entry.data = tool_calls.merge({}, masked(self.mask, update), self.monitored.folder or "\0")
        entry.text = entry.data["title"]
        return entry

    def _entry(self, type: str, key: str) -> Entry | None:
        if key and (type, key) in self.entries:
            return self.entries[type, key]
        if self.seq >= self.before or self.seq % PER_RECORD == PER_RECORD - 1:
            return None
        # No run has a negative id, so these never clash with a run's entries on a page.
        entry = self.entries[type, key or self.seq] = Entry(run_id=-self.monitored.pk, first_seq=self.seq, type=type)
        self.seq += 1
        return entry


def _diffs(call: Call) -> list[dict[str, str]]:
    """Return what an edit changes, as ACP would send it."""
    if call.kind != "edit":
        return []

    def first(edit: object, *keys: str) -> str:
        return next(filter(None, (text_at(edit, key) for key in keys)), "")

    def side(body: str, marks: str) -> str:
        return "\n".join(line[1:] for line in body.splitlines() if line[:1] in marks)

    patched = PATCHED_FILE.findall(first(call.input, "input", "patchText"))
    changes = [(path, side(body, " -"), side(body, " +")) for path, body in patched] or [
        (
            call.subject,
            first(edit, "old_string", "oldString", "oldText"),
            first(edit, "new_string", "newString", "newText", "content"),
        )
        for edit in dicts_at(call.input, "edits") or [call.input]
    ]
    return [{"type": "diff", "path": path, "oldText": old, "newText": new} for path, old, new in changes if old or new]
