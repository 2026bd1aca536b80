import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('reviews', '0011_landing_train'),
        ('tasks', '0005_how_work_finishes'),
    ]

    operations = [
        migrations.CreateModel(
            name='Approval',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('finish', models.CharField(blank=True, choices=[('land', 'Land'), ('push', 'Land and push'), ('pull_request', 'Pull request'), ('close', 'Close with no change')], max_length=20)),
                ('work', models.JSONField(blank=True, default=dict)),
                ('accepts', models.JSONField(blank=True, default=list)),
                ('ticks', models.JSONField(blank=True, default=list)),
                ('is_outdated', models.BooleanField(default=False)),
                ('approved_at', models.DateTimeField()),
                ('released_at', models.DateTimeField(blank=True, null=True)),
                ('error', models.TextField(blank=True)),
                ('task', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='approval', to='tasks.task')),
            ],
            options={
                'verbose_name': 'approval',
                'ordering': ['id'],
            },
        ),
    ]
