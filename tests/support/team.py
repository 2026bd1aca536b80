"""A repository that is shared with a colleague, through a real bare remote that git reaches as it would GitHub."""

import itertools
import shlex

from tests.support.repositories import commit, git
from tests.support.server import eventually
from tests.support.workflows import Flows

_numbers = itertools.count(1)
# Stands in for ssh: it runs git's own server on a folder. The file `mode` can make it fail or hang.
SSH = """#!/bin/sh
cd "$(dirname "$0")"
for command; do :; done
echo "$command" >> calls
case "$(cat mode 2>/dev/null)" in
  offline) echo "ssh: Could not resolve hostname github.com: Name or service not known" >&2; exit 255;;
  silent) exec sleep 600;;
  asking) (read -r passphrase < /dev/tty) 2>/dev/null ||
    { echo "git@github.com: Permission denied (publickey)." >&2; exit 255; };;
esac
exec sh -c "$command"
"""
LINES = "".join(f"line {number}\n" for number in range(1, 21))


def with_line(number, text, of=LINES):
    lines = of.splitlines()
    return "\n".join([*lines[: number - 1], text, *lines[number:], ""])


class Team(Flows):
    """`origin` is the bare remote, and `theirs` the colleague's clone of it."""

    def __init__(self, server, files=None, checks=(), **rules):
        super().__init__(server, {"lines.txt": LINES, **(files or {})}, checks)
        self.name, self.hub = f"acme/team-{next(_numbers)}", self.checkout.with_name(f"hub-{self.id}")
        self.origin, self.theirs = self.hub / f"{self.name}.git", self.hub / "theirs"
        self.hub.mkdir()
        (ssh := self.hub / "ssh").write_text(SSH)
        ssh.chmod(0o755)
        git(self.hub, "clone", "--bare", self.checkout, self.origin)
        git(self.hub, "clone", self.origin, self.theirs)
        git(self.checkout, "config", "core.sshCommand", shlex.quote(str(ssh)))
        git(self.checkout, "remote", "add", "origin", f"git@github.com:{self.name}.git")
        git(self.checkout, "fetch", "origin")
        git(self.checkout, "branch", "--set-upstream-to", "origin/main")
        if outside := getattr(server, "outside", None):
            self.github = outside.github
            self.github.host(self.name, self.origin)
        if rules:
            self.rules(**rules)

    def rules(self, **fields):
        self.server.patch(f"/repositories/{self.id}/rules", **fields)

    def fork(self):
        """Make `origin` a fork of the shared project, and return the fork's folder."""
        name = self.name.replace("acme/", "me/")
        git(self.hub, "clone", "--bare", self.origin, fork := self.hub / f"{name}.git")
        git(self.checkout, "remote", "set-url", "origin", f"git@github.com:{name}.git")
        self.github.host(name, fork, parent=self.name)
        return fork

    def network(self, mode):
        (self.hub / "mode").write_text(mode)

    def calls(self):
        return (self.hub / "calls").read_text().splitlines()

    def they_push(self, files, message="Theirs", branch="main"):
        git(self.theirs, "fetch", "origin")
        start = f"origin/{branch}" if git(self.theirs, "branch", "-r", "--list", f"origin/{branch}") else "origin/main"
        git(self.theirs, "checkout", "--quiet", "--detach", start)
        pushed = commit(self.theirs, files, message)
        git(self.theirs, "push", "origin", f"HEAD:refs/heads/{branch}")
        return pushed

    def on_origin(self, path, branch="main"):
        return git(self.origin, "show", f"{branch}:{path}", check=False)

    def origin_log(self):
        return git(self.origin, "log", "--topo-order", "--format=%s", "main").splitlines()

    def turn(self, task, files):
        writes = (["write", name, text] for name, text in files.items())
        run = self.server.ended(self.server.prompt(task, *writes, ["say", "Done."]))
        assert run["status"] == "succeeded", run["error"]
        return run

    def pulls(self):
        return [
            each for (name, _number), each in list(self.github.issues.items()) if name == self.name and "head" in each
        ]

    def propose(self, task, **body):
        """Open or push to the task's pull request, and return that as GitHub has it, once it has been fetched."""
        landing = self.ended(self.start("pull-request", task, **body))
        assert landing["status"] == "succeeded", landing["error"]
        part = landing["parts"][0]
        eventually(
            lambda: (
                self.server.get(f"/items/{part['pull_request_id']}")["metadata_json"].get("head_sha") == part["result"]
            )
        )
        return next(each for each in self.pulls() if each["html_url"] == part["pull_request_url"])

    def entry(self, task, kind):
        """The task's entry of that kind in the inbox, once it is there."""

        def found():
            entries = self.server.get("/inbox")["suggestions"]
            return next((each for each in entries if (each["task_id"], each["kind"]) == (task["id"], kind)), None)

        return eventually(found)

    def closed(self, task):
        eventually(lambda: self.status(task) == "done")
