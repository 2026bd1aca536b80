import datetime
import django.core.serializers.json
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.functions.text
import django.utils.timezone
import tasks.models.people
import tasks.models.task
import tasks.models.timeline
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
            name='Person',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('removed_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('name', models.CharField(max_length=200)),
                ('email', models.EmailField(blank=True, max_length=254)),
                ('handle', models.CharField(blank=True, max_length=100)),
                ('aliases', models.JSONField(blank=True, default=list, validators=[tasks.models.people.validate_aliases])),
                ('notes', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(20000)])),
                ('known_as', models.TextField(blank=True, editable=False)),
                ('merged', models.JSONField(blank=True, default=dict, editable=False)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('updated_at', models.DateTimeField(auto_now=True)),
            ],
            options={
                'verbose_name': 'person',
                'verbose_name_plural': 'people',
                'ordering': [django.db.models.functions.text.Lower('name'), 'id'],
            },
        ),
        migrations.CreateModel(
            name='Repository',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('removed_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('name', models.CharField(max_length=200)),
                ('path', models.CharField(max_length=4096, unique=True)),
                ('remote_url', models.CharField(blank=True, max_length=2000)),
                ('default_branch', models.CharField(blank=True, max_length=255)),
                ('review_scan', models.CharField(choices=[('default', 'Default'), ('include', 'Include'), ('exclude', 'Exclude')], default='default', max_length=10)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
            options={
                'verbose_name': 'repository',
                'verbose_name_plural': 'repositories',
                'ordering': [django.db.models.functions.text.Lower('name'), 'id'],
            },
        ),
        migrations.CreateModel(
            name='Snapshot',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('client', models.CharField(choices=[('web', 'Web'), ('cli', 'CLI'), ('api', 'API'), ('admin', 'Admin'), ('worker', 'Worker')], default=tasks.models.timeline.current_client, max_length=10)),
                ('actor', models.CharField(choices=[('human', 'You'), ('agent', 'Agent'), ('system', 'Agentic')], default=tasks.models.timeline.current_actor, max_length=10)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('reason', models.CharField(choices=[('manual', 'By hand'), ('merge', 'Before a merge'), ('delete', 'Before a delete'), ('batch', 'Before a batch edit'), ('wire', 'Before relinking'), ('restore', 'Before a restore')], max_length=10)),
                ('label', models.CharField(blank=True, max_length=300)),
                ('task_count', models.PositiveIntegerField(null=True)),
            ],
            options={
                'verbose_name': 'snapshot',
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Tag',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=50)),
                ('key', models.CharField(editable=False, max_length=200, unique=True)),
            ],
            options={
                'verbose_name': 'tag',
                'ordering': ['key'],
            },
        ),
        migrations.CreateModel(
            name='Dismissal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=50)),
                ('object_id', models.PositiveBigIntegerField()),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
            options={
                'verbose_name': 'dismissal',
                'ordering': ['-id'],
                'constraints': [models.UniqueConstraint(fields=('kind', 'object_id'), name='one_dismissal_per_object')],
            },
        ),
        migrations.CreateModel(
            name='Operation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('client', models.CharField(choices=[('web', 'Web'), ('cli', 'CLI'), ('api', 'API'), ('admin', 'Admin'), ('worker', 'Worker')], default=tasks.models.timeline.current_client, max_length=10)),
                ('actor', models.CharField(choices=[('human', 'You'), ('agent', 'Agent'), ('system', 'Agentic')], default=tasks.models.timeline.current_actor, max_length=10)),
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
            name='SnapshotChunk',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('before', models.BinaryField()),
                ('after', models.BinaryField(null=True)),
                ('snapshot', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='chunks', to='tasks.snapshot')),
            ],
            options={
                'verbose_name': 'snapshot chunk',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Task',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', models.CharField(max_length=300)),
                ('description', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(200000)])),
                ('priority', models.CharField(choices=[('low', 'Low'), ('medium', 'Medium'), ('high', 'High'), ('urgent', 'Urgent')], default='medium', max_length=10)),
                ('deadline', models.DateTimeField(blank=True, null=True)),
                ('metadata', models.JSONField(blank=True, default=dict, validators=[tasks.models.task.validate_metadata])),
                ('summary', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(20000)])),
                ('next_steps', models.JSONField(blank=True, default=list, validators=[tasks.models.task.validate_steps])),
                ('context_updated_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('resolution', models.CharField(blank=True, choices=[('done', 'Done'), ('cancelled', 'Cancelled')], max_length=10)),
                ('held', models.BooleanField(default=False)),
                ('submitted_at', models.DateTimeField(blank=True, null=True)),
                ('started_at', models.DateTimeField(blank=True, null=True)),
                ('claimed_by', models.CharField(blank=True, max_length=200)),
                ('open_blockers', models.PositiveIntegerField(default=0, editable=False)),
                ('check_count', models.PositiveIntegerField(default=0, editable=False)),
                ('met_count', models.PositiveIntegerField(default=0, editable=False)),
                ('status', models.GeneratedField(choices=[('open', 'Open'), ('in_progress', 'In progress'), ('in_review', 'In review'), ('blocked', 'Blocked'), ('done', 'Done'), ('cancelled', 'Cancelled')], db_persist=True, expression=models.Case(models.When(models.Q(('resolution', ''), _negated=True), then='resolution'), models.When(models.Q(('held', True), ('open_blockers__gt', 0), _connector='OR'), then=models.Value('blocked')), models.When(models.Q(('submitted_at__isnull', False), models.Q(('check_count__gt', 0), ('met_count', models.F('check_count'))), _connector='OR'), then=models.Value('in_review')), models.When(models.Q(('started_at__isnull', False), ('met_count__gt', 0), _connector='OR'), then=models.Value('in_progress')), default=models.Value('open')), output_field=models.CharField(max_length=12))),
                ('urgency', models.GeneratedField(db_persist=True, expression=models.Case(models.When(priority='urgent', then=0), models.When(priority='high', then=1), models.When(priority='medium', then=2), models.When(priority='low', then=3)), output_field=models.SmallIntegerField())),
                ('due', models.GeneratedField(db_persist=True, expression=django.db.models.functions.comparison.Coalesce('deadline', models.Value(datetime.datetime(9000, 1, 1, 0, 0, tzinfo=datetime.timezone.utc))), output_field=models.DateTimeField())),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('deleted_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('group', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='tasks', to='tasks.repositorygroup')),
                ('parent', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='subtasks', to='tasks.task')),
                ('tags', models.ManyToManyField(blank=True, related_name='tasks', to='tasks.tag')),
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
                ('kind', models.CharField(choices=[('permission', 'Permission'), ('retry', 'Retry'), ('budget', 'Budget'), ('verify', 'Verification'), ('workflow', 'Workflow approval'), ('parked', 'Parked work'), ('question', 'Question')], max_length=20)),
                ('title', models.TextField()),
                ('detail', models.JSONField(blank=True, default=dict)),
                ('state', models.CharField(choices=[('open', 'Open'), ('approved', 'Approved'), ('rejected', 'Rejected'), ('withdrawn', 'Withdrawn')], db_index=True, default='open', max_length=10)),
                ('remember', models.BooleanField(default=False)),
                ('note', models.TextField(blank=True)),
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
                ('client', models.CharField(choices=[('web', 'Web'), ('cli', 'CLI'), ('api', 'API'), ('admin', 'Admin'), ('worker', 'Worker')], default=tasks.models.timeline.current_client, max_length=10)),
                ('actor', models.CharField(choices=[('human', 'You'), ('agent', 'Agent'), ('system', 'Agentic')], default=tasks.models.timeline.current_actor, max_length=10)),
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
            name='Comment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('removed_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('client', models.CharField(choices=[('web', 'Web'), ('cli', 'CLI'), ('api', 'API'), ('admin', 'Admin'), ('worker', 'Worker')], default=tasks.models.timeline.current_client, max_length=10)),
                ('actor', models.CharField(choices=[('human', 'You'), ('agent', 'Agent'), ('system', 'Agentic')], default=tasks.models.timeline.current_actor, max_length=10)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('text', models.TextField(validators=[django.core.validators.MaxLengthValidator(50000)])),
                ('edited_at', models.DateTimeField(blank=True, null=True)),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='comments', to='tasks.task')),
            ],
            options={
                'verbose_name': 'comment',
                'ordering': ['created_at', 'id'],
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
        migrations.CreateModel(
            name='SearchDocument',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=20)),
                ('object_id', models.PositiveBigIntegerField()),
                ('part', models.PositiveIntegerField(default=0)),
                ('title', models.TextField(blank=True)),
                ('body', models.TextField(blank=True)),
                ('task', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.task')),
            ],
            options={
                'verbose_name': 'search document',
                'ordering': ['-id'],
                'constraints': [models.UniqueConstraint(fields=('kind', 'object_id', 'part'), name='one_document_per_part')],
            },
        ),
        migrations.CreateModel(
            name='Involvement',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('person', 'Involved'), ('requester', 'Requester')], max_length=10)),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='involvements', to='tasks.person')),
                ('task', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='involvements', to='tasks.task')),
            ],
            options={
                'verbose_name': 'involvement',
                'ordering': ['id'],
                'constraints': [models.UniqueConstraint(fields=('task', 'person', 'role'), name='one_link_per_role')],
            },
        ),
        migrations.CreateModel(
            name='Dependency',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('client', models.CharField(choices=[('web', 'Web'), ('cli', 'CLI'), ('api', 'API'), ('admin', 'Admin'), ('worker', 'Worker')], default=tasks.models.timeline.current_client, max_length=10)),
                ('actor', models.CharField(choices=[('human', 'You'), ('agent', 'Agent'), ('system', 'Agentic')], default=tasks.models.timeline.current_actor, max_length=10)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('reason', models.CharField(blank=True, max_length=1000)),
                ('after', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='links_back', to='tasks.task')),
                ('before', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='links_onward', to='tasks.task')),
            ],
            options={
                'verbose_name': 'dependency',
                'verbose_name_plural': 'dependencies',
                'ordering': ['id'],
                'constraints': [models.UniqueConstraint(fields=('before', 'after'), name='one_link_per_pair'), models.CheckConstraint(condition=models.Q(('before', models.F('after')), _negated=True), name='no_link_to_itself')],
            },
        ),
        migrations.CreateModel(
            name='Check',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('removed_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('client', models.CharField(choices=[('web', 'Web'), ('cli', 'CLI'), ('api', 'API'), ('admin', 'Admin'), ('worker', 'Worker')], default=tasks.models.timeline.current_client, max_length=10)),
                ('actor', models.CharField(choices=[('human', 'You'), ('agent', 'Agent'), ('system', 'Agentic')], default=tasks.models.timeline.current_actor, max_length=10)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('kind', models.CharField(choices=[('criterion', 'Criterion'), ('deliverable', 'Deliverable'), ('fix', 'Fix')], default='criterion', max_length=12)),
                ('text', models.CharField(max_length=2000)),
                ('command', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(10000)])),
                ('is_default', models.BooleanField(default=False)),
                ('met_at', models.DateTimeField(blank=True, null=True)),
                ('met_by', models.CharField(blank=True, choices=[('human', 'You'), ('agent', 'Agent'), ('system', 'Agentic')], max_length=10)),
                ('evidence', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(20000)])),
                ('repository', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.repository')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='checks', to='tasks.task')),
            ],
            options={
                'verbose_name': 'check',
                'ordering': ['id'],
                'indexes': [models.Index(condition=models.Q(('command', ''), _negated=True), fields=['met_at'], name='check_by_command')],
            },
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
        migrations.AddIndex(
            model_name='task',
            index=models.Index(condition=models.Q(('deleted_at', None)), fields=['status', 'urgency', 'due', 'id'], name='task_best'),
        ),
        migrations.AddIndex(
            model_name='task',
            index=models.Index(condition=models.Q(('deleted_at', None)), fields=['resolution', 'deadline'], name='task_by_deadline'),
        ),
    ]
