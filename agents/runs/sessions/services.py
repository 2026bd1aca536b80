import os
from pathlib import Path

from django.db import transaction
from django.utils.translation import gettext as _

from agents.harnesses.models import Harness
from agents.harnesses.services import default_harness, task_harness
from agents.runs import trusted_repositories
from agents.runs.sessions.models import Session
from agents.signals import session_changed
from agents.worktrees.checkpoints.content import checkout_of
from agents.worktrees.models import Worktree
from agents.worktrees.services import create_worktree, require_usable, scratch_folder
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find, validate
from tasks.models import Task
from tasks.services.timeline import record


def session_for(
    task: Task | None, harness: Harness | None, worktree_id: int | None, cwd: str | None, follows_handoff: bool = True
) -> Session:
    """Return an unsaved session where the agent should work. Only `cwd` or a handoff leads to the user's checkout."""
    if cwd:
        return session_in(cwd, task, harness)
    if not task:
        return session_in(scratch_folder(None), task, harness)
    if follows_handoff and not worktree_id and (folder := _handed_over_folder(task)):
        session = session_in(folder, task, harness)
        session.keeps_folder = True
        return session
    worktree = (
        find(task.worktrees.all(), worktree_id)
        if worktree_id
        else task.worktrees.active().filter(is_side=False).first()
    )
    if not worktree and not task.repository_ids:
        return session_in(scratch_folder(task), task, harness)
    if not worktree:
        trusted_repositories.confirm_at_first_start(task)
        trusted_repositories.require_a_trusted_one(task)
        worktree = create_worktree(task, trusted_repositories.trusted_repositories(task)[0].pk)
    require_usable(worktree)
    return Session(task=task, harness=harness, worktree=worktree, cwd=worktree.path, checkout=worktree.path)


def session_to_continue(new: Session, afresh: bool) -> Session:
    """Return the task's latest session like `new`, unless `afresh`; else one that was started ahead, or `new`."""
    if not new.task:
        return new
    alike = new.task.sessions.filter(harness=new.harness, cwd=new.cwd)
    latest = None if afresh else alike.filter(is_hidden=False, runs__isnull=False).order_by("-runs__pk").first()
    ahead = alike.filter(is_hidden=True, is_attached=False, runs=None, live_agent__interrupt="")
    return latest or ahead.first() or new


def _handed_over_folder(task: Task) -> str:
    """Return the folder of the handoff that the last turn went on with, unless a worktree has been made since."""
    last = task.runs.chats().select_related("session__worktree").defer("prompt").last_sent_first().first()
    if not last or not (session := last.session).keeps_folder or session.is_hidden:
        return ""
    is_gone = not os.path.isdir(session.cwd) or (session.worktree and session.worktree.removed_at)
    is_overtaken = task.worktrees.active().filter(is_side=False, created_at__gt=last.created_at).exists()
    return "" if is_gone or is_overtaken else session.cwd


def existing_folder(cwd: str) -> str:
    folder = Path(os.path.expanduser(cwd))
    if not folder.is_absolute() or not os.path.isdir(folder):
        raise Invalid(_("There is no folder %(path)s; give the full path of one.") % {"path": cwd})
    return str(folder.resolve())


def session_in(cwd: str, task: Task | None, harness: Harness | None) -> Session:
    checkout = checkout_of(folder := existing_folder(cwd))
    worktree = Worktree.objects.active().filter(path=checkout).first()
    return Session(task=task, harness=harness, worktree=worktree, cwd=folder, checkout=checkout)


def attach_session(
    task: Task, session_id: str, harness_id: str | None = None, cwd: str | None = None, label: str = ""
) -> Session:
    """Record a session that was started elsewhere. Attaching one again returns it."""
    if not (session_id := session_id.strip()):
        raise Invalid(_("Give the session’s id, as its agent shows it."))
    harness = find(Harness, harness_id) if harness_id else task_harness(task) or default_harness()
    places = [each.path for each in (*task.worktrees.active()[:1], *task.linked_repositories)]
    new = session_in(cwd or next(iter(places), "~"), task, harness)
    with transaction.atomic():
        session = task.sessions.filter(harness=harness, external_id=session_id).first() or new
        if session.is_hidden:
            provenance.require_person(_("Only a person can restore a session."))
        session.is_attached |= not session.pk
        session.external_id, session.label, session.is_hidden = session_id, label.strip() or session.label, False
        return _save(session, "session_added", _("Attached the session %(name)s"))


def update_session(session: Session, **fields: str) -> Session:
    provenance.require_person(_("Only a person can change a session."))
    if set(fields) - {"label"} and session.runs.exists():
        raise Refused(_("Runs have used this session, so only its label can change."))
    if "cwd" in fields:
        place = session_in(fields["cwd"], session.task, session.harness)
        session.cwd, session.checkout, session.worktree = place.cwd, place.checkout, place.worktree
    if "harness_id" in fields:
        session.harness = find(Harness, fields["harness_id"])
    session.external_id = fields.get("session_id", "").strip() or session.external_id
    session.label = fields.get("label", session.label).strip()
    columns = ["label"] if set(fields) <= {"label"} else None  # A worker may be writing the others.
    return _save(session, "session_updated", _("Edited the session %(name)s"), columns)


@transaction.atomic
def remove_session(session: Session) -> None:
    """Stop listing and continuing a session. Its runs, and the agent's own record of it, are kept."""
    provenance.require_person(_("Only a person can remove a session."))
    if session.runs.active().exists():
        raise Refused(_("An agent is working in that session; stop it first."))
    session.is_hidden = True
    _save(session, "session_removed", _("Removed the session %(name)s"), ["is_hidden"])


def restore_session(session: Session) -> None:
    provenance.require_person(_("Only a person can restore a session."))
    session.is_hidden = False
    _save(session, "session_restored", _("Restored the session %(name)s"), ["is_hidden"])


@transaction.atomic
def _save(session: Session, type: str, message: str, columns: list[str] | None = None) -> Session:
    validate(session, exclude=["harness", "task"])
    session.save(update_fields=columns)
    record(type, message % {"name": session}, session.task_id, session_id=session.pk)
    session_changed.send(Session, session=session)
    return session
