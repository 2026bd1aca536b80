"""Stand-ins for the skills that the two seeded prompts call, for an agent that lacks them."""

import os
from dataclasses import dataclass
from pathlib import Path

from agents.harnesses.models import Harness

# Where the agents look for a user's own skills.
FOLDERS = (".agents/skills", ".claude/skills", ".codex/skills", ".gemini/skills", ".pi/agent/skills")
OPENCODE_FOLDERS = (".config/opencode/skills", ".config/opencode/skill")


@dataclass(frozen=True)
class StandIn:
    workflow: str = ""
    prompt: str = ""


STAND_INS = {
    "review-pr-full": StandIn(workflow="review-pr"),
    "triage-issue": StandIn(
        prompt="Triage the linked issue. Read it and the code that it is about, and change nothing. Say what kind of "
        "issue it is, whether the code bears it out, its likely cause with files and lines, what its author should "
        "still be asked, how urgent it is, and the steps and checks that would settle it."
    ),
}


def stand_in_for(prompt: str, harness: Harness) -> StandIn | None:
    name = prompt.split()[0].removeprefix("$") if prompt.startswith("$") else ""
    if name not in STAND_INS:
        return None
    home = Path(harness.env.get("HOME") or os.path.expanduser("~"))
    is_offered = any(each["name"].lstrip("$").rpartition(":")[2] == name for each in harness.offers.get("commands", []))
    is_installed = any((home / folder / name).is_dir() for folder in (*FOLDERS, *OPENCODE_FOLDERS))
    return None if is_offered or is_installed else STAND_INS[name]
