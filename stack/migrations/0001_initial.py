import datetime
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('tasks', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='StackEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('rank', models.BigIntegerField()),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('left_at', models.DateTimeField(blank=True, null=True)),
                ('left_because', models.CharField(blank=True, choices=[('closed', 'Closed'), ('removed', 'Removed'), ('deleted', 'Deleted')], max_length=10)),
                ('execution_count', models.PositiveIntegerField(default=0)),
                ('started_at', models.DateTimeField(blank=True, null=True)),
                ('current_since', models.DateTimeField(blank=True, null=True)),
                ('stopped_at', models.DateTimeField(blank=True, null=True)),
                ('time_before', models.DurationField(default=datetime.timedelta)),
                ('task', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='stack_entry', to='tasks.task')),
            ],
            options={
                'verbose_name': 'stack entry',
                'verbose_name_plural': 'stack entries',
                'ordering': ['rank', 'id'],
                'indexes': [models.Index(fields=['left_at', 'rank', 'id'], name='stack_order'), models.Index(condition=models.Q(('current_since__isnull', False)), fields=['current_since'], name='stack_current')],
            },
        ),
    ]
