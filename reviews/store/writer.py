"""Writes the results of our own workflows to the store, in the format that other review tools use."""

import json
import os
import re
from datetime import datetime
from functools import partial

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.acp.payloads import dicts_at, text_at
from agents.context.answers import last_object, objects_in
from items.models import Item
from reviews.store import findings
from reviews.store.feedback import RECOMMENDATIONS, SECTIONS, sections_in
from reviews.store.files import Unreadable, rewrite
from reviews.store.layout import FEEDBACK, Folder
from reviews.store.lines import in_utc, lines_of
from reviews.store.reports import BEHAVIOR, LEVELS, NO_VERDICT, RISK, STEPS, VIEW
from tasks.lib.errors import Invalid
from tasks.lib.json_types import JsonObject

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


def no_review(step: str) -> JsonObject:
    return {"verdict": VERDICTS[step][0] if step == BEHAVIOR else NO_VERDICT, "findings": None}


def review_in(step: str, reply: str) -> JsonObject:
    """Read the verdict and findings of an agent's answer. Two verdicts are refused, as one may be a stranger's."""
    known, answer = VERDICTS.get(step, ("pass", "fail")), last_object(reply, "verdict")
    if (verdict := _word(answer, "verdict")) not in known:
        raise Invalid(_("Its verdict must be one of: %(words)s.") % {"words": ", ".join(known)})
    if any(other != answer and _word(other, "verdict") in known for other, *_place in objects_in(reply, "verdict")):
        raise Invalid(_("It has several objects with a verdict; give one, and quote no other."))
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
    if verdict == "pass" and any(each["severity"] == "must" for each in found):
        raise Invalid(_("A report with a “must” finding cannot pass."))
    levels = {name: word for name in ("risk", "confidence") if step == RISK and (word := _word(answer, name)) in LEVELS}
    return {"verdict": verdict, **levels, "findings": found}


def write_review(folder: Folder, step: str, commit: str, answer: str, facts: JsonObject) -> None:
    """Write a report and its findings. An earlier report of that step and commit is kept under a hidden name."""
    found, name = facts["findings"], f"{step}.{commit[:7]}.md"
    comment = json.dumps(
        {"step": step, "sha": commit} | {key: value for key, value in facts.items() if key != "findings"}
    )
    method = _("An agent wrote this from reading the code. It ran nothing.")
    listed = [f"- **{each['severity']}: {each['title']}** {each['description']}" for each in found or []]
    # The last such comment counts, so the agent's text must hold none.
    body = "\n\n".join([_prose_of(answer), "\n".join(listed)]).strip().replace("<!--", "&lt;!--")
    if os.path.lexists(path := f"{folder.path}/{name}"):
        os.replace(path, f"{folder.path}/.{timezone.now():%Y%m%d-%H%M%S-%f}.{name}")
    rewrite({(folder, name): lambda present: f"<!-- {comment} -->\n# {STEPS[step]}\n\n{method}\n\n{body}\n"})
    if found is not None and (found or step in FILE_OF):
        file = FILE_OF.get(step, f"{step}.yaml")
        try:
            rewrite({(folder, file): findings.merging(found, commit[:7])})
        except Unreadable as cause:
            raise Unreadable(f"{folder.path}/{file}: {cause}") from None


def write_view(folder: Folder, item: Item) -> None:
    """Write the snapshot that makes a pull request a row of the queue, unless another program has."""
    if not os.path.lexists(f"{folder.path}/{VIEW}"):
        rewrite({(folder, VIEW): lambda present: present or _view(item)})


def feedback_id(message_id: str) -> str:
    kind, _dash, number = message_id.partition("-")
    return f"{KINDS[kind][0]}-{int(number)}"


def has_analysis(folder: Folder, name: str) -> bool:
    return os.path.lexists(f"{folder.path}/{FEEDBACK}/{name}.md")


def analyses_in(answer: JsonObject, comments: dict[str, JsonObject]) -> dict[str, tuple[JsonObject, JsonObject]]:
    """Pair each comment with the agent's analysis of it, by the comment's id."""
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
    folder: Folder, item: Item, commit: str, analyses: dict[str, tuple[JsonObject, JsonObject]], now: datetime
) -> None:
    """Write a feedback file for each analysis. An existing file stays, with its decision."""
    texts = {}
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


def _prose_of(answer: str) -> str:
    """Return an answer without its closing JSON object, and the fence around that."""
    for _facts, start, end in objects_in(answer, "verdict"):
        return re.sub(r"```\w*$", "", answer[:start].rstrip()) + answer[end:].lstrip().removeprefix("```")
    return answer


def _contained(body: str) -> str:
    """Quote a text if one of its headings or open code fences could pass for a section of ours, or swallow one."""
    body = re.sub(r"\r\n?", "\n", body).strip()
    is_contained = sections_in(lines_of(f"## A\n{body}\n## Z\nz"))[1] == {"A": body, "Z": "z"}
    return body if is_contained else "\n".join(f"> {line}" for line in body.split("\n"))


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


def _word(facts: JsonObject, name: str) -> str:
    return text_at(facts, name).strip().lower().replace("_", "-").replace(" ", "-")
