"""Random sequences of operations, against a model that shares no code with the app."""

import copy
import graphlib
import random
from dataclasses import dataclass, field

import pytest

from tests.support.admin_forms import ShownForm

STATUSES = ("open", "in_progress", "in_review", "blocked", "done", "cancelled")


@dataclass
class Facts:
    closed: str = ""
    held: bool = False
    submitted: bool = False
    started: bool = False
    deleted: bool = False
    merged: bool = False
    checks: dict = field(default_factory=dict)


class Model:
    def __init__(self):
        self.tasks, self.links = {}, set()

    def present(self):
        return [pk for pk, task in self.tasks.items() if not task.deleted]

    def live_links(self):
        return {link for link in self.links if set(link) <= set(self.present())}

    def is_waiting(self, pk):
        return any(after == pk and not self.tasks[before].closed for before, after in self.live_links())

    def status(self, pk):
        task = self.tasks[pk]
        rules = {
            task.closed: task.closed,
            "blocked": task.held or self.is_waiting(pk),
            "in_review": task.submitted or (task.checks and all(task.checks.values())),
            "in_progress": task.started or any(task.checks.values()),
        }
        return next((status for status, holds in rules.items() if holds), "open")

    def reached_from(self, pk):
        found = {pk}
        while more := {after for before, after in self.live_links() if before in found} - found:
            found |= more
        return found

    def has_cycle(self):
        return any(before in self.reached_from(after) for before, after in self.live_links())

    def needs_force(self, pk, status):
        return status == "done" != self.tasks[pk].closed and not all(self.tasks[pk].checks.values())

    def set_status(self, pk, status, force):
        """False if the facts cannot give it and nothing came of trying."""
        if self.needs_force(pk, status) and not force:
            return False
        task, before = self.tasks[pk], (self.status(pk), self.tasks[pk].held)
        task.closed = status if status in ("done", "cancelled") else ""
        if not task.closed:
            task.held = status == "blocked" and (task.held or not self.is_waiting(pk))
        if not task.closed and status != "blocked":
            task.submitted, task.started = status == "in_review", status != "open"
        return self.status(pk) == status or (self.status(pk), task.held) != before


