"""A repository that a shell script makes, as its user would, on the real server."""

import subprocess
from uuid import uuid4

from tests.support.projects import Project

GIT_CONFIG = """
[user]
name = Dev
email = dev@example.com
[init]
defaultBranch = main
"""
# `start [FOLDER] [OPTION…]` makes a repository with a commit. `vendor URL PATH` commits a submodule.
FUNCTIONS = """
save() { git add --all; git commit -qm "${1:-Change}"; }
start() { git init -q "${1:-.}" "${@:2}"; (cd "${1:-.}"; mkdir -p x y; echo one | tee a.txt x/a y/b; save Start); }
submodule() { git -c protocol.file.allow=always submodule -q "$@"; }
vendor() { submodule add "$@"; git commit -qm Vendor; }
hook() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\\n%s\\n' "$2" > "$1"; chmod +x "$1"; }
"""


def shell(server, folder, script):
    (server.home / ".gitconfig").write_text(GIT_CONFIG)
    command = ["bash", "-ec", FUNCTIONS + script]
    result = subprocess.run(command, cwd=folder, env=server.env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def made_by(server, script):
    """The folder in which the script began. It has its parent to itself."""
    (folder := server.home / uuid4().hex[:8] / "my café").mkdir(parents=True)
    shell(server, folder, script)
    return folder


class Shaped(Project):
    def __init__(self, server, script, given="."):
        self.server, self.folder = server, made_by(server, script)
        self.checkout = self.folder / given
        self.repository = server.post("/repositories", path=str(self.checkout))
        self.id = self.repository["id"]

    def sh(self, script, task=None):
        """In the task's worktree, or else in the user's checkout."""
        return shell(self.server, task["path"] if task else self.checkout, script)

    def remove(self, task):
        return self.server.http.delete(f"/api/tasks/{task['id']}/worktrees/{task['worktree']['id']}")

    def restore(self, task):
        latest = self.server.get(f"/tasks/{task['id']}/checkpoints")[0]
        return self.server.post(f"/checkpoints/{latest['id']}/restore")["worktree"]

    def worktree_refusal(self, **body):
        return self.refusal("worktrees", self.server.post("/tasks", title="Try", repository_ids=[self.id]), **body)
