"""Work that waits for the morning review, on the real server."""

from tests.support.server import eventually, script
from tests.support.workflows import Flows


class Morning(Flows):
    def night(self, title, *steps, command="true", about="", **fields):
        """A task that the shipped quick-fix has brought to its gate."""
        description = f"{about}\n\n{script(*steps)}"
        task = self.new(command, title=title, description=description, workflow="quick-fix", **fields)
        self.rest(task, "waiting")
        return task

    def handed_in(self, title, files, **fields):
        task = self.task(files, title=title, **fields)
        self.server.patch(f"/tasks/{task['id']}", status="in_review")
        return task

    def stack(self, task, on):
        self.server.json("task", "link", str(task["id"]), str(on["id"]), "--relation", "before")

    def card(self, task):
        return self.server.get(f"/tasks/{task['id']}/morning")

    def approve(self, task):
        return self.server.post(f"/tasks/{task['id']}/morning/approve", expected=self.card(task)["fingerprint"])

    def states(self, *tasks):
        listed = {each["task_id"]: each["state"] for each in self.server.get("/morning")}
        return [listed.get(each["id"]) for each in tasks]

    def land_all(self):
        """Each released task's progress by its id, once none is landing."""
        ids = [each["task_id"] for each in self.server.post("/morning/land")]

        def ended():
            rows = {each["task_id"]: each for each in self.server.get("/morning/landings") if each["task_id"] in ids}
            return all(each["state"] != "landing" for each in rows.values()) and rows

        return eventually(ended, 90)
