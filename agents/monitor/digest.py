"""The digest that is kept of a log. Its size has a bound, and reading can go on from it at any record."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

from agents.acp.payloads import text_at
from agents.acp.tool_calls import UNFINISHED
from agents.monitor.listener import MOST_STEPS, Call
from agents.monitor.usage import Usage
from agents.runs.masking import T, masked
from tasks.lib.masking import Mask
from tasks.lib.text import clip

FEED_LENGTH = 6
PROMPTS_KEPT = 20
KEYS_KEPT = 4000
# For search: the first part of what was said, and a ring of the latest.
PARTS, PART_LENGTH, PASSAGE_LENGTH = 8, 8000, 2000
SEARCHED = ("user", "message", "error")


@dataclass
class Digest(Usage):
    session_id: str = ""
    folder: str = ""
    is_side: bool = False
    title: str = ""
    branch: str = ""
    model: str = ""
    context_used: int | None = None
    context_size: int | None = None
    is_under_way: bool = False
    first_prompt: str = ""
    # The start of the latest ones after it, and how many there were.
    prompts: list[str] = field(default_factory=list)
    prompt_count: int = 0
    tools: list[dict[str, str]] = field(default_factory=list)
    plan: list[dict[str, str]] = field(default_factory=list)
    # Checksums of the keys that were told.
    told: list[int] = field(default_factory=list)
    part: int = 0
    part_text: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._told = dict.fromkeys(self.told)
        # What search has yet to be given, by its place in the ring.
        self.new_parts: dict[int, str] = {}
        self.mask_at: Callable[[str], Mask] = lambda folder: Mask()

    def stored(self) -> dict[str, object]:
        self.plan = self.plan and self._masked(self.plan)
        self.told = list(self._told)[-KEYS_KEPT:]
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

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

    def _for_search(self, text: str) -> None:
        text = clip(text, PASSAGE_LENGTH)
        if len(self.part_text) + len(text) > PART_LENGTH:
            self.part, self.part_text = self.part % (PARTS - 1) + 1, ""
        self.part_text = self.new_parts[self.part] = f"{self.part_text}{text}\n"


def one_line(text: str, length: int = 200) -> str:
    line = " ".join(text[: 5 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"
