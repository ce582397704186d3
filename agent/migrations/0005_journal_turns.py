"""The solver now journals what it made of each reply. Add that to the runs that have not ended, from what followed."""

from django.db import migrations

CODING = ("lite", "code_agent")


def decisions(steps):
    for at, reply in enumerate(steps):
        if reply.kind != "model" or reply.name not in CODING or not (rest := steps[at + 1 :]):
            continue
        block = rest.pop(0) if rest[0].kind == "code" else None
        yield "code", block.input if block else ""
        if rest and (rest[0].kind, rest[0].name) == ("model", reply.name):
            yield "feedback", [(block and (block.error or block.output)) or "That was not the answer yet.", False]
        elif rest:
            yield "feedback", ["", False]


def add_decisions(apps, schema_editor):
    runs = apps.get_model("agent", "Run").objects.using(schema_editor.connection.alias)
    for run in runs.filter(status__in=["queued", "running", "waiting"]).only("pk"):
        last = run.steps.order_by("number").last()
        steps = list(run.steps.filter(kind__in=["model", "code", "note"]).order_by("number"))
        for number, (name, output) in enumerate(decisions(steps), last.number + 1 if last else 1):
            run.steps.create(number=number, kind="decision", name=name, output=output)


class Migration(migrations.Migration):
    dependencies = [("agent", "0004_steps_without_approval")]
    operations = [migrations.RunPython(add_decisions)]
