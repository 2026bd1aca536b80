import django.core.serializers.json
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import tasks.models.task
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Override',
            fields=[
                ('key', models.CharField(max_length=100, primary_key=True, serialize=False)),
                ('value', models.TextField(blank=True)),
                ('updated_at', models.DateTimeField(auto_now=True)),
            ],
            options={
                'verbose_name': 'setting override',
            },
        ),
        migrations.CreateModel(
            name='Repository',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('path', models.CharField(max_length=4096, unique=True)),
                ('remote_url', models.CharField(blank=True, max_length=2000)),
                ('default_branch', models.CharField(blank=True, max_length=255)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('removed_at', models.DateTimeField(blank=True, editable=False, null=True)),
            ],
            options={
                'verbose_name': 'repository',
                'verbose_name_plural': 'repositories',
                'ordering': [django.db.models.functions.text.Lower('name'), 'id'],
            },
        ),
        migrations.CreateModel(
            name='Operation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('client', models.CharField(choices=[('web', 'Web'), ('cli', 'CLI'), ('api', 'API'), ('admin', 'Admin'), ('worker', 'Worker')], max_length=10)),
                ('actor', models.CharField(choices=[('human', 'You'), ('agent', 'Agent'), ('system', 'Agentic')], max_length=10)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('method', models.CharField(max_length=10)),
                ('path', models.CharField(max_length=500)),
                ('status_code', models.PositiveSmallIntegerField()),
            ],
            options={
                'verbose_name': 'operation',
                'ordering': ['-id'],
                'indexes': [models.Index(fields=['created_at'], name='operation_age')],
            },
        ),
        migrations.CreateModel(
            name='RepositoryGroup',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('description', models.CharField(blank=True, max_length=2000)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('repositories', models.ManyToManyField(blank=True, related_name='groups', to='tasks.repository')),
            ],
            options={
                'verbose_name': 'repository group',
                'ordering': [django.db.models.functions.text.Lower('name')],
            },
        ),
        migrations.CreateModel(
            name='Task',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', models.CharField(max_length=300)),
                ('description', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(200000)])),
                ('priority', models.CharField(choices=[('low', 'Low'), ('medium', 'Medium'), ('high', 'High'), ('urgent', 'Urgent')], default='medium', max_length=10)),
                ('summary', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(20000)])),
                ('next_steps', models.JSONField(blank=True, default=list, validators=[tasks.models.task.validate_steps])),
                ('context_updated_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('resolution', models.CharField(blank=True, choices=[('done', 'Done'), ('cancelled', 'Cancelled')], max_length=10)),
                ('held', models.BooleanField(default=False)),
                ('submitted_at', models.DateTimeField(blank=True, null=True)),
                ('started_at', models.DateTimeField(blank=True, null=True)),
                ('status', models.GeneratedField(choices=[('open', 'Open'), ('in_progress', 'In progress'), ('in_review', 'In review'), ('blocked', 'Blocked'), ('done', 'Done'), ('cancelled', 'Cancelled')], db_persist=True, expression=models.Case(models.When(models.Q(('resolution', ''), _negated=True), then='resolution'), models.When(held=True, then=models.Value('blocked')), models.When(submitted_at__isnull=False, then=models.Value('in_review')), models.When(started_at__isnull=False, then=models.Value('in_progress')), default=models.Value('open')), output_field=models.CharField(max_length=12))),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('deleted_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('group', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='tasks', to='tasks.repositorygroup')),
            ],
            options={
                'verbose_name': 'task',
                'ordering': ['-updated_at', '-id'],
            },
        ),
        migrations.CreateModel(
            name='Gate',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('permission', 'Permission'), ('retry', 'Retry'), ('budget', 'Budget')], max_length=20)),
                ('title', models.TextField()),
                ('detail', models.JSONField(blank=True, default=dict)),
                ('state', models.CharField(choices=[('open', 'Open'), ('approved', 'Approved'), ('rejected', 'Rejected'), ('withdrawn', 'Withdrawn')], db_index=True, default='open', max_length=10)),
                ('remember', models.BooleanField(default=False)),
                ('withdrawn_because', models.CharField(blank=True, max_length=200)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('closed_at', models.DateTimeField(blank=True, null=True)),
                ('task', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='gates', to='tasks.task')),
            ],
            options={
                'verbose_name': 'gate',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('client', models.CharField(choices=[('web', 'Web'), ('cli', 'CLI'), ('api', 'API'), ('admin', 'Admin'), ('worker', 'Worker')], max_length=10)),
                ('actor', models.CharField(choices=[('human', 'You'), ('agent', 'Agent'), ('system', 'Agentic')], max_length=10)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('type', models.CharField(max_length=50)),
                ('message', models.TextField()),
                ('data', models.JSONField(blank=True, default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
                ('task', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='events', to='tasks.task')),
            ],
            options={
                'verbose_name': 'timeline event',
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='TaskRepository',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('repository', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='task_links', to='tasks.repository')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='repository_links', to='tasks.task')),
            ],
            options={
                'verbose_name': 'repository link',
                'ordering': ['id'],
            },
        ),
        migrations.AddField(
            model_name='task',
            name='repositories',
            field=models.ManyToManyField(blank=True, related_name='tasks', through='tasks.TaskRepository', to='tasks.repository'),
        ),
        migrations.AddConstraint(
            model_name='taskrepository',
            constraint=models.UniqueConstraint(fields=('task', 'repository'), name='one_link_per_repository'),
        ),
        migrations.AddIndex(
            model_name='task',
            index=models.Index(condition=models.Q(('deleted_at', None)), fields=['-updated_at', '-id'], name='task_recent'),
        ),
        migrations.AddIndex(
            model_name='task',
            index=models.Index(condition=models.Q(('deleted_at', None)), fields=['status', '-updated_at', '-id'], name='task_by_status'),
        ),
        migrations.AddIndex(
            model_name='task',
            index=models.Index(condition=models.Q(('deleted_at', None)), fields=['resolution', '-updated_at', '-id'], name='task_open'),
        ),
    ]
