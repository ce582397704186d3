"""A release moved the uses of merged guidelines to the one that was kept."""

from importlib import import_module

from django.apps import apps

from memory import namespaces, trajectories
from memory.models import Guideline, Use
from memory.recall.uses import with_record


def test_each_use_goes_back_to_what_was_told_and_each_run_counts_once(owner):
    own = namespaces.personal(owner)
    kept = Guideline.objects.create(namespace=own, content="Kept.")
    part = Guideline.objects.create(namespace=own, content="Merged.", status="superseded", superseded_by=kept)
    for told in ([kept], [part], [kept, part]):
        trajectories.end(trajectories.begin(own, "a task", recalled=[each.pk for each in told]), "succeeded")
    Use.objects.update(guideline=kept, content="")
    import_module("memory.migrations.0003_fill_uses").fill(apps, None)
    told = [sorted(each.uses.values_list("content", flat=True)) for each in own.trajectories.reverse()]
    assert told == [["Kept."], ["Merged."], ["Kept.", "Merged."]]
    assert with_record(Guideline.objects.all()).get(pk=kept.pk).successes == 3
