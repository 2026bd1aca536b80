from django.db import migrations

STATEMENTS = {
    "sqlite": ["CREATE VIRTUAL TABLE search_text USING fts5(title, body, tokenize='trigram case_sensitive 1')"],
    "postgresql": [
        "CREATE TABLE search_text (rowid bigint PRIMARY KEY, title text, body text, grams tsvector)",
        "CREATE INDEX search_grams ON search_text USING gin (grams)",
    ],
}


def create(apps, schema_editor):
    for statement in STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


def drop(apps, schema_editor):
    schema_editor.execute("DROP TABLE search_text")


class Migration(migrations.Migration):
    dependencies = [("tasks", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
