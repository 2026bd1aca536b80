"""Works out which branch a worktree's work is for, and where that branch is, here and on its remote."""

import contextlib
import re
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from agents.worktrees.checkpoints.store import saving_git
from agents.worktrees.commits import TIMELESS, is_ancestor, merged, plain_commit, with_files_of
from agents.worktrees.models import StackBase, Worktree
from tasks.lib.branches import Branches, main_remote, remote_urls
from tasks.lib.errors import Refused
from tasks.lib.git import GitError, git
from tasks.lib.git_memory import remembered
from tasks.lib.git_store import seeing_store
from tasks.models import Repository, Status

# The `owner/name` at the end of a remote's URL.
PROJECT = re.compile(r"(?<=[:/])[\w.-]+/[\w.-]+?(?=(?:\.git)?/?$)")


@dataclass(frozen=True)
class Base:
    """A base branch at one moment. `local_tip` or `remote_tip` is blank where only the other side has it."""

    repository: Repository
    branch: str
    local_tip: str
    # The name under `refs/remotes`, and what git is given to reach it: that name, or a URL.
    remote: str
    source: str
    remote_tip: str

    @classmethod
    def named(cls, repository: Repository, branch: str, branches: Branches | None = None) -> "Base":
        branches = branches or Branches(repository.path)
        remote, source = _remote_of(repository, branch, branches)
        tips = branches.local.get(branch, ""), branches.remote.get(f"{remote}/{branch}", "")
        return cls(repository, branch, tips[0], remote, source, tips[1])

    @classmethod
    def of(cls, worktree: Worktree) -> "Base":
        branches = Branches(worktree.repository.path)
        return cls.named(worktree.repository, target_branch(worktree, branches), branches)

    @property
    def remote_name(self) -> str:
        return f"{self.remote}/{self.branch}"

    @property
    def tips(self) -> list[str]:
        return [each for each in (self.local_tip, self.remote_tip) if each]

    @cached_property
    def counts(self) -> tuple[int, int]:
        """How many commits only the local branch has, and how many only the remote's."""
        if not (self.local_tip and self.remote_tip) or self.local_tip == self.remote_tip:
            return 0, 0
        between = f"{self.local_tip}...{self.remote_tip}"
        here, there = git(self.repository.path, "rev-list", "--left-right", "--count", between).split()
        return int(here), int(there)

    @property
    def is_diverged(self) -> bool:
        return all(self.counts)

    @property
    def newest(self) -> str:
        """The commit that a local landing builds on. Of two that have diverged it is the local one."""
        if tip := self.local_tip if self.counts[0] else self.remote_tip or self.local_tip:
            return tip
        if not self.branch:
            cause = _("%(path)s has no branch to land on; make one there with “git switch -c main”.")
        else:
            cause = _("%(path)s has no branch “%(branch)s”; bring it back first.")
        raise Refused(cause % {"path": self.repository.path, "branch": self.branch})

    @cached_property
    def tip(self) -> str:
        """The commit that work builds on. Work that will be pushed leaves out what the user has not pushed."""
        is_pushed = self.repository.finishes_remotely and self.counts[0]
        is_stacked = is_pushed and self.repository.worktrees.filter(branch=self.branch).exists()
        return self.remote_tip if is_pushed and not is_stacked else self.newest

    def name_of(self, commit: str) -> str:
        """Return what git calls the side that is at `commit`."""
        return self.branch if commit == self.local_tip or not self.remote_tip else self.remote_name

    @property
    def divergence(self) -> str:
        """A sentence on why the work does not build on both sides, or "" if it does."""
        facts = {"branch": self.branch, "remote": self.remote_name, "path": self.repository.path}
        facts |= {"here": str(self.counts[0]), "there": str(self.counts[1]), "used": self.name_of(self.tip)}
        if self.is_diverged:
            words = _(
                "%(branch)s and %(remote)s have diverged: each has commits that the other lacks "
                "(%(here)s and %(there)s). Work builds on %(used)s until you run “git pull --rebase” on %(branch)s "
                "in %(path)s."
            )
        elif self.counts[0] and self.tip != self.local_tip:
            words = _("%(branch)s has commits that you have not pushed (%(here)s), so work builds on %(remote)s.")
        else:
            return ""
        return words % facts


