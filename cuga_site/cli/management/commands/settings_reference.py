import json
from collections.abc import Iterator
from typing import Any, get_args

from django.core.management.base import BaseCommand
from pydantic.fields import FieldInfo

from agent.config import Config

INTRODUCTION = """\
# Settings

<!-- Written by `make docs` from agent/config.py. -->

Settings are read at start from `settings.toml` in the home. `CUGA_<SECTION>__<KEY>` overrides one, as in
`CUGA_LIMITS__TURNS=4`. A wrong value or an unknown key stops the start, and is named with the nearest right one. Keys
that only IBM's CUGA knows get one warning and are ignored.

| Variable | Meaning |
|---|---|
| `CUGA_HOME` | The home, by default the current folder |
| `OPENAI_API_KEY`, `OPENAI_BASE_URL`, `MODEL_NAME` | The [model](models.md). Without the first two, the local one |
| `DATABASE_URL` | PostgreSQL with pgvector, in place of SQLite |
| `REDIS_URL` | Redis or Valkey, to [share the work](deployment.md) among processes |
| `CUGA_SECRET_KEY` | Signs sessions, and encrypts users' secrets. By default it is made once, and kept in `.cuga/` |"""


class Command(BaseCommand):
    help = "Print docs/settings.md."

    def handle(self, **options: Any) -> None:
        self.stdout.write("\n".join([INTRODUCTION, *_sections()]))


def _sections() -> Iterator[str]:
    for name, section in Config():
        yield f"\n## [{name}]\n\n| Key | Default | Meaning |\n|---|---|---|"
        for key, field in type(section).model_fields.items():
            default = "not set" if field.default is None else f"`{json.dumps(field.default)}`"
            yield f"| `{key}` | {default} | {field.description}{_choices(field)} |"


def _choices(field: FieldInfo) -> str:
    choices = [f"`{choice}`" for choice in get_args(field.annotation) if isinstance(choice, str)]
    return f" One of {', '.join(choices)}." if choices else ""
