import json
from pathlib import Path

import click
from django.contrib.auth.models import User

from agent.errors import Refused
from cuga_site.cli.preparation import migrate
from cuga_site.cli.terminal import echo
from flows.compatibility.dependents import who_is_affected
from flows.files import changes, mirror
from flows.files.format import as_text, document_of
from flows.models import SavedFlow
from flows.saving.versions import delete_flow

owner_option = click.option("--user", "username", help="The flows' owner.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Only show what would change.")
new_results_option = click.option(
    "--new-results", is_flag=True, help="Accept code whose results differ from the recorded ones."
)


@click.group()
def flows() -> None:
    """List, move and delete saved flows, and take in files that were edited by hand."""
    migrate()


@flows.command("list")
@owner_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_flows(username: str | None, as_json: bool) -> None:
    """List the flows of all users."""
    rows = [
        {
            "name": flow.name,
            "owner": flow.owner.username,
            "version": flow.version.number,
            "status": flow.status,
            "replays": flow.replays,
            "file": mirror.state_of(mirror.file_of(flow)).value,
            "pattern": flow.version.patterns[0],
        }
        for flow in _flows(username)
    ]
    if as_json or not rows:
        return echo(json.dumps(rows, indent=2) if as_json else "There is no saved flow.")
    table = [
        [name.upper() for name in rows[0]],
        *([" ".join(str(cell).split()) for cell in row.values()] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table))


@flows.command()
@click.argument("name")
@owner_option
def show(name: str, username: str | None) -> None:
    """Show a flow's patterns, plan, code and checks."""
    flow = _flow(name, username)
    version = flow.version
    echo(f"{flow.name} of {flow.owner}, {version}, {flow.status}\n{flow.description}".strip())
    for title, lines in {"Patterns": version.patterns, "Plan": version.plan, "Checks": version.checks}.items():
        echo("\n  ".join([f"\n{title}", *lines]))
    echo(f"\n{version.code}".rstrip())


@flows.command()
@click.argument("names", nargs=-1)
@owner_option
@click.option("--to", "folder", type=click.Path(file_okay=False, path_type=Path), help="The folder to write to.")
def export(names: tuple[str, ...], username: str | None, folder: Path | None) -> None:
    """Print one flow's file, or write the named flows (by default all) and those that they call to a folder."""
    chosen = [_flow(name, username) for name in names] or _flows(username)
    if folder is None:
        if len(names) != 1:
            raise click.UsageError("Name one flow to print, or give a folder with --to.")
        return click.echo(as_text(document_of(chosen[0])).encode(), nl=False)
    if folder.resolve() == mirror.folder():
        raise click.UsageError("That folder mirrors the database by itself. See `cuga flows sync --restore`.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in (files := mirror.exported(chosen)).items():
            (folder / name).write_bytes(text.encode())
    except OSError as error:
        raise click.ClickException(f"{folder} cannot be written to: {error.strerror}.") from None
    return echo(f"Wrote {len(files)} to {folder}: {', '.join(files)}")


@flows.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@owner_option
@yes_option
@dry_run_option
@new_results_option
def import_flows(paths: tuple[Path, ...], username: str | None, yes: bool, dry_run: bool, new_results: bool) -> None:
    """Verify and store flow files, or the files in folders. A flow that exists gets a new version."""
    files = [file for path in paths for file in (changes.json_files(path) if path.is_dir() else [path])]
    if not files:
        raise click.ClickException("There is no .json file there.")
    _take_in(changes.changes_from(dict.fromkeys(files), _user(username)), yes, dry_run, new_results)


@flows.command()
@click.argument("name")
@owner_option
@yes_option
def delete(name: str, username: str | None, yes: bool) -> None:
    """Delete a flow with its versions, examples and file."""
    flow = _flow(name, username)
    if not yes:
        click.confirm(f"Delete {flow.name} of {flow.owner}, with its versions and examples?", abort=True)
    if affected := who_is_affected(delete_flow(flow), flow.owner_id):
        click.echo(affected)
    echo(f"Deleted {name}.")


@flows.command()
@click.option("--user", "username", help="The owner of new files, in place of the one that they name.")
@yes_option
@dry_run_option
@new_results_option
@click.option("--restore", is_flag=True, help="Undo the hand edits: write those files again from the database.")
def sync(username: str | None, yes: bool, dry_run: bool, new_results: bool, restore: bool) -> None:
    """Take in what was added, edited or deleted by hand in cuga_workspace/saved_flows/."""
    if not restore:
        return _take_in(changes.hand_edits(_user(username)), yes, dry_run, new_results)
    touched = [flow for flow in _flows(None) if mirror.state_of(mirror.file_of(flow)) != mirror.State.SAME]
    for flow in touched:
        echo(f"restore {flow.name}, whose file is {mirror.state_of(mirror.file_of(flow))}")
    if _agreed(len(touched), yes, dry_run):
        for flow in touched:
            mirror.write(flow.pk, over_hand_edit=True)
    return None


def _take_in(found: list[changes.Change], yes: bool, dry_run: bool, new_results: bool) -> None:
    for change in found:
        echo(str(change))
    possible = [change for change in found if not change.problem]
    failures = len(found) - len(possible)
    if (possible or not found) and _agreed(len(possible), yes, dry_run):
        for change in possible:
            try:
                changes.apply(change, new_results)
                echo(f"done    {change.path.name}")
            except Refused as error:
                echo(f"failed  {change.path.name}: {error}")
                failures += 1
    if failures:
        raise click.ClickException(f"{failures} of {len(found)} could not be taken in.")


def _agreed(count: int, yes: bool, dry_run: bool) -> bool:
    if not count:
        echo("Nothing to change.")
    return bool(count) and not dry_run and (yes or click.confirm("Go ahead?", abort=True))


def _user(username: str | None) -> User | None:
    user = User.objects.filter(username=username).first()
    if username is not None and user is None:
        raise click.ClickException(f"There is no user {username!r}. `cuga token --user NAME` makes one.")
    return user


def _flows(username: str | None, **filters: str) -> list[SavedFlow]:
    found = SavedFlow.objects.filter(**filters).select_related("current", "owner", "file")
    return list(found.filter(owner=user) if (user := _user(username)) else found)


def _flow(name: str, username: str | None) -> SavedFlow:
    found = _flows(username, name=name)
    if not found:
        raise click.ClickException(f"There is no flow {name!r}. See `cuga flows list`.")
    if len(found) > 1:
        owners = ", ".join(flow.owner.username for flow in found)
        raise click.ClickException(f"Several users have a flow {name}: {owners}. Name one with --user.")
    return found[0]
