"""Import and export guidelines and trajectories, as JSON Lines. An import is whole or nothing, and may be repeated."""

import json
from collections import Counter
from collections.abc import Iterator

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agent.errors import Refused
from agent.text_files import decode_text
from agent.values import Json, canonical, digest, to_json
from memory import trajectories
from memory.models import Guideline, Namespace, Outcome, Trajectory
from memory.models.guidelines import fingerprint
from memory.recall import indexing

MAX_MB = 200
TEXTS = ("content", "trigger", "rationale", "category", "stage", "status", "subject")
FIELDS = (*TEXTS, "tools", "pinned", "learned", "support", "metadata")


def import_file(data: bytes, namespace: Namespace) -> str:
    """Says what was imported."""
    if len(data) > MAX_MB * 2**20:
        raise Refused(f"The file is larger than {MAX_MB} MB. Split it.")
    added = Counter[str]()
    with transaction.atomic():
        for place, record in _records(data):
            try:
                added[_import(record, namespace)] += 1
            except (Refused, ValueError, RecursionError) as error:
                raise Refused(f"Nothing was imported. {place}: {error}") from None
    indexing.index_soon(indexing.unindexed().filter(namespace=namespace).only("pk")[: indexing.BATCH])
    new = f"New guidelines: {added['guideline']:,}. New trajectories: {added['trajectory']:,}."
    return f"{new} Known already: {added['known']:,}."


def exported(rows: QuerySet[Guideline] | QuerySet[Trajectory]) -> Iterator[str]:
    """A page at a time and with no open cursor, since a download's parts may be read by different threads."""
    keys = list(rows.order_by("created_at", "pk").values_list("pk", flat=True))
    for start in range(0, len(keys), 100):
        page = rows.model.objects.filter(pk__in=keys[start : start + 100]).order_by("created_at", "pk")
        yield "".join(json.dumps(_record_of(row)) + "\n" for row in page)


def _record_of(row: Guideline | Trajectory) -> Json:
    if isinstance(row, Guideline):
        return {name: getattr(row, name) for name in FIELDS}
    own = {} if row.digest else {"task": row.task, "outcome": row.outcome}  # an imported one goes out as it came
    return {**row.metadata, **own, **({"rating": row.rating} if row.rating else {}), "messages": row.messages}


def _records(data: bytes) -> list[tuple[str, Json]]:
    try:
        text = decode_text(data)
    except ValueError as error:
        raise Refused(f"The file cannot be read: {error}.") from None
    if not text.strip():
        raise Refused("The file is empty.")
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        return [_parsed(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    several = isinstance(whole, list) and not (whole and isinstance(whole[0], dict) and "role" in whole[0])
    return [(f"Record {number}", record) for number, record in enumerate(whole if several else [whole], 1)]


def _parsed(number: int, line: str) -> tuple[str, Json]:
    try:
        return f"Line {number}", json.loads(line)
    except (ValueError, RecursionError) as error:
        raise Refused(f"Nothing was imported. Line {number} is not JSON: {getattr(error, 'msg', error)}.") from None


def _import(record: Json, namespace: Namespace) -> str:
    record = {"messages": record} if isinstance(record, list) else record
    if isinstance(record, dict) and "messages" in record:
        return _import_trajectory(record, namespace)
    if isinstance(record, dict) and "content" in record:
        return _import_guideline(to_json(record), namespace)
    raise Refused("A record needs `content`, for a guideline, or `messages`, for a trajectory.")


def _import_guideline(record: dict[str, Json], namespace: Namespace) -> str:
    given = {name: record[name] for name in FIELDS if record.get(name) is not None}
    if wrong := [name for name in TEXTS if not isinstance(given.get(name, ""), str)]:
        raise Refused(f"`{wrong[0]}` should be a text.")
    guideline = Guideline(namespace=namespace, **given | {"content": given.get("content", "").strip()})
    try:
        guideline.clean_fields(exclude=["namespace", "fingerprint"])
        guideline.clean()
    except ValidationError as error:
        raise Refused(" ".join(f"`{name}`: {said[0]}" for name, said in error.message_dict.items())) from None
    if namespace.guidelines.filter(fingerprint=fingerprint(guideline.content), stage=guideline.stage).exists():
        return "known"
    guideline.save()
    return "guideline"


def _import_trajectory(record: dict[str, Json], namespace: Namespace) -> str:
    if namespace.trajectories.filter(digest=(key := digest(canonical(record)))).exists():
        return "known"
    to_json(record)  # refuses what is nested too deeply to be shown
    trajectories.begin(
        namespace,
        record["task"] if isinstance(record.get("task"), str) else "",
        trajectories.checked_messages(record["messages"]),
        metadata=json.loads(json.dumps({k: v for k, v in record.items() if k != "messages"}, allow_nan=False)),
        digest=key,
        outcome=_outcome(record),
        rating=record["rating"] if record.get("rating") in Trajectory.Rating.values else "",
        state=Trajectory.State.QUEUED,
        due_at=timezone.now(),
    )
    return "trajectory"


def _outcome(record: dict[str, Json]) -> str:
    if record.get("outcome") in Outcome.values:
        return record["outcome"]
    success = record.get("success", record.get("reward"))
    return Outcome.UNKNOWN if success not in (0, 1) else Outcome.SUCCEEDED if success else Outcome.FAILED
