"""At the home, hands out a worktree's content and takes in what another host has made of it."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction
from django.utils.translation import gettext as _

from agents.hosts import bundles
from agents.job_queue.models import Superseded
from agents.processes.models import Process
from agents.runs.models import Run
from agents.worktrees import commits, recipes
from agents.worktrees.bases import Base
from agents.worktrees.checkpoints import content, edits, store
from agents.worktrees.checkpoints.services import folder_lock, keep_checkpoint, require_ours, similar_ref
from agents.worktrees.checkpoints.store import agreed_ref
from agents.worktrees.models import Checkpoint, Worktree
from agents.worktrees.services import require_usable
from tasks.lib.branches import resolve_branch
from tasks.lib.git import ask_git, git, resolve_commit
from tasks.services.timeline import record


@dataclass
class Delivery:
    # The checkpoint from which the copy has become the checkpoint `theirs`.
    agreed: str
    theirs: str
    # The branch that the copy has checked out, and the commit of the worktree's own branch there.
    on: str
    tip: str
    # "merge", "keep" as a checkpoint, or merge "unless-changed" here.
    how: str


def hand_out(worktree: Worktree, known: list[str], bundle: str) -> dict[str, object]:
    """Write the worktree into the bundle. Return its checkpoint, the branches that it needs, and who commits here."""
    path = worktree.path
    require_usable(worktree)
    with folder_lock(path):
        checkpoint = content.capture(path, with_big_files=True).commit
        on = git(path, "branch", "--show-current")
        names = {name for name in (worktree.base, Base.of(worktree).remote_name, worktree.branch, on) if name}
        branches = {name: commit for name in names if (commit := resolve_branch(path, name)) and commit != name}
        _agree_on(worktree, checkpoint)
        # No branch leads yet to the commit that a stacked task's agent is asked to merge.
        to_merge = [resolve_commit(path, each.commit) for each in worktree.stack_bases.all()[:1]]
        bundles.write(path, bundle, [checkpoint, *branches.values(), *to_merge], known)
    identity = {name: value for name in ("user.name", "user.email") if (value := ask_git(path, "config", name))}
    return {"checkpoint": checkpoint, "on": on, "branches": branches, "identity": identity}


def own_ignore_rules(worktree: Worktree) -> bytes:
    """Return the ignore rules that no commit has: the person's, then the repository's."""
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    personal = ask_git(worktree.path, "config", "--path", "core.excludesFile") or usual
    local = git(worktree.path, "rev-parse", "--git-path", "info/exclude")
    files = [Path(worktree.path, each) for each in (personal, local)]
    return b"\n".join(each.read_bytes().removeprefix(b"\xef\xbb\xbf") for each in files if each.is_file())


def pack_ignored_files(worktree: Worktree, archive: str) -> None:
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as files:
        for name in recipes.copied_files(worktree):
            if Path(worktree.path, name).is_file() and not Path(worktree.path, name).is_symlink():
                files.write(Path(worktree.path, name), name)


def take_in(job: Run | Process, worktree: Worktree, bundle: str, delivery: Delivery) -> None:
    """Apply another host's work to the worktree. What was changed here meanwhile is kept."""
    path, theirs = worktree.path, delivery.theirs
    require_usable(worktree)
    with folder_lock(path):
        require_ours(worktree)
        bundles.read(path, bundle)
        ours = content.capture(path, theirs, with_big_files=True).commit
        old, present, new = (content.content_of(path, each) for each in (delivery.agreed, ours, theirs))
        if not job.this_attempt().exists():
            raise Superseded
        is_wanted = delivery.how == "merge" or (delivery.how == "unless-changed" and present == old)
        if present != new and not is_wanted:
            message = _("Changes that %(host)s could not send in time are kept as checkpoint %(id)s")
            _keep(job, worktree, theirs, Checkpoint.Reason.LEFT_ON_HOST, message)
        elif present != new:
            edits.apply(path, theirs if present == old else _joined(job, worktree, ours, delivery), ours)
        if is_wanted and (present.head == old.head or new.head != old.head):  # Else only the person has committed.
            _move_head(worktree, new.head, delivery)
        _agree_on(worktree, theirs)


def _move_head(worktree: Worktree, head: str, delivery: Delivery) -> None:
    """Move HEAD as the copy's moved. Only a branch that both sides work on moves; elsewhere HEAD is detached."""
    path, own = worktree.path, f"refs/heads/{worktree.branch}"
    store.hand_over(path, *filter(None, [head, delivery.tip]))
    if delivery.on and delivery.on in (worktree.branch, git(path, "branch", "--show-current")):
        git(path, "update-ref", "-m", "agentic: from another host", f"refs/heads/{delivery.on}", head)
        git(path, "symbolic-ref", "HEAD", f"refs/heads/{delivery.on}")
        return
    git(path, "update-ref", "--no-deref", "HEAD", head)
    if delivery.tip and commits.is_ancestor(path, own, delivery.tip):
        git(path, "update-ref", "-m", "agentic: from another host", own, delivery.tip)


def _joined(job: Run | Process, worktree: Worktree, ours: str, delivery: Delivery) -> str:
    """Return a checkpoint with the changes of both sides. Where they conflict, it has the other host's file."""
    path = worktree.path
    old, present, new = (content.content_of(path, each) for each in (delivery.agreed, ours, delivery.theirs))
    files, conflicts = commits.merged_trees(path, old.files, present.files, new.files)
    if conflicts or len({old.head, present.head, new.head}) == 3:
        message = _("Work from %(host)s has replaced changes that were made here; checkpoint %(id)s has them")
        _keep(job, worktree, ours, Checkpoint.Reason.BEFORE_ARRIVAL, message)
    if conflicts:
        without_ours = commits.with_files_of(path, present.files, old.files, conflicts)
        files, conflicts = commits.merged_trees(path, old.files, without_ours, new.files)
    source = ours if new.head == old.head else delivery.theirs  # Of HEAD, the index, and any merge under way.
    message = content.message_of(path, source)
    parents = f"{source}^1", f"{source}^2"
    return content.saved_commit(path, new.files if conflicts else files, message, *parents)


def _keep(job: Run | Process, worktree: Worktree, commit: str, reason: str, message: str) -> None:
    checkpoint = keep_checkpoint(worktree.path, commit, reason, worktree.task_id, worktree.pk)
    with transaction.atomic():
        told = message % {"host": job.host, "id": checkpoint.pk}
        record("checkpoint_kept", told, worktree.task_id, checkpoint_id=checkpoint.pk)


def _agree_on(worktree: Worktree, commit: str) -> None:
    store.keep(worktree.path, commit, agreed_ref(worktree.pk), similar_ref(worktree.path, worktree.pk))
