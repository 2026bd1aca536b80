"""Works out what restoring a checkpoint would change, and what it would leave. It changes nothing itself."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from django.db.models import TextChoices
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.job_queue.lookups import all_runs
from agents.worktrees.checkpoints import content, extras
from agents.worktrees.checkpoints import edits as applying
from agents.worktrees.checkpoints.content import Content, changes_between, content_of
from agents.worktrees.checkpoints.edits import Edits
from agents.worktrees.checkpoints.extras import Extras, is_same
from agents.worktrees.checkpoints.store import has_history, lines
from agents.worktrees.commits import merged, merged_trees, some_of, throwaway_commit, tree_of, with_files_of
from agents.worktrees.layout import checked_out_at
from agents.worktrees.models import Checkpoint, Worktree
from tasks.lib.git import git, resolve_commit
from tasks.lib.git_store import seeing_store
from tasks.lib.text import storable

MOST_LISTED = 200
MOST_TURNS = 1000


class Scope(TextChoices):
    EVERYTHING = "everything", gettext_lazy("The files go back to how they were.")
    TURN = "turn", gettext_lazy("Other work has come since, so only this turn’s changes are undone.")
    UNCOMMITTED = "uncommitted", gettext_lazy("The commits made since stay. What is not committed goes back.")
    WORKTREE = "worktree", gettext_lazy("The worktree was removed, and comes back as it was.")


class FileEdit(NamedTuple):
    path: str
    # "reverted", "recreated" or "deleted".
    change: str


@dataclass
class Preview:
    """What a restore would change, for a person to see. Each list is cut to `MOST_LISTED`."""

    scope: Scope
    # Why it cannot be done, if it cannot.
    refusal: str = ""
    files: list[FileEdit] = field(default_factory=list)
    file_count: int = 0
    # Each as its short id and its subject.
    dropped_commits: list[str] = field(default_factory=list)
    kept_commits: list[str] = field(default_factory=list)
    # Files that have changed since the checkpoint, and stay as they are.
    kept_files: list[str] = field(default_factory=list)
    # Files that have changed, and were too big for the checkpoint.
    unsaved_files: list[str] = field(default_factory=list)
    # Changes whenever the restore would do something else.
    fingerprint: str = ""

    @property
    def summary(self) -> str:
        return str(self.scope.label)


class Turn(NamedTuple):
    before: Checkpoint
    after: Checkpoint
    old: Content
    new: Content


class Plan:
    """The edits and the preview of one restore. `present` is the folder now; with `everything`, later work goes too."""

    def __init__(
        self, checkpoint: Checkpoint, present: Checkpoint, present_extras: Extras, everything: bool, branch: str
    ) -> None:
        self.checkpoint, self.present, self.folder, self.branch = checkpoint, present, checkpoint.path, branch
        self.then, self.now = (content_of(self.folder, each.commit) for each in (checkpoint, present))
        self.saved_extras, self.present_extras = extras.read_list(checkpoint.extras), present_extras
        self.preview = Preview(Scope.EVERYTHING)
        turns = [] if everything else self._unbroken_turns()
        if turns and not (self._is_as_left_by(turns[-1]) and self._may_go_back()):
            self.edits = self._undo(turns[0])
            turns = turns[:1]
        elif self._may_go_back(with_other_commits=everything or checkpoint.reason == Checkpoint.Reason.BEFORE_SYNC):
            self.edits = self._edits_to(self.then.files, self.then.staged, goes_back=True)
        elif everything or not self._has_history:
            self.edits = self._edits_to(self.then.files, tree_of(self.folder, self.now.head))
        else:
            self.edits = self._on_top_of_new_commits()
        self._add_extras(turns)
        self._describe(everything)

    @cached_property
    def _turns(self) -> list[Turn]:
        """The task's turns in this folder, oldest first."""
        runs = all_runs().filter(before__path=self.folder, before__task=self.checkpoint.task_id, after__isnull=False)
        runs = runs.select_related("before", "after").only("before", "after").order_by("-before_id")
        chosen = {*runs[:MOST_TURNS], *runs.filter(before=self.checkpoint)}
        pairs = sorted(((run.before, run.after) for run in chosen if run.before and run.after), key=lambda p: p[0].pk)
        names = (f"{each.commit}{part}" for pair in pairs for each in pair for part in content.PARTS)
        ids = git(self.folder, "cat-file", "--batch-check=%(objectname)", stdin=lines(names)).splitlines()
        rows = (ids[place : place + 6] for place in range(0, len(ids), 6))
        return [
            Turn(*pair, Content(*row[:3]), Content(*row[3:]))
            for pair, row in zip(pairs, rows, strict=True)
            if not any(each.endswith(" missing") for each in row)
        ]

    def _unbroken_turns(self) -> list[Turn]:
        """Return the turn that follows the checkpoint, and those after it with no other change in between."""
        found: list[Turn] = []
        for turn in (each for each in self._turns if each.before.pk >= self.checkpoint.pk):
            if turn.old != found[-1].new if found else turn.before != self.checkpoint:
                break
            found.append(turn)
        return found

    def _is_as_left_by(self, turn: Turn) -> bool:
        """Return whether the folder is as the turn left it, with the same branch and any merge or rebase."""
        then, now = ((each.branch, content.message_of(self.folder, each.commit)) for each in (turn.after, self.present))
        return (turn.new, then) == (self.now, now)

    @cached_property
    def _has_history(self) -> bool:
        return has_history(self.folder, self.then.head)

    @cached_property
    def _later_commits(self) -> dict[str, str]:
        return self._commits(self.now.head, f"^{self.then.head}") if self._has_history else {}

    def _may_go_back(self, with_other_commits: bool = False) -> bool:
        """Return whether HEAD may go back: never past a landing, nor past the user's commit in their own checkout."""
        if not self._has_history or self._landings_among(self._later_commits):
            return False
        if not self._later_commits:
            return True
        if self.checkpoint.worktree_id and (with_other_commits or self.branch != self.present.branch):
            return True
        unshared = () if self.checkpoint.worktree_id else ("--not", "--remotes")
        left = set(self._later_commits)
        for turn in self._turns:
            if turn.old.head != turn.new.head and all(has_history(self.folder, each.head) for each in turn[2:]):
                left -= self._commits(turn.new.head, f"^{turn.old.head}", f"^{self.then.head}", *unshared).keys()
        return not left

    def _landings_among(self, commits: dict[str, str]) -> list[tuple[str, str]]:
        """Return the branch's tip before and after each landing among these commits, oldest first."""
        worktrees = Worktree.objects.filter(landing_parts__branch=self.present.branch)
        landed = worktrees.values_list("landing_parts__base", "landing_parts__result")
        bases = {result: base for base, result in landed} if commits else {}
        return [(bases[commit], commit) for commit in reversed(commits) if commit in bases]

    def _undo(self, turn: Turn) -> Edits:
        self.preview.scope = Scope.TURN
        folder, start, conflicts = self.folder, turn.old.files, list[str]()
        during = self._commits(turn.new.head, f"^{turn.old.head}") if self._has_history else {}
        for base, result in self._landings_among(during):  # They are no part of the turn.
            start, found = merged_trees(folder, f"{base}^{{tree}}", start, f"{result}^{{tree}}")
            conflicts += found
        files, found = merged_trees(folder, turn.new.files, self.now.files, start)
        self._refuse_if([*conflicts, *found])
        is_in_place = self.now.head == turn.new.head and self.branch == self.present.branch
        goes_back = is_in_place and self.now.head != self.then.head and self._may_go_back()
        staged_by_turn = changes_between(folder, turn.new.staged, turn.old.staged).keys()
        paths = staged_by_turn - changes_between(folder, turn.new.staged, self.now.staged).keys()
        if not goes_back:
            paths &= changes_between(folder, self.now.head, self.now.staged).keys()
        staged = with_files_of(folder, self.now.staged, turn.old.staged, paths) if paths else ""
        return self._edits_to(files, staged, goes_back)

    def _on_top_of_new_commits(self) -> Edits:
        self.preview.scope = Scope.UNCOMMITTED
        uncommitted = throwaway_commit(self.folder, self.then.files, self.then.head)
        files, conflicts = merged(self.folder, self.now.head, uncommitted)
        self._refuse_if(conflicts)
        return self._edits_to(files, tree_of(self.folder, self.now.head))

    def _refuse_if(self, conflicts: list[str]) -> None:
        if conflicts:
            cause = _("Other work has since changed the same lines in %(paths)s, so this cannot be undone alone.")
            self.preview.refusal = cause % {"paths": some_of(conflicts)}
        elif (operation := content.operation_in(self.folder)) not in ("", "bisect"):
            cause = _("%(path)s is in the middle of a %(operation)s; finish or abort that first.")
            self.preview.refusal = cause % {"path": self.folder, "operation": operation}

    def _edits_to(self, files: str, staged: str, goes_back: bool = False) -> Edits:
        edits = applying.edits_between(self.folder, self.now.files, files)
        edits.staged = staged
        if self.preview.scope == Scope.EVERYTHING:
            edits.operation_of = self.checkpoint.commit if goes_back else self.now.head
        if goes_back:
            edits.head, edits.move_head = self.then.head, self._move_head()
        return edits

    def _move_head(self) -> tuple[str, ...]:
        """Return git's arguments that put HEAD back. Only the branch that is checked out here is ever moved."""
        ref, head = f"refs/heads/{self.branch}", self.then.head
        if self.branch and self.branch == self.present.branch:
            tip = resolve_commit(self.folder, "HEAD") and self.now.head  # Its branch may have been deleted.
            return () if tip == head else ("update-ref", "-m", "agentic: restore a checkpoint", "HEAD", head, tip)
        if self.branch and resolve_commit(self.folder, ref) == head and not checked_out_at(self.folder, self.branch):
            return ("symbolic-ref", "HEAD", ref)
        return ("update-ref", "--no-deref", "HEAD", head)

    def _add_extras(self, turns: list[Turn]) -> None:
        """Add the ignored and big files to the edits. After turns, one goes back only if it is as they left it."""
        saved, present, edits = self.saved_extras, self.present_extras, self.edits
        left = _left_by(turns, saved)
        paths = saved.keys() | {path for path, extra in present.items() if extra.is_big}
        edits.write = [path for path in edits.write if path not in paths]
        edits.delete = [path for path in edits.delete if path not in paths]
        for path in sorted(paths):
            then, now = saved.get(path), present.get(path)
            if is_same(then, now):
                continue
            if turns and not is_same(left.get(path), now):
                self.preview.kept_files.append(path)
            elif then and then.digest:
                edits.extras[path] = then
            elif then:
                self.preview.unsaved_files.append(path)
            elif git(self.folder, "--literal-pathspecs", "ls-tree", edits.tree, "--", path).startswith(("100", "120")):
                edits.write.append(path)
            elif now and now.digest:
                edits.delete.append(path)
            else:
                self.preview.kept_files.append(path)

    def _describe(self, everything: bool) -> None:
        preview, edits = self.preview, self.edits
        there = applying.displaced_by(self.folder, edits)
        changes = dict.fromkeys(there, "deleted")
        changes |= {path: "reverted" if path in there else "recreated" for path in [*edits.write, *edits.extras]}
        if not preview.refusal:
            preview.files = [FileEdit(storable(path), changes[path]) for path in sorted(changes)[:MOST_LISTED]]
            preview.file_count = len(changes)
        commits = list(self._later_commits.values())[:MOST_LISTED]
        is_dropping = edits.move_head and self.present.branch in ("", self.branch)
        preview.dropped_commits, preview.kept_commits = (commits, []) if is_dropping else ([], commits)
        kept = {*preview.kept_files, *changes_between(self.folder, self.then.files, edits.tree)} - changes.keys()
        preview.kept_files = [storable(path) for path in sorted(kept)[:MOST_LISTED]]
        preview.unsaved_files = [storable(path) for path in preview.unsaved_files[:MOST_LISTED]]
        facts = (everything, self.now, sorted(changes.items()), edits.tree, edits.move_head)
        preview.fingerprint = hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]

    def _commits(self, *revisions: str) -> dict[str, str]:
        """Return these commits, newest first, each with its short id and its subject."""
        listing = ("rev-list", "--no-commit-header", "--format=%H %h %s", *revisions)
        rows = git(self.folder, *listing, env=seeing_store(self.folder)).split("\n")
        return {commit: storable(text) for commit, _space, text in (row.partition(" ") for row in rows if row)}


def _left_by(turns: list[Turn], start: Extras) -> dict[str, extras.Extra | None]:
    """Return the ignored and big files as they would be if only these turns had touched them."""
    left: dict[str, extras.Extra | None] = dict(start)
    for turn in (each for each in turns if each.before.extras != each.after.extras):
        before, after = extras.read_list(turn.before.extras), extras.read_list(turn.after.extras)
        for path in before.keys() | after.keys():
            if is_same(left.get(path), before.get(path)):
                left[path] = after.get(path)
    return left
