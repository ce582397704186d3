from django.urls import path

from cuga_site.library import curation, pages
from cuga_site.library.listing import listing

urlpatterns = [
    path("", listing, name="flows"),
    path("<str:name>/", pages.detail, name="flow"),
    path("<str:name>/run/", pages.run, name="run_flow"),
    path("<str:name>/examples/", pages.teach, name="add_examples"),
    path("<str:name>/repair/", pages.repair, name="repair_flow"),
    path("<str:name>/check-model/", pages.check_model, name="check_model"),
    path("<str:name>/revoke/", pages.revoke, name="revoke_allowance"),
    path("<str:name>/export/", pages.export, name="export_flow"),
    path("<str:name>/html/", pages.standalone, name="standalone_flow"),
    path("<str:name>/edit/", curation.editor, name="edit_flow"),
    path("<str:name>/edit/save/", curation.edit, name="save_edit"),
    path("<str:name>/edit/drop/", curation.drop_example, name="drop_example"),
    path("<str:name>/versions/", curation.versions, name="flow_versions"),
    path("<str:name>/versions/use/", curation.roll_back, name="roll_back"),
    path("<str:name>/settings/", curation.settings, name="flow_settings"),
    path("<str:name>/rename/", curation.rename, name="rename_flow"),
    path("<str:name>/give-up-name/", curation.give_up_name, name="give_up_name"),
    path("<str:name>/describe/", curation.describe, name="describe_flow"),
    path("<str:name>/enable/", curation.enable, name="enable_flow"),
    path("<str:name>/share/", curation.share, name="share_flow"),
    path("<str:name>/hand-over/", curation.hand_over, name="hand_over_flow"),
    path("<str:name>/delete/", curation.delete, name="delete_flow"),
]
