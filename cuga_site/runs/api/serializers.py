from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agent.models import Run, Step
from agent.rest import DatedFilters
from agent.runs.approval import LEFT_OUT
from agent.values import Json
from flows.api.access import FlowNames

MAX_WAIT = 300


class StepSerializer(serializers.ModelSerializer):
    output = serializers.SerializerMethodField(help_text="For a tool call, a preview of the reply.")

    class Meta:
        model = Step
        fields = ["number", "kind", "name", "state", "input", "output", "error", "writes", "seconds"]
        read_only_fields = fields

    @extend_schema_field(serializers.JSONField(allow_null=True))
    def get_output(self, step: Step) -> Json:
        return step.preview if step.kind == Step.Kind.CALL else step.output

    def to_representation(self, step: Step) -> dict[str, Json]:
        """Each field is JSON as it is."""
        return {name: getattr(step, name) for name in self.Meta.fields} | {"output": self.get_output(step)}


class RunSummarySerializer(serializers.ModelSerializer):
    flow = serializers.SerializerMethodField()
    error = serializers.SerializerMethodField()

    class Meta:
        model = Run
        fields = [
            *("id", "task", "status", "route", "answer", "error", "flow", "arguments", "question", "dry"),
            *("model_calls", "tokens", "seconds", "conversation", "created_at"),
        ]
        read_only_fields = fields

    def get_flow(self, run: Run) -> str | None:
        return run.flow or None

    def get_error(self, run: Run) -> str | None:
        return run.error or None


class RunSerializer(RunSummarySerializer):
    steps = StepSerializer(source="journal", many=True, read_only=True)
    own_words = serializers.SerializerMethodField(
        help_text="No tool was called for the answer, so it rests on no data."
    )
    is_partial = serializers.SerializerMethodField(help_text="Writes were left out, which `details.left_out` lists.")

    class Meta(RunSummarySerializer.Meta):
        fields = [*RunSummarySerializer.Meta.fields, "result", "own_words", "is_partial", "details", "steps"]
        read_only_fields = fields

    def get_own_words(self, run: Run) -> bool:
        return bool(run.details.get("own_words"))

    def get_is_partial(self, run: Run) -> bool:
        return LEFT_OUT in run.details


class RunFilters(DatedFilters):
    searched = ("task",)

    status = serializers.ChoiceField(Run.Status.choices, required=False)
    route = serializers.ChoiceField(Run.Route.choices, required=False)
    flow = FlowNames(required=False, source="flow__in")
    conversation = serializers.UUIDField(required=False)


class WaitSerializer(serializers.Serializer):
    wait = serializers.FloatField(
        default=0, min_value=0, max_value=MAX_WAIT, help_text="Seconds to hold the reply until the run ends or asks."
    )


class WritingSerializer(WaitSerializer):
    approve_writes = serializers.BooleanField(default=False, help_text="Make each write without asking.")
    dry = serializers.BooleanField(default=False, help_text="Make the reads, and only list the writes.")


class StartSerializer(WritingSerializer):
    task = serializers.CharField(allow_blank=True)
    conversation = serializers.UUIDField(required=False, allow_null=True)


class ExamplesSerializer(WaitSerializer):
    examples = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Further tasks. Left out, the run asks for them."
    )


class SaveSerializer(ExamplesSerializer):
    task = serializers.CharField(
        required=False, help_text="One sentence for the conversation up to this run. Left out, a follow-up asks for it."
    )


class RejectSerializer(WaitSerializer):
    text = serializers.CharField(required=False, allow_blank=True, help_text="What you meant.")


class RunFlowSerializer(WritingSerializer):
    arguments = serializers.DictField(default=dict)


class AnswerSerializer(WaitSerializer):
    approve = serializers.BooleanField(required=False)
    text = serializers.CharField(
        required=False, allow_blank=True, help_text="The answer, or why you decline or leave out a write."
    )
    always = serializers.BooleanField(default=False, help_text="Allow this flow's writes until its code changes.")
    leave_out = serializers.ListField(
        child=serializers.IntegerField(), required=False, help_text="Places in an approval's `calls`, from `optional`."
    )
    arguments = serializers.DictField(required=False, help_text="Corrections to an offered flow's arguments.")
    question = serializers.IntegerField(required=False, help_text="The question's number, to answer no other.")
