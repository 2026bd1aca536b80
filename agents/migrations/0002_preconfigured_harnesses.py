from django.db import migrations

HARNESSES = [
    ("opencode2", "OpenCode 2", "opencode2", ["acp"]),
    ("opencode", "OpenCode", "opencode", ["acp"]),
    ("pi", "pi", "pi-acp", []),
    ("claude", "Claude", "claude-agent-acp", []),
    ("codex", "Codex", "codex-acp", []),
    ("gemini", "Gemini", "gemini", ["--acp"]),
]


def add_harnesses(apps, schema_editor):
    Harness = apps.get_model("agents", "Harness")
    for position, (slug, name, command, args) in enumerate(HARNESSES, 1):
        Harness.objects.create(id=slug, name=name, command=command, args=args, position=position)


class Migration(migrations.Migration):
    dependencies = [("agents", "0001_initial")]
    operations = [migrations.RunPython(add_harnesses, migrations.RunPython.noop)]
