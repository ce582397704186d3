"""REST: guidelines, namespaces and trajectories."""

from rest_framework.routers import SimpleRouter

from memory.api.guidelines import GuidelineViewSet
from memory.api.namespaces import NamespaceViewSet
from memory.api.trajectories import TrajectoryViewSet

router = SimpleRouter()
router.register("guidelines", GuidelineViewSet, "guideline")
router.register("namespaces", NamespaceViewSet, "namespace")
router.register("trajectories", TrajectoryViewSet, "trajectory")
urlpatterns = router.urls
