import django.db.models.deletion
import django.utils.timezone
import tasks.models.timeline
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('tasks', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Import',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('client', models.CharField(choices=[('web', 'Web'), ('cli', 'CLI'), ('api', 'API'), ('admin', 'Admin'), ('worker', 'Worker')], default=tasks.models.timeline.current_client, max_length=10)),
                ('actor', models.CharField(choices=[('human', 'You'), ('agent', 'Agent'), ('system', 'Agentic')], default=tasks.models.timeline.current_actor, max_length=10)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('name', models.CharField(max_length=4096)),
                ('path', models.CharField(max_length=4096)),
                ('tracker', models.CharField(blank=True, max_length=50)),
                ('dry_run', models.BooleanField(default=False)),
                ('dates', models.CharField(blank=True, choices=[('dmy', 'Day first'), ('mdy', 'Month first')], max_length=3)),
                ('state', models.CharField(choices=[('staging', 'Reading'), ('publishing', 'Adding'), ('undoing', 'Undoing'), ('previewed', 'Preview'), ('done', 'Imported'), ('failed', 'Failed'), ('undone', 'Undone')], db_index=True, default='staging', max_length=10)),
                ('percent', models.PositiveSmallIntegerField(default=0)),
                ('error', models.TextField(blank=True)),
                ('counts', models.JSONField(blank=True, default=dict)),
                ('notes', models.JSONField(blank=True, default=list)),
                ('sample', models.JSONField(blank=True, default=list)),
                ('series', models.PositiveBigIntegerField(blank=True, null=True)),
                ('rows', models.JSONField(blank=True, default=dict)),
                ('repository', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='tasks.repository')),
            ],
            options={
                'verbose_name': 'import',
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='HeldCommand',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('model', models.CharField(max_length=100)),
                ('key', models.CharField(max_length=200)),
                ('label', models.TextField()),
                ('values', models.JSONField()),
                ('brought_by', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='commands', to='exchange.import')),
            ],
            options={
                'verbose_name': 'held command',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Origin',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.TextField()),
                ('title', models.TextField()),
                ('digest', models.CharField(max_length=16)),
                ('brought_by', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='origins', to='exchange.import')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.task')),
            ],
            options={
                'verbose_name': 'origin',
                'ordering': ['id'],
            },
        ),
    ]
