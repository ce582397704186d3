import json
from datetime import timedelta

import pytest
from django.utils import timezone

from agent import background
from agent.errors import Refused
from agent.models import Run
from agent.tools.connections.secrets import Secrets
from cuga_site.batches import control
from cuga_site.batches.upload import batch_from_upload
from cuga_site.notices import watch
from cuga_site.notices.channels import add_channel
from cuga_site.notices.inbox import notify
from cuga_site.notices.models import Notice, Sending
from cuga_site.notices.sending import send_due
from cuga_site.runs.start import start_flow
from tests.cuga_site.browsing import look_up_flow, post, visit
from tests.support.loopback import Response
from tests.support.mail import mail_server
from tests.support.triggers import deliver, made, note_flow, tick, wake

SLY = "<!channel> @everyone <@U1> <script>x</script> *ana@example.com*"


def tell(user, text="It broke", subject="one"):
    notify(user.pk, Notice.Kind.FAILURE, subject, "A flow\nBcc: x@example.com failed", text, "/runs/1/")


def test_questions_are_told_once_and_folded_and_a_watched_one_only_later(api, owner, helpdesk, settled):
    flow = note_flow(owner)
    trigger = made(api(owner), flow="note", webhook=True, from_payload={"ticket_id": "id", "text": "'hi'"})
    for ticket_id in (1001, 1002):
        deliver(trigger, {"id": ticket_id})
    watched = settled(start_flow(owner, flow, {"ticket_id": 1003, "text": "x"}))
    watch.report_questions()
    watch.report_questions()
    notice, client = owner.notices.get(), visit(owner)
    assert (notice.count, notice.path) == (2, f"/runs/{trigger.events.first().run_id}/") and "1002" in notice.text
    assert 'count">1<' in client.get("/flows/").text
    assert 'count">' not in client.get(notice.path).text and owner.notices.get().read
    assert post(client, f"/notices/{notice.pk}/open/").json()["go"] == notice.path
    Run.objects.filter(pk=watched.pk).update(due_at=watched.due_at - watch.WATCHED_FOR)
    watch.report_questions()
    assert [each["path"] for each in api(owner).get("/api/v1/notices/?read=false").data["results"]] == [
        f"/runs/{watched.pk}/"
    ]


def test_a_result_is_sent_always_or_when_it_is_not_empty_or_has_changed(api, owner, helpdesk):
    look_up_flow(owner)
    usual = {"flow": "look_up", "arguments": {"ticket_id": 1001}, "cron": "0 9 * * *"}
    told = {when: [] for when in ("never", "always", "not_empty", "changed")}
    triggers = {when: made(api(owner), **usual, notify=when) for when in told}
    for title in ("a", "a", ""):
        helpdesk.tickets[0]["title"] = title
        for when, trigger in triggers.items():
            tick(trigger)
            told[when].append(owner.notices.filter(read=False).update(read=True))
    assert told == {"never": [0, 0, 0], "always": [1, 1, 1], "not_empty": [1, 1, 0], "changed": [1, 0, 1]}


def test_a_finished_batch_and_a_long_outage_are_told(api, owner, helpdesk):
    batch = batch_from_upload(owner, look_up_flow(owner), "ids.csv", [b"ticket_id\n1001\n7\n"])
    control.start(batch)
    background.drain()
    assert "1 succeeded, 1 failed" in owner.notices.get(kind="batch", path=f"/batches/{batch.pk}/").text
    trigger = made(api(owner), flow="look_up", arguments={"ticket_id": 1001}, cron="0 9 * * *")
    helpdesk.before = lambda request: Response({}, 503, {"Retry-After": "0"})
    run, told = tick(trigger), []
    for _ in range(3):
        wake(run)
        watch.report_held_up()
        told.append(owner.notices.filter(kind="held_up").count())
    assert told == [0, 0, 1]


def test_users_pick_only_among_what_the_operator_allows(owner, configure, api):
    allowed = ["jsons://*.example.com", "json://127.0.0.1:9", "tgram://*"]
    configure(notices={"allowed": allowed, "channels": {"mail": "mailto://127.0.0.1?from=c@example.com&to={email}"}})
    for url in [
        "json://a.example.com/x",
        "jsons://example.org/a.example.com",
        "jsons://a.example.com@example.org/",
        "jsons://example.org:1.example.com/",
        "jsons://example.org\\@a.example.com/",
        "jsons://a.example.com/x?redirect=yes",
        "json://127.0.0.1:90/",
        "json://127.0.0.1:9/, json://127.0.0.1:90/",
    ]:
        with pytest.raises(Refused):
            add_channel(owner, url=url)
    client = api(owner)
    for body in [
        {"url": "jsons://a.example.com/secret-path"},
        {"url": "tgram://123456789:secretabc/1"},
        {"name": "mail"},
    ]:
        assert client.post("/api/v1/channels/", body).status_code == 201
    assert client.post("/api/v1/channels/", {"name": "sms"}).status_code == 400
    assert "secret" not in client.get("/api/v1/channels/").text + str(list(owner.channels.values()))


def test_mail_and_chat_get_plain_text_with_a_link_and_no_credential(owner, configure, serve, settings):
    chat = serve(lambda request: {})
    with mail_server() as (url, mails):
        configure(notices={"channels": {"mail": url, "chat": f"{chat.url.replace('http', 'mmost')}/token"}})
        add_channel(owner, "mail"), add_channel(owner, "chat")
        tell(owner, f"{SLY} {Secrets().add('a-token-of-some-service-1')}")
        tell(owner, f"{SLY} a-token-of-some-service-1")
        send_due()
    [mail], [said] = mails, [request.json["text"] for request in chat.requests]
    text = mail.get_content()
    assert (mail.get_content_type(), mail["To"], mail["Bcc"]) == ("text/plain", "owner@example.com", None)
    assert f"{SLY} [secret]" in text and "2 times" in text and f"{settings.CUGA_ADDRESS}/runs/1/" in text
    assert "ana@example.com" in said and not any(
        word in said for word in ("<!c", "@everyone", "<@U1", "*ana@example.com*")
    )
    assert not Sending.objects.exists() and "<script>" not in visit(owner).get("/notices/").text


def test_a_notice_that_cannot_be_sent_is_shown_and_tried_again_and_follows_no_redirect(owner, configure, serve):
    elsewhere = serve(lambda request: {})
    replies = [Response({}, 307, {"Location": elsewhere.url}), {}, {}]
    hook = serve(lambda request: replies.pop(0))
    configure(notices={"allowed": [hook.url.replace("http", "json")]})
    add_channel(owner, url=f"{hook.url.replace('http', 'json')}/secret-path")
    tell(owner, SLY)
    send_due()
    page = visit(owner).get("/notices/").text
    assert "Not sent" in page and "307" in page and "secret-path" not in page and not elsewhere.requests
    Sending.objects.update(due_at=timezone.now())
    send_due()
    assert json.loads(hook.requests[1].body)["message"].startswith(SLY) and not Sending.objects.exists()

    tell(owner)
    assert not Sending.objects.exists()
    Notice.objects.update(sent_at=timezone.now() - timedelta(hours=2))
    tell(owner)
    configure(notices={"allowed": []})
    send_due()
    assert len(hook.requests) == 2 and "may not go" in Sending.objects.get().error
