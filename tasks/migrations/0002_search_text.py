from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("tasks", "0001_initial")]
    operations = [
        migrations.RunSQL(
            "CREATE VIRTUAL TABLE search_text USING fts5(title, body, tokenize='trigram case_sensitive 1')",
            "DROP TABLE search_text",
        )
    ]
