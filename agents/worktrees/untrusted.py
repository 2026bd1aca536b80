"""A worktree of a stranger's code, for reading. It gets no copied file, no setup and no hook."""

import unicodedata
from pathlib import Path

from django.db import transaction
from django.utils.translation import gettext as _

from agents.acp.policy import CONTROL_FILES
from agents.worktrees import folders, git_crypt, recipes
from agents.worktrees.checkout import WITHOUT_LFS_CONTENT
from agents.worktrees.checkpoints.content import joined
from agents.worktrees.models import Worktree
from agents.worktrees.services import unused_path
from tasks.lib.git import git
from tasks.lib.locks import locked
from tasks.models import Repository, Task
from tasks.services.timeline import record

# What an agent, or the runtime under it, obeys or runs when it finds it. These are not checked out, at any depth.
OBEYED = CONTROL_FILES | {
    "node_modules",
    *(".agents", ".cursor", ".cursorrules", ".envrc", ".npmrc", "bunfig.toml", ".geminiignore", ".ignore", ".rgignore"),
    *("agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md", "context.md"),
}
# Our own files in it.
NOTES = ".agentic-review"


def is_left_out(path: str) -> bool:
    """Return whether a path is not checked out, in any spelling that a file system might take for the same."""
    names = [unicodedata.normalize("NFKC", each).casefold() for each in path.split("/")]
    return any(name in OBEYED or name in (NOTES, ".env") or name.startswith(".env.") for name in names)


def check_out(task: Task, repository: Repository, commit: str, base: str, name: str, notes: dict[str, str]) -> Worktree:
    """Check out a stranger's commit, with our own files `notes`. A link becomes a plain file, so none leads out."""
    worktree = Worktree(task=task, repository=repository, branch=name, base=base, is_side=True, is_untrusted=True)
    with locked(f"task-{task.pk}"), locked(f"repository-{repository.pk}"):
        worktree.path = unused_path(task, name)
        folders.add_empty(worktree, "--detach", commit)
        git(worktree.path, "read-tree", commit)
        paths = git(worktree.path, "ls-files", "-z").split("\0")[:-1]
        left_out = {*filter(is_left_out, paths), *git_crypt.secrets_among(worktree.path, paths)}
        git(worktree.path, "update-index", "--skip-worktree", "-z", "--stdin", stdin=joined(left_out))
        wanted = [path for path in paths if path not in left_out]
        git(
            worktree.path,
            "-c",
            "core.symlinks=false",
            "checkout-index",
            "-u",
            "-z",
            "--stdin",
            stdin=joined(wanted),
            env=WITHOUT_LFS_CONTENT,
        )
        for path in (Path(worktree.path, each) for each in wanted):
            if path.is_file():
                path.chmod(0o644)  # So that no tool takes it for one of its own.
        (folder := Path(worktree.path, NOTES)).mkdir()
        for file, text in notes.items():
            (folder / file).write_text(text, encoding="utf-8", errors="replace")
        with transaction.atomic():
            worktree.port = recipes.free_port()
            worktree.save()
            message = _("Checked out %(name)s, for reading only") % {"name": name}
            record("worktree_created", message, task.pk, worktree_id=worktree.pk, path=worktree.path)
    return worktree
