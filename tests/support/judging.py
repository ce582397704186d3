"""A scripted judge of the helpdesk's tickets."""

import re

QUESTION = "What is the mood?"
JUDGED = re.compile(r'Data: "Ticket (\d+)')


def judge_by_number(request):
    return "calm" if int(JUDGED.search(request.json["messages"][1]["content"])[1]) % 2 else "angry"


def asked(model):
    """The numbers of the tickets that were put to the model."""
    return sorted(int(found[1]) for prompt in model.prompts if (found := JUDGED.search(prompt)))
