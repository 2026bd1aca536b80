from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from agents.worktrees.models import Worktree
from items.models import Item
from reviews.landing.models import Landing, LandingPart
from reviews.pull_requests.jobs import followed

follow = import_module("reviews.migrations.0010_follow_earlier_pull_requests").follow


def test_pull_requests_from_before_the_upgrade_are_followed_unless_they_are_merged(api, task):
    worktree = Worktree.objects.get(pk=api.post(f"/tasks/{task['id']}/worktrees").json()["id"])
    for state in ("MERGED", "OPEN", "OPEN"):
        item = Item.objects.get_or_create(source="github", state=state)[0]
        item.associations.get_or_create(task_id=task["id"])
        landing = Landing.objects.create(task_id=task["id"], kind="pull_request", status="succeeded")
        LandingPart.objects.create(landing=landing, worktree=worktree, pull_request=item)

    follow(apps, SimpleNamespace(connection=connection))

    assert (worktree.pull_requests.count(), [each.item.state for each in followed()]) == (2, ["OPEN"])
