"""The user: sends work over REST, and answers each question by looking in the service."""

import contextlib
from collections.abc import Callable
from typing import Any

import httpx2

from benchmarks.faults.plan import MODEL, ROWS, TICKETS, WRITES_A_FLOW
from benchmarks.faults.service import Service
from tests.support.cluster import Cluster
from tests.support.product import eventually
from tests.support.scripted_model import ScriptedModel, block

FLOW = f"""def annotate(ticket_id: int, text: str) -> int:
    for part in range({WRITES_A_FLOW}):
        helpdesk_get_ticket(ticket_id=ticket_id)
        helpdesk_add_comment(ticket_id=ticket_id, text=f"{{text}}.{{part}}")
    return ticket_id
"""
PROGRAM = "helpdesk_add_comment(ticket_id={}, text={!r})\nresult = {!r}"
ENDED = ("succeeded", "failed", "cancelled")


class Person:
    def __init__(self, cluster: Cluster, service: Service, model: ScriptedModel) -> None:
        self.service, self.model = service, model
        self.client, self.urls = cluster.webs[0].api(), [web.url for web in cluster.webs]
        self.runs: dict[str, list[str]] = {}  # what was accepted, and the writes that it has to make
        self.batches: dict[str, list[str]] = {}
        self.saves: list[str] = []
        self.asked: list[str] = []  # the writes whose outcome was put to this person
        examples = [
            {"task": f'annotate ticket {ticket} with "{text}"', "arguments": {"ticket_id": ticket, "text": text}}
            for ticket, text in [(1001, "one"), (1002, "two")]
        ]
        self.call("POST", "flows/", json={"name": "annotate", "code": FLOW, "examples": examples})

    def prepare(self, work: str, tag: str) -> Callable[[], None]:
        """Do what comes before a piece of work, and return the request that starts it."""
        return {"flow": self._flow, "batch": self._batch, "agent": self._agent, "save": self._save}[work](tag)

    def attend(self) -> list[str]:
        """Answer what is asked. Returns the runs and batches that have not ended."""
        try:
            batches = [each["id"] for each in self._newest("batches/") if each["status"] in ("running", "paused")]
            runs = [run for run in self._newest("runs/") if run["status"] not in ENDED]
            for run in runs:
                if run["status"] == "waiting":
                    self._answer(run["id"], run["question"])
        except httpx2.HTTPError as error:
            return [str(error)]
        return batches + [run["id"] for run in runs]

    def _flow(self, tag: str) -> Callable[[], None]:
        body = {"arguments": {"ticket_id": 1003, "text": tag}, "approve_writes": True}
        body |= {"wait": 0.01} if len(self.runs) % 2 else {}  # such a run begins in memory
        return lambda: self._start("flows/annotate/run/", body, parts_of(tag))

    def _batch(self, tag: str) -> Callable[[], None]:
        texts = [f"{tag}-{row}" for row in range(ROWS)]
        table = "ticket_id,text\n" + "".join(f"{1004 + row % TICKETS},{text}\n" for row, text in enumerate(texts))
        batch = self.call("POST", "batches/", data={"flow": "annotate"}, files={"file": ("rows.csv", table.encode())})

        def start() -> None:
            self.call("POST", f"batches/{batch['id']}/start/")
            self.batches[batch["id"]] = [part for text in texts for part in parts_of(text)]

        return start

    def _agent(self, tag: str) -> Callable[[], None]:
        body = {"task": self._scripted(tag, 1005, tag), "approve_writes": True}
        return lambda: self._start("runs/", body, [tag])

    def _save(self, tag: str) -> Callable[[], None]:
        body = {"task": self._scripted(tag, 1005, tag), "approve_writes": True}
        source = self._start("runs/", body, [tag])
        eventually(lambda: not self.attend(), 120)
        body = {"examples": [self._scripted(tag, 1006, f"{tag}-dry")]}
        return lambda: self.saves.append(self._start(f"runs/{source}/save/", body, []))

    def _scripted(self, tag: str, ticket: int, text: str) -> str:
        """A task that no saved flow does yet."""
        verb = "".join(chr(ord("a") + int(digit)) for digit in tag if digit.isdigit())
        task = f'stamp{verb} ticket {ticket} saying "{text}"'

        def reply(_: object) -> str:
            if wire := self.service.wire:
                wire.passing(MODEL, text)
            return block(PROGRAM.format(ticket, text, f"done {int(verb, 36)}"))

        self.model.says(task, reply)
        return task

    def _start(self, path: str, body: dict[str, Any], writes: list[str]) -> str:
        run_id = self.call("POST", path, json=body)["id"]
        self.runs[run_id] = writes
        return run_id

    def _answer(self, run_id: str, question: dict[str, Any]) -> None:
        answer: dict[str, Any] = {"approve": False}  # to an offered flow, and to extending one
        if question["kind"] == "unknown_outcome":
            text = question["calls"][0]["arguments"]["text"]
            if text in self.service.undecided:
                return
            self.asked.append(text)
            answer = {"text": "done" if self.service.made[text] else "retry"}
        self.call("POST", f"runs/{run_id}/answer/", json={**answer, "question": question["number"]})

    def _newest(self, path: str) -> list[dict[str, Any]]:
        return self.call("GET", path, params={"page_size": 25})["results"]

    def call(self, method: str, path: str, **options: Any) -> Any:
        """Each web process in turn, as behind a load balancer."""
        self.urls.append(self.urls.pop(0))
        reply = self.client.request(method, f"{self.urls[0]}/api/v1/{path}", **options)
        with contextlib.closing(reply):
            if reply.is_error:
                raise httpx2.HTTPError(f"{method} {path}: {reply.status_code} {reply.text[:300]}")
            return reply.json()


def parts_of(text: str) -> list[str]:
    return [f"{text}.{part}" for part in range(WRITES_A_FLOW)]
