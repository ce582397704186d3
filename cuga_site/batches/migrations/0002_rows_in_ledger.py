"""Enter what the earlier attempts at each row wrote in the ledger, under the row's scope."""

from django.db import migrations


def enter(apps, schema_editor):
    alias = schema_editor.connection.alias
    writes, rows = (apps.get_model(*name).objects.using(alias) for name in [("agent", "Write"), ("batches", "Row")])
    for row in rows.exclude(state="invalid").select_related("batch").iterator(200):
        scope, reads = f"batch:{row.batch_id}:{row.line}", []
        last = writes.filter(run=row.run_id) if row.run_id else writes.none()
        # An unknown row lists its last run's writes as done. The ledger knows better, so those lines are moved.
        moved = list(last.values_list("tool", "arguments")) if row.state == "unknown" else []
        for call in row.writes_done:
            if not call["writes"]:
                reads.append(call)
                continue
            if (call["tool"], call["arguments"]) in moved:
                continue
            made = {"tool": call["tool"], "arguments": call["arguments"], "reply": call["reply"], "reads": reads}
            state, reads = "assumed" if call["stand_in"] else "done", []
            writes.create(owner_id=row.batch.owner_id, step=0, scope=scope, state=state, approval="in advance", **made)
        if row.state == "started" and row.run:
            row.run.request["scope"] = scope
            row.run.save(update_fields=["request"])
        if row.state in ("started", "unknown", "succeeded"):
            last.update(scope=scope)


class Migration(migrations.Migration):
    dependencies = [("batches", "0001_initial"), ("agent", "0003_fill_ledger")]
    operations = [migrations.RunPython(enter)]
