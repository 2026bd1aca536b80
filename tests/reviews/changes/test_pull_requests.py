"""The change of a pull request, from its opening to its merge."""

import itertools
from datetime import UTC, datetime

import pytest

from reviews.landing.models import Landing, LandingPart
from tests.support.projects import Project
from tests.support.pulls import Pull
from tests.support.repositories import git, write
from tests.support.server import eventually

NUMBERS = itertools.count()
BY_HAND = ["Files were changed outside an agent’s turns"]


class Proposal:
    """A task whose origin is on GitHub by name, and whose pushes go to a folder."""

    def __init__(self, server, folder):
        self.server, self.project, self.name = server, Project(server), f"acme/changes-{next(NUMBERS)}"
        checkout, url = self.project.checkout, f"https://github.com/{self.name}.git"
        git(folder, "clone", "--bare", checkout, "origin")
        git(checkout, "remote", "add", "origin", url)
        git(checkout, "config", f"url.{folder / 'origin'}.pushInsteadOf", url)
        self.task = self.project.task()

    def turn(self, name):
        self.server.ended(self.server.prompt(self.task, ["write", name, "1"]))

    def edit(self, name):
        write(self.task["path"], {name: "By hand"})

    def push(self):
        self.item = self.server.json("task", "pr", self.task["id"])["parts"][0]["pull_request_id"]
        eventually(lambda: self.server.get(f"/items/{self.item}")["fetched_at"])

    def becomes(self, status, **fields):
        """Alter the newest pull request at GitHub, and return its change once that has the status."""
        pulls = [each for (name, _number), each in self.server.outside.github.issues.items() if name == self.name]
        pulls[-1].update(fields)
        self.server.post(f"/items/{self.item}/refresh")
        eventually(lambda: self.change()["status"] == status)
        return self.change()

    def merge(self, **fields):
        return self.becomes("accepted", state="closed", merged_at=datetime.now(UTC).isoformat(), **fields)

    def change(self):
        return self.project.changes(self.task)[0]


@pytest.fixture
def proposal(connected, tmp_path):
    return Proposal(connected, tmp_path)


def notes(change):
    return [each["note"] for each in change["interventions"]]


@pytest.mark.slow
def test_a_reopened_one_is_proposed_again_and_keeps_its_interventions_as_they_were_left(connected, proposal):
    proposal.turn("one")
    for text in ("Shorter, please", "And plainer"):
        connected.ended(connected.post(f"/tasks/{proposal.task['id']}/review", text=text))
    proposal.push()
    wrong, right = proposal.becomes("rejected", state="closed")["interventions"]
    connected.json("change", "remove-intervention", wrong["id"])

    assert proposal.becomes("proposed", state="open")["closed_at"] is None

    change = proposal.merge()
    assert (change["interventions"], change["intervention_count"]) == ([right], 1)
    assert connected.json("change", "restore-intervention", wrong["id"])["interventions"] == [wrong, right]


def test_a_change_that_a_person_rejected_stays_so_while_its_pull_request_is_open(api, items, outside, make):
    item = items.add(outside.github.pull(author="me")["html_url"], task := make())
    change = api.post("/changes", task_id=task, external_ref=item["url"]).json()
    api.post(f"/changes/{change['id']}/status", status="rejected")

    items.refresh(item)

    assert api.ids("/changes", "status") == ["rejected"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("turn push turn", []),
        ("turn push edit", []),
        ("turn push edit turn", []),
        ("turn edit push turn", BY_HAND),
        ("edit push turn", BY_HAND),
        ("turn push edit push", BY_HAND),
        ("turn edit push merge turn push", []),
        ("turn push turn merge push", []),
        ("turn push merge edit turn push", BY_HAND),
        ("turn push merge edit push", BY_HAND),
    ],
)
@pytest.mark.slow_but_for_the_first
def test_only_an_edit_by_hand_in_what_it_merged_counts(proposal, steps, expected):
    for place, step in enumerate(steps.split()):
        getattr(proposal, step)(*[f"file-{place}"] * (step in ("turn", "edit")))

    assert notes(proposal.merge()) == expected


def test_a_commit_by_hand_counts_although_the_base_holds_it_by_now(proposal):
    checkout, folder = proposal.project.checkout, proposal.task["path"]
    proposal.turn("one")
    proposal.edit("two")
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "Mine")
    proposal.push()
    git(checkout, "merge", "--no-ff", "--no-edit", proposal.task["worktree"]["branch"])

    assert notes(proposal.merge(merge_commit_sha=git(checkout, "rev-parse", "HEAD"))) == BY_HAND


def test_a_merge_in_the_upstream_project_has_the_repository_of_the_fork(api, items, outside, branch_off, repository):
    task, pull = branch_off(), outside.github.pull(repository="upstream/shop", author="me")
    item = items.add(pull["html_url"], task["id"])
    landing = Landing.objects.create(task_id=task["id"], kind="pull_request", message="A", status="succeeded")
    LandingPart.objects.create(landing=landing, worktree_id=task["worktree"]["id"], pull_request_id=item["id"])
    pull |= {"state": "closed", "merged_at": "2026-01-02T03:04:05Z", "merge_commit_sha": "c" * 40}

    items.refresh(item)

    assert list(landing.task.changes.values_list("repository", "commits")) == [
        (repository["id"], [{"repository_id": repository["id"], "branch": "main", "sha": "c" * 40}])
    ]


@pytest.mark.parametrize(
    ("cards", "count"),
    [
        ({"ben": "implement", "ana": "implement", "lint[bot]": "implement"}, 1),
        ({"ben": "decline", "lint[bot]": "implement", "app/lint": "implement"}, 0),
    ],
)
def test_carrying_out_a_person_s_comment_is_an_intervention(connected, cards, count):
    pull = Pull(connected, author="me")
    git(pull.checkout, "fetch", "origin", "fix:fix")
    for place, (author, decision) in enumerate(cards.items()):
        text = f"---\nauthor: {author}\ndecision: {decision}\n---\n# Rename it\n"
        pull.store.write(f"feedback/comment-{place}.md", text, *pull.place)
    pull.row("--refresh")

    run = connected.ended(connected.json("feedback", "carry-out", pull.name))

    change = connected.post("/changes", task_id=run["task_id"], status="accepted")
    assert [each["kind"] for each in change["interventions"]] == ["correction"] * count
