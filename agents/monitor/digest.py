"""The digest that is kept of a log. Its size has a bound, and reading can go on from it at any record."""

import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

from agents.acp.limits import moment
from agents.acp.payloads import text_at
from agents.acp.spend import Spend
from agents.acp.tool_calls import UNFINISHED
from agents.monitor.listener import MOST_STEPS, Call, Listener
from agents.runs.masking import T, masked
from tasks.lib.masking import Mask
from tasks.lib.text import clip

FEED_LENGTH = 6
PROMPTS_KEPT = 20
KEYS_KEPT = 4000
AMOUNTS_KEPT = 10
# For search: the first part of what was said, and a ring of the latest.
PARTS, PART_LENGTH, PASSAGE_LENGTH = 8, 8000, 2000
MICRODOLLARS = 1_000_000
MOST_TOKENS = 10**15
SEARCHED = ("user", "message", "error")


@dataclass
class Digest(Listener):
    session_id: str = ""
    folder: str = ""
    is_side: bool = False
    title: str = ""
    branch: str = ""
    model: str = ""
    context_used: int | None = None
    context_size: int | None = None
    at: float = 0
    inherited_until: float = 0
    is_under_way: bool = False
    first_prompt: str = ""
    # The start of the latest ones after it, and how many there were.
    prompts: list[str] = field(default_factory=list)
    prompt_count: int = 0
    tools: list[dict[str, str]] = field(default_factory=list)
    plan: list[dict[str, str]] = field(default_factory=list)
    # Amounts are input, cached and output tokens, and millionths of a dollar.
    days: dict[str, list[int]] = field(default_factory=dict)
    running_total: list[int] = field(default_factory=lambda: [0, 0, 0, 0])
    # The day and amounts of the latest requests, which a log may still correct.
    requests: dict[str, tuple[str, list[int]]] = field(default_factory=dict)
    # Checksums of the keys that were told.
    told: list[int] = field(default_factory=list)
    part: int = 0
    part_text: str = ""

    def __post_init__(self) -> None:
        self._told = dict.fromkeys(self.told)
        self._zone = timezone.get_current_timezone()
        # What search has yet to be given, by its place in the ring.
        self.new_parts: dict[int, str] = {}
        # For a log with no times of its own.
        self.modified_at = time.time()
        self.mask_at: Callable[[str], Mask] = lambda folder: Mask()

    def stored(self) -> dict[str, object]:
        self.plan = self.plan and self._masked(self.plan)
        self.told = list(self._told)[-KEYS_KEPT:]
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def time(self, value: object) -> None:
        self.at = _seconds(value) or self.at

    def inherit(self, until: object) -> None:
        self.inherited_until = _seconds(until) or self.inherited_until

    def identify(self, session_id: str, folder: str = "", is_side: bool = False) -> None:
        if not self.session_id:
            self.session_id, self.is_side = session_id[:255], is_side
        self.folder = self.folder or (folder[:4096] if folder.startswith("/") else "")

    def describe(self, title: str = "", branch: str = "", model: str = "", context_size: int | None = None) -> None:
        title = title and self._masked(title)
        self.title, self.branch = title[:200] or self.title, branch[:255] or self.branch
        self.model, self.context_size = model[:200] or self.model, context_size or self.context_size

    def say(self, type: str, text: str, key: str = "") -> None:
        if type not in SEARCHED or not text.strip() or not self._is_new(type, key):
            return
        self._for_search(text := self._masked(text))
        if type == "user":
            self.turn(False)
            self.prompts = [*self.prompts, one_line(text)][-PROMPTS_KEPT:] if self.first_prompt else []
            self.first_prompt, self.prompt_count = self.first_prompt or clip(text, 8000), self.prompt_count + 1

    def call(self, call: Call) -> None:
        shown = next((each for each in self.tools if each["id"] == call.id[:200]), None)
        if call.name and self._is_new("call", call.id):
            shown = {"id": call.id[:200], "name": call.name[:100], "kind": call.kind, "text": ""}
            self.tools = [*self.tools, shown][-FEED_LENGTH:]
            self._change_steps(call)
        if call.kind == "plan":
            self.plan = call.steps or self.plan
        if shown is None:
            return
        shown["status"] = "failed" if call.exit_code else call.status
        if not shown["text"] and (text := call.command or call.subject.removeprefix(f"{self.folder}/")):
            shown["text"] = one_line(text := self._masked(text))
            self._for_search(text)

    def spend(self, key: str, spend: Spend) -> None:
        if 0 < self.at <= self.inherited_until:
            return
        amounts, key = _amounts(spend), key[:200]
        if key in self.requests:
            day, earlier = self.requests[key]
            self._add(day, [new - old for new, old in zip(amounts, earlier, strict=True)])
        elif self._is_new("spend", key):
            self._add(day := self._day(), amounts)
        else:
            return
        if key:
            self.requests = dict([*self.requests.items(), (key, (day, amounts))][-AMOUNTS_KEPT:])

    def spent_so_far(self, spend: Spend, latest: Spend | None = None) -> None:
        if not any(amounts := _amounts(spend)):
            return
        gained = [new - old for new, old in zip(amounts, self.running_total, strict=True)]
        if self.inherited_until and not any(self.running_total):  # A fork counts on from its parent's total.
            if latest is None:
                return
            gained = _amounts(latest)
        # A resumed session may count from nothing again.
        self._add(self._day(), amounts if min(gained) < 0 else gained)
        self.running_total = amounts

    def fill(self, tokens: int) -> None:
        self.context_used = tokens or self.context_used

    def turn(self, is_under_way: bool) -> None:
        self.is_under_way = is_under_way
        for each in [] if is_under_way else self.tools:
            each["status"] = "interrupted" if each["status"] in UNFINISHED else each["status"]

    def _change_steps(self, call: Call) -> None:
        """Apply a call by which Claude Code builds its plan a step at a time. It numbers the steps from 1."""
        if call.name == "TaskCreate" and len(self.plan) < MOST_STEPS:
            self.plan.append({"content": text_at(call.input, "subject")[:300], "status": "pending"})
        for number, step in enumerate(self.plan if call.name == "TaskUpdate" else [], 1):
            if text_at(call.input, "taskId") == str(number):
                step["status"] = text_at(call.input, "status")[:30] or step["status"]

    def _masked(self, value: T) -> T:
        return masked(self.mask_at(self.folder), value)

    def _is_new(self, kind: str, key: str) -> bool:
        if not key:
            return True
        text = f"{kind} {key}".encode()
        checksum = zlib.crc32(text) << 16 | zlib.crc32(text[::-1]) >> 16
        is_new, self._told[checksum] = checksum not in self._told, None
        return is_new

    def _day(self) -> str:
        return datetime.fromtimestamp(self.at or self.modified_at, self._zone).date().isoformat()

    def _add(self, day: str, amounts: list[int]) -> None:
        so_far = self.days.get(day, [0, 0, 0, 0])
        self.days[day] = [min(max(old + new, 0), MOST_TOKENS) for old, new in zip(so_far, amounts, strict=True)]

    def _for_search(self, text: str) -> None:
        text = clip(text, PASSAGE_LENGTH)
        if len(self.part_text) + len(text) > PART_LENGTH:
            self.part, self.part_text = self.part % (PARTS - 1) + 1, ""
        self.part_text = self.new_parts[self.part] = f"{self.part_text}{text}\n"


def one_line(text: str, length: int = 200) -> str:
    line = " ".join(text[: 5 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def _seconds(value: object) -> float:
    with suppress(OverflowError):
        at = moment(value) if isinstance(value, str) else value / 1000 if isinstance(value, int | float) else None
        if at and 0 < at < 2**33:
            return at
    return 0


def _amounts(spend: Spend) -> list[int]:
    return [spend.input or 0, spend.cached, spend.output, int((spend.cost or 0) * MICRODOLLARS)]
