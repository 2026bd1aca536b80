"""A worktree in a scratch home, and a way to run a command on it in a real sandbox."""

import os
import shlex
from contextlib import contextmanager
from uuid import uuid4

from agents.confinement.launcher import Sandbox
from agents.confinement.mounts import Places
from agents.sandbox.choice import Choice
from tests.support.repositories import git, make_repository, write

AWS_KEY = "aws-0123456789abcdef"
BRANCH = "agentic/1-menu"
COMMIT = "echo $RANDOM >> new.txt && git add --all && git commit -qm Inside"


class Box:
    def __init__(self, home, kind="bubblewrap"):
        self.kind = kind
        self.home, self.data = home, home / ".agentic"
        self.checkout = make_repository(home / "my projects" / "café")
        self.git_dir = self.checkout / ".git"
        self.folder = self.worktree(BRANCH)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home)}
        write(
            home, {".gitconfig": "[include]\npath = .identity\n", ".identity": "[user]\nname = Zoë\nemail = z@x.org\n"}
        )

    def worktree(self, branch):
        git(self.checkout, "worktree", "add", "-b", branch, folder := self.data / "worktrees" / uuid4().hex[:6])
        return folder

    @contextmanager
    def started(self, command, asker=None, is_check=False, is_server=False, **fields):
        places = Places({str(self.folder): BRANCH}, **{"checkouts": [str(self.checkout)], **fields})
        sandbox = Sandbox(Choice(self.kind), places, asker, is_server, is_check)
        self.last = started = sandbox.start(["/bin/bash", "-c", command], str(self.folder), self.env, uuid4().hex)
        try:
            yield started.process
        finally:
            started.end()

    def run(self, command, **fields):
        with self.started(f"exec 2>&1; {command}", **fields) as process:
            said = process.communicate()[0].decode()
        assert process.returncode == 0, said
        return said.strip()

    def which_work(self, *commands, **fields):
        """Those that exit with 0."""
        lines = (f"({each}) >/dev/null 2>&1 && echo {number}" for number, each in enumerate(commands))
        return [commands[int(each)] for each in self.run("\n".join([*lines, "true"]), **fields).split()]

    def tip(self, branch=BRANCH):
        return git(self.checkout, "log", "-1", "--format=%s", branch)


def quoted(path):
    return shlex.quote(str(path))
