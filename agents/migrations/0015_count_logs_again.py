import re

from django.db import migrations

# The folders that were made for a plan or a chat, and named by a hash.
SCRATCH = re.compile(r"/(\.plans/[0-9a-f]{12}|chats/[0-9a-f]{8})$")


def read_logs_again(apps, schema_editor):
    """Have each log that is still there read from its start. Until then, and for the others, the old sums count."""
    logs = apps.get_model("agents", "SessionLog").objects.using(schema_editor.connection.alias)
    for pk in list(logs.filter(digest__has_key="requests").values_list("pk", flat=True)):
        digest = logs.get(pk=pk).digest
        del digest["requests"]
        logs.filter(pk=pk).update(digest=digest)
    logs.exclude(stamp="").update(fingerprint="", is_pending=True)


def name_projects(apps, schema_editor):
    alias = schema_editor.connection.alias
    rows = apps.get_model("agents", "MonitoredSession").objects.using(alias)
    plans = apps.get_model("agents", "Plan")._base_manager.using(alias).exclude(repository=None)
    paths = dict(plans.values_list("run__session", "repository__path"))
    for pk, session_id, project in list(rows.exclude(session=None).values_list("pk", "session", "project")):
        if SCRATCH.search(project):
            rows.filter(pk=pk).update(project=paths.get(session_id, ""))


class Migration(migrations.Migration):
    dependencies = [("agents", "0014_logged_requests")]

    operations = [
        migrations.RunPython(read_logs_again, migrations.RunPython.noop),
        migrations.RunPython(name_projects, migrations.RunPython.noop),
    ]
