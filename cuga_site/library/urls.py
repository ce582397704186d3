from django.urls import path

from cuga_site.library import pages

urlpatterns = [
    path("", pages.listing, name="flows"),
    path("<str:name>/", pages.detail, name="flow"),
    path("<str:name>/run/", pages.run, name="run_flow"),
    path("<str:name>/examples/", pages.teach, name="add_examples"),
    path("<str:name>/repair/", pages.repair, name="repair_flow"),
    path("<str:name>/revoke/", pages.revoke, name="revoke_allowance"),
]
