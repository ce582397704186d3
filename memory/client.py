"""A Python client for memory's REST routes. It needs neither Django nor a home."""

from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import quote

import httpx2

Record = dict[str, Any]


class MemoryClientError(Exception):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status  # None if no answer came


class MemoryClient:
    """Keyword arguments are the fields of the REST route of the same purpose."""

    def __init__(self, url: str, token: str, timeout: float = 30) -> None:
        headers = {"Authorization": f"Bearer {token.strip()}"}
        self._http = httpx2.Client(base_url=f"{url.rstrip('/')}/api/v1/", headers=headers, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def search(self, task: str, **options: Any) -> list[Record]:
        return self._send("POST", "guidelines/search/", {"task": task, **options})["results"]

    def guidelines(self, **filters: str) -> Iterator[Record]:
        return self._pages("guidelines/", filters)

    def guideline(self, guideline_id: int) -> Record:
        return self._send("GET", f"guidelines/{guideline_id:d}/")

    def add_guideline(self, content: str, **fields: Any) -> Record:
        return self._send("POST", "guidelines/", {"content": content, **fields})

    def update_guideline(self, guideline_id: int, **changes: Any) -> Record:
        return self._send("PATCH", f"guidelines/{guideline_id:d}/", changes)

    def delete_guideline(self, guideline_id: int) -> None:
        self._send("DELETE", f"guidelines/{guideline_id:d}/")

    def namespaces(self) -> Iterator[Record]:
        return self._pages("namespaces/", {})

    def create_namespace(self, name: str, **fields: Any) -> Record:
        return self._send("POST", "namespaces/", {"name": name, **fields})

    def update_namespace(self, name: str, description: str) -> Record:
        return self._send("PATCH", _path("namespaces", name), {"description": description})

    def delete_namespace(self, name: str) -> None:
        self._send("DELETE", _path("namespaces", name))

    def start_run(self, task: str, **fields: Any) -> Record:
        return self._send("POST", "trajectories/", {"task": task, **fields})

    def add_step(self, run_id: str, *messages: Record) -> Record:
        return self._send("POST", _path("trajectories", run_id) + "steps/", {"messages": messages})

    def end_run(self, run_id: str, outcome: str = "unknown") -> Record:
        return self._send("POST", _path("trajectories", run_id) + "end/", {"outcome": outcome})

    def rate_run(self, run_id: str, rating: str) -> Record:
        return self._send("POST", _path("trajectories", run_id) + "rate/", {"rating": rating})

    def run(self, run_id: str) -> Record:
        return self._send("GET", _path("trajectories", run_id))

    def _pages(self, path: str, filters: Record) -> Iterator[Record]:
        number, more = 1, True
        while more:
            page = self._send("GET", path, params={**filters, "page": number, "page_size": 200})
            yield from page["results"]
            number, more = number + 1, bool(page["next"])

    def _send(self, method: str, path: str, body: Record | None = None, params: Record | None = None) -> Record:
        try:
            response = self._http.request(method, path, json=body, params=params)
        except httpx2.HTTPError as error:
            raise MemoryClientError(f"Memory at {self._http.base_url} did not answer: {error}") from error
        status = response.status_code
        try:
            reply = {} if status == 204 else response.json()
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise MemoryClientError(
                f"{response.url} answered {status}, and not as memory does. Check the address.", status
            )
        if not response.is_success:
            raise MemoryClientError(str(reply.get("detail", reply)), status)
        return reply


def _path(kind: str, key: str) -> str:
    return f"{kind}/{quote(key, safe='')}/"
