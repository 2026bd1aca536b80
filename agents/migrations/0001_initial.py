import agents.models.harness
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('tasks', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Recipe',
            fields=[
                ('repository', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='recipe', serialize=False, to='tasks.repository')),
                ('copy_files', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(20000)])),
                ('setup', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(20000)])),
                ('teardown', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(20000)])),
            ],
            options={
                'verbose_name': 'worktree recipe',
            },
        ),
        migrations.CreateModel(
            name='Worker',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('host', models.CharField(max_length=255)),
                ('pid', models.PositiveIntegerField()),
                ('slots', models.PositiveIntegerField()),
                ('started_at', models.DateTimeField(auto_now_add=True)),
                ('heartbeat_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                'verbose_name': 'worker',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Checkpoint',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('path', models.CharField(db_index=True, max_length=4096)),
                ('reason', models.CharField(choices=[('before_turn', 'Before a turn'), ('after_turn', 'After a turn'), ('before_restore', 'Before a restore'), ('removal', 'Before removal')], max_length=20)),
                ('commit', models.CharField(max_length=64)),
                ('branch', models.CharField(blank=True, max_length=255)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('task', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='checkpoints', to='tasks.task')),
            ],
            options={
                'verbose_name': 'checkpoint',
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Harness',
            fields=[
                ('id', models.SlugField(primary_key=True, serialize=False)),
                ('name', models.CharField(max_length=100)),
                ('description', models.CharField(blank=True, max_length=500)),
                ('command', models.CharField(max_length=4096)),
                ('args', models.JSONField(blank=True, default=list, validators=[agents.models.harness.validate_arguments])),
                ('env', models.JSONField(blank=True, default=dict, validators=[agents.models.harness.validate_variables])),
                ('permissions', models.CharField(blank=True, choices=[('edits', 'Allow edits'), ('ask', 'Ask for everything'), ('auto', 'Allow everything')], max_length=10)),
                ('model', models.CharField(blank=True, max_length=200)),
                ('default_model_source', models.CharField(blank=True, max_length=4096)),
                ('resume_command', models.CharField(blank=True, max_length=4096)),
                ('is_default', models.BooleanField(default=False)),
                ('position', models.PositiveIntegerField(default=100, editable=False)),
                ('offers', models.JSONField(blank=True, default=dict, editable=False)),
                ('asked_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('held_until', models.DateTimeField(blank=True, editable=False, null=True)),
                ('held_because', models.CharField(blank=True, editable=False, max_length=500)),
            ],
            options={
                'verbose_name': 'harness',
                'verbose_name_plural': 'harnesses',
                'ordering': ['position', 'id'],
                'constraints': [models.UniqueConstraint(condition=models.Q(('is_default', True)), fields=('is_default',), name='one_default')],
            },
        ),
        migrations.CreateModel(
            name='Assignment',
            fields=[
                ('task', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='assignment', serialize=False, to='tasks.task')),
                ('budget', models.DecimalField(blank=True, decimal_places=2, max_digits=10, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0.01'))])),
                ('budget_step', models.DecimalField(decimal_places=2, editable=False, max_digits=10, null=True)),
                ('harness', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, to='agents.harness')),
            ],
            options={
                'verbose_name': 'task assignment',
            },
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('status', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('succeeded', 'Finished'), ('failed', 'Failed'), ('cancelled', 'Stopped')], db_index=True, default='queued', max_length=10)),
                ('error', models.TextField(blank=True)),
                ('attempt', models.PositiveIntegerField(default=1)),
                ('crashes', models.PositiveIntegerField(default=0)),
                ('interrupt', models.CharField(blank=True, choices=[('cancel', 'Cancel'), ('steer', 'Steer'), ('shutdown', 'Shutdown')], max_length=10)),
                ('offered_at', models.DateTimeField(blank=True, null=True)),
                ('heartbeat_at', models.DateTimeField(blank=True, null=True)),
                ('host', models.CharField(blank=True, max_length=255)),
                ('pid', models.PositiveIntegerField(blank=True, null=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('started_at', models.DateTimeField(blank=True, null=True)),
                ('ended_at', models.DateTimeField(blank=True, null=True)),
                ('kind', models.CharField(choices=[('chat', 'Chat'), ('refresh_context', 'Summary')], default='chat', max_length=20)),
                ('prompt', models.TextField(validators=[django.core.validators.MaxLengthValidator(500000)])),
                ('permissions', models.CharField(choices=[('edits', 'Allow edits'), ('ask', 'Ask for everything'), ('auto', 'Allow everything'), ('read', 'Read only')], max_length=10)),
                ('model', models.CharField(blank=True, max_length=200)),
                ('mode', models.CharField(blank=True, max_length=200)),
                ('model_used', models.CharField(blank=True, max_length=200)),
                ('stop_reason', models.CharField(blank=True, max_length=100)),
                ('last_seq', models.PositiveIntegerField(default=0)),
                ('was_briefed', models.BooleanField(default=False)),
                ('is_indexed', models.BooleanField(default=False)),
                ('was_prompted', models.BooleanField(default=False)),
                ('waiting_for', models.CharField(blank=True, choices=[('budget', 'Parked: the task’s budget is spent'), ('limit', 'Waiting out a rate or usage limit'), ('setup', 'Waiting for the worktree’s setup'), ('turn', 'Queued behind the turn before it'), ('slot', 'Waiting for a free slot'), ('worker', 'Queued, but no worker is running; start one with “agentic worker”')], max_length=10)),
                ('goes_first', models.BooleanField(default=False)),
                ('limit_waits', models.PositiveIntegerField(default=0)),
                ('changed_files', models.JSONField(blank=True, default=list)),
                ('changed_count', models.PositiveIntegerField(default=0)),
                ('input_tokens', models.PositiveBigIntegerField(blank=True, null=True)),
                ('cached_tokens', models.PositiveBigIntegerField(blank=True, null=True)),
                ('output_tokens', models.PositiveBigIntegerField(blank=True, null=True)),
                ('cost', models.DecimalField(blank=True, decimal_places=6, max_digits=14, null=True)),
                ('is_usage_partial', models.BooleanField(default=False)),
                ('context_used', models.PositiveBigIntegerField(blank=True, null=True)),
                ('context_size', models.PositiveBigIntegerField(blank=True, null=True)),
                ('after', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='runs_before', to='agents.checkpoint')),
                ('before', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='runs_after', to='agents.checkpoint')),
                ('gates', models.ManyToManyField(blank=True, related_name='runs', to='tasks.gate')),
                ('task', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='tasks.task')),
            ],
            options={
                'verbose_name': 'run',
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Attachment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255)),
                ('content', models.BinaryField()),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attachments', to='agents.run')),
            ],
            options={
                'verbose_name': 'attachment',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Session',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cwd', models.CharField(max_length=4096)),
                ('checkout', models.CharField(blank=True, max_length=4096)),
                ('external_id', models.CharField(blank=True, max_length=255, validators=[django.core.validators.RegexValidator('\\A[^\\s-]\\S*\\Z', 'A session id has no spaces, and does not start with “-”.')], verbose_name='session id')),
                ('label', models.CharField(blank=True, max_length=200)),
                ('is_attached', models.BooleanField(default=False)),
                ('is_hidden', models.BooleanField(default=False)),
                ('allowed', models.JSONField(blank=True, default=list)),
                ('defaults', models.JSONField(blank=True, default=dict)),
                ('readings', models.JSONField(blank=True, default=list)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('harness', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='sessions', to='agents.harness')),
                ('task', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='sessions', to='tasks.task')),
            ],
            options={
                'verbose_name': 'session',
                'ordering': ['-id'],
            },
        ),
        migrations.AddField(
            model_name='run',
            name='session',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='agents.session'),
        ),
        migrations.CreateModel(
            name='Worktree',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('branch', models.CharField(max_length=255)),
                ('base', models.CharField(blank=True, max_length=255)),
                ('path', models.CharField(max_length=4096)),
                ('port', models.PositiveIntegerField()),
                ('needs_setup', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('removed_at', models.DateTimeField(blank=True, null=True)),
                ('removed_with_task', models.BooleanField(default=False)),
                ('trash_path', models.CharField(blank=True, max_length=4096)),
                ('repository', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='worktrees', to='tasks.repository')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='worktrees', to='tasks.task')),
            ],
            options={
                'verbose_name': 'worktree',
                'ordering': [models.OrderBy(models.F('removed_at'), descending=True, nulls_first=True), '-id'],
            },
        ),
        migrations.AddField(
            model_name='session',
            name='worktree',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='sessions', to='agents.worktree'),
        ),
        migrations.CreateModel(
            name='Process',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('status', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('succeeded', 'Finished'), ('failed', 'Failed'), ('cancelled', 'Stopped')], db_index=True, default='queued', max_length=10)),
                ('error', models.TextField(blank=True)),
                ('attempt', models.PositiveIntegerField(default=1)),
                ('crashes', models.PositiveIntegerField(default=0)),
                ('interrupt', models.CharField(blank=True, choices=[('cancel', 'Cancel'), ('steer', 'Steer'), ('shutdown', 'Shutdown')], max_length=10)),
                ('offered_at', models.DateTimeField(blank=True, null=True)),
                ('heartbeat_at', models.DateTimeField(blank=True, null=True)),
                ('host', models.CharField(blank=True, max_length=255)),
                ('pid', models.PositiveIntegerField(blank=True, null=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('started_at', models.DateTimeField(blank=True, null=True)),
                ('ended_at', models.DateTimeField(blank=True, null=True)),
                ('kind', models.CharField(choices=[('setup', 'Setup'), ('teardown', 'Teardown')], max_length=20)),
                ('command', models.TextField()),
                ('cwd', models.CharField(max_length=4096)),
                ('exit_code', models.IntegerField(blank=True, null=True)),
                ('log', models.TextField(blank=True)),
                ('task', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='processes', to='tasks.task')),
                ('worktree', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='processes', to='agents.worktree')),
            ],
            options={
                'verbose_name': 'process',
                'verbose_name_plural': 'processes',
                'ordering': ['-id'],
            },
        ),
        migrations.AddField(
            model_name='checkpoint',
            name='worktree',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='checkpoints', to='agents.worktree'),
        ),
        migrations.CreateModel(
            name='Entry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('first_seq', models.PositiveIntegerField()),
                ('last_seq', models.PositiveIntegerField()),
                ('type', models.CharField(choices=[('user', 'User'), ('message', 'Message'), ('thought', 'Thought'), ('tool_call', 'Tool Call'), ('tool_update', 'Tool Update'), ('plan', 'Plan'), ('usage', 'Usage'), ('permission', 'Permission'), ('info', 'Info'), ('warning', 'Warning'), ('error', 'Error')], max_length=20)),
                ('text', models.TextField(blank=True)),
                ('data', models.JSONField(blank=True, default=dict)),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='entries', to='agents.run')),
            ],
            options={
                'verbose_name': 'transcript entry',
                'verbose_name_plural': 'transcript entries',
                'ordering': ['run_id', 'first_seq'],
                'indexes': [models.Index(fields=['run', 'last_seq'], name='entry_changes')],
                'constraints': [models.UniqueConstraint(fields=('run', 'first_seq'), name='one_entry_per_seq')],
            },
        ),
        migrations.CreateModel(
            name='RunEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('seq', models.PositiveIntegerField()),
                ('type', models.CharField(choices=[('user', 'User'), ('message', 'Message'), ('thought', 'Thought'), ('tool_call', 'Tool Call'), ('tool_update', 'Tool Update'), ('plan', 'Plan'), ('usage', 'Usage'), ('permission', 'Permission'), ('info', 'Info'), ('warning', 'Warning'), ('error', 'Error')], max_length=20)),
                ('text', models.TextField(blank=True)),
                ('data', models.JSONField(blank=True, default=dict)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='events', to='agents.run')),
            ],
            options={
                'verbose_name': 'run event',
                'ordering': ['run_id', 'seq'],
                'constraints': [models.UniqueConstraint(fields=('run', 'seq'), name='one_event_per_seq')],
            },
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['started_at'], name='run_by_day'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('is_indexed', False)), fields=['kind'], name='run_to_index'),
        ),
        migrations.AddConstraint(
            model_name='worktree',
            constraint=models.UniqueConstraint(condition=models.Q(('removed_at', None)), fields=('path',), name='one_worktree_per_path'),
        ),
    ]
