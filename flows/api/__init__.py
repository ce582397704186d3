"""REST: flows. The routes that start runs are in the chat app."""

from rest_framework.routers import SimpleRouter

from flows.api.allowances import AllowanceViewSet
from flows.api.curation import CurationViewSet
from flows.api.flows import FlowViewSet
from flows.api.reports import DashboardViewSet, ReportViewSet

router = SimpleRouter()
router.register("allowances", AllowanceViewSet, "allowance")
router.register("dashboard", DashboardViewSet, "dashboard")
router.register("flows", CurationViewSet, "flow")  # first, or flows/import/ would be taken for a flow
router.register("flows", ReportViewSet, "flow-report")
router.register("flows", FlowViewSet, "saved-flow")
urlpatterns = router.urls
