"""Workflows on the real server."""

import itertools
from pathlib import Path

import yaml

from tests.support.projects import Project
from tests.support.server import eventually, script

_numbers = itertools.count(1)


def agent(*steps, **fields):
    return {"agent": script(*steps), **fields}


def transit(outcome, note=""):
    """A scripted agent's step. It asks for permission, as real agents do."""
    return ["run", f"agentic workflow transit {outcome} --note '{note}'"]


class Flows(Project):
    def define(self, steps, **fields):
        fields = {"name": f"flow-{next(_numbers)}", **fields, "steps": steps}
        return self.server.post("/workflows", source=yaml.safe_dump(fields, sort_keys=False))["name"]

    def new(self, *commands, **fields):
        checks = [{"command": each} for each in commands] + fields.pop("checks", [])
        return self.server.post(
            "/tasks", **{"title": "Fix the menu", "repository_ids": [self.id], "checks": checks, **fields}
        )

    def enrolled(self, steps, *commands, **fields):
        return self.new(*commands, workflow=self.define(steps), **fields)

    def read(self, task):
        return self.server.get(f"/tasks/{task['id']}/workflow")

    def rest(self, task, status=None, seconds=90):
        """Its enrollment, once it has stopped running."""
        found = eventually(lambda: (each := self.read(task))["status"] != "running" and each, seconds)
        assert status in (None, found["status"]), (found["status"], found["reason"], self.path(task))
        return found

    def path(self, task):
        return [f"{each['step']}:{each['outcome'] or each['status']}" for each in self.read(task)["visits"]]

    def act(self, task, action, **body):
        return self.server.post(f"/tasks/{task['id']}/workflow/{action}", **body)

    def answer(self, task, verb, **body):
        return self.server.post(f"/gates/{self.server.gate(task)['id']}/{verb}", **body)

    def runs(self, task):
        return self.server.get(f"/tasks/{task['id']}/runs")[::-1]

    def worktrees(self, task):
        return [each for each in self.server.get(f"/tasks/{task['id']}/worktrees") if each["status"] == "active"]

    def folder(self, task):
        return Path(self.worktrees(task)[0]["path"])
