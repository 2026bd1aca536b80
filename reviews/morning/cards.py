"""Gathers all that a person judges one task by."""

from dataclasses import dataclass, field

from django.db.models import Max
from django.utils.translation import gettext as _

from agents.runs import models as runs
from agents.worktrees.commits import some_of
from reviews.diffs.annotations import marked
from reviews.diffs.comparisons import Comparison
from reviews.morning.dependencies import added_packages, lists_packages
from reviews.morning.entries import Entry
from reviews.morning.services import note_whether_outdated
from reviews.morning.submissions import Submission
from tasks.lib.errors import Refused
from tasks.lib.text import clip
from tasks.models import Check, Task

LARGE_LINES, LARGE_FILES = 400, 20
TURNS_SHOWN, MOST_OF_A_TURN = 3, 10_000
MOST_MANIFESTS = 20


@dataclass
class Flag:
    """Something that deserves a look."""

    kind: str
    text: str


@dataclass
class Card:
    entry: Entry
    checks: list[Check]
    # The closing words of the agent's last turns, the latest last.
    said: list[str]
    # None if the work cannot be read. `obstacle` then says why.
    submission: Submission | None = None
    obstacle: str = ""
    effect: str = ""
    fingerprint: str = ""
    comparisons: list[Comparison] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)


def card_of(entry: Entry) -> Card:
    card = Card(entry, list(entry.task.checks.all()), _closing_words(entry.task))
    try:
        submission = Submission(entry)
        card.comparisons = [
            marked(Comparison(work.worktree, fork, work.tree, is_present=True))
            for work, fork in submission.forks.items()
        ]
        card.effect, card.obstacle, card.fingerprint = submission.effect, submission.obstacle, submission.fingerprint
        card.flags = [*_of_tests(submission, card.comparisons), *_of_dependencies(card.comparisons)]
        note_whether_outdated(submission)
        card.submission = submission
    except Refused as refusal:
        card.obstacle = str(refusal)
    card.flags += [*_of_checks(card.checks), *_of_size(card.comparisons)]
    if plan := entry.task.plans.unpicked(entry.task).first():
        words = _("It is one of the prototypes of plan %(id)s; landing it cancels the others.")
        card.flags.append(Flag("prototype", words % {"id": plan.pk}))
    return card


def _closing_words(task: Task) -> list[str]:
    """Return the last message of each recent turn that changed files, or else of the last turn."""
    turns = task.runs.chats().values_list("pk", flat=True)
    ids = list(turns.filter(changed_count__gt=0)[:TURNS_SHOWN]) or list(turns[:1])
    messages = runs.Entry.objects.filter(run__in=ids, type=runs.RunEvent.Type.MESSAGE)
    last = messages.order_by().values("run").annotate(last=Max("pk")).values("last")
    texts = runs.Entry.objects.filter(pk__in=last).order_by("run__turn_at", "run_id").values_list("text", flat=True)
    return [clip(each, MOST_OF_A_TURN) for each in texts]


def _of_tests(submission: Submission, comparisons: list[Comparison]) -> list[Flag]:
    review = submission.review
    flags = [Flag("tests", review.notice)] if review.changes else []
    told = {each.path for each in review.changes}
    files = [file for each in comparisons for file in each.files]
    if edited := [each.name for each in files if each.guards and each.change != "added" and each.name not in told]:
        flags.append(Flag("guards", _("It edits files that the checks run: %(paths)s.") % {"paths": some_of(edited)}))
    return flags


def _of_dependencies(comparisons: list[Comparison]) -> list[Flag]:
    files = [
        (each.worktree.repository.path, file) for each in comparisons for file in each.files if lists_packages(file)
    ]
    if names := [name for store, file in files[:MOST_MANIFESTS] for name in added_packages(store, file)]:
        words = _("New dependencies: %(names)s.") % {"names": clip(", ".join(dict.fromkeys(names)), 1000)}
    else:
        words = _("It changes files that list dependencies: %(paths)s.") % {
            "paths": some_of([file.name for _store, file in files])
        }
    return [Flag("dependencies", words)] if files else []


def _of_checks(checks: list[Check]) -> list[Flag]:
    commands = [each for each in checks if each.command]
    kinds = [
        ("flaky", _("Flaky, passed on a retry: %(names)s."), [each for each in commands if each.is_flaky]),
        ("unmet", _("Not passed on these files: %(names)s."), [each for each in commands if not each.met]),
    ]
    flags = [Flag(kind, words % {"names": some_of(list(map(str, found)))}) for kind, words, found in kinds if found]
    if not commands:
        flags.append(Flag("unverified", _("No check has a command, so nothing has been verified.")))
    elif all(each.is_skipped for each in commands):
        flags.append(Flag("unverified", _("No check covers the paths that it changes, so nothing has been verified.")))
    return flags


def _of_size(comparisons: list[Comparison]) -> list[Flag]:
    files = [file for each in comparisons for file in each.files]
    size = {
        "files": len(files) + sum(each.left_out for each in comparisons),
        "lines": sum(each.lines for each in files),
    }
    is_large = size["lines"] > LARGE_LINES or size["files"] > LARGE_FILES
    return [Flag("size", _("It is large. Changed lines: %(lines)s. Files: %(files)s.") % size)] if is_large else []
