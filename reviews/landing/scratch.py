"""Combines the work with the newest base in a scratch worktree, and commits it there."""

import shlex
from functools import cached_property

from django.utils.translation import gettext as _

from agents.worktrees.checkpoints.store import hand_over
from agents.worktrees.commits import is_ancestor, merged, throwaway_commit, tree_of
from agents.worktrees.models import Recipe
from reviews.diffs.work import Work
from reviews.landing.hooks import GIT_ENVIRONMENT, HookedGit
from reviews.landing.models import LandingPart
from reviews.landing.obstacles import Conflicted
from reviews.landing.replay import own_commits_on
from reviews.verification.faults import Judge, explain
from reviews.verification.models import Step
from reviews.verification.scratch import Scratch
from reviews.verification.steps import Steps
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git, git


def combined_tree(part: LandingPart) -> str:
    if undone := part.landing.reverts:
        # Merging from the landing's result to what was before it takes out just that change.
        landed = undone.parts.get(worktree=part.worktree)
        if not is_ancestor(part.store, landed.result, part.base):
            raise Refused(_("%(branch)s no longer has that landing’s commit.") % {"branch": part.branch})
        theirs = throwaway_commit(part.store, tree_of(part.store, landed.base), landed.result)
        tree, files = merged(part.store, part.base, theirs)
    else:
        tree, files = approved_work(part).merged_with(part.base)
    if files:
        raise Conflicted(part.present_base().name_of(part.base), files)
    return tree


def approved_work(part: LandingPart) -> Work:
    assert part.checkpoint
    return Work.saved_in(part.worktree, part.checkpoint.commit)


class LandingScratch(Scratch):
    def __init__(self, part: LandingPart, steps: Steps, judge: Judge) -> None:
        super().__init__(steps, Recipe.of(part.worktree.repository), part.worktree)
        self.part, self.judge, self.git = part, judge, HookedGit(part, steps)

    def commit(self, tree: str) -> str:
        """Commit the combined files with git's own commands, so that the repository's hooks and signing apply."""
        # Cleaned first: the base may not ignore what the setup has installed.
        git(self.path, "clean", "--quiet", "--force", "-d")
        git(self.path, "checkout", "--quiet", "--force", "--detach", self.part.base)
        step = Step(label=_("Commit, with the repository’s hooks"))
        if self.run(step, self.git.kind, "\n".join(self._commands(tree)), GIT_ENVIRONMENT).process.error:
            if files := ask_git(self.path, "diff", "--name-only", "--diff-filter=U", "-z").split("\0")[:-1]:
                raise Conflicted(self.part.branch, files)
            self.judge.commit(step, f"{self._commit_command} --allow-empty", GIT_ENVIRONMENT)
            raise Refused(f"{step.label}: {step.process.error}{explain([step])}")
        result = git(self.path, "rev-parse", "HEAD")
        if result == self.part.base or not is_ancestor(self.path, self.part.base, result):
            raise Refused(
                _("Combining it with %(branch)s gave no new commit on top of that.") % {"branch": self.part.branch}
            )
        if self.part.method == "rebase" and tree_of(self.path, result) != tree:
            merges = git(self.path, "rev-list", "--merges", f"{self.part.base}..{self._work.head}")
            if merges:
                raise Refused(
                    _("A rebase would drop what was changed in its merge commits; land it by squash or merge.")
                )
        return self.git.signed(
            result, [self.part.base, *([] if self.part.method == "squash" else [approved_work(self.part).head])]
        )

    @cached_property
    def _work(self) -> Work:
        """The work to merge or rebase. That of a stacked task is copied onto the base, without what was below it."""
        work, base = approved_work(self.part), self.part.base
        if not work.stack_base():
            return work
        return Work(work.worktree, own_commits_on(work, base), work.merged_with(base)[0])

    @property
    def _commit_command(self) -> str:
        return f"{self.git.command} commit --message={shlex.quote(self.part.landing.message)}"

    def _commands(self, tree: str) -> list[str]:
        part, hooked = self.part, self.git.command
        quiet, commit = f"{hooked} -c core.hooksPath=/dev/null", self._commit_command
        if part.method == "squash":
            return [f"{quiet} read-tree -u --reset {tree}", commit]
        work = self._work
        hand_over(part.store, work.head, work.tree)
        commands = [f"{quiet} reset --quiet --hard {work.head}"]
        if work.tree != tree_of(part.store, work.head):
            commands += [f"{quiet} read-tree -u --reset {work.tree}", commit, f"{quiet} reset --quiet --hard"]
        if part.method == "rebase":
            return [*commands, f"{hooked} rebase --no-autosquash --no-autostash --no-update-refs {part.base}"]
        subject = shlex.quote(f"Merge branch '{part.worktree.branch}'\n\n{part.landing.message}")
        merge = f'{hooked} merge --no-ff --no-edit --no-squash --commit --message={subject} "$work"'
        return [*commands, f"work=$({quiet} rev-parse HEAD)", f"{quiet} reset --quiet --hard {part.base}", merge]
