"""REST: the flows that a user's repeated runs suggest."""

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agent.rest import signed_in, validated
from cuga_site.runs.api.responses import started, starts_a_run
from cuga_site.runs.api.serializers import WaitSerializer
from cuga_site.runs.start import accept_proposal
from flows.models import Proposal
from flows.saving.proposals import dismiss


class ProposalSerializer(serializers.ModelSerializer):
    patterns = serializers.ListField(child=serializers.CharField())
    runs = serializers.ListField(source="examples", child=serializers.UUIDField(), help_text="Those it is made from.")
    count = serializers.IntegerField(help_text="How often the agent has solved such a task.")
    seconds = serializers.FloatField(help_text="What the runs after the first took.")
    tokens = serializers.IntegerField(help_text="What the runs after the first spent.")

    class Meta:
        model = Proposal
        fields = ["id", "patterns", "runs", "count", "seconds", "tokens", "writes", "updated_at"]


class ProposalViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """Flows that your repeated runs suggest."""

    queryset = Proposal.objects.none()
    serializer_class = ProposalSerializer

    def get_queryset(self) -> QuerySet[Proposal]:
        own = Proposal.objects.filter(owner=signed_in(self.request))
        return own.open() if self.action == "list" else own

    @starts_a_run(WaitSerializer)
    @action(["post"], detail=True)
    def accept(self, request: Request, pk: str) -> HttpResponse:
        """Save the flow. It is verified on the runs' recordings, and nothing is solved again."""
        proposal, body = self.get_object(), validated(WaitSerializer, request)
        return started(request, body, lambda: accept_proposal(proposal))

    @extend_schema(request=WaitSerializer, responses={204: None})
    @action(["post"], detail=True)
    def dismiss(self, request: Request, pk: str) -> Response:
        """It is not proposed again."""
        dismiss(self.get_object())
        return Response(status=204)
