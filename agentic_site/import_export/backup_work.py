"""Puts a backup's worktrees and agents' folders back. It overwrites no file of them, since what is there is newer."""

import filecmp
import os
import shutil
import sqlite3
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from agentic_site.import_export.backup_archive import Manifest
from agentic_site.import_export.backup_contents import USUAL_ROOT, LinkedWorktree
from agents.options import WORKTREE_ROOT
from agents.worktrees import checkout
from agents.worktrees.commits import some_of
from agents.worktrees.inner_work import inner_checkouts
from agents.worktrees.layout import checked_out_at
from agents.worktrees.root_folder import link_worktree_folder
from tasks.lib.files import is_folder
from tasks.lib.git import GitError, git, resolve_commit
from tasks.lib.git_dirs import read_line

# The columns that name the folder of an agent that has no worktree.
FOLDER_COLUMNS = (("agents_session", "cwd"), ("agents_session", "checkout"), ("agents_checkpoint", "path"))


class WorkRestorer:
    def __init__(self, manifest: Manifest, database: sqlite3.Connection) -> None:
        self.manifest, self.database = manifest, database
        self.is_same_home = manifest.data_dir == str(settings.DATA_DIR)
        self._notes: list[str] = []
        self._differing: list[str] = []

    def restore(self, unpacked: Path) -> list[str]:
        """Move the roots' files out of `unpacked`. Return what the person should know."""
        for name, old_root in self.manifest.roots.items():
            if (unpacked / name).is_dir():
                root = self._root_for(name, Path(old_root))
                for source in [each for top in (unpacked / name).iterdir() for each in _folders_in(top)]:
                    linked = self.manifest.worktrees.get(str(source.relative_to(unpacked)))
                    self._restore_folder(source, root / source.relative_to(unpacked / name), linked)
                shutil.rmtree(unpacked / name)
        if self._differing:
            note = _("These have changed since the backup, and stay as they are now: %(paths)s.")
            self._notes.append(note % {"paths": some_of(self._differing)})
        return self._notes

    def _root_for(self, name: str, old_root: Path) -> Path:

        if self.is_same_home:  # The rows and the repositories name its worktrees by these paths.
            old_root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if name == USUAL_ROOT and not os.path.lexists(link := settings.DATA_DIR / USUAL_ROOT):
                link.symlink_to(old_root)
            return old_root
        link_worktree_folder()
        paths = {"old": f"{old_root}/", "new": f"{WORKTREE_ROOT.get()}/"}
        for table, column in FOLDER_COLUMNS:
            self.database.execute(
                f"""UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)
                    WHERE worktree_id IS NULL AND substr({column}, 1, length(:old)) = :old""",
                paths,
            )
        return WORKTREE_ROOT.get()

    def _restore_folder(self, source: Path, folder: Path, linked: LinkedWorktree | None) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        if not linked:
            self._merge(source, folder)
        elif not os.path.lexists(folder):
            self._rebuild(source, folder, linked)
        elif resolve_commit(folder, "HEAD") in (linked.head, ""):
            self._merge(source, folder)
        else:  # Files that it lacks may have been deleted by its newer commits.
            self._differing.append(str(folder))

    def _rebuild(self, source: Path, folder: Path, linked: LinkedWorktree) -> None:
        """Make a worktree again, from its repository and the backup's uncommitted work."""
        is_linked = self.is_same_home and _link(source, folder, linked)
        if not is_linked:
            (source / ".git").unlink()
        self._merge(source, folder)
        try:
            if is_linked:
                _fill(folder, linked)
                self._outdate_setup(folder)
                return
        except GitError as cause:
            self._notes.append(str(cause))
        note = _("%(folder)s has only its uncommitted files, as it could not be checked out from %(store)s.")
        self._notes.append(note % {"folder": folder, "store": linked.store})

    def _outdate_setup(self, folder: Path) -> None:
        """Forget a worktree's lockfiles, so that its setup runs again before the next turn or check."""
        has_column = "SELECT 1 FROM pragma_table_info('agents_worktree') WHERE name = 'setup_inputs'"
        if self.database.execute(has_column).fetchone():  # The backup may be from before that migration.
            self.database.execute("UPDATE agents_worktree SET setup_inputs = '{}' WHERE path = ?", [str(folder)])

    def _merge(self, source: Path, target: Path) -> None:
        if not os.path.lexists(target):
            shutil.move(source, target)
        elif source.name == ".git":  # An old ref would take a repository back in time.
            return
        elif is_folder(source) and is_folder(target):
            for each in list(source.iterdir()):
                self._merge(each, target / each.name)
        elif not _is_same(source, target):
            self._differing.append(str(target))


def _link(source: Path, folder: Path, linked: LinkedWorktree) -> bool:
    """Register the worktree with its repository. Git's old record of it is reused if it is there, for its index."""
    if read_line(Path(linked.git_dir, "gitdir")) == str(folder / ".git"):
        return True
    if not resolve_commit(linked.store, linked.head):
        return False
    is_at_head = linked.branch and resolve_commit(linked.store, f"refs/heads/{linked.branch}") == linked.head
    start = [linked.branch] if is_at_head and not checked_out_at(linked.store, linked.branch) else ["-d", linked.head]
    try:
        checkout.add_empty(linked.store, str(folder), f"{linked.owner}\n", *start)
        git(folder, "read-tree", "HEAD")
    except GitError:
        return False
    for inner in list(inner_checkouts(source)):
        if (inner / ".git").is_file():  # A submodule's git folder went with the old record.
            (inner / ".git").unlink()
    return True


def _fill(folder: Path, linked: LinkedWorktree) -> None:
    """Write the tracked files that had no change."""
    missing = set(git(folder, "ls-files", "-z", "--deleted").split("\0")[:-1]) - set(linked.deleted)
    git(folder, "checkout-index", "-u", "-z", "--stdin", stdin="".join(f"{name}\0" for name in sorted(missing)))


def _folders_in(top: Path) -> list[Path]:
    return sorted(top.iterdir()) if is_folder(top) else [top]


def _is_same(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    return filecmp.cmp(one, other, shallow=False)