class Session:
    """Each `do_` method changes the model, makes the same change in the app, and returns whether it should pass."""

    def __init__(self, api, owner, seed):
        self.api, self.owner, self.draw = api, owner, random.Random(seed)
        self.model, self.stack, self.taken_off, self.undo = Model(), [], set(), None

    def step(self):
        names = sorted(name for name in dir(self) if name.startswith("do_"))
        name = self.draw.choice([*names, "do_link", "do_link"]) if len(self.model.present()) > 4 else "do_create"
        name = "do_undo" if self.undo and self.draw.random() < 0.4 else name
        before, undo, self.undo = copy.deepcopy(self.model), self.undo, None
        chosen = self.draw.sample(self.model.present(), 3) if name not in ("do_create", "do_undo") else []
        self.last_undo, self.before = undo, before
        should_pass, response = getattr(self, name)(*chosen)
        assert response is None or (response.status_code < 400) == should_pass, (name, chosen, response.text)
        if not should_pass:
            self.model, self.undo = before, None
        self.check(name, before)

    def check(self, name, before):
        model = self.model
        assert {each["id"]: each["status"] for each in self.api.get("/tasks").json()} == {
            pk: model.status(pk) for pk in model.present()
        }, name
        links = {(each["before_id"], each["after_id"]) for each in self.api.get("/graph").json()["edges"]}
        assert links == model.live_links(), name
        graphlib.TopologicalSorter({pk: [a for a, b in links if b == pk] for pk in model.present()}).prepare()

        self.taken_off -= {pk for pk, task in model.tasks.items() if task.closed}
        belong = {pk for pk in model.present() if not model.tasks[pk].closed} - self.taken_off
        entries = self.api.get("/stack").json()
        order = [entry["task_id"] for entry in entries]
        stayed = [pk for pk in self.stack if pk in belong]
        undeleted = {pk for pk in belong if pk in before.tasks and before.tasks[pk].deleted}
        assert sorted(order) == sorted(belong), name
        assert [pk for pk in order if pk not in undeleted][: len(stayed)] == stayed, name
        assert [(entry["position"], entry["is_current"]) for entry in entries] == [
            (n, n == 0) for n in range(len(order))
        ]
        self.stack, self.entries = order, {entry["task_id"]: entry["id"] for entry in entries}

    def undoable(self, should_pass, response):
        self.undo = should_pass and (response.json().get("id"), self.before)
        return should_pass, response

    def do_create(self):
        response = self.api.post("/tasks", title="Task")
        self.model.tasks[response.json()["id"]] = Facts()
        return True, response

    def do_status(self, pk, *_):
        status, force = self.draw.choice(STATUSES), self.draw.random() < 0.5
        return self.model.set_status(pk, status, force), self.api.patch(f"/tasks/{pk}", status=status, force=force)

    def do_batch(self, *ids):
        status, force = self.draw.choice(STATUSES), self.draw.random() < 0.5
        should_pass = all(self.model.set_status(pk, status, force) for pk in ids)
        return self.undoable(should_pass, self.api.post("/tasks/batch", ids=ids, status=status, force=force))

    def do_admin_edit(self, pk, *_):
        task = self.model.tasks[pk]
        should_pass = not self.model.needs_force(pk, closed := self.draw.choice(["", "", "done"]))
        task.closed, task.held = closed, self.draw.random() < 0.3
        form = ShownForm(self.owner, f"/admin/tasks/task/{pk}/change/")
        return should_pass, form.save(resolution=task.closed, held="on" if task.held else None)

    def do_admin_link(self, before, after, _):
        self.model.links.add((before, after))
        self.owner.post("/admin/tasks/dependency/add/", {"before": before, "after": after})
        return not self.model.has_cycle(), None

    def do_claim(self, *_):
        ready = [pk for pk in self.model.present() if self.model.status(pk) == "open"]
        for pk in ready[:1]:
            self.model.tasks[pk].started = True
        return bool(ready), self.api.post("/tasks/claim")

    def do_approve(self, pk, *_):
        task = self.model.tasks[pk]
        should_pass = not task.closed and all(task.checks.values()) and not self.model.is_waiting(pk)
        task.closed = "done"
        return should_pass, self.api.post(f"/tasks/{pk}/approve")

    def do_add_check(self, pk, *_):
        text, task = str(self.draw.random()), self.model.tasks[pk]
        task.checks[text], task.submitted = False, False
        return True, self.api.post(f"/tasks/{pk}/checks", text=text)

    def do_touch_check(self, *_):
        if not (choices := [(pk, text) for pk in self.model.present() for text in self.model.tasks[pk].checks]):
            return True, None
        pk, text = self.draw.choice(choices)
        task, check = (
            self.model.tasks[pk],
            next(each["id"] for each in self.api.task(pk)["checks"] if each["text"] == text),
        )
        action = self.draw.choice(["tick", "tick", "untick", "remove"])
        task.submitted &= not (action == "untick" and task.checks[text])
        task.checks[text] = action == "tick"
        if action == "remove":
            del task.checks[text]
        return True, self.owner.post("/admin/tasks/check/", {"action": action, "_selected_action": [check]})

    def do_link(self, before, after, _):
        self.model.links.add((before, after))
        return not self.model.has_cycle(), self.api.post(f"/tasks/{before}/dependencies", related_id=after)

    def do_unlink(self, one, other, _):
        should_pass = bool({(one, other), (other, one)} & self.model.links)
        self.model.links -= {(one, other), (other, one)}
        return should_pass, self.api.delete(f"/tasks/{one}/dependencies/{other}")

    def do_wire(self, pk, *others):
        first, last = self.draw.choice([*sorted(link for link in self.model.live_links() if pk not in link), others])
        was_linked = (first, last) in self.model.links
        self.model.links = self.model.links - {(first, last)} | {(first, pk), (pk, last)}
        response = self.api.post(f"/tasks/{pk}/wire", after_id=first, before_id=last)
        return self.undoable(was_linked and not self.model.has_cycle(), response)

    def do_merge(self, source, target, _):
        renamed = {tuple(target if pk == source else pk for pk in link) for link in self.model.live_links()}
        self.model.links |= renamed - {(target, target)}
        self.model.tasks[target].checks = self.model.tasks[source].checks | self.model.tasks[target].checks
        self.model.tasks[source].deleted = self.model.tasks[source].merged = True
        closes_work = self.model.tasks[target].closed and not self.model.tasks[source].closed
        return self.undoable(
            not self.model.has_cycle() and not closes_work, self.api.post(f"/tasks/{target}/merge", source_id=source)
        )

    def do_delete(self, pk, *_):
        how, links = self.draw.choice(["free", "reconnect", "cascade"]), self.model.live_links()
        if how == "reconnect" and not self.model.tasks[pk].closed:
            self.model.links |= {(a, d) for a, b in links for c, d in links if b == pk == c}
        for each in self.model.reached_from(pk) if how == "cascade" else [pk]:
            self.model.tasks[each].deleted = True
        return self.undoable(True, self.api.post("/tasks/batch", ids=[pk], delete=True, dependents=how))

    def do_restore(self, *_):
        if not (deleted := [pk for pk, task in self.model.tasks.items() if task.deleted and not task.merged]):
            return True, None
        self.model.tasks[pk := self.draw.choice(deleted)].deleted = False
        self.model.links -= {(later, pk) for later in self.model.reached_from(pk)}
        return True, self.api.post(f"/tasks/{pk}/restore")

    def do_undo(self, *_):
        if self.last_undo:
            snapshot, self.model = self.last_undo
            self.api.post(f"/history/{snapshot}/restore")
        return True, None

    def do_push(self, pk, *_):
        if should_pass := not self.model.tasks[pk].closed:
            self.stack = [each for each in self.stack if each != pk]
            self.taken_off.discard(pk)
        place, position = self.draw.choice([("top", 0), ("next", 1), ("last", 999)])
        self.stack[position:position] = [pk] if should_pass else []
        return should_pass, self.api.post("/stack", task_id=pk, position=place)

    def do_reorder(self, pk, *_):
        if pk not in self.stack:
            return True, None
        self.stack.remove(pk)
        self.stack.insert(position := self.draw.randrange(8), pk)
        return True, self.api.post("/stack/reorder", entry_id=self.entries[pk], position=position)

    def do_take_off(self, pk, *_):
        if pk not in self.stack:
            return True, None
        self.taken_off.add(pk)
        return True, self.api.delete(f"/stack/{self.entries[pk]}")

    def do_pop(self, *_):
        force = self.draw.random() < 0.5
        should_pass = all(self.model.set_status(pk, "done", force) for pk in self.stack[:1])
        return should_pass, self.api.post("/stack/pop", force=force)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(each, marks=pytest.mark.slow) for each in range(2, 8))])
def test_status_graph_and_stack_always_equal_the_model(api, owner, seed):
    session = Session(api, owner, seed)

    for _ in range(120):
        session.step()
