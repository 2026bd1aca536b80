"""Writes what the next agent is told. It uses only facts and no model, so it also works when one is down."""

import json
import re
from dataclasses import dataclass

from django.utils import timezone

from agents.context.brief import description_of
from agents.context.material import NOTICE, material
from agents.monitor import queries
from agents.monitor.changes import Changes, changes_in
from agents.monitor.models import MonitoredSession
from agents.monitor.rows import Place
from agents.runs.models import Entry
from tasks.lib.git import ask_git
from tasks.lib.text import clip, storable
from tasks.models import Task

ENTRIES = 60
TURNS_LENGTH, TEXT_LENGTH, OUTPUT_LENGTH = 24_000, 4000, 600
DIFF_LENGTH, CHECKS_LENGTH = 30_000, 10_000
SPEAKERS = {"user": "User", "message": "Agent", "tool_call": "Tool", "error": "Error"}


@dataclass
class Contents:
    session: MonitoredSession
    task: Task
    target: str
    note: str
    branch: str
    prompts: queries.Prompts
    turns: list[dict[str, str]]
    changes: Changes
    checks: list[dict[str, object]]

    @classmethod
    def of(cls, session: MonitoredSession, task: Task, place: Place, target: str, note: str) -> "Contents":
        checks: list[dict[str, object]] = [
            {"id": each.pk, "text": each.text, "command": each.command} for each in task.checks.all() if not each.met
        ]
        branch = ask_git(place.checkout, "branch", "--show-current") if place.checkout else ""
        prompts, turns = queries.prompts_of(session), _latest(queries.transcript(session, ENTRIES).entries)
        changes = changes_in(place.checkout, DIFF_LENGTH)
        return cls(session, task, target, note, storable(branch), prompts, turns, changes, checks)

    @property
    def markdown(self) -> str:
        where = f"`{self.session.folder}`" + (f", on the branch `{self.branch}`" if self.branch else "")
        sections = {
            "Note from the user": self.note,
            "Goal": self._goal(),
            "The conversation so far": self._gist(),
            "Its plan": "\n".join(
                f"- [{'x' if each['status'] == 'completed' else ' '}] {each['content']}" for each in self.session.plan
            ),
            "Latest turns": self.turns
            and material("\n\n".join(f"**{SPEAKERS[each['role']]}:**{_shown(each)}" for each in self.turns), "\n\n"),
            "Changes so far": self._changes(),
            "Open checks": clip("\n".join(map(_check, self.checks)), CHECKS_LENGTH),
        }
        opening = (
            f"# Handoff from {self.session.agent_name}\n\n"
            f"You are taking over from another agent, in {where}. Its changes are in the files already. "
            f"Look at what is done, then go on with the work without repeating it.\n\n"
            + NOTICE.replace("<material>", "`<material>`")
        )
        return "\n\n".join([opening, *(f"## {title}\n\n{text}" for title, text in sections.items() if text)])

    @property
    def jsonl(self) -> str:
        """The handoff as lines of JSON. The first has the keys that relay wrappers read."""
        header = {
            "type": "handoff",
            "sessionId": self.session.external_id,
            "sourceProvider": self.session.provider,
            "targetProvider": self.target,
            "projectPath": self.session.folder,
            "initialPrompt": self.prompts.first,
            "createdAt": timezone.now().isoformat(),
            "branch": self.branch,
            "taskId": self.task.pk,
            "goal": self.task.title,
            "note": self.note,
        }
        changes = self.changes
        lines = [
            header,
            {"type": "gist", "summary": self.task.summary, "prompts": self.prompts.later, "plan": self.session.plan},
            *({"type": "turn", **each} for each in self.turns),
            {
                "type": "diff",
                "base": changes.base,
                "files": changes.files,
                "patch": changes.patch,
                "isCut": changes.is_cut,
            },
            *({"type": "check", **each} for each in self.checks),
        ]
        return "\n".join(map(json.dumps, lines))

    def _goal(self) -> str:
        description, first = description_of(self.task, 8000), self.prompts.first.strip()
        title = "" if description.startswith(self.task.title.removesuffix("…")) else self.task.title
        request = "" if not first or first in self.task.description else f"The first request was:\n\n{_quoted(first)}"
        return "\n\n".join(filter(None, [title, description, request]))

    def _gist(self) -> str:
        left_out = self.prompts.count - 1 - len(self.prompts.later)
        asked = [f"- ({left_out} earlier requests are left out)"] if left_out > 0 else []
        asked += [f"- {each}" for each in self.prompts.later]
        requests = "\n".join(["The user went on to ask:", "", *asked]) if asked else ""
        return "\n\n".join(filter(None, [clip(self.task.summary, TEXT_LENGTH), requests]))

    def _changes(self) -> str:
        changes = self.changes
        if not changes.files:
            return changes.problem or "None."
        rest = f"\n\nThe diff is cut here; `git diff {changes.base}` and `git status` show the rest." * changes.is_cut
        shown = material(f"{_fenced(changes.files)}\n\n{_fenced(changes.patch, 'diff')}", "\n\n")
        return f"Since `{changes.base}`, committed or not:\n\n{shown}{rest}"


def _latest(entries: list[Entry]) -> list[dict[str, str]]:
    turns, room = [], TURNS_LENGTH
    for entry in reversed([each for each in entries if each.type in SPEAKERS]):
        text = clip(entry.text, TEXT_LENGTH)
        if call := entry.data if entry.type == "tool_call" else None:
            outcome = f"exit {call['exit_code']}" if call.get("exit_code") else call["status"]
            action = clip(call.get("command") or call["title"], OUTPUT_LENGTH)
            text = f"{action} ({outcome})\n{clip(call.get('output', ''), OUTPUT_LENGTH)}".strip()
        if (room := room - len(text)) < 0:
            break
        turns.append({"role": entry.type, "text": text})
    return turns[::-1]


def _check(check: dict[str, object]) -> str:
    return f"- [ ] {check['id']}: {check['text']}" + (f" (`{check['command']}` must pass)" if check["command"] else "")


def _shown(turn: dict[str, str]) -> str:
    return f"\n\n{_fenced(turn['text']) if turn['role'] == 'tool_call' else _quoted(turn['text'])}"


def _quoted(text: str) -> str:
    """Quote the text as Markdown, so that its own headings and open code blocks end with it."""
    return "\n".join(f"> {line}" for line in text.strip().splitlines())


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
