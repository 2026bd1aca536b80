"""Reads a pull request's reports, and what else its folder says of it."""

import contextlib
import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from reviews.store import findings
from reviews.store.files import Unreadable, as_text, read_bytes
from reviews.store.layout import FEEDBACK, MAX_FILES, File, Folder, Problem, find_folder
from tasks.lib.errors import NotFound
from tasks.lib.json_types import JsonObject
from tasks.lib.text import storable

BEHAVIOR, RISK, COVERAGE = "summarize-behavior-changes", "assess-pr-risk", "analyze-test-coverage"
VALIDATE, VERIFY, REVIEW = CHAIN = ("validate-pr", "verify-pr", "review-pr")
STEPS = {
    BEHAVIOR: gettext_lazy("Behavior"),
    RISK: gettext_lazy("Risk"),
    COVERAGE: gettext_lazy("Coverage"),
    VALIDATE: gettext_lazy("Validate"),
    VERIFY: gettext_lazy("Verify"),
    REVIEW: gettext_lazy("Review"),
}
LEVELS = ("low", "medium", "high")
NAME = re.compile(
    rf"(?:.*/)?(?P<step>{'|'.join(STEPS)})(?:\.(?P<sha>[0-9a-f]{{7,40}})|\.report)?\.(?P<kind>md|in-progress)"
)
VIEW = "gh-pr-view.md"
SERVED_BYTES = 1_000_000
TIME = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d"


@dataclass
class Report:
    step: str
    commit: str
    report: str
    modified_at: datetime
    verdict: str = ""
    risk: str = ""
    confidence: str = ""
    stale: bool = False
    # Why it could not be read.
    problem: str = ""


@dataclass
class Stored:
    steps: dict[str, Report] = field(default_factory=dict)
    # Each a step, a commit and a start.
    markers: list[tuple[str, str, datetime]] = field(default_factory=list)
    view: JsonObject = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    head_commit: str = ""
    reviewed_at: datetime | None = None
    stale_steps: list[str] = field(default_factory=lambda: [RISK, BEHAVIOR, COVERAGE, *CHAIN])


def is_same_commit(one: str, other: str) -> bool:
    """Compare two commit ids, of which one may be cut shorter than the other."""
    return one == other or (bool(one and other) and (one.startswith(other) or other.startswith(one)))


def read_folder(folder: Folder, files: tuple[File, ...]) -> Stored:
    stored = Stored()
    chosen: dict[str, tuple[str, Report]] = {}
    if len(files) > MAX_FILES:
        stored.problems.append(folder.problem("", _("It has over 5,000 files, and not all were read.")))
    # By time, so that the newest of a step is chosen last. One that names its commit goes before any other.
    for name, time, size, _inode in sorted(files, key=lambda file: (file[1], -file[0].count("/"), file[0])):
        found, moment = NAME.fullmatch(lower := name.lower()), datetime.fromtimestamp(time / 1e9, UTC)
        if lower.startswith(f"{FEEDBACK}/"):
            continue
        if found and found["kind"] != "md":
            stored.markers += [(found["step"], found["sha"], moment)] if found["sha"] else []
        elif (
            found and size >= 0 and (found["sha"] or found["step"] not in chosen or not chosen[found["step"]][1].commit)
        ):
            chosen[found["step"]] = name, Report(found["step"], found["sha"] or "", storable(name), moment)
        elif lower == VIEW or findings.is_findings(name):
            _read_other(folder, name, stored)
    for step in [each for each in STEPS if each in chosen]:
        name, stored.steps[step] = chosen[step]
        try:
            _read_verdict(stored.steps[step], as_text(read_bytes(folder, name), "replace"))
        except Unreadable as cause:
            stored.steps[step].problem = str(cause)
            stored.problems.append(folder.problem(name, cause))
    _find_stale(stored)
    return stored


def read_report(repository: str, number: int, name: str) -> JsonObject:
    folder, is_hidden = find_folder(repository, number), any(part.startswith(".") for part in name.split("/"))
    if folder and name.lower().endswith(".md") and "\0" not in name and not is_hidden:
        with contextlib.suppress(Unreadable):
            data = read_bytes(folder, name, SERVED_BYTES, may_cut=True)
            return {
                "name": name,
                "content": storable(as_text(data[:SERVED_BYTES], "replace")),
                "truncated": len(data) > SERVED_BYTES,
            }
    raise NotFound(
        _("%(repository)s#%(number)s has no report of that name.") % {"repository": repository, "number": number}
    )


