"""Reads a task's stage from every place that shows it, and presses the button of its entry in the inbox."""

import lxml.html

from tasks.stages import LABELS
from tests.support.server import eventually
from tests.support.team import Team

BUSY = ("working", "verifying", "landing")


class Stages(Team):
    def detail(self, task):
        return self.server.get(f"/tasks/{task['id']}")

    def at(self, task, stage):
        """The label of its next action, once it is in that stage."""
        seen = {}
        try:
            eventually(lambda: seen.update(self.detail(task)) or seen["stage"] == stage, 30)
        except AssertionError:
            raise AssertionError((stage, seen["stage"], seen["stage_reason"])) from None
        return seen["next_action"] and seen["next_action"]["label"]

    def entries(self, task):
        found = self.server.get("/inbox")["suggestions"]
        return [each for each in found if each["task_id"] == task["id"] and each["kind"] != "gate"]

    def page(self, path):
        return lxml.html.fromstring(self.server.http.get(path).text)

    def main_button(self, task):
        buttons = self.page(f"/task/{task['id']}").xpath("//*[@class='title-line']//*[@class='button primary']")
        return " ".join(each.text_content().strip() for each in buttons)

    def shown(self, task):
        """What each place calls the stage. A page that has no row for the task is left out."""
        pk, stage = task["id"], (detail := self.detail(task))["stage"]
        listed = self.server.get(f"/tasks?stage={stage}&repository_id={self.id}")
        places = {"task": stage, "filter": next((each["stage"] for each in listed if each["id"] == pk), None)}
        places |= {each["kind"]: each["task_stage"] for each in self.entries(task)}
        places = {name: str(LABELS.get(value)) for name, value in places.items()}
        rows = self.page(f"/?view=list&status={detail['status']}&repository_id={self.id}")
        for name, row in {"list": f"task-row-{pk}", "sidebar": f"nav-task-{pk}"}.items():
            places |= dict(zip([name], rows.xpath(f"//*[@id='{row}']/svg/@aria-label"), strict=False))
        header = self.page(f"/task/{pk}").xpath("//*[@id='task-stage'] | //*[@id='menu-status']/summary")[0]
        card = self.page(f"/?view=board&repository_id={self.id}").xpath(f"//*[@id='card-{pk}']")[0]
        column = card.xpath("p[@class='line small']/span/text() | ancestor::section/@aria-label")
        return places | {"header": header.text_content().strip(), "board": column[-1]}

    def press(self, task, action):
        """Do what the action leads to, and return the answer. One that only opens a page gives None."""
        own = f"/tasks/{task['id']}"
        is_landing = action["label"] == "Review and land"
        paths = {
            "verify_task": f"{own}/verify",
            "approve_task": f"{own}/approve",
            "sync_task": f"{own}/sync",
            "review_task": f"{own}/land" if is_landing else f"{own}/pull-request",
            "push_pull_request": f"{own}/pull-request",
            "fix_ci": f"{own}/pull-request/fix",
            "merge_pull_request": f"{own}/pull-request/merge",
            "fix_landing": f"/landings/{action.get('landing_id')}/fix",
            "fix_verification": f"/verifications/{action.get('verification_id')}/fix",
            "retry_run": f"/runs/{action.get('run_id')}/retry",
        }
        return action["kind"] in paths and self.server.http.post(f"/api{paths[action['kind']]}", json={})
