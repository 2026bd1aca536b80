"""A repository on the real server, with tasks whose work is ready to be verified and landed."""

from pathlib import Path

from tests.support.repositories import commit, git, write
from tests.support.server import eventually


class Project:
    def __init__(self, server, files=None, checks=()):
        self.server, (self.checkout, self.id) = server, server.new_repository()
        git(self.checkout, "config", "user.name", "Dev")
        git(self.checkout, "config", "user.email", "dev@example.com")
        if files:
            commit(self.checkout, files)
        if checks:
            server.patch(f"/repositories/{self.id}/rules", commands=list(checks))

    def task(self, files=None, checks=(), title="Fix the menu", **fields):
        """`task["path"]` is its worktree, where `files` are written and not committed."""
        task = self.server.post("/tasks", **{"title": title, "repository_ids": [self.id], **fields})
        worktree = self.server.post(f"/tasks/{task['id']}/worktrees")
        for command in checks:
            self.server.post(f"/tasks/{task['id']}/checks", command=command)
        write(Path(worktree["path"]), files or {})
        return task | {"path": Path(worktree["path"]), "worktree": worktree}

    def start(self, action, task, **body):
        return self.server.post(f"/tasks/{task['id']}/{action}", **body)

    def ended(self, job):
        path = f"/{'landings' if 'parts' in job else 'verifications'}/{job['id']}"
        eventually(lambda: self.server.get(path)["ended_at"], 90)
        return self.server.get(path)

    def verify(self, task):
        return self.ended(self.start("verify", task))

    def land(self, task, **body):
        return self.ended(self.start("land", task, **body))

    def landed(self, task, **body):
        landing = self.land(task, **body)
        assert landing["status"] == "succeeded", (landing["error"], [each["output"] for each in landing["steps"]])
        return landing

    def refusal(self, action, task, **body):
        response = self.server.http.post(f"/api/tasks/{task['id']}/{action}", json=body)
        assert 400 <= response.status_code < 500, response.text
        return response.json()["detail"]

    def status(self, task):
        return self.server.get(f"/tasks/{task['id']}")["status"]

    def checks(self, task):
        return self.server.get(f"/tasks/{task['id']}/checks")

    def changes(self, task):
        listed = self.server.get(f"/changes?task_id={task['id']}")
        return [self.server.get(f"/changes/{each['id']}") for each in listed]

    def needs(self, task):
        return [each["kind"] for each in self.server.get("/inbox")["suggestions"] if each["task_id"] == task["id"]]

    def runs_of(self, task, kind="check"):
        """The processes of that kind that the task has had, oldest first."""
        return self.server.get(f"/processes?task_id={task['id']}&kind={kind}&limit=1000")[::-1]

    def trials(self, task):
        return self.server.get(f"/trials?task_id={task['id']}")[::-1]

    def hook(self, name, script):
        (hook := self.checkout / ".git/hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
        hook.chmod(0o755)

    def log(self, format="%s"):
        return git(self.checkout, "log", "--topo-order", f"--format={format}", "main").splitlines()

    def state(self):
        """All of the repository that its user can see."""
        asked = ("status --porcelain=2 --branch", "diff", "diff --cached", "show-ref --heads", "worktree list")
        return [git(self.checkout, *each.split()) for each in asked]


def waiting_for(folder):
    """A command that leaves `folder/reached`, then waits for `folder/go`."""
    return f'touch "{folder}/reached"; until test -e "{folder}/go"; do sleep 0.05; done'
