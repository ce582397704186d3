"""Run the product inside a benchmark's own process, in a home that the benchmark chooses."""

import os
import tempfile
from contextlib import ExitStack, contextmanager

import django


@contextmanager
def product(home=None, model=True):
    """With the configured model, or else the local one. DATABASE_URL, if set, must name a database to throw away."""
    with ExitStack() as stack:
        if home:
            home.mkdir(parents=True, exist_ok=True)
        os.environ.pop("REDIS_URL", None)
        os.environ["CUGA_HOME"] = str(home or stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["DJANGO_SETTINGS_MODULE"] = "cuga_site.settings"
        django.setup()
        from django.conf import settings

        from agent.llm import embeddings
        from agent.llm.endpoint import uses_local_model
        from agent.llm.local.supervisor import serving_local_model
        from cuga_site.cli.preparation import migrate

        migrate()
        embeddings.preload().result()
        if model:
            if uses_local_model():
                stack.enter_context(serving_local_model())
            print("Model:", settings.CUGA.model.local if uses_local_model() else os.environ.get("MODEL_NAME"))
        yield settings


def configure(settings, **sections):
    current = settings.CUGA.model_dump()
    settings.CUGA = type(settings.CUGA).model_validate(
        {name: current[name] | sections.get(name, {}) for name in current}
    )
