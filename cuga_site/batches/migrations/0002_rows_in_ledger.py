"""Enter what the earlier attempts at each unfinished row wrote in the ledger, under the row's scope."""

from django.db import migrations


def enter(apps, schema_editor):
    alias = schema_editor.connection.alias
    writes, rows = (apps.get_model(*name).objects.using(alias) for name in [("agent", "Write"), ("batches", "Row")])
    for row in rows.filter(state__in=["pending", "started", "failed"]).select_related("batch").iterator(200):
        scope, reads = f"batch:{row.batch_id}:{row.line}", []
        for call in row.writes_done:
            if not call["writes"]:
                reads.append(call)
                continue
            made = {"tool": call["tool"], "arguments": call["arguments"], "reply": call["reply"], "reads": reads}
            state, reads = "assumed" if call["stand_in"] else "done", []
            writes.create(owner_id=row.batch.owner_id, step=0, scope=scope, state=state, approval="in advance", **made)
        if row.state == "started" and row.run:
            row.run.request["scope"] = scope
            row.run.save(update_fields=["request"])
            writes.filter(run=row.run).update(scope=scope)


class Migration(migrations.Migration):
    dependencies = [("batches", "0001_initial"), ("agent", "0003_fill_ledger")]
    operations = [migrations.RunPython(enter)]
