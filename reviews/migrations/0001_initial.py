import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('agents', '0001_initial'),
        ('items', '0001_initial'),
        ('tasks', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Baseline',
            fields=[
                ('metric', models.CharField(choices=[('autonomy_rate', 'Autonomy rate'), ('yield', 'Yield')], max_length=20, primary_key=True, serialize=False)),
                ('value', models.FloatField(validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1)])),
                ('window_days', models.PositiveIntegerField(default=30)),
                ('observation_days', models.PositiveIntegerField(default=14)),
                ('note', models.CharField(blank=True, max_length=2000)),
                ('captured_at', models.DateTimeField(auto_now=True)),
            ],
            options={
                'verbose_name': 'baseline',
                'ordering': ['metric'],
            },
        ),
        migrations.CreateModel(
            name='Look',
            fields=[
                ('worktree', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='look', serialize=False, to='agents.worktree')),
                ('tree', models.CharField(max_length=64)),
                ('earlier_tree', models.CharField(blank=True, max_length=64)),
                ('updated_at', models.DateTimeField(auto_now=True)),
            ],
            options={
                'verbose_name': 'look at a diff',
                'verbose_name_plural': 'looks at diffs',
            },
        ),
        migrations.CreateModel(
            name='Rules',
            fields=[
                ('repository', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='rules', serialize=False, to='tasks.repository')),
                ('checks', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(20000)])),
                ('method', models.CharField(blank=True, choices=[('squash', 'Squash'), ('merge', 'Merge commit'), ('rebase', 'Rebase')], max_length=10)),
            ],
            options={
                'verbose_name': 'repository rules',
                'verbose_name_plural': 'repository rules',
            },
        ),
        migrations.CreateModel(
            name='Change',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('removed_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('title', models.CharField(max_length=300)),
                ('change_class', models.CharField(choices=[('feature', 'Feature'), ('bugfix', 'Bug fix'), ('refactor', 'Refactor'), ('chore', 'Chore'), ('docs', 'Docs'), ('test', 'Test'), ('trivial', 'Trivial')], default='feature', max_length=10)),
                ('status', models.CharField(choices=[('proposed', 'Proposed'), ('verified', 'Verified'), ('accepted', 'Accepted'), ('rejected', 'Rejected'), ('reverted', 'Reverted')], db_index=True, default='proposed', max_length=10)),
                ('external_ref', models.CharField(blank=True, max_length=2000)),
                ('notes', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(20000)])),
                ('human_intervened', models.BooleanField(default=False)),
                ('intervention_count', models.PositiveIntegerField(default=0)),
                ('opened_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('verified_at', models.DateTimeField(blank=True, null=True)),
                ('accepted_at', models.DateTimeField(blank=True, db_index=True, null=True)),
                ('closed_at', models.DateTimeField(blank=True, null=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('updated_at', models.DateTimeField(auto_now=True)),
                ('commits', models.JSONField(blank=True, default=list)),
                ('harness', models.CharField(blank=True, max_length=200)),
                ('model', models.CharField(blank=True, max_length=200)),
                ('cost', models.DecimalField(blank=True, decimal_places=6, max_digits=14, null=True)),
                ('pull_request', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='changes', to='items.item')),
                ('repository', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='tasks.repository')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='changes', to='tasks.task')),
                ('worktree', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='agents.worktree')),
            ],
            options={
                'verbose_name': 'change',
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Intervention',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('question', 'Question'), ('correction', 'Correction'), ('manual_fix', 'Manual fix'), ('rerun', 'Rerun'), ('approval', 'Approval'), ('other', 'Other')], default='other', max_length=12)),
                ('note', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(20000)])),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('change', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='interventions', to='reviews.change')),
            ],
            options={
                'verbose_name': 'intervention',
                'ordering': ['created_at', 'id'],
            },
        ),
        migrations.CreateModel(
            name='Landing',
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
                ('progress', models.CharField(blank=True, max_length=300)),
                ('kind', models.CharField(choices=[('land', 'Landing'), ('revert', 'Revert'), ('pull_request', 'Pull request')], default='land', max_length=20)),
                ('message', models.TextField(validators=[django.core.validators.MaxLengthValidator(10000)])),
                ('fix', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='agents.run')),
                ('reverts', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='reversals', to='reviews.landing')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='%(class)ss', to='tasks.task')),
            ],
            options={
                'verbose_name': 'landing',
                'ordering': ['-id'],
                'abstract': False,
            },
        ),
        migrations.AddField(
            model_name='change',
            name='landing',
            field=models.OneToOneField(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='change', to='reviews.landing'),
        ),
        migrations.CreateModel(
            name='Leg',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('branch', models.CharField(max_length=255)),
                ('method', models.CharField(choices=[('squash', 'Squash'), ('merge', 'Merge commit'), ('rebase', 'Rebase')], max_length=10)),
                ('base', models.CharField(blank=True, max_length=64)),
                ('result', models.CharField(blank=True, max_length=64)),
                ('is_landed', models.BooleanField(default=False)),
                ('conflicts', models.JSONField(blank=True, default=list)),
                ('checkpoint', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='agents.checkpoint')),
                ('landing', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='legs', to='reviews.landing')),
                ('pull_request', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='items.item')),
                ('worktree', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='legs', to='agents.worktree')),
            ],
            options={
                'verbose_name': 'part of a landing',
                'verbose_name_plural': 'parts of landings',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='LineComment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('removed_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('path', models.CharField(max_length=4096)),
                ('blob', models.CharField(max_length=64)),
                ('line', models.PositiveIntegerField()),
                ('is_removed_line', models.BooleanField(default=False)),
                ('code', models.TextField(blank=True)),
                ('text', models.TextField(validators=[django.core.validators.MaxLengthValidator(20000)])),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('fix', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='tasks.check')),
                ('run', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='agents.run')),
                ('worktree', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='line_comments', to='agents.worktree')),
            ],
            options={
                'verbose_name': 'line comment',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Verification',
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
                ('progress', models.CharField(blank=True, max_length=300)),
                ('fix', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='agents.run')),
                ('gate', models.OneToOneField(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='verification', to='tasks.gate')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='%(class)ss', to='tasks.task')),
                ('worktree', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='agents.worktree')),
            ],
            options={
                'verbose_name': 'verification',
                'ordering': ['-id'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Step',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempt', models.PositiveIntegerField()),
                ('label', models.CharField(max_length=2000)),
                ('tree', models.CharField(blank=True, max_length=64)),
                ('tree_after', models.CharField(blank=True, max_length=64)),
                ('is_stale', models.BooleanField(default=False)),
                ('criterion', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='tasks.check')),
                ('landing', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='reviews.landing')),
                ('process', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='step', to='agents.process')),
                ('verification', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='reviews.verification')),
            ],
            options={
                'verbose_name': 'step',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Forwarded',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=100)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='items.item')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='agents.run')),
                ('task', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='forwarded', to='tasks.task')),
            ],
            options={
                'verbose_name': 'forwarded feedback',
                'verbose_name_plural': 'forwarded feedback',
                'ordering': ['id'],
                'constraints': [models.UniqueConstraint(fields=('task', 'item', 'key'), name='forwarded_once')],
            },
        ),
        migrations.CreateModel(
            name='ViewedFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('path', models.CharField(max_length=4096)),
                ('version', models.CharField(max_length=80)),
                ('worktree', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='viewed_files', to='agents.worktree')),
            ],
            options={
                'verbose_name': 'viewed file',
                'ordering': ['id'],
                'constraints': [models.UniqueConstraint(fields=('worktree', 'path'), name='one_mark_per_file')],
            },
        ),
    ]
