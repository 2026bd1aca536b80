"""Explains a failed check run with its annotations and, for GitHub Actions, the part of its log that matters."""

import re
from collections.abc import Callable
from itertools import islice

from django.utils.translation import gettext as _

from items.errors import FetchFailed
from items.models import Item
from items.sources.base import documented_shape
from items.sources.github import repository_path
from items.sources.github_client import PER_PAGE, GitHub
from tasks.lib.json_types import JsonObject
from tasks.lib.text import clip, left_out, plain

MAX_ANNOTATIONS = 3000
MAX_LOG = 8500
MAX_LINE = 1000
LEVELS = ("failure", "warning")
TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)
ERROR = re.compile(r"^##\[error\].*", re.MULTILINE)
CLEAN_UP = "\nPost job cleanup."


def explain_failure(pull_request: Item, job: JsonObject) -> str:
    kind, _dash, number = job["id"].partition("-")
    if kind != "run":
        return _("GitHub has no annotations and no log for this check.")

    def part(heading: str, read: Callable[[GitHub, str, str], str]) -> str:
        try:
            with documented_shape("GitHub"):
                text = read(GitHub(), repository_path(pull_request), number)
        except FetchFailed as cause:
            text = _("Not readable. %(cause)s") % {"cause": cause}
        return text and f"{heading}\n{text}"

    parts = [part(_("Annotations:"), _annotations), part(_("Log:"), _log) if job.get("has_log") else ""]
    return "\n\n".join(filter(None, parts)) or _("GitHub has no annotations and no log for this check.")


def excerpt(log: str) -> str:
    """Return what leads up to a log's first and last errors, or else to the clean-up after the job."""
    text = "\n".join(clip(line, MAX_LINE) for line in TIMESTAMP.sub("", plain(log)).split("\n"))
    work = text.partition(CLEAN_UP)[0]
    text = work if ERROR.search(work) or not ERROR.search(text) else text
    ends = [found.end() for found in ERROR.finditer(text)] or [len(text)]
    first, last = ends[0], ends[-1]
    if last - first < MAX_LOG // 2:
        return _last(text[:last], MAX_LOG)
    return f"{_last(text[:first], MAX_LOG // 2)}\n{_last(text[first:last], MAX_LOG // 2)}"


def _last(text: str, limit: int) -> str:
    kept = text if len(text) <= limit else text[-limit:].partition("\n")[2]
    return ((left_out(len(text) - len(kept)) if kept != text else "") + kept).strip("\n")


def _annotations(github: GitHub, repository: str, run: str) -> str:
    found = islice(github.each(f"{repository}/check-runs/{run}/annotations", _ranked_line), PER_PAGE)
    lines = [line for _rank, line in sorted(found, key=lambda each: each[0])]
    return clip(plain("\n".join(lines)), MAX_ANNOTATIONS)


def _ranked_line(annotation: JsonObject) -> tuple[int, str]:
    level, words = annotation["annotation_level"], filter(None, (annotation["title"], annotation["message"]))
    line = f"{annotation['path']}:{annotation['start_line']}: {': '.join(words)}"
    return LEVELS.index(level) if level in LEVELS else len(LEVELS), clip(line, MAX_LINE)


def _log(github: GitHub, repository: str, run: str) -> str:
    # A job of Actions has the id of its check run.
    return excerpt(github.end_of(f"{repository}/actions/jobs/{run}/logs").decode(errors="replace"))
