"""After any sequence of events, every place shows one stage, and the one entry's button works."""

import random

import pytest

from tests.support.repositories import git
from tests.support.server import eventually, script
from tests.support.stages import BUSY
from tests.support.team import with_line


class Day:
    """The things that happen to a task. Each may be refused, as it would be for a person."""

    def __init__(self, team, draw):
        self.team, self.server, self.draw = team, team.server, draw
        mending = script(["merge_as_asked"], ["shell", "rm -f broken; date +%N > mended"])
        self.task = team.task(checks=["test ! -e broken"], harness_id=self.server.add_scripted_agent(default=mending))

    def post(self, path, **body):
        return self.server.http.post(f"/api/tasks/{self.task['id']}/{path}", json=body)

    def turn(self, **fields):
        edit = ["write", "lines.txt", with_line(2, f"mine {self.draw.random()}")]
        endings = [[], [], [["write", "broken", "1"]], [["say", "Shall I go on?"]], [["die", 1, "Out of memory"]]]
        self.post("runs", prompt=script(edit, *self.draw.choice(endings)), **fields)

    def steer(self):
        self.post("runs", prompt=script(["sleep", 1]))
        self.turn()
        self.turn(steer=True)

    def verify(self):
        self.post("verify")

    def land(self):
        self.post("land")

    def propose(self):
        self.post("pull-request", body="Why")

    def restore(self):
        if saved := self.server.get(f"/tasks/{self.task['id']}/checkpoints"):
            self.server.http.post(f"/api/checkpoints/{self.draw.choice(saved)['id']}/restore", json={})

    def check(self):
        if unticked := [each for each in self.team.checks(self.task) if not each["command"] and not each["met"]]:
            self.server.post(f"/checks/{unticked[0]['id']}/tick")
        else:
            self.post("checks", text=f"Look {self.draw.random()}", kind="fix")

    def colleague(self):
        self.team.they_push({"lines.txt": with_line(self.draw.choice([2, 15]), f"theirs {self.draw.random()}")})
        git(self.team.checkout, "fetch", "--quiet", check=False)
        self.team.page(f"/task/{self.task['id']}/conflicts")

    def github(self):
        pulls = [each for each in self.server.json("review", "pulls", self.task["id"]) if each["state"] == "OPEN"]
        if not pulls:
            self.propose()
            return
        pull, hub = self.team.pulls()[-1], self.team.github
        match self.draw.choice(["failure", "failure", "success", "comment"]):
            case "comment":
                hub.comment(pull, "Rename it")
            case conclusion:
                hub.check_run(pull, "tests", conclusion)
                hub.review(pull, "ben", "APPROVED")
        self.server.post(f"/items/{pulls[0]['item_id']}/refresh")

    def press(self):
        for entry in self.team.entries(self.task):
            answer = self.team.press(self.task, entry["actions"][0])
            assert not answer or answer.is_success, (entry, answer.text)


EVENTS = {"turn": 4, "steer": 1, "verify": 2, "land": 1, "restore": 1, "check": 1, "colleague": 2, "github": 3}


@pytest.mark.parametrize("seed", [6, *(pytest.param(each, marks=pytest.mark.slow) for each in range(1, 6))])
def test_all_places_agree_and_the_one_entrys_button_works(team, seed):
    day, told = Day(team, draw := random.Random(seed)), []
    for _step in range(14):
        (event,) = draw.choices(list(EVENTS), list(EVENTS.values())) if told else ["turn"]
        told.append("press" if draw.random() < 0.4 and team.entries(day.task) else event)
        getattr(day, told[-1])()

        eventually(lambda: team.detail(day.task)["stage"] not in BUSY)
        for _try in range(3):  # Work in the background may move it on between two pages.
            if len(set((shown := team.shown(day.task)).values())) == 1:
                break
        assert len(set(shown.values())) == 1, (told, shown)
        assert len(team.entries(day.task)) <= 1, told
        told.append(shown["task"])
