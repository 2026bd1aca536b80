"""The `agentic` commands that a Markdown file shows, and a project in which they make sense."""

import json
import re
import shlex
import shutil
import threading
from contextlib import contextmanager
from functools import cached_property

from django.conf import settings

from tests.items.test_research import CHECKPOINT, FILLER
from tests.support.outside.http import article
from tests.support.projects import Project
from tests.support.pulls import FINDING, Pull, verdict
from tests.support.repositories import commit, git, make_repository, write
from tests.support.server import eventually, script

ROUNDING = "Rounding money in Python is best done with Decimal, and only once, at the end of the sum."
MAKEFILE = {"Makefile": "test lint backup:\n\t@true\n"}
PLAN = {"tasks": [{"key": "a", "title": "Export bills", "commands": ["true"]}]}
AGENT = script(
    ["when", "Find the cause", [["write", "fixed.txt", "x"]]],
    ["when", "Review the code", [verdict("fail", findings=[FINDING | {"title": "The socket leak remains"}])]],
    ["when", "Say what", [verdict("informational")]],
    ["when", "Judge what could", [verdict("confirm", risk="low", confidence="high")]],
    ["say", json.dumps({"summary": "Half done.", "verdict": "pass", **PLAN})],
)


def commands_in(page):
    """Each as its words, and whether it is for the person. Options in brackets are tried too."""
    for info, block in re.findall(r"```sh(.*)\n((?:.*\n)*?) *```", page.read_text()):
        for line in block.replace("\\\n", " ").splitlines():
            if (line := re.sub(r"\s# .*", "", line).strip()).startswith("agentic "):
                first, *others = re.sub(r" \[\S*…\]|[\[\]]", "", line).partition(" > ")[0].split(" | ")
                for each in (first, *(" ".join([*first.split()[:2], other]) for other in others)):
                    yield shlex.split(each)[1:], "person" in info


def set_the_scene(server):
    """What the examples take for granted."""
    outside, shop = server.outside, make_repository(server.home / "code/shop")
    commit(shop, MAKEFILE)
    git(shop, "config", "user.name", "Dev")
    git(shop, "config", "user.email", "dev@example.com")
    (server.home / "shop").symlink_to(shop)
    write(server.home, {"projects/shop/tasks/9000.md": "---\ntitle: Ship\n---\n", "Dropbox/notes": ""})
    for _number in range(12):
        outside.github.issue()
    outside.search.results = [outside.web.page("/wal", article("Notes", CHECKPOINT, ROUNDING, FILLER))]
    outside.context7.LIBRARIES = [*outside.context7.LIBRARIES, {"id": "/django/django", "title": "Django"}]
    server.add_scripted_agent(id="scripted", is_default=True, default=AGENT)
    server.post("/questions", question="The first gate")


@contextmanager
def a_person_who_agrees(server):
    """To what an agent's command waits for."""

    def answer():
        while not has_left.wait(0.3):
            for gate in server.get("/gates"):
                if gate["kind"] in ("verify", "question") and gate["task_id"]:
                    server.http.post(f"/api/gates/{gate['id']}/approve", json={})

    has_left, person = threading.Event(), threading.Thread(target=answer)
    person.start()
    try:
        yield
    finally:
        has_left.set()
        person.join()


class Example:
    """One page's own project. Each word in capitals is an attribute, made when the page first uses it."""

    def __init__(self, server, is_monitored=False):
        self.is_monitored = is_monitored
        self.server, self.project = server, Project(server, MAKEFILE)
        server.patch("/harnesses/scripted", is_default=True)
        server.http.post("/api/autopilot/stop", json={"now": True})
        shutil.rmtree(server.home / ".sdlc", ignore_errors=True)
        self.other = self.project.task(title="Another", tags=["bgu", "bugs", "defect", "obsolete"])["id"]
        night = re.search(r"```yaml\n(.*?)```", (settings.ROOT / "docs/workflow-format.md").read_text(), re.DOTALL)[1]
        spelling = re.search(r"```python\n(.*?)```", (settings.ROOT / "docs/extensions.md").read_text(), re.DOTALL)[1]
        files = {"night.yaml": night, "spelling.py": spelling, "plan.json": json.dumps(PLAN), "notes.md": "Notes"}
        files["backlog.csv"] = "Title,Due\nRound once,01/02/2030\n"
        write(self.project.checkout, files | {".git/info/exclude": "\n".join(files)})

    def word(self, shown):
        if re.search(r"shop(#4[12]|/pull/41)$", shown):
            return self.pull.name
        if shown.startswith("https://acme.slack.com"):
            return self.server.outside.slack.thread()
        shown = re.sub("^~", str(self.server.home), shown)
        return (
            str(getattr(self, shown.lower().replace("import", "imported"))) if re.fullmatch("[A-Z]+", shown) else shown
        )

    h, words, folder = "scripted", "round", "."

    @property
    def name(self):
        return "night" if "night" in [each["name"] for each in self.server.get("/workflows")] else "spelling"

    @cached_property
    def task(self):
        return self.project.task({"app.py": "pass\n" * 20}, checks=["true"])["id"]

    @property
    def check(self):
        by_hand = [each for each in self.project.checks({"id": self.task}) if not each["command"]]
        return (by_hand or [self.server.post(f"/tasks/{self.task}/checks", text="It adds up")])[0]["id"]

    @cached_property
    def run(self):
        return self.server.ended(self.server.prompt({"id": self.task}, ["say", "Done."]))["id"]

    @property
    def agent(self):
        """One that has just left a command running."""
        self.server.ended(self.server.prompt({"id": self.task}, ["background", "sleep 600"]))
        return self.server.live_agents({"id": self.task})[0]["id"]

    @property
    def pid(self):
        return self.server.live_agents({"id": self.task})[0]["commands"][0]["pid"]

    @cached_property
    def verification(self):
        return self.project.verify(self.project.task(checks=["false"]))["id"]

    @cached_property
    def process(self):
        return self.project.verify({"id": self.task})["steps"][0]["process_id"]

    @cached_property
    def snapshot(self):
        self.server.patch(f"/tasks/{self.other}", title="Changed since")
        return self.server.get("/history")[0]["id"]

    @cached_property
    def item(self):
        return self.server.post("/items", content="Retry three times.")["id"]

    @cached_property
    def plan(self):
        return self.server.get("/plans")[0]["id"]

    @cached_property
    def session(self):
        if self.is_monitored and self.run:
            return eventually(lambda: self.server.get(f"/monitor/sessions?task_id={self.task}&state=idle"))[0]["id"]
        return self.run and self.server.get(f"/tasks/{self.task}/sessions")[0]["id"]

    @property
    def imported(self):
        """The latest, if its commands still wait."""
        latest = self.server.get("/imports")[0]["id"]
        if not self.server.get(f"/imports/{latest}/commands"):
            checks = "[{text: A, command: make a}, {text: B, command: make b}]"
            write(self.server.home, {"ship.md": f"---\nagentic: 1\ntitle: Ship {latest}\nchecks: {checks}\n---\n"})
            latest = self.server.json("import", "ship.md")["id"]
        return latest

    @property
    def command(self):
        return self.server.get(f"/imports/{self.imported}/commands")[0]["id"]

    @cached_property
    def pull(self):
        pull = Pull(self.server)
        git(pull.checkout, "fetch", "origin", "fix:fix")
        pull.store.feedback("comment-9002", *pull.place)
        return pull
