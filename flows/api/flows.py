from django.db import transaction
from django.db.models import Q, TextField
from django.db.models.functions import Cast
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agent.config import config
from agent.errors import Conflict
from agent.models.runs import current_day
from agent.rest import signed_in, validated
from agent.runs.assignment import checked_task
from agent.values import Json
from flows.api.access import FlowRoutes, own_flow, visible_flow
from flows.api.serializers import (
    AffectedSerializer,
    ChangedFlowSerializer,
    FlowChangeSerializer,
    FlowFilters,
    FlowSerializer,
    MatchSerializer,
    NewFlowSerializer,
    TaskSerializer,
)
from flows.compatibility.dependents import described
from flows.compatibility.losses import losses
from flows.compatibility.names import rename
from flows.models import SavedFlow
from flows.recognition.decision import Match
from flows.recognition.recognise import recognise
from flows.saving import curation
from flows.saving.curation import Edit, VerifiedEdit, verify_edit
from flows.saving.versions import define_flow, delete_flow


class FlowViewSet(FlowRoutes):
    """Your own flows, and those that are shared with you."""

    serializer_class = FlowSerializer

    @extend_schema(parameters=[FlowFilters])
    def list(self, request: Request) -> Response:
        flows = SavedFlow.objects.visible_to(signed_in(request)).select_related("current", "owner")
        flows = flows.alias(wording=Cast("current__patterns", TextField()), set_aside=~Q(drift=""))
        page = self.paginate_queryset(
            FlowFilters.narrow(flows, request).prefetch_related("groups").order_by("name", "pk")
        )
        return self.get_paginated_response(FlowSerializer(page, many=True).data)

    def retrieve(self, request: Request, name: str) -> Response:
        return Response(FlowSerializer(visible_flow(request, name)).data)

    @extend_schema(request=NewFlowSerializer, responses={201: FlowSerializer})
    def create(self, request: Request) -> Response:
        """Make a flow from code. It is verified on its examples, with no model call and no write."""
        flow = define_flow(signed_in(request), **validated(NewFlowSerializer, request))
        return Response(FlowSerializer(flow).data, 201)

    @extend_schema(request=FlowChangeSerializer, responses=ChangedFlowSerializer)
    def partial_update(self, request: Request, name: str) -> Response:
        """Change all that is given, or nothing. New code, patterns or examples are verified, and make a version."""
        flow, body = own_flow(request, name), validated(FlowChangeSerializer, request)
        if body.get("version", flow.version.number) != flow.version.number:
            raise Conflict(f"{name} is at {flow.version}, so nothing was changed. Look at it, then edit it again.")
        groups = curation.groups_named(flow, body["groups"]) if "groups" in body else None
        giver, cut_off = flow.owner, list[SavedFlow]()
        owner = giver if body.get("owner") in (None, giver.username) else curation.owner_named(flow, body["owner"])
        edit = _verified_edit(flow, body)
        with transaction.atomic():
            if edit:
                curation.store_edit(flow, edit)
            rename(flow, body.get("name", flow.name))
            if groups is not None:
                cut_off += curation.share(flow, groups)
            if "description" in body:
                curation.describe(flow, body["description"])
            if "enabled" in body:
                curation.set_enabled(flow, body["enabled"])
            cut_off += curation.hand_over(flow, owner, body["with_recordings"])
        lost = losses(edit.base, flow.version) if edit else []
        told = {"affected": described(cut_off, giver.pk), "losses": lost}
        return Response({**FlowSerializer(flow).data, **{name: each for name, each in told.items() if each}})

    @extend_schema(responses={200: AffectedSerializer, 204: None})
    def destroy(self, request: Request, name: str) -> Response:
        """Delete a flow of yours with all its versions. Its runs stay. Teammates' flows that call it are set aside."""
        affected = described(delete_flow(flow := own_flow(request, name)), flow.owner_id)
        return Response({"affected": affected}) if affected else Response(status=204)

    @extend_schema(request=TaskSerializer, responses=MatchSerializer)
    @action(["post"], detail=False)
    def match(self, request: Request) -> Response:
        """What would happen to a task. Runs nothing, and calls no model."""
        task = checked_task(validated(TaskSerializer, request)["task"])
        off = Match("none", "Save & Reuse is off in this mode.")
        match = recognise(signed_in(request), task, current_day()) if config().save_reuse else off
        chain = [{"flow": use.flow, "arguments": use.arguments} for use in match.uses]
        first = chain[0] if chain else {"flow": None, "arguments": None}
        return Response({"decision": match.decision, **first, "reason": match.reason, "chain": chain})


def _verified_edit(flow: SavedFlow, body: dict[str, Json]) -> VerifiedEdit | None:
    """None if nothing differs."""
    version = flow.version
    stored = {"code": version.code.strip(), "patterns": version.patterns, "examples": version.examples}
    wanted = {part: body.get(part, stored[part]) for part in stored}
    return None if wanted == stored else verify_edit(flow, Edit(**wanted, new_results=body["new_results"]))
