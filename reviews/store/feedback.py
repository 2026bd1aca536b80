"""Reads the store's analyses of reviewer comments, one a file, and writes the decision on each."""

import re
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from reviews.store.files import Unreadable, as_text, read_bytes, rewrite
from reviews.store.layout import FEEDBACK, Folder
from reviews.store.lines import Block, in_utc, lines_of, with_edits
from tasks.lib.text import storable

SECTIONS = ("Comment", "Analysis", "Recommended action", "Suggested reply", "Suggested change")
DECISIONS = ("implement", "decline", "defer")
RECOMMENDATIONS = ("implement", "reject", "clarify", "no-action")
PENDING = "pending"
FENCE = re.compile(r" {0,3}(`{3,}|~{3,})(.*)")


@dataclass(frozen=True)
class Analysis:
    folder: Folder
    name: str
    feedback_id: str
    kind: str
    repo: str
    pr: str
    author: str
    head_commit: str
    session_link: str
    recommendation: str
    confidence: str
    decision: str | None
    created_at: str | None
    analyzed_at: str | None
    decided_at: str | None
    executed_at: str | None
    title: str
    sections: dict[str, str]

    @property
    def path(self) -> str:
        return storable(f"{self.folder.path}/{self.name}")

    @property
    def status(self) -> str:
        return self.decision or PENDING

    @property
    def run_state(self) -> str:
        return "executed" if self.executed_at else "awaiting" if self.decision else "none"


def is_feedback(name: str) -> bool:
    return name.lower().startswith(f"{FEEDBACK}/") and name.lower().endswith(".md") and name.count("/") == 1


def stem_of(name: str) -> str:
    return storable(name.partition("/")[2][:-3])


def read_analysis(folder: Folder, name: str) -> Analysis:
    lines = lines_of(as_text(read_bytes(folder, name)))
    front = _frontmatter(lines)
    given = front.values()
    title, sections = sections_in(lines[front.end + 1 :])
    return Analysis(
        folder,
        name,
        feedback_id=given.get("feedback_id") or stem_of(name),
        repo=given.get("repo") or folder.repository,
        pr=given.get("pr") or str(folder.number),
        decision=given.get("decision", "").lower() or None,
        title=title,
        sections=sections,
        **{key: given.get(key, "") for key in ("author", "head_commit", "session_link")},
        **{key: given.get(key, "").lower() for key in ("kind", "recommendation", "confidence")},
        **{key: _moment(given.get(key, "")) for key in ("created_at", "analyzed_at", "decided_at", "executed_at")},  # type: ignore[arg-type]
    )


def write_decision(folder: Folder, name: str, decision: str | None) -> None:
    """Write a decision, or reset it with None. A repeat changes nothing, so that it is not carried out twice."""

    def edit(text: str) -> str:
        front = _frontmatter(lines := lines_of(text))
        if decision and front.values().get("decision", "").lower() == decision:
            return text
        values = {"decision": decision, "decided_at": decision and in_utc(timezone.now()), "executed_at": None}
        return with_edits(lines, front.edits(values))

    rewrite({(folder, name): edit})


def _frontmatter(lines: list[str]) -> Block:
    start = next((place for place, line in enumerate(lines) if line.strip()), 0)
    if not lines or lines[start].rstrip() != "---":
        raise Unreadable(_("It has no frontmatter between two lines of “---”."))
    if not (end := next((place for place in range(start + 1, len(lines)) if lines[place].rstrip() == "---"), 0)):
        raise Unreadable(_("Its frontmatter has no closing “---”, so it may be only half written."))
    if not (block := Block(lines, start + 1, end)).keys:
        raise Unreadable(_("Its frontmatter has no lines of “key: value”."))
    return block


def sections_in(lines: list[str]) -> tuple[str, dict[str, str]]:
    usual = {name.lower(): name for name in SECTIONS}
    title, name, fence = "", "", ""
    bodies: dict[str, list[str]] = {}
    for line in (storable(each.rstrip("\r\n")) for each in lines):
        if not fence and line.startswith("## "):
            name = usual.get(line[3:].strip().lower(), line[3:].strip())
            bodies.setdefault(name, [])
        elif not fence and not title and not name and line.startswith("# "):
            title = line[2:].strip()
        else:
            bodies.setdefault(name or _("Notes"), []).append(line)
            if found := FENCE.fullmatch(line):
                is_closing = fence and found[1].startswith(fence) and not found[2].strip()
                fence = "" if is_closing else fence or ("" if "`" in found[2] else found[1])
    texts = {name: "\n".join(bodies[name]).strip() for name in dict.fromkeys([*SECTIONS, *bodies]) if name in bodies}
    return title, {name: text for name, text in texts.items() if text}


def _moment(text: str) -> str | None:
    try:
        return in_utc(datetime.fromisoformat(text.upper()))
    except (ValueError, OverflowError):
        return text or None
