"""A stranger's pull request on a registered repository, on the real server."""

import itertools
import json

from tests.support.repositories import commit, git
from tests.support.server import script
from tests.support.store import Store
from tests.support.workflows import Flows

_numbers = itertools.count(1)
FINDING = {"title": "Leaks: a socket", "severity": "must", "description": "app.py:1 never closes it"}


def verdict(word, **more):
    return ["say", f"My report.\n\n```json\n{json.dumps({'verdict': word, **more})}\n```"]


def reviewer(*first):
    """An agent's script for `review-pr`."""
    return script(
        *first,
        ["when", "Say what", [verdict("informational")]],
        ["when", "Judge what could", [verdict("confirm", risk="low", confidence="high")]],
        ["when", "Review the code", [verdict("fail", findings=[FINDING])]],
        verdict("pass"),
    )


class Pull(Flows):
    """Its origin is on GitHub by name, and fetches come from a folder."""

    def __init__(self, server, files=None, **fields):
        super().__init__(server)
        self.repository = f"acme/desk-{next(_numbers)}"
        self.github, self.store = server.outside.github, Store(server.home / ".sdlc")
        self.origin, url = self.checkout.with_name(f"origin {self.id}"), f"https://github.com/{self.repository}.git"
        git(self.checkout.parent, "clone", self.checkout, self.origin)
        git(self.origin, "switch", "-c", "fix")
        git(self.checkout, "remote", "add", "origin", url)
        server.call("DELETE", f"/repositories/{self.id}")
        self.id = server.post("/repositories", path=str(self.checkout))["id"]
        git(self.checkout, "config", f"url.{self.origin}.insteadOf", url)
        self.pull = self.github.pull(repository=self.repository, **fields)
        self.name, self.place = f"{self.repository}#1", (1, self.repository)
        self.push(files or {"app.py": "open_socket()\n"})

    def push(self, files):
        self.head = self.pull["head"]["sha"] = commit(self.origin, files)
        git(self.origin, "update-ref", "refs/pull/1/head", self.head)

    def row(self, *options):
        return self.server.json("review", "show", self.name, *options)
