"""A flow kept one recording for each task, the latest. Give each version those that it was verified on."""

from django.db import migrations


def link_examples(apps, schema_editor):
    for flow in apps.get_model("flows", "SavedFlow").objects.iterator():
        examples = {example.task: example for example in flow.examples.all()}
        repaired = set()  # the tasks that a later version has recorded anew, on tools that had changed
        for version in flow.versions.order_by("-number"):
            tasks = [taught["task"] for taught in version.taught if taught["task"] in examples]
            for task in repaired.intersection(tasks):
                if (example := examples[task]).recording is not None:
                    moment = {name: getattr(example, name) for name in ("instant", "time_zone", "seed")}
                    examples[task] = flow.examples.create(task=task, **moment)
            version.evidence.set([examples[task] for task in tasks])
            if version.origin == "repaired":
                repaired.update(tasks)


class Migration(migrations.Migration):
    dependencies = [("flows", "0004_names_and_evidence")]
    operations = [migrations.RunPython(link_examples, migrations.RunPython.noop)]
