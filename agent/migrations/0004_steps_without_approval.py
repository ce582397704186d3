from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("agent", "0003_fill_ledger")]
    operations = [
        migrations.RemoveIndex(
            model_name='step',
            name='step_writes',
        ),
        migrations.RemoveField(
            model_name='step',
            name='approval',
        ),
        migrations.RemoveField(
            model_name='step',
            name='origin',
        ),
    ]
