"""A folder that turns are taken in, with real git and no server."""

import os
import subprocess
import time
from pathlib import Path

from django.utils import timezone

from agents.execution import turn_checkpoints
from agents.runs.models import Run
from agents.runs.transcript import Transcript
from agents.worktrees.checkpoints.content import IDENTITY
from agents.worktrees.checkpoints.extras import BIG_FILE
from tests.factories import RunFactory
from tests.support.repositories import git


def big(name, letter="a"):
    """A command that writes a file just over the limit."""
    return f"yes {letter} | head -c {BIG_FILE + 2} > {name}"


def files_in(folder, with_git=False):
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if (path.is_symlink() or path.is_file()) and (with_git or ".git" not in path.relative_to(folder).parts)
    }


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def age(folder, days):
    then = time.time() - days * 24 * 3600
    for path in folder.rglob("*"):
        os.utime(path, (then, then))


def prune(checkout):
    git(checkout, "reflog", "expire", "--expire=now", "--all")
    git(checkout, "gc", "--quiet", "--prune=now")


class Place:
    def __init__(self, api, task, path, worktree=None):
        self.api, self.task, self.path, self.worktree = api, task, Path(path), worktree

    @classmethod
    def new_worktree(cls, api, task):
        worktree = api.post(f"/tasks/{task['id']}/worktrees").json()
        return cls(api, task, worktree["path"], worktree)

    def sh(self, command):
        done = subprocess.run(["sh", "-ec", command], cwd=self.path, env=os.environ | IDENTITY, capture_output=True)
        assert not done.returncode, done.stderr
        return done.stdout.decode().strip()

    def turn(self, work):
        """`work` is a shell command, or a function."""
        session = {"session__cwd": str(self.path), "session__checkout": str(self.path), "session__task": None}
        session["session__worktree_id"] = self.worktree and self.worktree["id"]
        run = RunFactory(task=None, **session)
        Run.objects.filter(pk=run.pk).update(task=self.task["id"])
        run = Run.objects.get(pk=run.pk)
        turn_checkpoints.begin(run, transcript := Transcript(run))
        work() if callable(work) else self.sh(work)
        turn_checkpoints.end(run, transcript)
        transcript.flush()
        run.this_attempt().update(status="succeeded", ended_at=timezone.now())
        return Run.objects.get(pk=run.pk)

    def preview(self, checkpoint_id, query=""):
        return self.api.get(f"/checkpoints/{checkpoint_id}/restore?{query}").json()

    def try_restore(self, checkpoint_id, query=""):
        return self.api.post(f"/checkpoints/{checkpoint_id}/restore?{query}")

    def restore(self, checkpoint_id, query=""):
        """Return the id of the checkpoint that undoes it."""
        response = self.try_restore(checkpoint_id, query)
        assert response.status_code == 200, response.text
        return response.json()["undo_checkpoint_id"]

    def remove(self):
        assert self.api.delete(f"/tasks/{self.task['id']}/worktrees/{self.worktree['id']}").status_code == 204
        return self.api.get(f"/tasks/{self.task['id']}/checkpoints").json()[0]["id"]

    def read(self, name):
        return (self.path / name).read_text().strip()

    def state(self):
        asked = ("rev-parse HEAD", "branch --show-current", "ls-files --stage")
        return files_in(self.path), [git(self.path, *each.split()) for each in asked]
