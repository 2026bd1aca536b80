from django.db import migrations

HARNESSES = [
    ("opencode2", "OpenCode 2", "opencode2", ["acp"]),
    ("opencode", "OpenCode", "opencode", ["acp"]),
    ("pi", "pi", "pi-acp", []),
    ("claude", "Claude", "claude-agent-acp", []),
    ("codex", "Codex", "codex-acp", []),
    ("gemini", "Gemini", "gemini", ["--acp"]),
]
# The first of a provider and an intent is its default. None skips a permission check.
HANDOFF = "--project {{project_path}} --handoff {{handoff_jsonl}}"
TEMPLATES = [
    ("claude", "start", "Session", "claude {{prompt}}"),
    ("claude", "resume", "Resume", "claude --resume {{session_id}}"),
    ("claude", "batch", "Batch", "claude -p {{prompt}}"),
    ("claude", "batch", "Batch, as JSON events", "claude -p {{prompt}} --output-format stream-json --verbose"),
    ("claude", "relay", "Relay with happy", f"happy {HANDOFF}"),
    ("codex", "start", "Session", "codex {{prompt}}"),
    ("codex", "resume", "Resume", "codex resume {{session_id}}"),
    ("codex", "batch", "Batch", "codex exec {{prompt}}"),
    ("codex", "batch", "Batch, as JSON events", "codex exec {{prompt}} --json"),
    ("codex", "relay", "Relay with happy", f"happy codex {HANDOFF}"),
    ("pi", "start", "Session", "pi {{prompt}}"),
    ("pi", "resume", "Resume", "pi --session {{session_id}}"),
    ("pi", "batch", "Batch", "pi -p {{prompt}}"),
    ("pi", "relay", "Relay with happy", f"happy pi {HANDOFF}"),
    ("opencode", "start", "Session", "opencode --prompt={{prompt}}"),
    ("opencode", "resume", "Resume", "opencode --session {{session_id}}"),
    ("opencode", "batch", "Batch", "opencode run {{prompt}}"),
    ("opencode2", "start", "Session", "opencode2 --standalone --prompt={{prompt}}"),
    ("opencode2", "batch", "Batch", "opencode2 run --standalone {{prompt}}"),
    ("opencode2", "resume", "Resume", "opencode2 --session {{session_id}}"),
    ("gemini", "start", "Session", "gemini --prompt-interactive={{prompt}}"),
    ("gemini", "resume", "Resume", "gemini --resume {{session_id}}"),
    ("gemini", "batch", "Batch", "gemini --prompt={{prompt}}"),
]


def add_harnesses(apps, schema_editor):
    harnesses = apps.get_model("agents", "Harness").objects.using(schema_editor.connection.alias)
    for position, (slug, name, command, args) in enumerate(HARNESSES, 1):
        harnesses.create(id=slug, name=name, command=command, args=args, position=position)
    templates = apps.get_model("agents", "CommandTemplate").objects.using(schema_editor.connection.alias)
    for position, (provider, intent, name, command) in enumerate(TEMPLATES, 1):
        is_first = not templates.filter(provider=provider, intent=intent).exists()
        templates.create(
            provider=provider, intent=intent, name=name, command=command, position=position, is_default=is_first
        )


class Migration(migrations.Migration):
    dependencies = [("agents", "0001_initial")]
    operations = [migrations.RunPython(add_harnesses, migrations.RunPython.noop)]
