"""Updates a task's worktrees from their bases. What was not committed stays so, and a checkpoint undoes it."""

from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from agents.runs.follow_ups import follow_up
from agents.runs.models import Run
from agents.worktrees import fetching
from agents.worktrees.bases import Base
from agents.worktrees.checkpoints.content import Content
from agents.worktrees.commits import is_ancestor, some_of
from agents.worktrees.models import Checkpoint, Worktree
from reviews.diffs.work import Work, require_worktrees
from reviews.landing import obstacles, restacking
from reviews.landing.merging import change_worktree, merged_content
from reviews.landing.models import LandingPart
from tasks.lib import provenance
from tasks.lib.branches import REMOTES, main_remote
from tasks.lib.errors import Refused
from tasks.lib.git import git, resolve_commit
from tasks.lib.markdown_source import fenced
from tasks.models import Task

# How long the person who pressed the button waits for a remote that does not answer.
FETCH_SECONDS = 8


@dataclass
class Update:
    """What came of updating one worktree."""

    worktree: Worktree
    base: str
    # How many commits it has gained.
    commits: int = 0
    # Restoring this undoes the update.
    checkpoint: Checkpoint | None = None
    conflicts: list[str] = field(default_factory=list)
    # The turn in which the agent resolves them.
    run: Run | None = None
    # Says that the base could not be fetched, or has diverged.
    notice: str = ""

    @property
    def message(self) -> str:
        if self.conflicts:
            words = _("It conflicts with %(base)s in %(paths)s, so the agent is merging it.")
        else:
            words = _("Updated it from %(base)s.") if self.commits else _("It is up to date with %(base)s.")
        return f"{words % {'base': self.base, 'paths': some_of(self.conflicts)}} {self.notice}".strip()


def sync_task(task: Task, worktree_id: int | None = None) -> list[Update]:
    """Fetch each worktree's base and merge it in. A worktree that conflicts is left to the agent."""
    provenance.require_person(_("Only a person can update a worktree from its base; an agent runs “git merge”."))
    if landing := task.landings.active().first():
        raise Refused(_("%(name)s is under way; wait for it, or stop it.") % {"name": landing})
    return [_sync(worktree) for worktree in require_worktrees(task, worktree_id)]


def _sync(worktree: Worktree) -> Update:
    base = fetching.fetch(Base.of(worktree), FETCH_SECONDS)
    update = Update(worktree, base.name_of(base.tip), notice=f"{fetching.staleness(base)} {base.divergence}".strip())
    sources = {} if fetching.staleness(base) else _pushed_by_others(worktree)
    way_back = restacking.way_back(Work.of(worktree), base.tip)
    try:
        if way_back:
            update.commits, update.checkpoint = 1, restacking.move(worktree, way_back)
        else:
            update.commits, update.checkpoint = merge_in(worktree, base, sources)
    except obstacles.Conflicted as conflict:
        update.base, update.conflicts = conflict.branch, conflict.files
        names = [way_back.commit] if way_back else [*sources, base.name_of(base.tip)]
        steps = merging_in_words(worktree, " and then ".join(f"`git merge {each}`" for each in names), conflict.files)
        try:
            update.run = follow_up(worktree.task, "\n\n".join(steps), worktree)
        except Refused as cause:
            raise Refused(f"{conflict} {cause}") from None
    return update


def merge_in(worktree: Worktree, base: Base, others: dict[str, str] | None = None) -> tuple[int, Checkpoint | None]:
    """Merge the commits `others`, and then the base. Return how many commits came, and the checkpoint before that."""
    store, name = worktree.repository.path, base.name_of(base.tip)
    if worktree.is_untrusted:
        raise Refused(_("%(name)s holds a stranger’s code, and is only read.") % {"name": worktree})
    head, tips = Work.of(worktree).head, {**(others or {}), name: base.tip}
    if not (tips := {each: tip for each, tip in tips.items() if not is_ancestor(store, tip, head)}):
        return 0, None

    def merge_all(now: Content) -> Content:
        for each, tip in tips.items():
            now = merged_content(worktree, now, each, tip, is_base=each == name)
        return now

    message = _("Updated %(branch)s from %(base)s") % {"branch": worktree, "base": ", ".join(tips)}
    before = change_worktree(worktree, merge_all, message)
    return int(git(store, "rev-list", "--count", *tips.values(), "--not", head)), before


def bring_forward(worktree: Worktree, base: Base) -> None:
    """Update a worktree that has no commit of its own. One that has is left alone."""
    if (
        is_ancestor(worktree.repository.path, (work := Work.of(worktree)).head, base.tip)
        or work.head == work.fork_point() == worktree.merged_up_to
    ):
        merge_in(worktree, base)


def merging_in_words(worktree: Worktree, how: str, conflicts: list[str]) -> list[str]:
    """Return the paragraphs that ask an agent to bring in its base by the commands `how`."""
    first = f"In {worktree.path}, commit your work, then bring in the newest base with {how}."
    resolve = ["Resolve the conflicts there, keeping what both sides meant:", fenced("\n".join(conflicts))]
    return [first, *resolve] if conflicts else [first]


def _pushed_by_others(worktree: Worktree) -> dict[str, str]:
    """Fetch the branch of the worktree's open pull request, which reviewers may add to. Return its tip by its name."""
    if not LandingPart.objects.filter(worktree=worktree, pull_request__state="OPEN").exists():
        return {}
    remote = main_remote(store := worktree.repository.path)
    fetching.fetch_branch(worktree.repository, remote, remote, worktree.branch, FETCH_SECONDS)
    tip = resolve_commit(store, f"{REMOTES}{remote}/{worktree.branch}")
    return {f"{remote}/{worktree.branch}": tip} if tip and not is_ancestor(store, tip, Work.of(worktree).head) else {}