def without_verdicts(text: str) -> str:
    """Remove the HTML comments that hold verdicts. Any other HTML is shown as the text that it is."""
    return re.sub(
        r"<!--\s{0,20}\{[^<>]{0,2000}\}\s{0,20}-->", lambda found: "" if '"step"' in found[0] else found[0], text
    )


def _read_other(folder: Folder, name: str, stored: Stored) -> None:
    try:
        if name.lower() == VIEW:
            stored.view = _read_view(storable(as_text(read_bytes(folder, name), "replace")))
        elif cause := findings.fault_in(name, as_text(read_bytes(folder, name))):
            stored.problems.append(folder.problem(name, cause))
    except Unreadable as cause:
        stored.problems.append(folder.problem(name, cause))


def _read_verdict(report: Report, text: str) -> None:
    facts: dict[str, str] = {}
    comments = [piece.partition("-->") for piece in text.split("<!--")[1:] if piece.lstrip().startswith("{")]
    for body, end, _rest in comments:
        with contextlib.suppress(ValueError, RecursionError):
            found = {key.lower(): str(value or "").strip().lower() for key, value in json.loads(body).items()}
            facts = found if end and found.get("step") in STEPS else facts
    if not facts and (not text.strip() or text.rfind("<!--") > text.rfind("-->")):
        raise Unreadable(_("It is empty, or only half written."))
    if not facts and any("verdict" in body.lower() for body, _end, _rest in comments):
        raise Unreadable(_("The comment with its verdict is not valid JSON, or names none of the six steps."))
    report.verdict = storable(facts.get("verdict", ""))[:100]
    for name in ("risk", "confidence") if report.step == RISK else ():
        written = re.search(rf"\b{name}\b[*_ ]{{0,4}}:[*_ ]{{0,4}}(low|medium|high)\b", text, re.IGNORECASE)
        setattr(report, name, facts[name] if facts.get(name) in LEVELS else written[1].lower() if written else "")


def _find_stale(stored: Stored) -> None:
    """Mark the reports that are not of the newest reviewed commit. Of two with one time, the later step wins."""
    reports = sorted(stored.steps.values(), key=lambda each: each.modified_at)
    stored.head_commit = next((each.commit for each in reversed(reports) if each.commit), "")
    stored.reviewed_at = reports[-1].modified_at if reports else None
    for report in reports:
        report.stale = not is_same_commit(report.commit, stored.head_commit)
    wanting = [step for step in stored.stale_steps if step not in stored.steps or stored.steps[step].stale]
    first = next((place for place, step in enumerate(CHAIN) if step in wanting), len(CHAIN))
    stored.stale_steps = [*(step for step in wanting if step not in CHAIN), *CHAIN[first:]]


def _read_view(text: str) -> JsonObject:
    text = re.sub(r"\r\n?", "\n", text)

    def line(pattern: str) -> list[str]:
        found = re.search(
            rf"^{pattern}[ \t]*$",
            "\n".join(text[:20_000].partition("\n── ")[0].split("\n")[:14]),
            re.MULTILINE | re.IGNORECASE,
        )
        return [(each or "").strip() for each in found.groups()] if found else [""] * re.compile(pattern).groups

    state, author = line(r"(OPEN|CLOSED|MERGED)\b(?:.*?opened by (\S+))?.*")
    head, base = line(r"Branch:\s*(\S+) (?:→|->) (\S+)")
    comments = [
        (at, by)
        for by, when in re.findall(rf"^── Comment \d+ by (\S+) \(({TIME})", text, re.MULTILINE)
        if (at := _local(when))
    ]
    title = re.match(r"#\d+ +(.*)", text)
    facts = {
        "title": title[1].strip()[:300] if title else "",
        "state": state.upper(),
        "author": author,
        "head_branch": head,
        "base_branch": base,
        "named_repository": line(r"URL:\s*https?://[^/\s]+/([\w-]+/[\w.-]+)/pull/\d+\S*")[0],
        "review_decision": line("Review:(.*)")[0],
        "labels": [each.strip() for each in line("Labels:(.*)")[0].split(",") if each.strip()],
        "created_at": _local(line(rf"Created:\s*({TIME}).*")[0]),
        **dict(zip(("last_comment_at", "last_comment_by"), max(comments, default=()), strict=False)),
    }
    return {name: value for name, value in facts.items() if value}


def _local(text: str) -> datetime | None:
    try:
        return timezone.make_aware(datetime.fromisoformat(text)).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


# What our own workflow writes when its agent would not give one.
NO_VERDICT = "no-verdict"
