"""What we know of each agent: how to get it, how to make it ask, and how it words things."""

import os

from agents.harnesses.profiles.base import Profile
from agents.harnesses.profiles.claude import Claude
from agents.harnesses.profiles.codex import Codex
from agents.harnesses.profiles.gemini import Gemini
from agents.harnesses.profiles.opencode import OpenCode, OpenCode2
from agents.harnesses.profiles.pi import Pi

KNOWN: dict[str, type[Profile]] = {
    profile.program: profile for profile in (OpenCode2, OpenCode, Pi, Claude, Codex, Gemini)
}
# Under npx a harness names the package.
KNOWN |= {"opencode-ai": OpenCode, "gemini-cli": Gemini}
RUNNERS = frozenset({"npx", "bunx", "pnpx"})


def profile_for(command_line: list[str]) -> Profile:
    """Return the profile of the command's program, so that a user's own harness of a known agent gets it too."""
    if os.path.basename(command_line[0]) in RUNNERS:
        command_line = [word for word in command_line[1:] if not word.startswith("-")] or command_line
    program = os.path.basename(command_line[0]).partition("@")[0]
    return KNOWN.get(program, Profile)()


__all__ = ["Profile", "profile_for"]
