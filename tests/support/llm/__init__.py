"""A scripted LLM on loopback, for running real coding agents in tests.

    with ScriptedLLM() as llm:
        llm.on("add a greeting", Reply("I will write it.", tool=Write(path, "hello\\n")), Reply("All done."))

Every reply reports INPUT_TOKENS (1000, of which CACHED_TOKENS, 200, are cached) and OUTPUT_TOKENS (50).
"""

from .conversation import Conversation, Message
from .script import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, SIDE_ANSWER, UNSCRIPTED_ANSWER, Failure, Reply
from .server import ScriptedLLM
from .tools import Call, Mcp, Read, Shell, Write

__all__ = [
    "CACHED_TOKENS",
    "INPUT_TOKENS",
    "OUTPUT_TOKENS",
    "SIDE_ANSWER",
    "UNSCRIPTED_ANSWER",
    "Call",
    "Conversation",
    "Failure",
    "Mcp",
    "Message",
    "Read",
    "Reply",
    "ScriptedLLM",
    "Shell",
    "Write",
]
