import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('reviews', '0006_unlanded_work'),
    ]

    # The tables keep their names, so none of these changes the schema.
    operations = [
        migrations.AlterModelTable(name='leg', table='reviews_leg'),
        migrations.RenameModel(old_name='Leg', new_name='LandingPart'),
        migrations.AlterField(
            model_name='landingpart',
            name='landing',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='parts', to='reviews.landing'),
        ),
        migrations.AlterField(
            model_name='landingpart',
            name='worktree',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='landing_parts', to='agents.worktree'),
        ),
        migrations.AlterModelTable(name='look', table='reviews_look'),
        migrations.RenameModel(old_name='Look', new_name='DiffView'),
        migrations.AlterField(
            model_name='diffview',
            name='worktree',
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='diff_view', serialize=False, to='agents.worktree'),
        ),
    ]
