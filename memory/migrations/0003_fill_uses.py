"""Give each use the text that its run was told, undo what merging did to uses, and index each trigger apart."""

from django.db import migrations


def fill(apps, schema_editor):
    Guideline, Use = apps.get_model("memory", "Guideline"), apps.get_model("memory", "Use")
    uses = Use.objects.select_related("guideline", "trajectory", "run").defer("trajectory__messages", "run__result")
    for pk in list(Use.objects.values_list("pk", flat=True)):
        use = uses.get(pk=pk)
        recalled = [each for each in use.trajectory.recalled if isinstance(each, int)] if use.trajectory else []
        counted = Use.objects.filter(trajectory=use.trajectory_id).exclude(pk=pk).values("guideline")
        part = Guideline.objects.filter(pk__in=recalled, status="superseded").exclude(pk__in=counted).first()
        if part and (use.guideline_id not in recalled or counted.filter(guideline=use.guideline_id).exists()):
            use.merged_into = None if use.guideline_id in recalled else use.guideline
            use.guideline = part
        told = {each["id"]: each["content"] for each in use.run.details.get("guidelines", ())} if use.run else {}
        use.content = told.get(use.guideline_id, use.guideline.content)
        use.save(update_fields=["guideline", "merged_into", "content"])
    Guideline.objects.filter(trigger__contains="\n").update(indexed_with="")


class Migration(migrations.Migration):
    dependencies = [("memory", "0002_remarks_and_precedents")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
