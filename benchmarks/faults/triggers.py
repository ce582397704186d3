"""The clock and a sender of webhooks, and what their triggers have to have done in the end."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any

import httpx2

from benchmarks.faults.person import Person, parts_of

Query = Callable[[str], list[tuple[Any, ...]]]
BEAT = "def beat(since: str):\n    return helpdesk_add_comment(ticket_id=1007, text=f'beat since {since}')['id']"


class Triggers:
    def __init__(self, person: Person, query: Query) -> None:
        self.person, self.query = person, query
        self.fired: list[str] = []  # the tag of each tick and delivery
        self._unanswered: list[str] = []  # deliveries that the sender will send again
        self._address = ""

    def set_up(self) -> None:
        """One webhook for all deliveries, and a schedule that writes each minute by the real clock."""
        times = ["2030-01-01T08:00:00Z", "2030-02-03T09:30:00Z"]
        examples = [{"task": f'beat since "{time}"', "arguments": {"since": time}} for time in times]
        self.person.call("POST", "flows/", json={"name": "beat", "code": BEAT, "examples": examples})
        self._beat = self._add("beat", cron="* * * * *", last_success="since")["id"]
        hook = self._add("annotate", webhook=True, arguments={"ticket_id": 1003}, from_payload={"text": "tag"})
        self._address = httpx2.URL(hook["url"]).path

    def prepare(self, work: str, tag: str) -> Callable[[], None]:
        if work == "webhook":
            return lambda: self._fire(tag, self._deliver, twice=True)
        trigger = self._add("annotate", cron="0 0 1 1 *", arguments={"ticket_id": 1004, "text": tag})
        # Its one time is brought forward, since nobody wants to wait for it.
        bring_forward = f"UPDATE triggers_trigger SET next_at = created_at WHERE {_is('id', trigger['id'])} RETURNING 1"
        return lambda: self._fire(tag, lambda _: self.query(bring_forward))

    def attend(self) -> list[str]:
        """Send again what is due. Returns the ticks and deliveries whose writes have not all been made."""
        for tag in list(self._unanswered):
            self._deliver(tag)
        made = self.person.service.made
        return self._unanswered + [tag for tag in self.fired if not all(made[text] for text in parts_of(tag))]

    def stop(self) -> None:
        if self._address:
            self.person.call("POST", f"triggers/{self._beat}/pause/")

    def violations(self) -> Iterator[str]:
        runs = [task for (task,) in self.query("SELECT task FROM agent_run WHERE queue = 'trigger'")]
        for tag in self.fired:
            if (count := sum(repr(tag) in task for task in runs)) != 1:
                yield f"{'repeated' if count else 'lost'}: {tag} has had {count} runs"
        paused = self.query("SELECT paused FROM triggers_trigger WHERE paused NOT IN ('', 'It was paused by hand.')")
        yield from (f"paused: {reason}" for (reason,) in paused)
        for (due, began, ended), (next_due, next_began, _) in pairwise(self.beats()):
            if next_began < ended:
                yield f"overlapping: the run for {next_due} began before the one for {due} had ended"
            if not due < next_due <= began + timedelta(minutes=1):
                yield f"lost: the schedule went from {due} to {next_due}"

    def beats(self) -> list[list[datetime]]:
        """When each was due, began and ended."""
        joined = "triggers_event e JOIN agent_run r ON r.id = e.run_id JOIN triggers_trigger t ON t.id = e.trigger_id"
        rows = self.query(
            f"SELECT e.key, r.created_at, r.ended_at FROM {joined} WHERE t.flow_name = 'beat' ORDER BY e.id"
        )
        times = [[datetime.fromisoformat(str(time)) for time in row] for row in rows if row[2]]
        return [[time.replace(tzinfo=time.tzinfo or UTC) for time in row] for row in times]

    def _add(self, flow: str, **body: Any) -> dict[str, Any]:
        return self.person.call("POST", "triggers/", json={"flow": flow, "approve_writes": True, **body})

    def _fire(self, tag: str, send: Callable[[str], object], twice: bool = False) -> None:
        self.fired.append(tag)
        send(tag)
        self._unanswered += [tag] * twice  # whatever the answer was, as if it had been lost on its way

    def _deliver(self, tag: str) -> None:
        urls = self.person.urls
        urls.append(urls.pop(0))
        with suppress(httpx2.HTTPError):
            reply = httpx2.post(urls[0] + self._address, json={"tag": tag}, headers={"webhook-id": tag}, timeout=60)
            if reply.is_success and tag in self._unanswered:
                self._unanswered.remove(tag)


def _is(column: str, uuid: str) -> str:
    """SQLite keeps a UUID without its dashes."""
    return f"replace(CAST({column} AS text), '-', '') = '{uuid.replace('-', '')}'"
