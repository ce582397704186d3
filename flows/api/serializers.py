from rest_framework import serializers

from agent.models.runs import current_day
from agent.rest import Filters
from agent.runs.assignment import checked_task
from agent.values import Json, to_json
from flows.language.parameters import Example
from flows.models import FlowVersion, SavedFlow
from flows.saving.versions import MAX_EXAMPLES

NEW_RESULTS = "The change is meant to alter results, so the recorded ones are given up."


class FlowSerializer(serializers.ModelSerializer):
    owner = serializers.CharField(source="owner.username")
    groups = serializers.SerializerMethodField(help_text="Those that it is shared with.")
    version = serializers.IntegerField(source="current.number")
    code = serializers.CharField(source="current.code")
    parameters = serializers.ListField(source="current.parameters", child=serializers.DictField())
    patterns = serializers.ListField(source="current.patterns", child=serializers.CharField())
    plan = serializers.ListField(source="current.plan", child=serializers.CharField())
    checks = serializers.ListField(source="current.checks", child=serializers.CharField())
    sources = serializers.ListField(source="current.sources", child=serializers.DictField())
    untried = serializers.ListField(source="current.untried", child=serializers.DictField())
    examples = serializers.ListField(source="current.taught", child=serializers.DictField())
    writes = serializers.BooleanField(source="current.writes")
    model = serializers.CharField(source="current.model", help_text="If it asks one, the model it was verified with.")

    class Meta:
        model = SavedFlow
        fields = [
            *("name", "description", "owner", "groups", "enabled", "drift", "version", "code", "parameters"),
            *("patterns", "plan", "checks", "sources", "untried", "examples", "writes", "replays", "failures"),
            *("model", "created_at"),
        ]
        read_only_fields = ["name", "description", "enabled", "drift", "replays", "failures", "created_at"]

    def get_groups(self, flow: SavedFlow) -> list[str]:
        return sorted(group.name for group in flow.groups.all())


class AffectedSerializer(serializers.Serializer):
    affected = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="The callers that are now set aside."
    )


class ChangedFlowSerializer(AffectedSerializer, FlowSerializer):
    losses = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="What it does less than before the edit."
    )

    class Meta(FlowSerializer.Meta):
        fields = [*FlowSerializer.Meta.fields, "affected", "losses"]


class FlowFilters(Filters):
    searched = ("name", "description", "wording")

    owner = serializers.CharField(required=False, source="owner__username")
    enabled = serializers.BooleanField(required=False)
    writes = serializers.BooleanField(required=False, source="current__writes")
    set_aside = serializers.BooleanField(required=False, help_text="Whether it waits for a repair.")


class ExampleSerializer(serializers.Serializer):
    task = serializers.CharField()
    arguments = serializers.DictField(default=dict)
    today = serializers.DateField(required=False, help_text="The day on which its dates are read.")

    def validate(self, attrs: dict[str, Json]) -> Example:
        return Example(checked_task(attrs["task"]), to_json(attrs["arguments"]), attrs.get("today") or current_day())


class NewFlowSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=80)
    code = serializers.CharField(help_text="One typed function, named like the flow.")
    description = serializers.CharField(default="", allow_blank=True, max_length=2000)
    examples = serializers.ListField(child=ExampleSerializer(), min_length=1, max_length=MAX_EXAMPLES)
    patterns = serializers.ListField(child=serializers.CharField(), default=list, help_text="Learned if left out.")


class FlowChangeSerializer(serializers.Serializer):
    name = serializers.CharField(required=False, max_length=80, help_text="Its former names keep leading to it.")
    owner = serializers.CharField(required=False, help_text="Hand it to someone with whom you are in a group.")
    with_recordings = serializers.BooleanField(default=False, help_text="Or else handing it over deletes them.")
    description = serializers.CharField(required=False, allow_blank=True, max_length=2000)
    enabled = serializers.BooleanField(required=False)
    groups = serializers.ListField(child=serializers.CharField(), required=False, help_text="Groups that you are in.")
    code = serializers.CharField(required=False)
    patterns = serializers.ListField(child=serializers.CharField(), required=False, help_text="Empty learns them anew.")
    examples = serializers.ListField(child=ExampleSerializer(), required=False, min_length=1, max_length=MAX_EXAMPLES)
    new_results = serializers.BooleanField(default=False, help_text=NEW_RESULTS)
    version = serializers.IntegerField(required=False, help_text="Change nothing unless this version is in use.")


class TaskSerializer(serializers.Serializer):
    task = serializers.CharField(allow_blank=True)


class UseSerializer(serializers.Serializer):
    flow = serializers.CharField(allow_null=True)
    arguments = serializers.DictField(allow_null=True)


class MatchSerializer(UseSerializer):
    decision = serializers.ChoiceField(["replay", "confirm", "none"])
    reason = serializers.CharField()
    chain = UseSerializer(many=True, help_text="Each flow that the task would run, in order.")


class VersionSerializer(serializers.ModelSerializer):
    in_use = serializers.BooleanField()
    examples = serializers.ListField(source="taught", child=serializers.DictField())
    patterns = serializers.ListField(child=serializers.CharField())
    checks = serializers.ListField(child=serializers.CharField())
    differences = serializers.DictField(
        child=serializers.CharField(), help_text="A diff from the version before, for each part that differs."
    )

    class Meta:
        model = FlowVersion
        fields = [
            *("number", "in_use", "origin", "code", "patterns", "examples", "checks", "writes", "differences"),
            "created_at",
        ]
