import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import tasks.models.task
import tasks.models.timeline
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('tasks', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='GitHubAccount',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('login', models.CharField(max_length=100)),
                ('fetched_at', models.DateTimeField(auto_now=True)),
            ],
            options={
                'verbose_name': 'GitHub account',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Hold',
            fields=[
                ('scope', models.CharField(max_length=300, primary_key=True, serialize=False)),
                ('until', models.DateTimeField()),
                ('strikes', models.PositiveIntegerField(default=0)),
            ],
            options={
                'verbose_name': 'rate limit',
                'ordering': ['scope'],
            },
        ),
        migrations.CreateModel(
            name='RefreshPass',
            fields=[
                ('wanted_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('not_before', models.DateTimeField(blank=True, editable=False, null=True)),
                ('busy_until', models.DateTimeField(blank=True, editable=False, null=True)),
                ('source', models.CharField(choices=[('github', 'GitHub'), ('slack', 'Slack'), ('gdrive', 'Drive'), ('url', 'Web'), ('note', 'Note'), ('file', 'File'), ('research', 'Research'), ('docs', 'Library docs')], max_length=10, primary_key=True, serialize=False)),
                ('origin', models.CharField(choices=[('background', 'Background'), ('manual', 'By hand')], max_length=10)),
                ('is_forced', models.BooleanField(default=False)),
                ('cursor', models.PositiveBigIntegerField(default=0)),
                ('checked', models.PositiveIntegerField(default=0)),
                ('due', models.PositiveIntegerField(default=0)),
                ('refreshed', models.PositiveIntegerField(default=0)),
                ('failed', models.PositiveIntegerField(default=0)),
                ('results', models.JSONField(blank=True, default=list)),
                ('error', models.TextField(blank=True)),
                ('ended_at', models.DateTimeField(blank=True, null=True)),
            ],
            options={
                'verbose_name': 'refresh pass',
                'verbose_name_plural': 'refresh passes',
                'ordering': ['source'],
            },
        ),
        migrations.CreateModel(
            name='SlackName',
            fields=[
                ('id', models.CharField(max_length=50, primary_key=True, serialize=False)),
                ('name', models.CharField(blank=True, max_length=200)),
                ('email', models.CharField(blank=True, max_length=254)),
                ('is_bot', models.BooleanField(default=False)),
                ('fetched_at', models.DateTimeField(auto_now=True)),
            ],
            options={
                'verbose_name': 'Slack name',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Item',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('removed_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('client', models.CharField(choices=[('web', 'Web'), ('cli', 'CLI'), ('api', 'API'), ('admin', 'Admin'), ('worker', 'Worker')], default=tasks.models.timeline.current_client, max_length=10)),
                ('actor', models.CharField(choices=[('human', 'You'), ('agent', 'Agent'), ('system', 'Agentic')], default=tasks.models.timeline.current_actor, max_length=10)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('wanted_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('not_before', models.DateTimeField(blank=True, editable=False, null=True)),
                ('busy_until', models.DateTimeField(blank=True, editable=False, null=True)),
                ('source', models.CharField(choices=[('github', 'GitHub'), ('slack', 'Slack'), ('gdrive', 'Drive'), ('url', 'Web'), ('note', 'Note'), ('file', 'File'), ('research', 'Research'), ('docs', 'Library docs')], max_length=10)),
                ('kind', models.CharField(blank=True, max_length=30)),
                ('url', models.CharField(blank=True, max_length=4096)),
                ('external_id', models.CharField(blank=True, max_length=500)),
                ('custom_title', models.CharField(blank=True, max_length=300)),
                ('source_title', models.CharField(blank=True, editable=False, max_length=300)),
                ('content', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(200000)])),
                ('is_content_pasted', models.BooleanField(default=False, editable=False)),
                ('messages', models.JSONField(blank=True, default=list, editable=False)),
                ('metadata', models.JSONField(blank=True, default=dict, validators=[tasks.models.task.validate_metadata])),
                ('state', models.CharField(blank=True, editable=False, max_length=10)),
                ('began_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('request', models.JSONField(blank=True, default=dict, editable=False)),
                ('sync', models.JSONField(blank=True, default=dict, editable=False)),
                ('is_url_from_person', models.BooleanField(default=False, editable=False)),
                ('is_wanted_by_agent', models.BooleanField(default=False, editable=False)),
                ('progress', models.CharField(blank=True, editable=False, max_length=200)),
                ('fetched_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('fetch_error', models.TextField(blank=True, editable=False)),
                ('failures', models.PositiveIntegerField(default=0, editable=False)),
                ('failed_at', models.DateTimeField(blank=True, editable=False, null=True)),
                ('same_as', models.ForeignKey(blank=True, editable=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='items.item')),
            ],
            options={
                'verbose_name': 'item',
                'ordering': ['-updated_at', '-id'],
            },
        ),
        migrations.CreateModel(
            name='Filing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('repository', models.CharField(max_length=200)),
                ('marker', models.UUIDField(default=uuid.uuid4)),
                ('sent_at', models.DateTimeField(blank=True, null=True)),
                ('task', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='filings', to='tasks.task')),
                ('item', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='items.item')),
            ],
            options={
                'verbose_name': 'filed issue',
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Association',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('note', models.CharField(blank=True, max_length=2000)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('removed_at', models.DateTimeField(blank=True, null=True)),
                ('is_origin', models.BooleanField(default=False)),
                ('imported_title', models.CharField(blank=True, max_length=300)),
                ('imported_text', models.TextField(blank=True)),
                ('awaits_fetch', models.BooleanField(default=False)),
                ('awaits_naming', models.BooleanField(default=False)),
                ('task', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='associations', to='tasks.task')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='associations', to='items.item')),
            ],
            options={
                'verbose_name': 'association',
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='ItemKey',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=4200, unique=True)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='keys', to='items.item')),
            ],
            options={
                'verbose_name': 'item key',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Participation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(blank=True, max_length=20)),
                ('item', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='participations', to='items.item')),
                ('merged_from', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.person')),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='participations', to='tasks.person')),
            ],
            options={
                'verbose_name': 'participation',
                'ordering': ['id'],
            },
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(condition=models.Q(('removed_at', None)), fields=['-updated_at', '-id'], name='item_recent'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(fields=['source', 'removed_at'], name='item_by_source'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(condition=models.Q(('wanted_at__isnull', False)), fields=['wanted_at'], name='item_wanted'),
        ),
        migrations.AddConstraint(
            model_name='filing',
            constraint=models.UniqueConstraint(fields=('task', 'repository'), name='one_filing_per_repository'),
        ),
        migrations.AddConstraint(
            model_name='association',
            constraint=models.UniqueConstraint(fields=('task', 'item'), name='one_association_per_pair'),
        ),
        migrations.AddConstraint(
            model_name='participation',
            constraint=models.UniqueConstraint(fields=('item', 'person'), name='one_participation_per_pair'),
        ),
    ]
