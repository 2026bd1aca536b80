"""Scripts, and the choice of the step that answers a conversation."""

import threading
from dataclasses import dataclass, field

from .conversation import Conversation, Json
from .tools import Tool

INPUT_TOKENS = 1000
CACHED_TOKENS = 200  # Part of INPUT_TOKENS.
OUTPUT_TOKENS = 50

SIDE_ANSWER = "Scripted title"
UNSCRIPTED_ANSWER = "No script matches this prompt."


@dataclass(frozen=True)
class Reply:
    """One answer of the model: a thought, then text, then a tool call. Without a tool it ends the turn."""

    text: str = ""
    thought: str = ""
    tool: Tool | None = None
    pause: threading.Event | None = None
    """The reply stays open after its text until this is set."""
    delay: float = 0
    """Seconds between words."""
    input_tokens: int = INPUT_TOKENS


@dataclass(frozen=True)
class Failure:
    """An HTTP error from the provider, given again to every retry."""

    status: int
    message: str = "The scripted provider refused."
    headers: dict[str, str] = field(default_factory=dict)
    details: Json = field(default_factory=dict)
    """More fields for the error object, such as a provider's own `type`."""


Step = Reply | Failure


def next_step(scripts: dict[str, tuple[Step, ...]], conversation: Conversation) -> Step:
    """Choose by content alone, so that retries, parallel runs and resumed sessions get the right step.

    The newest user message with a phrase picks the script, and the tool results since then count the steps taken.
    """
    if conversation.is_side_request:
        return Reply(SIDE_ANSWER)
    steps_taken = 0
    for message in reversed(conversation.messages):
        if message.role == "tool":
            steps_taken += 1
        elif message.role == "user" and (phrase := _last_phrase(list(scripts), message.text)):
            steps = [step for step in scripts[phrase] if _is_possible(step, conversation)]
            return steps[steps_taken] if steps_taken < len(steps) else Reply("The script has ended.")
    return Reply(UNSCRIPTED_ANSWER)


def _last_phrase(phrases: list[str], text: str) -> str | None:
    """The phrase that ends last, as a prompt may quote earlier ones; of two that end together, the longer."""
    found = [phrase for phrase in phrases if phrase in text]
    return max(found, key=lambda phrase: (text.rindex(phrase) + len(phrase), len(phrase)), default=None)


def _is_possible(step: Step, conversation: Conversation) -> bool:
    return isinstance(step, Failure) or step.tool is None or step.tool.resolve(conversation.tools) is not None
