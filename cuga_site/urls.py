from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from django.urls import include, path

from cuga_site.accounts.sign_in import sign_in_with_link
from cuga_site.server.outages import server_error
from cuga_site.upkeep.metrics import MetricsView


def health(request: HttpRequest) -> JsonResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return JsonResponse({"status": "the database is unreachable"}, status=503)
    return JsonResponse({"status": "ok"})


handler500 = server_error

urlpatterns = [
    path("api/v1/", include("cuga_site.runs.api.runs")),
    path("api/v1/", include("cuga_site.batches.api")),
    path("api/v1/", include("cuga_site.triggers.api")),
    path("api/v1/", include("cuga_site.notices.api")),
    path("api/v1/", include("cuga_site.connections.api")),
    path("api/v1/", include("flows.api")),
    path("api/v1/", include("memory.api")),
    path("api/v1/", include("cuga_site.server.api_docs")),
    path("healthz", health),
    path("metrics", MetricsView.as_view()),
    path("sign-in/", LoginView.as_view(), name="login"),
    path("sign-in/<str:secret>/", sign_in_with_link, name="sign_in_link"),
    path("sign-out/", LogoutView.as_view(), name="logout"),
    path("account/connections/", include("cuga_site.connections.pages")),
    path("account/", include("cuga_site.accounts.pages")),
    path("flows/", include("cuga_site.library.urls")),
    path("", include("cuga_site.chat.urls")),
    path("", include("cuga_site.batches.pages")),
    path("", include("cuga_site.triggers.pages")),
    path("notices/", include("cuga_site.notices.pages")),
    path("memory/", include("cuga_site.memories.pages")),
    path("admin/", admin.site.urls),
]
