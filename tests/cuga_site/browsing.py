"""The pages without a browser."""

from django.test import Client

from agent import background
from agent.models import Run
from flows.language.parameters import Example
from flows.saving.versions import define_flow

LOOK_UP = "def {}(ticket_id: int):\n    return helpdesk_get_ticket(ticket_id)['title']"


def visit(user):
    """A client that is signed in as the user, or as nobody."""
    client = Client()
    if user:
        client.force_login(user)
    return client


def post(client, address, **data):
    response = client.post(address, data)
    background.drain()
    return response


def chat(client, task):
    """Begin a conversation, and return its address and its run."""
    address = post(client, "/chat/begin/", task=task).json()["go"]
    return address, Run.objects.get(conversation=address.split("/")[2])


def look_up_flow(owner, name="look_up", wording="look up ticket {}", **options):
    today = owner.date_joined.date()
    examples = [Example(wording.format(id), {"ticket_id": id}, today) for id in (1001, 1002)]
    return define_flow(owner, name, LOOK_UP.format(name), examples, **options)
