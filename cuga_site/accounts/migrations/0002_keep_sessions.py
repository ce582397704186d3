"""A session names the backend that signed its user in, and that backend has moved."""

from django.contrib.sessions.backends.db import SessionStore
from django.db import migrations


def rename_backend(apps, schema_editor):
    store = SessionStore()
    for session in apps.get_model("sessions", "Session").objects.using(schema_editor.connection.alias):
        if "_auth_user_backend" in (data := store.decode(session.session_data)):
            data["_auth_user_backend"] = "cuga_site.accounts.passwords.ThrottledPasswords"
            session.session_data = store.encode(data)
            session.save(update_fields=["session_data"])


class Migration(migrations.Migration):
    dependencies = [("cuga_site", "0001_initial"), ("sessions", "0001_initial")]
    operations = [migrations.RunPython(rename_backend, migrations.RunPython.noop)]
