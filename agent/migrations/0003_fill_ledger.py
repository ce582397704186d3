"""Enter each write that a journal holds in the ledger."""

from itertools import islice

from django.db import migrations
from django.db.models import F


def fill(apps, schema_editor):
    Write, alias = apps.get_model("agent", "Write"), schema_editor.connection.alias
    steps = apps.get_model("agent", "Step").objects.using(alias).annotate(owner_id=F("run__owner"))
    sent = steps.filter(writes=True, state__in=["open", "done", "failed", "assumed"]).order_by("pk").iterator(200)
    while chunk := list(islice(sent, 200)):
        Write.objects.using(alias).bulk_create(
            Write(
                owner_id=step.owner_id,
                run_id=step.run_id,
                step=step.number,
                scope=f"run:{step.run_id}",
                tool=step.name,
                arguments=step.input,
                approval=step.approval,
                origin=step.origin,
                state=step.state,
                reply=step.output if step.state == "done" else None,
                error=step.error,
                created_at=step.created_at,
            )
            for step in chunk
        )


class Migration(migrations.Migration):
    dependencies = [("agent", "0002_ledger")]
    operations = [migrations.RunPython(fill)]
