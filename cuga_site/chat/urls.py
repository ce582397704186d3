from django.urls import path

from cuga_site.chat import actions, files, pages, proposals
from cuga_site.chat.results import pages as results

urlpatterns = [
    path("", pages.new_chat, name="chat"),
    path("chat/", pages.history, name="history"),
    path("chat/begin/", actions.begin, name="begin"),
    path("chat/model/", pages.model_state, name="model_state"),
    path("chat/suggestions/", pages.suggestions, name="suggestions"),
    path("chat/<uuid:id>/", pages.conversation, name="conversation"),
    path("chat/<uuid:id>/send/", actions.send, name="send"),
    path("chat/<uuid:id>/rename/", actions.rename, name="rename_conversation"),
    path("chat/<uuid:id>/delete/", actions.delete, name="delete_conversation"),
    path("runs/<uuid:id>/", pages.run, name="run"),
    path("runs/<uuid:id>/result-<int:part>.csv", results.csv, name="result_csv"),
    path("runs/<uuid:id>/result-<int:part>.xlsx", results.xlsx, name="result_xlsx"),
    path("runs/<uuid:id>/result-<int:part>/", results.rows, name="result_rows"),
    path("runs/<uuid:id>/result-<int:part>/chart/", results.chart, name="result_chart"),
    path("runs/<uuid:id>/answer/", actions.answer, name="answer"),
    path("runs/<uuid:id>/stop/", actions.stop, name="stop"),
    path("runs/<uuid:id>/save/", actions.save, name="save"),
    path("runs/<uuid:id>/rate/", actions.rate, name="rate"),
    path("runs/<uuid:id>/reject/", actions.reject, name="reject"),
    path("runs/<uuid:id>/retry/", actions.retry, name="retry"),
    path("runs/<uuid:id>/writes.csv", pages.writes_csv, name="writes_csv"),
    path("runs/<uuid:id>/written/<int:part>/", files.written, name="written_file"),
    path("runs/<uuid:id>/try/", actions.try_variation, name="try_variation"),
    path("proposals/<int:id>/accept/", proposals.accept, name="accept_proposal"),
    path("proposals/<int:id>/dismiss/", proposals.dismiss, name="dismiss_proposal"),
    path("files/", files.listing, name="files"),
    path("files/download/", files.download, name="download"),
    path("files/upload/", files.upload, name="upload"),
    path("files/delete/", files.delete, name="delete_file"),
]
