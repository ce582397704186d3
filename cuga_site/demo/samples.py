"""Things to try: suggested tasks, and the files and guidelines of --sample-memory-data."""

from contextlib import suppress
from pathlib import Path

from django.conf import settings

from agent.errors import Refused
from cuga_site.demo.service import running_demo
from memory.models import Guideline, Namespace

FILES = {
    "cities.txt": "Austin\nBoston\nChicago\nDenver\nMiami\nPortland\nSan Diego\nSeattle\n",
    "company.txt": "Boston\nDallas\nDenver\nHouston\nSan Diego\nSeattle\nTampa\n",
}
FILES_TASK = "Identify the common cities between my cuga_workspace/cities.txt and cuga_workspace/company.txt"
READING_TASKS = ["get top account by revenue", "How many accounts are in Texas?", "List the contacts of account 7"]
TASKS = {
    "demo": READING_TASKS,
    "demo_crm": [
        *READING_TASKS[:2],
        "What is the total value of won opportunities?",
        "Set the status of lead 12 to qualified",
    ],
}
GUIDELINES = [  # content, trigger, tool
    (
        "Read each file with workspace_read_file(path).splitlines(), and keep the lines that are in both lists.",
        "find what two text files in the workspace have in common, such as cities or names",
        "workspace_read_file",
    ),
    (
        'Accounts spell their state in full, such as "Ohio", and never as a two-letter code.',
        "count or list the accounts in a state",
        "crm_list_accounts",
    ),
    (
        'An opportunity is still open unless its stage is "won" or "lost".',
        "count or add up the open opportunities",
        "crm_list_opportunities",
    ),
]


def suggested_tasks() -> list[str]:
    """For the chat's empty page. There are none without a demo or the sample files."""
    demo = running_demo()
    has_files = all((_workspace() / name).is_file() for name in FILES)
    return [*(TASKS[demo.profile] if demo else []), *([FILES_TASK] if has_files else [])]


def write_sample_files() -> None:
    """A file that exists is left as it is."""
    try:
        for name, text in FILES.items():
            with suppress(FileExistsError), (_workspace() / name).open("x") as file:
                file.write(text)
    except OSError as error:
        raise Refused(f"The sample files cannot be written ({error.strerror}). Make {_workspace()} writable.") from None


def add_sample_guidelines() -> None:
    """Only once, so that an operator's changes last."""
    namespace, new = Namespace.objects.get_or_create(owner=None, name="samples")
    for content, trigger, tool in GUIDELINES if new else ():
        Guideline.objects.create(namespace=namespace, content=content, trigger=trigger, tools=[tool])


def _workspace() -> Path:
    return settings.CUGA_HOME / "cuga_workspace"