def target_branch(worktree: Worktree, branches: Branches | None = None) -> str:
    """Return the branch that the work lands on: its base, or the default branch if the base is a tag or a commit."""
    repository = worktree.repository
    branches = branches or Branches(repository.path)
    base = branches.branch_named(worktree.base)
    if not base and branches.resolve(worktree.base):
        default = repository.default_branch or branches.default()
        return branches.branch_named(default) or default
    # Stacked on another task's branch. Once that task is done, nobody will take anything from there.
    below = Worktree.objects.filter(
        repository=repository, branch=worktree.base, pk__lt=worktree.pk, task__resolution=Status.DONE
    )
    if worktree.base != repository.default_branch and (finished := below.first()):
        return target_branch(finished, branches)
    return base or worktree.base


def fork_point(worktree: Worktree, head: str) -> str:
    """Return the last commit below `head` that is not the work's own, since its base or a task below it has that."""
    store, fork = worktree.repository.path, branch_point(worktree, head)
    if not (stacked := stack_base(worktree, head, fork)):
        return fork
    if is_ancestor(store, fork, stacked.commit):
        return stacked.commit
    # A newer base was merged in since. Neither that nor the work below is the task's own.
    tree, conflicts = merged(store, stacked.commit, fork)
    tree = with_files_of(store, tree, fork, conflicts) if conflicts else tree
    return plain_commit(store, tree, "Stack on a newer base", stacked.commit, fork, env=TIMELESS)


def stack_base(worktree: Worktree, head: str, fork: str = "") -> StackBase | None:
    """Return what `head` is stacked on, if anything. `fork` is its `branch_point`, where that is known."""
    if not (stored := list(StackBase.objects.filter(worktree=worktree.pk))):
        return None
    store, fork = worktree.repository.path, fork or branch_point(worktree, head)
    commits = set(git(store, "rev-list", head, "--not", fork, env=seeing_store(store)).split())
    return next((each for each in stored if each.commit in commits), None)


def branch_point(worktree: Worktree, head: str) -> str:
    """Return the last commit below `head` that its base branch has."""
    store, name = worktree.repository.path, worktree.base
    branches = Branches(store)
    tips = [branches.resolve(name), *_tips_of(worktree.repository, branches.branch_named(name), branches)]
    if not any(tips):
        raise Refused(_("The base %(name)s no longer exists; bring that branch back.") % {"name": name})
    if fork := _merge_base(store, head, tips):
        if (target := target_branch(worktree, branches)) != branches.branch_named(name):
            later = _merge_base(store, head, _tips_of(worktree.repository, target, branches))
            fork = later if later and not is_ancestor(store, later, fork) else fork
        return worktree.merged_up_to if _skips_merged(worktree, fork, head, tips) else fork
    if git(store, "rev-parse", "--is-shallow-repository") == "true":
        cause = _(
            "This shallow clone lacks the history that joins the work to %(name)s; "
            "run “git fetch --unshallow” in your checkout."
        )
        raise Refused(cause % {"name": name})
    return saving_git(store, "mktree")


def _skips_merged(worktree: Worktree, fork: str, head: str, tips: list[str]) -> bool:
    """Return whether the base holds commits after `fork` too, as a squash or a rebase that git cannot match up."""
    store, last = worktree.repository.path, worktree.merged_up_to
    if not last or not (is_ancestor(store, fork, last) and is_ancestor(store, last, head)):
        return False
    return any(is_ancestor(store, worktree.merged_as, tip) for tip in set(tips) if tip)


def _merge_base(store: str, head: str, tips: list[str]) -> str:
    known = dict.fromkeys(filter(None, tips))
    with contextlib.suppress(GitError):  # A failure is not remembered, so deepening a shallow clone helps at once.
        return _common_ancestor(store, head, *known) if known else ""
    return ""


@remembered
def _common_ancestor(store: str, *commits: str) -> str:
    return git(store, "merge-base", *commits, env=seeing_store(store))


def _tips_of(repository: Repository, branch: str, branches: Branches) -> list[str]:
    return [*Base.named(repository, branch, branches).tips, branches.remote.get(branches.on_remote(branch), "")]


def _remote_of(repository: Repository, branch: str, branches: Branches) -> tuple[str, str]:
    """Return the base's remote and its source: where pull requests go, else what the branch tracks, else `origin`."""
    if project := repository.upstream_project:
        urls = remote_urls(repository.path)
        for name, url in urls.items():
            if (found := PROJECT.search(url)) and found[0].lower() == project.lower():
                return name, name
        # The user has no remote for it, and their config is theirs.
        return "forked-from" if "upstream" in urls else "upstream", PROJECT.sub(project, repository.remote_url, 1)
    name = branches.tracked.get(branch) or branches.on_remote(branch).partition("/")[0]
    name = name or (repository.remote_url and main_remote(repository.path))
    return name, name
