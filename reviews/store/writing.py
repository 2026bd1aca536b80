"""What our own workflows add to the store, in the format that other review tools use."""

import json
import os
import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.acp.payloads import dicts_at, text_at
from items.models import Item
from reviews.desk.light import NO_VERDICT
from reviews.store import findings
from reviews.store.feedback import RECOMMENDATIONS, SECTIONS
from reviews.store.files import rewrite
from reviews.store.layout import FEEDBACK, Folder
from reviews.store.lines import in_utc
from reviews.store.reports import BEHAVIOR, LEVELS, RISK, STEPS, VIEW
from tasks.errors import Invalid

VERDICTS = {BEHAVIOR: ("informational",), RISK: ("fast-track", "confirm", "decide", "investigate", "block", "hold")}
FILE_OF = {step: f"{stem}.yaml" for stem, step in findings.STEP_OF.items()}
# For an item's kind of message: the start of its id in the store, and its kind there.
KINDS = {
    "line": ("comment", "review-comment"),
    "review": ("review", "review"),
    "comment": ("conversation", "issue-comment"),
}
PARTS = ("analysis", "action", "reply", "change")
MOST_FINDINGS = 100


def review_in(step: str, answer: dict[str, Any] | None) -> dict[str, Any]:
    """The facts of an agent's answer. None stands for one that gave none."""
    known = VERDICTS.get(step, ("pass", "fail"))
    if answer is None:
        return {"verdict": known[0] if step == BEHAVIOR else NO_VERDICT, "findings": None}
    if (verdict := _word(answer, "verdict")) not in known:
        raise Invalid(_("Its verdict must be one of: %(words)s.") % {"words": ", ".join(known)})
    found = [
        {
            "title": _line(text_at(each, "title"))[:300],
            "description": _line(text_at(each, "description"))[:4000],
            "severity": _word(each, "severity"),
        }
        for each in dicts_at(answer, "findings")[:MOST_FINDINGS]
    ]
    if any(not each["title"] or each["severity"] not in findings.SEVERITIES for each in found):
        raise Invalid(_("Each finding needs a title, and the severity must, should or may."))
    levels = {name: word for name in ("risk", "confidence") if step == RISK and (word := _word(answer, name)) in LEVELS}
    return {"verdict": verdict, **levels, "findings": found}


def write_review(folder: Folder, item: Item, step: str, commit: str, answer: str, facts: dict[str, Any]) -> None:
    """An earlier report of that step and commit is kept, under a hidden name."""
    found, name = facts["findings"], f"{step}.{commit[:7]}.md"
    comment = json.dumps(
        {"step": step, "sha": commit} | {key: value for key, value in facts.items() if key != "findings"}
    )
    method = _("An agent wrote this from reading the code. It ran nothing.")
    # The last such comment counts, so the agent's text must hold none.
    text = f"<!-- {comment} -->\n# {STEPS[step]}\n\n{method}\n\n{answer.strip().replace('<!--', '&lt;!--')}\n"
    edits: dict[tuple[Folder, str], Callable[[str], str]] = {(folder, VIEW): lambda present: present or _view(item)}
    if found is not None and (found or step in FILE_OF):
        edits[folder, FILE_OF.get(step, f"{step}.yaml")] = findings.merging(found, commit[:7])
    rewrite(edits)
    if os.path.lexists(path := f"{folder.path}/{name}"):
        os.replace(path, f"{folder.path}/.{timezone.now():%Y%m%d-%H%M%S-%f}.{name}")
    rewrite({(folder, name): lambda present: text})


def feedback_id(message_id: str) -> str:
    kind, _dash, number = message_id.partition("-")
    return f"{KINDS[kind][0]}-{int(number)}"


def has_analysis(folder: Folder, name: str) -> bool:
    return os.path.lexists(f"{folder.path}/{FEEDBACK}/{name}.md")


def analyses_in(answer: dict[str, Any], comments: dict[str, Any]) -> dict[str, tuple[Any, dict[str, Any]]]:
    """For each id, its comment and the agent's analysis."""
    given = {text_at(each, "id"): each for each in dicts_at(answer, "analyses") if text_at(each, "id") in comments}
    if not given:
        raise Invalid(_("The answer analyses none of the comments; give each its “id”."))
    if any(
        _word(each, "recommendation") not in RECOMMENDATIONS or _word(each, "confidence") not in LEVELS
        for each in given.values()
    ):
        raise Invalid(
            _("Each analysis needs one of the listed recommendations, and a confidence of low, medium or high.")
        )
    return {name: (comments[name], each) for name, each in given.items()}


def write_analyses(
    folder: Folder, item: Item, commit: str, analyses: dict[str, tuple[Any, dict[str, Any]]], now: datetime
) -> None:
    """One that is there stays, with its decision."""
    texts = {VIEW: _view(item)}
    for name, (comment, analysis) in analyses.items():
        front = {
            "feedback_id": name,
            "kind": KINDS[comment["id"].partition("-")[0]][1],
            "repo": f"{item.metadata['owner']}/{item.metadata['repo']}",
            "pr": folder.number,
            "author": json.dumps(comment["author"]),
            "created_at": in_utc(datetime.fromisoformat(comment["at"])),
            "head_commit": json.dumps(commit),
            "analyzed_at": in_utc(now),
            **{key: _word(analysis, key) for key in ("recommendation", "confidence")},
        }
        bodies = [comment["text"], *(text_at(analysis, part) for part in PARTS)]
        sections = [
            f"## {heading}\n\n{_contained(body)}"
            for heading, body in zip(SECTIONS, bodies, strict=True)
            if body.strip()
        ]
        head = "".join(f"{key}: {value}\n" for key, value in front.items())
        title = _line(text_at(analysis, "title") or comment["text"])[:150]
        texts[f"{FEEDBACK}/{name}.md"] = "\n\n".join([f"---\n{head}---", f"# {title}", *sections]) + "\n"
    rewrite({(folder, name): partial(lambda text, present: present or text, text) for name, text in texts.items()})


def _contained(body: str) -> str:
    """A stranger's heading or open fence must not pass for a section of ours, or swallow one."""
    body = re.sub(r"\r\n?", "\n", body).strip()
    return (
        "\n".join(f"> {line}" for line in body.split("\n"))
        if re.search(r"^(?:##? | {0,3}(?:```|~~~))", body, re.MULTILINE)
        else body
    )


def _view(item: Item) -> str:
    facts = item.metadata
    lines = [
        f"#{facts['number']} {_line(item.source_title)}",
        f"{item.state} • opened by {facts['author']} • {len(item.messages)} comment(s)",
        "",
    ]
    lines += [f"Branch:    {facts['branch']} → {facts['base']}", f"Labels:    {_line(', '.join(facts['labels']))}"]
    lines += [f"Created:   {timezone.localtime(item.began_at):%Y-%m-%d %H:%M}"] if item.began_at else []
    return "\n".join([*lines, f"URL:       {item.url}", ""])


def _line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _word(facts: dict[str, Any], name: str) -> str:
    return text_at(facts, name).strip().lower().replace("_", "-").replace(" ", "-")
