import datetime

import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0016_closing_question"),
        ("items", "0002_item_stamp"),
        ("tasks", "0005_how_work_finishes"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="run",
            options={"ordering": ["-turn_at", "goes_first", "-id"], "verbose_name": "run"},
        ),
        migrations.AddField(
            model_name="run",
            name="restores",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="run",
            name="turn_at",
            field=models.GeneratedField(
                db_persist=True,
                expression=django.db.models.functions.comparison.Coalesce(
                    "started_at",
                    "ended_at",
                    models.Value(datetime.datetime(9000, 1, 1, 0, 0, tzinfo=datetime.UTC)),
                ),
                output_field=models.DateTimeField(),
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="undo_times",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["-turn_at", "goes_first", "-id"], name="run_order"),
        ),
    ]
