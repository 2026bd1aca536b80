"""Starts, steers and retries runs."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from django.db import transaction
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from agents import signals
from agents.acp.payloads import text_at
from agents.acp.policy import Policy
from agents.harnesses.models import Harness
from agents.harnesses.services import choose_harness, choose_policy, default_policy
from agents.job_queue import dispatcher
from agents.runs import lifecycle
from agents.runs.attachments import check_attachments
from agents.runs.mentions import find_mentions
from agents.runs.models import Attachment, Run, RunEvent
from agents.runs.sessions.models import Session
from agents.runs.sessions.services import session_for, session_in, session_to_continue
from agents.runs.transcript import Transcript
from agents.worktrees.recipes import renew_setup
from agents.worktrees.services import require_usable, scratch_folder
from items.models.item import VIEWS
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find, validate
from tasks.models import Task
from tasks.parsing.choices import one_of
from tasks.services import gates
from tasks.services.tasks import mark_started
from tasks.services.timeline import record

if TYPE_CHECKING:
    from agents.workflows.models import Visit


def start_run(
    task: Task | None,
    prompt: str,
    *,
    harness_id: str | None = None,
    worktree_id: int | None = None,
    cwd: str | None = None,
    permissions: str | None = None,
    model: str | None = None,
    mode: str | None = None,
    effort: str | None = None,
    new_session: bool = False,
    session: int | None = None,
    steer: bool = False,
    attachments: Sequence[Attachment] = (),
    mentions_in: str = "",
    view: str = "",
    visit: "Visit | None" = None,
    time_limit: int = 0,
    also: Callable[[Run], object] | None = None,
) -> Run:
    """Queue a prompt. Unless `session` names one, it continues the task's latest with that harness in that folder.

    `mentions_in` is the part of the prompt that a person typed, since no other text may name what the agent is given.
    `also` is called in the transaction that stores the run.
    """
    named = find(Session.objects.listed().filter(task=task), session) if session else None
    harness = _harness_of(named) if named else choose_harness(harness_id, task)
    policy = Policy.READ if visit and permissions == Policy.READ else choose_policy(permissions)
    run = Run(task=task, prompt=prompt, permissions=policy or default_policy(harness), mode=mode or "")
    run.model, run.visit, run.time_limit = model or harness.model, visit, time_limit
    run.effort = (effort or "").strip()
    run.view = one_of(list(VIEWS), view, _("View")) if view not in ("", "default") else ""
    _check(run, harness)  # Before a worktree is made for it.
    check_attachments(attachments)
    run.session = named or session_for(task, harness, worktree_id, cwd, follows_handoff=not visit)
    run.mentions = find_mentions(mentions_in, run.session.cwd)
    with transaction.atomic():
        run.session = named or session_to_continue(run.session, new_session)
        if not run.session.pk or run.session.is_hidden:
            run.session.is_hidden = False
            run.session.label = (
                f"{visit.enrollment.name}: {visit}" if visit else Truncator(" ".join(prompt[:1000].split())).chars(80)
            )
            run.session.save()
        if task:
            mark_started(task)
        _enqueue(run, "run_queued", _("Prompted %(name)s") % {"name": harness}, attachments, steer)
        if also:
            also(run)
    return run


def ask_read_only(
    run: Run,
    harness_id: str | None,
    event_type: str,
    message: str,
    folder: str | None = None,
    also: Callable[[], None] | None = None,
) -> Run:
    """Queue a question in a session of its own. While an agent is at the same one, that run is returned."""
    harness, task = choose_harness(harness_id, run.task), run.task
    run.permissions, run.model, run.prompt = Policy.READ, harness.model, text_at(run.prompt)
    _check(run, harness)
    # Only a summary has reason to read the code.
    worktrees = task.worktrees.active() if task and run.kind == Run.Kind.REFRESH_CONTEXT else []
    folder = folder or next((each.path for each in worktrees if os.path.isdir(each.path)), None)
    run.session = session_in(folder or scratch_folder(task), task, harness)
    with transaction.atomic():
        alike = Run.objects.active().filter(task=task, kind=run.kind, item=run.item_id)
        if run.kind != Run.Kind.PLAN and (under_way := alike.first()):
            return under_way
        run.session.is_hidden = True
        run.session.save()
        _enqueue(run, event_type, message % {"name": harness})
        if also:
            also()
    return run


@transaction.atomic
def queue_waking(last: Run, cause: str) -> Run:
    """Queue the turn that an agent has begun by itself after `last`. A prompt that is on its way takes that in."""
    if queued := last.session.runs.active().exclude(offered_at=None).first():
        return queued
    kept = {name: getattr(last, name) for name in ("task", "permissions", "model", "mode", "time_limit", "view")}
    run = Run(session=last.session, is_waking=True, goes_first=True, **kept)
    run.prompt = cause or _("The agent went on by itself.")
    return _enqueue(run, "run_woke", _("%(name)s went on by itself") % {"name": last.session.harness})


@transaction.atomic
def steer_with(run: Run) -> Run:
    """Interrupt the turn that this queued prompt waits behind, and go on with it."""
    provenance.require_person(_("Only a person can steer a run."))
    run.refresh_from_db()
    if run.status != Run.Status.QUEUED:
        raise Refused(_("Run %(id)s is no longer queued.") % {"id": run.pk})
    _interrupt_for(run)
    return run


@transaction.atomic
def retry_run(run: Run) -> Run:
    """Send the prompt again, as a new run in the same session."""
    if run.status not in (Run.Status.FAILED, Run.Status.CANCELLED):
        raise Refused(_("Only a run that failed or was stopped can be retried."))
    harness = _harness_of(run.session)
    names = ("task", "item", "as_of", "kind", "prompt", "permissions", "model", "mode", "effort", "time_limit", "view")
    again = Run(session=run.session, mentions=run.mentions, **{name: getattr(run, name) for name in names})
    _check(again, harness)
    gates.withdraw(run.gates.all(), _("the run was retried"))
    files = [Attachment(name=each.name, content=each.content) for each in run.attachments.all()]
    return _enqueue(again, "run_queued", _("Prompted %(name)s again") % {"name": harness}, files)


def _harness_of(session: Session) -> Harness:
    if not session.harness_id:
        raise Refused(_("The harness of this session was deleted; start a new session."))
    return choose_harness(session.harness_id)


def _check(run: Run, harness: Harness) -> None:
    provenance.require_person(_("Only a person can start a run."))
    if not run.prompt.strip():
        raise Invalid(_("Write a prompt for the agent."))
    if run.mode and run.permissions != Policy.AUTO and not harness.profile.asks_in(run.mode):
        raise Invalid(
            _("In the mode “%(mode)s” %(name)s does not ask; pick another, or allow everything (auto).")
            % {"mode": run.mode, "name": harness}
        )
    validate(run, exclude=["session"])


def _enqueue(
    run: Run, event_type: str, message: str, attachments: Sequence[Attachment] = (), steer: bool = False
) -> Run:
    if run.task_id:
        find(Task, run.task_id)
    if worktree := run.session.worktree:
        worktree.refresh_from_db()
        require_usable(worktree)
        if worktree.is_untrusted:
            run.permissions = Policy.READ
    run.save()
    for attachment in attachments:
        attachment.run = run
        attachment.save()
    files = [{"id": each.pk, "name": each.name, "is_image": bool(each.image_type)} for each in attachments]
    transcript = Transcript(run)
    opening = RunEvent.Type.INFO if run.is_waking else RunEvent.Type.USER
    sent = {"attachments": files, "mentions": run.mentions}
    transcript.add(opening, run.prompt, {name: rows for name, rows in sent.items() if rows})
    earlier = (
        Run.objects.chats().filter(task=run.task_id or 0).before(run).values_list("session__cwd", flat=True).first()
    )
    if run.kind == Run.Kind.CHAT and earlier not in (None, run.session.cwd):
        transcript.add(
            RunEvent.Type.INFO,
            _("This works in another folder than the last turn: %(path)s") % {"path": run.session.cwd},
        )
    transcript.flush()
    record(event_type, message, run.task_id, run_id=run.pk)
    signals.run_queued.send(Run, run=run)
    if worktree and run.writes and not run.is_waking:
        renew_setup(worktree)
    if steer:
        _interrupt_for(run)
    dispatcher.dispatch()
    run.refresh_from_db(fields=["waiting_for"])
    return run


def _interrupt_for(run: Run) -> None:
    """Interrupt the turns ahead of this run. One that has not reached its agent stops once it has."""
    writers = Run.objects.active().chats().before(run) | Run.objects.running().chats()
    for ahead in writers.select_related("session").defer("prompt"):
        is_started = ahead.status == Run.Status.RUNNING or ahead.offered_at
        is_parked = ahead.was_prompted or ahead.waiting_for in (Run.Wait.LIMIT, Run.Wait.BUDGET)
        if ahead.session.folder != run.session.folder or not (is_started or is_parked):
            continue
        Run.objects.filter(pk=run.pk).update(goes_first=True)
        record("run_steered", _("Interrupted the agent with a new prompt"), run.task_id, run_id=run.pk)
        if is_started:
            Run.objects.filter(pk=ahead.pk, interrupt="").update(interrupt=Run.Interrupt.STEER)
        else:
            lifecycle.finish_interrupted(ahead, Run.Interrupt.STEER if ahead.was_prompted else Run.Interrupt.CANCEL)
