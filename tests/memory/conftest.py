import pytest
from django.utils import timezone

from agent import background
from agent.llm import embeddings
from memory import guidelines, namespaces, tasks
from memory.learning.tip import Tip
from memory.models import Trajectory


@pytest.fixture(autouse=True)
def embedding_model(configure):
    embeddings.preload().result()
    configure(memory={"recall_seconds": 20})  # a busy machine is not a slow backend


@pytest.fixture
def teach(owner):
    """teach(content, trigger) adds a guideline as the owner would."""

    def add(content, trigger="", namespace=None, **fields):
        return guidelines.add(Tip(content, trigger, **fields), namespace or namespaces.personal(owner))[0]

    return add


@pytest.fixture
def catch_up():
    """catch_up() does now what the chores would do in a few seconds."""

    def work():
        Trajectory.objects.filter(state="queued").update(due_at=timezone.now())
        for job in (tasks.learn, tasks.index, tasks.erase):
            job()
        background.drain()

    return work
