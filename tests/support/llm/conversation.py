"""What an agent sent to the model, in one shape for every wire dialect."""

from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]

# Agents quote the user's prompt when they ask for a title, so only their own wording tells such a request apart.
SIDE_REQUEST_WORDING = ("You are a title generator", "You name conversations")


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str


@dataclass(frozen=True)
class Conversation:
    model: str
    messages: list[Message]
    tools: dict[str, Json]
    """The JSON schema of each offered tool's arguments, by tool name."""
    wants_json: bool = False
    effort: str = ""

    @property
    def is_side_request(self) -> bool:
        """Whether the agent asks for its own housekeeping, such as a title, and not for the user's turn."""
        instructions = "\n".join(self.texts("system"))
        return self.wants_json or any(wording in instructions for wording in SIDE_REQUEST_WORDING)

    def texts(self, role: str) -> list[str]:
        return [message.text for message in self.messages if message.role == role]


def text_of(content: str | list[Json] | None) -> str:
    """Flatten content that is either a string or a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or [] if "text" in part)
