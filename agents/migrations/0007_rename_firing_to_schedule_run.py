import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agents', '0006_checkpoint_extras'),
    ]

    # The table keeps its name, so none of these changes the schema.
    operations = [
        migrations.AlterModelTable(name='firing', table='agents_firing'),
        migrations.RenameModel(old_name='Firing', new_name='ScheduleRun'),
        migrations.AlterField(
            model_name='schedulerun',
            name='enrollment',
            field=models.OneToOneField(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='schedule_run', to='agents.enrollment'),
        ),
        migrations.AlterField(
            model_name='schedulerun',
            name='process',
            field=models.OneToOneField(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='schedule_run', to='agents.process'),
        ),
        migrations.AlterField(
            model_name='schedulerun',
            name='run',
            field=models.OneToOneField(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='schedule_run', to='agents.run'),
        ),
        migrations.AlterField(
            model_name='schedulerun',
            name='schedule',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='agents.schedule'),
        ),
    ]
