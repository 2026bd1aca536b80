"""Which of an agent's requests pass, which are refused, and which need a person."""

import os
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.acp.own_commands import TRANSIT, own_verb

READS = frozenset({"read", "search"})
EDITS = frozenset({"edit", "delete", "move"})
LEAVING_THE_PLAN = "switch_mode"
# Git and the agents run or obey what these hold, so editing one could widen an agent's own permissions.
CONTROL_FILES = frozenset(
    {".git", ".claude", ".codex", ".gemini", ".opencode", ".pi", ".mcp.json", "opencode.json", "opencode.jsonc"}
    | {".venv", "node_modules", "mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml", ".mise", "mise"}
)


def is_control_file(path: Path) -> bool:
    """Return whether git or an agent may obey the file. One called HEAD can make a repository of its folder."""
    return path.name.lower() == "head" or any(part.lower() in CONTROL_FILES for part in path.parts)


class Verdict(Enum):
    ALLOW = auto()
    ASK = auto()
    REFUSE = auto()


@dataclass(frozen=True)
class Request:
    kind: str
    title: str
    # All that it touches. A request that names none is never taken to be inside the worktree.
    paths: list[str]
    command: str
    input: str
    cwd: str
    # The folder with the files that the person sent in this session.
    attachments: str = ""
    own_tool: str = ""
    # As `tool_calls` reads them: where a command is to run, the page to fetch, and any MCP server's tool.
    folder: str = ""
    url: str = ""
    tool: str = ""

    @property
    def is_command(self) -> bool:
        return self.kind == "execute" and bool(self.command) and not self.tool

    @property
    def stays_inside(self) -> bool:
        root = Path(os.path.realpath(self.cwd))
        targets = [Path(os.path.realpath(root / os.path.expanduser(path))) for path in self.paths]
        if self.kind in READS and self.attachments and targets:
            targets = [root if target.is_relative_to(self.attachments) else target for target in targets]
        if not targets or not all(target.is_relative_to(root) for target in targets):
            return False
        is_obeyed = any(is_control_file(target.relative_to(root)) for target in targets)
        return self.kind in READS or (self.kind in EDITS and not is_obeyed)

    @property
    def scope(self) -> list[str]:
        """The requests that “allow for the rest of this session” covers."""
        if self.stays_inside:
            return ["inside", "read" if self.kind in READS else "edit"]
        if self.command:
            return ["command", self.command]
        if self.paths and self.kind in READS | EDITS:
            return [self.kind, *self.paths]
        return [self.kind, self.title, self.input]

    @property
    def scope_in_words(self) -> str:
        if self.stays_inside:
            return _("reading in this folder") if self.kind in READS else _("edits in this folder")
        return _("this command") if self.command else _("this request")


def judge(
    request: Request,
    policy: str,
    allowed: list[list[str]],
    is_planning: bool = False,
    is_step: bool = False,
    by_rules: Verdict | None = None,
) -> Verdict:
    """Decide on a request. A rule that denies holds under every policy, and the others only under `edits`."""
    if by_rules == Verdict.REFUSE:
        return Verdict.REFUSE
    if is_planning and request.kind in EDITS | {LEAVING_THE_PLAN}:  # Some agents leave it to us to hold them to it.
        return Verdict.ASK
    if policy == Policy.READ:
        return Verdict.ALLOW if request.kind in READS and request.stays_inside else Verdict.REFUSE
    if policy == Policy.AUTO or request.scope in allowed:
        return Verdict.ALLOW
    if policy == Policy.EDITS and (by_rules or request.stays_inside):
        return by_rules or Verdict.ALLOW
    if request.own_tool:
        return Verdict.ALLOW if request.own_tool in ("ask", "transit") or policy == Policy.EDITS else Verdict.ASK
    verb = own_verb(request.command) if is_step and request.kind == "execute" else ()
    return Verdict.ALLOW if verb == TRANSIT or (verb and policy == Policy.EDITS) else Verdict.ASK


class Policy(models.TextChoices):
    EDITS = "edits", gettext_lazy("Allow edits")
    ASK = "ask", gettext_lazy("Ask for everything")
    AUTO = "auto", gettext_lazy("Allow everything")
    READ = "read", gettext_lazy("Read only")


# `read` is what summary runs get; it is not for choosing.
CHOOSABLE_POLICIES = [(policy.value, policy.label) for policy in Policy if policy != Policy.READ]
