"""Chains of tasks under the autopilot, with the shipped `quick-fix` and an agent whose next turn a test can set."""

import itertools
import json

from tests.support.server import eventually, script
from tests.support.team import Team

_numbers = itertools.count(1)


class Stacks(Team):
    def __init__(self, server, files=None, checks=("test ! -e broken",), **rules):
        super().__init__(server, files, checks, **rules)

    def add(self, title, files, *blockers, commits=False, command=None):
        task = {"script": self.server.home / f"stacked-{next(_numbers)}.json", "title": title}
        self.will(task, files, *[["shell", f"git add -A; git commit -qm 'Draft of {title}'"]] * commits)
        fields = {"description": script(["play_file", str(task["script"])]), "title": title}
        return task | self.new(*filter(None, [command]), before_ids=[each["id"] for each in blockers], **fields)

    def will(self, task, files, *more):
        """Set what the task's agent does in its next turns."""
        writes = [["shell", f"rm -f {name}"] if text is None else ["write", name, text] for name, text in files.items()]
        task["script"].write_text(json.dumps([["merge_as_asked"], *writes, *more, ["say", "Done"]]))

    def fly(self, **fields):
        self.server.post("/autopilot/start", **{"workflow": "quick-fix", "max": 3, "repository_id": self.id, **fields})

    def reaches(self, task, status, words=""):
        """Its enrollment, once that has the status, with these words in its reason."""
        seen = {}

        def found():
            seen.update(self.server.http.get(f"/api/tasks/{task['id']}/workflow").json())
            return seen.get("status") == status and words in seen["reason"]

        try:
            eventually(found)
        except AssertionError:
            raise AssertionError((task["title"], seen.get("status"), seen.get("reason"), seen.get("visits"))) from None
        return seen

    def waits(self, *tasks):
        for task in tasks:
            self.reaches(task, "waiting")
            eventually(lambda task=task: all(each["met_at"] for each in self.checks(task)))

    def holds(self, task, name, text):
        """Wait until the task's worktree has that file, or lacks it."""
        file = self.folder(task) / name
        eventually(lambda: (file.read_text() if file.exists() else None) == text)

    def diff(self, task):
        return [each["path"] for each in self.server.get(f"/tasks/{task['id']}/diff")["worktrees"][0]["files"]]

    def turns(self, *tasks):
        return [sum(each.startswith("fix:") for each in self.path(task)) for task in tasks]
