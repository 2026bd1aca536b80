"""What a log says, in one vocabulary for every agent. A format tells it to a `Listener`, record by record."""

import json
import re
import shlex
from dataclasses import dataclass, field

from agents.acp.payloads import dicts_at, dig, text_at
from agents.acp.spend import Spend
from tasks.lib.json_types import Json, JsonObject

KINDS = {
    "execute": "bash shell local_shell shell_command exec_command run_shell_command",
    "edit": "write edit multiedit notebookedit write_file replace apply_patch patch",
    "read": "read read_file read_many_files view_image ls list list_directory",
    "search": "grep glob find grep_search search_file_content",
    "fetch": "webfetch websearch web_fetch web_search google_web_search",
    "question": "askuserquestion exitplanmode exit_plan_mode question ask_user request_user_input",
    "plan": "todowrite write_todos update_plan",
}
KIND_OF = {name: kind for kind, names in KINDS.items() for name in names.split()}
SUBJECTS = ("file_path", "filePath", "path", "absolute_path", "pattern", "url", "query", "description", "subject")
# What agents put in the user's mouth.
INJECTED = re.compile(
    r"\s*(<(command-(name|message)|local-command-\w+|system-reminder|task-notification|ide_\w+|bash-std\w+"
    r"|environment_context|user_instructions|turn_aborted|session_context|subagent_notification)>"
    r"|# AGENTS\.md instructions for )"
)
MOST_STEPS = 50
PATCHED_PATH = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)


@dataclass
class Call:
    """A tool call. One with no name is an update to an earlier call."""

    id: str
    status: str
    name: str = ""
    input: Json = field(default_factory=dict)
    output: str = ""
    exit_code: int | None = None

    @property
    def kind(self) -> str:
        return KIND_OF.get(self.name.lower(), "other")

    @property
    def command(self) -> str:
        command = dig(self.input, "command") or dig(self.input, "cmd")
        if isinstance(command, list):
            words = list(map(str, command))
            return text_at(words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words))
        return text_at(command)

    @property
    def subject(self) -> str:
        named = next(filter(None, (text_at(self.input, key) for key in SUBJECTS)), "")
        return named or ", ".join(patched_files(text_at(self.input, "input") or text_at(self.input, "patchText"))[:10])

    @property
    def steps(self) -> list[dict[str, str]]:
        """The plan's steps, if this call sets the plan."""
        return [
            {
                "content": (text_at(each, "content") or text_at(each, "step") or text_at(each, "description"))[:300],
                "status": text_at(each, "status")[:30],
            }
            for each in (dicts_at(self.input, "todos") or dicts_at(self.input, "plan"))[:MOST_STEPS]
        ]


class Listener:
    """Receives what a log says. A `key` names something that the log may tell more than once."""

    def time(self, value: object) -> None:
        """Note the time of what follows, in ISO 8601 or in milliseconds since the epoch."""

    def identify(self, session_id: str, folder: str = "", is_side: bool = False) -> None:
        """Note the session's id and folder. A subagent's log is a side of its parent's session, whose id it gives."""

    def describe(self, title: str = "", branch: str = "", model: str = "", context_size: int | None = None) -> None:
        pass

    def say(self, type: str, text: str, key: str = "") -> None:
        pass

    def call(self, call: Call) -> None:
        pass

    def spend(self, key: str, spend: Spend) -> None:
        """Note what one request used. Its key is the same in every log that has it, and no other request's."""

    def spent_so_far(self, spend: Spend, latest: Spend | None = None) -> None:
        """Note a running total, and the part of it that the latest request used."""

    def inherit(self, until: object) -> None:
        """Note that the session is a fork: what it used up to that time was used by another session."""

    def begin_thread(self, thread: str, has_parent: bool, own_from: int = 0) -> None:
        """Note a header. One with a parent may be followed by a copy of its records, up to the ordinal `own_from`."""

    def position(self, written_at: object, ordinal: int | None) -> None:
        """Note when the next record was written, and its ordinal. A copy may have a new time."""

    def begin_turn(self, began_at: object) -> None:
        """Note when a turn first began, which a copy of it keeps."""

    def fill(self, tokens: int) -> None:
        """Note how many tokens are in the context."""

    def turn(self, is_under_way: bool) -> None:
        pass

    def prompt(self, texts: list[str], key: str = "") -> None:
        if text := "\n\n".join(each for each in texts if each.strip() and not INJECTED.match(each)):
            self.say("user", text, key)
            self.turn(True)


def patched_files(patch: str) -> list[str]:
    return PATCHED_PATH.findall(patch)


def texts_in(content: object) -> list[str]:
    """Return the texts of a string, or of a list of content blocks."""
    if isinstance(content, str):
        return [text_at(content)]
    blocks = [each for each in dicts_at(content) if not each.get("thought")]
    return [
        text for each in blocks if (text := "[image]" if "image" in text_at(each, "type") else text_at(each, "text"))
    ]


def text_in(content: object) -> str:
    return "\n".join(texts_in(content))


def object_in(text: str | bytes) -> JsonObject:
    """Parse a JSON object. Anything else gives an empty one."""
    try:
        found = json.loads(text if isinstance(text, str) else text.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
