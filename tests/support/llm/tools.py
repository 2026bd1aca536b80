"""What a script can ask an agent to do, translated to the tools that the agent offered.

`resolve` gives None when the agent offered nothing that does the job.
"""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

from .conversation import Json

Offered = dict[str, Json]

PATH_ARGUMENTS = ("filePath", "file_path", "path")


@dataclass(frozen=True)
class Call:
    """A tool call by the agent's own name for it. It is sent even if the tool was not offered."""

    name: str
    arguments: Json | str = field(default_factory=dict)

    def resolve(self, offered: Offered) -> "Call":
        return self


@dataclass(frozen=True)
class Shell:
    command: str
    escalate: bool = False
    """Ask to run outside the sandbox. Only Codex has such an argument."""

    def resolve(self, offered: Offered) -> Call | None:
        name = _first_in(offered, "bash", "Bash", "shell", "run_shell_command", "exec_command")
        if name is None:
            return None
        accepted = offered[name]["properties"]
        arguments = {"cmd": self.command, "command": self.command, "description": "Run it", "yield_time_ms": 30_000}
        if self.escalate:
            arguments |= {"sandbox_permissions": "require_escalated", "justification": "The sandbox is too narrow."}
        return Call(name, {key: value for key, value in arguments.items() if key in accepted})


@dataclass(frozen=True)
class Write:
    path: Path | str
    text: str

    def resolve(self, offered: Offered) -> Call | None:
        if name := _first_in(offered, "write", "Write", "write_file"):
            return Call(name, _path_argument(offered[name], self.path) | {"content": self.text})
        added = [f"+{line}" for line in self.text.splitlines()]
        patch = "\n".join(["*** Begin Patch", f"*** Add File: {self.path}", *added, "*** End Patch"])
        if "apply_patch" in offered:
            return Call("apply_patch", patch)
        if "exec_command" in offered:
            # Codex gives models that it does not know no edit tool, but treats this command as an edit.
            return Shell(f"apply_patch <<'END_OF_PATCH'\n{patch}\nEND_OF_PATCH").resolve(offered)
        return None


@dataclass(frozen=True)
class Read:
    path: Path | str

    def resolve(self, offered: Offered) -> Call | None:
        if name := _first_in(offered, "read", "Read", "read_file"):
            return Call(name, _path_argument(offered[name], self.path))
        if "exec_command" in offered:
            return Shell(shlex.join(["cat", str(self.path)])).resolve(offered)
        return None


@dataclass(frozen=True)
class Mcp:
    """One of Agentic's own tools. Each agent puts the server's name before it in its own way."""

    name: str
    arguments: Json = field(default_factory=dict)

    def resolve(self, offered: Offered) -> Call | None:
        found = [each for each in offered if "agentic" in each and each.endswith(self.name)]
        return Call(found[0], self.arguments) if found else None


Tool = Call | Mcp | Read | Shell | Write


def _first_in(known: Json, *names: str) -> str | None:
    return next((name for name in names if name in known), None)


def _path_argument(schema: Json, path: Path | str) -> Json:
    return {name: str(path) for name in PATH_ARGUMENTS if name in schema["properties"]}
