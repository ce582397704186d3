from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("batches", "0002_rows_in_ledger")]
    operations = [migrations.RemoveField(model_name="row", name="writes_done")]
