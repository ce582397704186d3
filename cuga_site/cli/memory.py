from collections.abc import Callable
from typing import BinaryIO

import click

from agent.config import config
from agent.llm import embeddings
from agent.runs.assignment import checked_task
from cuga_site.cli.preparation import migrate, user_named, user_option
from memory import import_export, namespaces
from memory.backends.choice import backend
from memory.backends.nearest import ensure_index
from memory.models import Guideline, Namespace
from memory.recall import indexing
from memory.recall.search import relevant


def namespace_options(command: Callable[..., None]) -> Callable[..., None]:
    shared = click.option("--shared", is_flag=True, help="The namespace is a shared one.")
    name = click.option("--namespace", "name", default=namespaces.PERSONAL, show_default=True)
    return user_option(name(shared(command)))


@click.group()
def memory() -> None:
    """Import, export, search and reindex guidelines and trajectories."""
    migrate()


@memory.command("import")
@click.argument("file", type=click.File("rb"))
@namespace_options
def import_(file: BinaryIO, username: str, name: str, shared: bool) -> None:
    """Import guidelines or trajectories from JSON or JSON Lines. A running server learns from the trajectories."""
    namespace = namespaces.shared(name) if shared else namespaces.named(user_named(username), name, create=True)
    click.echo(import_export.import_file(file.read(import_export.MAX_MB * 2**20 + 1), namespace))


@memory.command()
@click.argument("kind", type=click.Choice(["guidelines", "trajectories"]))
@namespace_options
def export(kind: str, username: str, name: str, shared: bool) -> None:
    """Print a namespace's guidelines or trajectories as JSON Lines."""
    if shared and not Namespace.objects.filter(owner=None, name=name).exists():
        raise click.ClickException(f"There is no shared namespace named {name!r}.")
    namespace = namespaces.shared(name) if shared else namespaces.named(user_named(username), name)
    for lines in import_export.exported(getattr(namespace, kind).all()):
        click.echo(lines, nl=False)


@memory.command()
@click.argument("task")
@user_option
def search(task: str, username: str) -> None:
    """Show the guidelines that fit a task, with their scores."""
    _load_embeddings()
    indexing.index_soon(indexing.unindexed().only("pk")[: indexing.BATCH])
    hits = backend().search(checked_task(task), namespaces.recalled_for(user_named(username)), config().evolve.timeout)
    for hit in relevant(hits, task):
        click.echo(f"{hit.score:.2f}  {''.join(filter(str.isprintable, ' '.join(hit.content.split())))}")
    if warning := indexing.staleness():
        click.echo(warning, err=True)


@memory.command()
@click.option(
    "--all", "everything", is_flag=True, help="Also those that are up to date, as after losing Milvus's data."
)
def reindex(everything: bool) -> None:
    """Embed the guidelines again, after a change of model.embeddings or features.memory_provider."""
    ensure_index(_load_embeddings())
    count = indexing.index(Guideline.objects.all() if everything else indexing.stale() | indexing.unindexed())
    click.echo(f"Guidelines embedded with {embeddings.model_name()}: {count:,}.")


def _load_embeddings() -> int:
    """The length of the model's vectors."""
    try:
        return len(embeddings.embed([""])[0])
    except embeddings.EmbeddingsUnavailable as error:
        raise click.ClickException(f"Check model.embeddings: {error}") from None
