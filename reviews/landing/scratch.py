"""A scratch worktree, in which the work is combined with the newest base, committed and checked."""

import shlex
import shutil
from pathlib import Path

from django.utils.translation import gettext as _

from agents.models import Process, Recipe, Worktree
from agents.options import SETUP_TIMEOUT, WORKTREE_ROOT
from agents.worktrees.commits import is_ancestor, merged, throwaway_commit, tree_of
from agents.worktrees.recipes import copy_ignored_files, free_port
from agents.worktrees.scratch_checkout import check_out_scratch
from reviews.inner import check_out_links
from reviews.landing.obstacles import Conflicted
from reviews.models import Landing, Leg
from reviews.steps import Steps
from reviews.work import Work
from tasks.errors import Refused
from tasks.git import ask_git, git
from tasks.locks import locked
from tasks.models import Check

GIT_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "GIT_SEQUENCE_EDITOR": "true"}


def git_with_hooks(store: str) -> str:
    """The start of a shell command. The hooks are those of the user's own checkout, which the work cannot alter."""
    hooks = git(store, "rev-parse", "--path-format=absolute", "--git-path", "hooks", hooks=True)
    return shlex.join(["git", "-c", f"core.hooksPath={hooks}"])


def combined_tree(leg: Leg) -> str:
    if undone := leg.landing.reverts:
        # Merging from the landing's result to what was before it takes out just that change.
        part = undone.legs.get(worktree=leg.worktree)
        if not is_ancestor(leg.store, part.result, leg.base):
            raise Refused(_("%(branch)s no longer has that landing’s commit.") % {"branch": leg.branch})
        theirs = throwaway_commit(leg.store, tree_of(leg.store, part.base), part.result)
    else:
        theirs = approved_work(leg).as_commit()
    tree, files = merged(leg.store, leg.base, theirs)
    if files:
        raise Conflicted(leg.branch, files)
    return tree


def approved_work(leg: Leg) -> Work:
    assert leg.checkpoint
    return Work.saved_in(leg.worktree, leg.checkpoint.commit)


class Scratch:
    def __init__(self, leg: Leg, steps: Steps) -> None:
        self.leg, self.steps, self.recipe = leg, steps, Recipe.of(leg.worktree.repository)
        self.path = str(_folder_of(leg) / Path(leg.store).name)
        self.env = {"AGENTIC_WORKTREE": self.path, "AGENTIC_PORT": str(free_port())}
        self.is_set_up = False

    def prepare(self, tree: str) -> None:
        """Set up on the combined files, since hooks need what the setup installs too."""
        with locked(f"repository-{self.leg.worktree.repository_id}"):
            check_out_scratch(self.leg.store, self.path, self.leg.base)
        git(self.path, "read-tree", "-u", "--reset", tree)
        self._fill_submodules(tree)
        copy_ignored_files(Worktree(repository=self.leg.worktree.repository, path=self.path))
        if self.recipe.setup:
            self.is_set_up = True
            self._require(_("Set up the scratch worktree"), self.recipe.setup, time_limit=SETUP_TIMEOUT.get())

    def commit(self, tree: str) -> str:
        """With git's own commands, so that the repository's hooks and signing apply."""
        # Cleaned first: the base may not ignore what the setup has installed.
        git(self.path, "clean", "--quiet", "--force", "-d")
        git(self.path, "checkout", "--quiet", "--force", "--detach", self.leg.base)
        try:
            self._require(
                _("Commit, with the repository’s hooks"),
                "\n".join(self._commands(tree)),
                env=self.env | GIT_ENVIRONMENT,
            )
        except Refused:
            if files := ask_git(self.path, "diff", "--name-only", "--diff-filter=U", "-z").split("\0")[:-1]:
                raise Conflicted(self.leg.branch, files) from None
            raise
        result = git(self.path, "rev-parse", "HEAD")
        if result == self.leg.base or not is_ancestor(self.path, self.leg.base, result):
            raise Refused(
                _("Combining it with %(branch)s gave no new commit on top of that.") % {"branch": self.leg.branch}
            )
        if self.leg.method == "rebase" and tree_of(self.path, result) != tree:
            merges = git(self.path, "rev-list", "--merges", f"{self.leg.base}..{approved_work(self.leg).head}")
            if merges:
                raise Refused(
                    _("A rebase would drop what was changed in its merge commits; land it by squash or merge.")
                )
        return result

    def check(self, check: Check, result: str) -> Process:
        # So that no check sees what a hook or another check has left.
        git(self.path, "checkout", "--quiet", "--force", "--detach", result)
        git(self.path, "clean", "--quiet", "--force", "-d")
        self._fill_submodules(result)
        tree = tree_of(self.path, result)
        return self.steps.run(check.text, check.command, self.leg.worktree, check, tree, cwd=self.path, env=self.env)

    def tear_down(self) -> None:
        if self.is_set_up and self.recipe.teardown:
            self.steps.run(
                _("Tear down the scratch worktree"),
                self.recipe.teardown,
                self.leg.worktree,
                cwd=self.path,
                env=self.env,
            )

    def _commands(self, tree: str) -> list[str]:
        leg, hooked = self.leg, git_with_hooks(self.leg.store)
        quiet, commit = (
            "git -c core.hooksPath=/dev/null",
            f"{hooked} commit --message={shlex.quote(leg.landing.message)}",
        )
        if leg.method == "squash":
            return [f"{quiet} read-tree -u --reset {tree}", commit]
        work = approved_work(leg)
        commands = [f"{quiet} reset --quiet --hard {work.head}"]
        if work.tree != tree_of(leg.store, work.head):
            commands += [f"{quiet} read-tree -u --reset {work.tree}", commit, f"{quiet} reset --quiet --hard"]
        if leg.method == "rebase":
            return [*commands, f"{hooked} rebase --no-autosquash --no-autostash --no-update-refs {leg.base}"]
        subject = shlex.quote(f"Merge branch '{leg.worktree.branch}'\n\n{leg.landing.message}")
        merge = f'{hooked} merge --no-ff --no-edit --no-squash --commit --message={subject} "$work"'
        return [*commands, "work=$(git rev-parse HEAD)", f"{quiet} reset --quiet --hard {leg.base}", merge]

    def _require(self, label: str, command: str, **fields: object) -> None:
        process = self.steps.run(label, command, self.leg.worktree, **{"cwd": self.path, "env": self.env, **fields})  # type: ignore[arg-type]
        if process.error:
            raise Refused(f"{label}: {process.error}")

    def _fill_submodules(self, tree: str) -> None:
        check_out_links(self.path, tree, [self.leg.worktree.path, self.leg.store])


def remove_scratches(landing: Landing) -> None:
    for leg in landing.legs.all():
        shutil.rmtree(_folder_of(leg), ignore_errors=True)
        ask_git(leg.store, "worktree", "remove", "--force", "--force", str(_folder_of(leg) / Path(leg.store).name))


def _folder_of(leg: Leg) -> Path:
    return WORKTREE_ROOT.get() / ".landing" / str(leg.pk)
