"""Give every open task the default checks of its repositories, which used to come only with a worktree."""

from django.db import migrations
from django.db.models import F
from django.utils import timezone
from django.utils.text import Truncator


def add_default_checks(apps, schema_editor):
    alias = schema_editor.connection.alias
    Task, Check = apps.get_model("tasks", "Task"), apps.get_model("tasks", "Check")
    open_tasks = Task._base_manager.using(alias).filter(resolution="", deleted_at=None).order_by()
    checks = Check._base_manager.using(alias)
    for rules in apps.get_model("reviews", "Rules")._base_manager.using(alias).filter(repository__removed_at=None):
        place = rules.repository_id
        lines = (line.strip() for line in rules.checks.splitlines())
        theirs = {*open_tasks.filter(repositories=place).values_list("pk", flat=True)}
        theirs |= {*open_tasks.filter(group__repositories=place).values_list("pk", flat=True)}
        for command in dict.fromkeys(line for line in lines if line[:1] not in ("", "#")):
            facts = {"text": Truncator(" ".join(command.split())).chars(200), "repository_id": place, "is_default": True}
            # Also those that a person has removed, and those whose command an import holds.
            have = checks.filter(**facts, command__in=[command, ""]).values_list("task_id", flat=True)
            lacking = sorted(theirs - {*have})
            facts |= {"command": command, "client": "worker", "actor": "system", **rules.options.get(command, {})}
            for start in range(0, len(lacking), 500):
                batch = lacking[start : start + 500]
                checks.bulk_create(Check(task_id=pk, **facts) for pk in batch)
                tasks = open_tasks.filter(pk__in=batch)
                # One that awaits approval stays in the inbox.
                tasks.filter(status="in_review", submitted_at=None).update(submitted_at=timezone.now())
                tasks.update(check_count=F("check_count") + 1)


class Migration(migrations.Migration):
    dependencies = [("reviews", "0003_sandbox_access"), ("tasks", "0003_check_paths_and_retries")]

    operations = [migrations.RunPython(add_default_checks, migrations.RunPython.noop)]
