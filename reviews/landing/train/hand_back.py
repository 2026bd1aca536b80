"""Sends work that cannot land back to its agent, before anybody has approved it."""

import contextlib

from django.db import transaction
from django.utils.translation import gettext as _

from agents.workflows import moves
from agents.workflows.wake_ups import wake_task
from agents.worktrees.bases import Base
from agents.worktrees.commits import some_of
from reviews.diffs.work import Work
from reviews.landing.failure_text import failure_in_words
from reviews.landing.sync import merging_in_words
from reviews.landing.train.jobs import commits_of
from reviews.landing.train.line import Place
from reviews.landing.train.models import Trial
from tasks.models import Gate, Task
from tasks.services.timeline import record


def hand_back(place: Place) -> None:
    """Send back work whose workflow waits at its gate. Other work is its owner's, and the review shows its failure."""
    candidate, trial, work = place.candidate, place.trial, place.candidate.work
    visit = candidate.waiting and candidate.waiting.visit
    if not visit or (trial and (trial.is_active or not trial.is_fixable)):
        return
    if not Gate.objects.open().filter(visit=visit).exists() or Work.of(work.worktree) != work:
        return
    name = (base := Base.of(work.worktree)).name_of(base.tip)
    paragraphs = merging_in_words(work.worktree, f"`git merge {name}`", place.conflicts)
    if trial:
        cause, paragraphs = trial.error, [*_what_was_ahead(trial), *paragraphs, failure_in_words(trial)]
    else:
        cause = _("It conflicts with %(branch)s in %(paths)s.") % {"branch": name, "paths": some_of(place.conflicts)}
        paragraphs.append(cause)
    with contextlib.suppress(moves.Overtaken), transaction.atomic():
        visit.refresh_from_db()
        if not Gate.objects.open().filter(visit=visit).exists():
            return
        record(
            "checked_ahead", _("Checked it ahead, and sent it back. %(cause)s") % {"cause": cause}, candidate.task.pk
        )
        moves.send_back(visit, "\n\n".join(paragraphs))
        wake_task(candidate.task.pk)


def _what_was_ahead(trial: Trial) -> list[str]:
    if not (ahead := Task.objects.filter(pk__in=trial.ahead, resolution="").only("title")):
        return []
    base, commit = commits_of(trial)
    return [
        "Your work was checked on top of tasks that will land before it, and that your worktree may lack:",
        "\n".join(f"- {task.pk}: {task.title}" for task in ahead),
        f"`git diff {trial.tip} {base}` shows their work, and the commit {commit} has it together with yours. "
        "Do not merge or copy their work. Change yours so that it passes both with and without it.",
    ]
