"""A reply made ready for a wire dialect to send."""

import json
import re
import threading
import uuid
from collections.abc import Iterator

from .conversation import Conversation, Json
from .script import Reply
from .tools import Shell

# With full access Codex tells the model so, and rejects a command that still asks to leave its sandbox.
NEVER_ESCALATE = "Approval policy is currently never"


class Answer:
    def __init__(self, reply: Reply, conversation: Conversation, closing: threading.Event) -> None:
        self.model = conversation.model
        self.text = reply.text
        self.thought = reply.thought
        self.input_tokens = reply.input_tokens
        tool = reply.tool
        policies = [each.text for each in conversation.messages if "<permissions instructions>" in each.text]
        if isinstance(tool, Shell) and policies and NEVER_ESCALATE in policies[-1]:
            tool = Shell(tool.command)
        self.call = tool.resolve(conversation.tools) if tool else None
        self._reply = reply
        self._closing = closing

    def words(self) -> Iterator[str]:
        """Yield the text at the reply's pace, then wait out its pause. Closing the server ends both waits."""
        for position, word in enumerate(re.findall(r"\s*\S+\s*", self.text)):
            if position:
                self._closing.wait(self._reply.delay)
            yield word
        while self._reply.pause and not self._closing.is_set():
            if self._reply.pause.wait(0.05):
                break


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def data_event(payload: Json) -> str:
    return f"data: {json.dumps(payload)}\n\n"


def named_event(name: str, **fields: object) -> str:
    return f"event: {name}\n" + data_event({"type": name, **fields})
