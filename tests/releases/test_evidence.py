"""A release kept one recording for each task. Each version gets those that can be its own."""

from importlib import import_module

from django.apps import apps

from flows.models import FlowExample, FlowVersion


def test_a_version_from_before_a_repair_does_not_get_the_repairs_recordings(longest):
    first = longest.version
    for number, origin in [(2, "repaired"), (3, "given")]:
        FlowVersion.objects.create(flow=longest, number=number, origin=origin, taught=first.taught[: 4 - number])
    FlowExample.versions.through.objects.all().delete()
    import_module("flows.migrations.0005_fill_evidence").link_examples(apps, None)
    recorded = [[each.recording is not None for each in version.evidence.all()] for version in longest.versions.all()]
    assert recorded == [[True], [True, True], [False, False]]
