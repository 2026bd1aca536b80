"""Services that add, edit, tick and remove a task's checks."""

import re

from django.db import transaction
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from tasks.lib import provenance
from tasks.lib.errors import Forbidden, Invalid, Refused, find, validate
from tasks.lib.provenance import Actor
from tasks.models import Check, Repository, Task
from tasks.parsing.choices import one_of
from tasks.services.fields import require_unchanged
from tasks.services.status import settle
from tasks.services.timeline import record

MAX_CHECKS = 200


@transaction.atomic
def add_check(
    task: Task,
    text: str = "",
    kind: str = Check.Kind.CRITERION,
    command: str = "",
    repository_id: int | None = None,
    paths: list[str] | None = None,
    retries: int | None = None,
) -> Check:
    check = Check(task=task, kind=one_of(Check.Kind.values, kind, _("Kind")))
    _set_command(check, command, repository_id)
    set_options(check, paths, retries)
    check.text = " ".join(text.split()) or text_for(check.command)
    require_room(task, 1)
    return _save(check, "check_added", _("Added the check “%(text)s”"), reopens=True)


@transaction.atomic
def edit_check(
    check: Check,
    text: str = "",
    kind: str = "",
    command: str | None = None,
    repository_id: int | None = None,
    paths: list[str] | None = None,
    retries: int | None = None,
) -> Check:
    """Change a check. New words or a new command make it unmet again."""
    _require_own(check)
    earlier = {name: getattr(check, name) for name in ("text", "command", "repository_id", "paths", "retries")}
    check.kind = one_of(Check.Kind.values, kind or check.kind, _("Kind"))
    check.text = " ".join(text.split()) or check.text
    _set_command(check, check.command if command is None else command, repository_id or check.repository_id)
    set_options(check, paths, retries)
    check.actor = provenance.current().actor  # What a person has reworded is theirs.
    changes = {name: {"from": old, "to": new} for name, old in earlier.items() if (new := getattr(check, name)) != old}
    if changes:
        check.met_at, check.met_by = None, ""
    if changes.keys() - {"text"}:
        check.evidence, check.is_default = "", False
    return _save(check, "check_edited", _("Changed a check to “%(text)s”"), reopens=bool(changes), changes=changes)


@transaction.atomic
def apply_edits(
    check: Check, edits: dict[str, tuple[str, str]], options: tuple[list[str], int] | None, tick: bool
) -> None:
    """Save only what a person edited, since an agent may have ticked the check meanwhile.

    `edits` has each field's shown and new text. `options` are the check's paths and retries.
    """
    check.refresh_from_db()
    for name, (shown, _new) in edits.items():
        require_unchanged(getattr(check, name), shown, _("check"))
    new = {name: text for name, (_shown, text) in edits.items()}
    paths, retries = options if options and options != (check.paths, check.retries) else (None, None)
    if new.keys() - {"evidence"} or paths is not None:
        edit_check(check, new.get("text", ""), new.get("kind", ""), new.get("command"), paths=paths, retries=retries)
    if not check.command:
        tick_check(check, check.met or tick, new.get("evidence"))


@transaction.atomic
def store_outcome(check: Check, met: bool, evidence: str, how: str = "") -> None:
    """Store the result of a check's command. Only the app itself calls this."""
    check.met_at, check.met_by = (timezone.now(), Actor.SYSTEM) if met else (None, "")
    check.evidence, check.met_how = evidence, how
    with provenance.acting(provenance.Provenance()):
        _save(
            check, "check_met" if met else "check_unmet", f"“%(text)s”: {evidence.replace('%', '%%')}", reopens=not met
        )


@transaction.atomic
def tick_check(check: Check, met: bool = True, evidence: str | None = None) -> Check:
    check.refresh_from_db()
    if check.command:
        refusal = Forbidden if provenance.current().is_agent else Refused
        raise refusal(
            _("A check with a command is met only by passing; run “agentic task verify %(id)s”.")
            % {"id": check.task_id}
        )
    changes = {"text": {"from": check.evidence}} if evidence is not None and check.evidence else {}
    if check.met == met and evidence in (None, check.evidence):
        return check
    check.evidence = check.evidence if evidence is None else evidence.strip()
    # An agent's new evidence makes the tick its own. A person's edit of it does not.
    if check.met == met and not (met and provenance.current().is_agent):
        return _save(check, "check_edited", _("Changed the evidence for “%(text)s”"), changes=changes)
    check.met_at, check.met_by = (timezone.now(), provenance.current().actor) if met else (None, "")
    if met:
        return _save(check, "check_met", _("Ticked “%(text)s”"), changes=changes)
    return _save(check, "check_unmet", _("Unticked “%(text)s”"), reopens=True)


@transaction.atomic
def remove_check(check: Check) -> None:
    _require_own(check)
    check.removed_at = timezone.now()
    _save(check, "check_removed", _("Removed the check “%(text)s”"))


@transaction.atomic
def restore_check(check: Check) -> Check:
    check.refresh_from_db()
    check.removed_at = None
    check.forget_run()
    return _save(check, "check_added", _("Restored the check “%(text)s”"))


def text_for(command: str) -> str:
    """Return the words of a check that was given only a command."""
    return Truncator(" ".join(command.split())).chars(200)


def require_room(task: Task, more: int) -> None:
    if task.checks.count() + more > MAX_CHECKS:
        raise Invalid(_("A task has at most 200 checks; split it."))


def set_options(check: Check, paths: list[str] | None, retries: int | None) -> None:
    """Set a check's paths and retries, without saving it. None leaves one as it is."""
    if not check.command and (paths or retries):
        raise Invalid(_("Paths and retries belong to a command; give the check one."))
    if paths is not None or not check.command:
        check.paths = [re.sub(r"^(!?)\.?/", r"\1", each.strip()) for each in paths or [] if each.strip()]
    if retries is not None or not check.command:
        check.retries = retries or 0


def _set_command(check: Check, command: str, repository_id: int | None) -> None:
    check.command = command.replace("\r\n", "\n").strip()
    if check.command:
        provenance.require_person(_("Only a person can give a check a command; propose it in a comment."))
    check.repository = find(Repository, repository_id) if repository_id and check.command else None


def _require_own(check: Check) -> None:
    check.refresh_from_db()
    if check.actor != Actor.AGENT:
        provenance.require_person(_("Only a person can change or remove a person’s check; propose it in a comment."))


def _save(check: Check, type: str, message: str, reopens: bool = False, **data: object) -> Check:
    """Save a check and record the event. With `reopens`, a task that was handed in goes back to being worked on."""
    task = find(Task, check.task_id)
    if task.resolution and provenance.current().is_agent:  # The checks would read as if a person had approved them.
        raise Forbidden(_("An agent cannot change the checks of a closed task."))
    if not check.text:
        raise Invalid(_("Write what the check is."))
    validate(check, exclude=["task", "repository"])
    check.save()
    if reopens and task.submitted_at:
        Task.objects.filter(pk=task.pk).update(submitted_at=None)
    settle(task.pk)
    record(type, message % {"text": check.text}, task.pk, check_id=check.pk, **data)
    return check
