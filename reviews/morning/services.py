"""Stores a person's decisions in the morning review: an approval, its withdrawal, or a note for the agent."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.workflows.definition import AGENT, FAILED, GATE, REJECT
from agents.workflows.models import Visit
from agents.workflows.services import resume
from reviews.comments.marks import note_view
from reviews.comments.services import drafts_of, send_review, take_drafts
from reviews.morning.entries import Entry, entry_of
from reviews.morning.models import Approval
from reviews.morning.submissions import Submission
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Outdated, Refused
from tasks.lib.locks import locked
from tasks.models import Task
from tasks.services.gates import answer_gate
from tasks.services.timeline import record

# Held for each decision and for a release, so that none slips in between a release's look and its landing.
LOCK = "morning-review"


def approve(task: Task, expected: str = "") -> Entry:
    """Store an approval of the work. `expected` is the fingerprint of what was shown.

    It is required where the approval also accepts changed tests or ticks checks.
    """
    provenance.require_person(_("Only a person can approve a task."))
    with locked(LOCK):
        submission = Submission(entry_of(task))
        if expected and expected != submission.fingerprint:
            raise Outdated(_("Task %(id)s has changed since it was shown, so it is not approved.") % {"id": task.pk})
        if submission.obstacle:
            facts = {"id": task.pk, "why": submission.obstacle}
            raise Refused(_("Task %(id)s cannot be approved. %(why)s") % facts)
        if not expected and (submission.review.waiting or submission.entry.unticked):
            cause = _(
                "Approving task %(id)s accepts changed tests or ticks checks; "
                "see them with “agentic morning show %(id)s”, and give its fingerprint."
            )
            raise Refused(cause % {"id": task.pk})
        terms = submission.terms
        for work in submission.works:
            note_view(work.worktree, work.tree)
        with transaction.atomic():
            Approval.objects.filter(task=task).delete()
            Approval.objects.create(task=task, approved_at=timezone.now(), **terms)
            record("approval_given", _("Approved it in the morning review"), task.pk)
    return entry_of(task)


def take_back(task: Task) -> None:
    provenance.require_person(_("Only a person can take an approval back."))
    with locked(LOCK), transaction.atomic():
        if not Approval.objects.filter(task=task, released_at=None).delete()[0]:
            raise Refused(_("Task %(id)s has no approval that can still be taken back.") % {"id": task.pk})
        record("approval_taken_back", _("Took back its approval"), task.pk)


def send_back(task: Task, note: str = "") -> None:
    """Hand the work back to its agent, with the note, the draft comments on its lines and its unticked checks."""
    provenance.require_person(_("Only a person can review."))
    with locked(LOCK):
        entry, note = entry_of(task), note.strip()
        if not note and entry.unticked:
            note = _("Meet the checks that are not ticked, then tick each with its evidence.")
        if not note and not drafts_of(task).exists():
            raise Invalid(_("Write what should change."))
        if entry.visit:
            _return_to_workflow(entry.visit, note)
        else:
            send_review(task, note)
        with transaction.atomic():
            Approval.objects.filter(task=task).delete()


def note_whether_outdated(submission: Submission) -> None:
    """Compare a task's approval with its work, and store the result for the list, which reads no git."""
    approval = submission.entry.approval
    if approval and approval.is_outdated == submission.is_covered_by(approval):
        approval.is_outdated = not approval.is_outdated
        with transaction.atomic():
            Approval.objects.filter(pk=approval.pk).update(is_outdated=approval.is_outdated)


@transaction.atomic
def _return_to_workflow(visit: Visit, note: str) -> None:
    enrollment, steps = visit.enrollment, visit.enrollment.definition.steps
    note = "\n\n".join(filter(None, [note, *take_drafts(enrollment.task)]))
    is_gate = visit.step.kind == GATE
    if (target := visit.step.next.get(REJECT if is_gate else FAILED, "")) not in steps:
        worked = (each for each in visit.line().reverse().values_list("name", flat=True) if steps[each].kind == AGENT)
        resume(enrollment.task, next(worked, enrollment.definition.start), note=note)
    elif is_gate and visit.gate and not 0 < (steps[target].max_visits or 0) <= enrollment.counts.get(target, 0):
        answer_gate(visit.gate, approve=False, note=note)
    else:  # Rejecting would stop the workflow, or park it at the step's cap.
        resume(enrollment.task, target, note=note)
