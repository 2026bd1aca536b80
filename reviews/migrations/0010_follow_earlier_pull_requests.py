"""Follow the pull requests that were opened before they had rows. One that is merged already closes no task now."""

from django.db import migrations
from django.utils import timezone


def follow(apps, schema_editor):
    alias = schema_editor.connection.alias
    parts = apps.get_model("reviews", "LandingPart")._base_manager.using(alias).exclude(pull_request=None)
    pulls = apps.get_model("reviews", "TaskPullRequest")._base_manager.using(alias)
    for task_id, worktree_id, item_id, state in parts.order_by("pk").values_list(
        "landing__task", "worktree", "pull_request", "pull_request__state"
    ):
        fields = {"worktree_id": worktree_id, "concluded_at": timezone.now() if state == "MERGED" else None}
        pulls.update_or_create(task_id=task_id, item_id=item_id, defaults=fields)


class Migration(migrations.Migration):
    dependencies = [("reviews", "0009_pushes_and_pull_requests")]

    operations = [migrations.RunPython(follow, migrations.RunPython.noop)]
