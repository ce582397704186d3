"""The service that is written to. It knows what really happened, and sets a fault off at the planned point."""

import threading
import time
from collections import Counter

from benchmarks.faults.plan import AFTER_WRITE, BEFORE_WRITE, REFUSE, TIME_OUT, Fault
from tests.support.helpdesk import Helpdesk
from tests.support.loopback import HANG_UP, Request, Response

LATENCY = 0.01


class Tripwire:
    def __init__(self, fault: Fault, tag: str) -> None:
        self.fault, self.tag, self.left = fault, tag, fault.passes
        self.tripped, self.released, self._lock = threading.Event(), threading.Event(), threading.Lock()
        self.text = ""

    def passing(self, point: str, text: str) -> bool:
        """Whether the caller was held here while the fault struck."""
        with self._lock:
            if point != self.fault.point or self.tag not in text or self.tripped.is_set():
                return False
            self.left -= 1
            if self.left >= 0:
                return False
            self.text = text
            self.tripped.set()
        return not self.fault.delay and self.released.wait()


class Service(Helpdesk):
    """Each write is a comment with a text of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.wire: Tripwire | None = None
        self.unanswered: set[str] = set()  # writes that got no reply from a service that was up
        self.undecided: list[str] = []  # writes that have arrived, and may yet be made
        self.before, self.after = self._before, self._after

    @property
    def made(self) -> Counter[str]:
        return Counter(body["text"] for _, body in list(self.writes))

    def _before(self, request: Request) -> object:
        if request.method == "GET":
            return None
        if not request.body:  # its sender was killed after the headers
            return HANG_UP
        self.undecided.append(text := request.json["text"])
        time.sleep(LATENCY)
        held = (wire := self.wire) and wire.passing(BEFORE_WRITE, text)
        if held and wire.fault.kind == REFUSE:
            self.undecided.remove(text)
            return Response({"detail": "Too many requests"}, 429)
        if held and wire.fault.lose_write:
            self.unanswered.add(text)
            self.undecided.remove(text)
            return HANG_UP
        return None

    def _after(self, request: Request) -> object:
        if request.method == "GET":
            return None
        self.undecided.remove(text := request.json["text"])
        if (wire := self.wire) and wire.passing(AFTER_WRITE, text) and wire.fault.kind == TIME_OUT:
            self.unanswered.add(text)
            return HANG_UP
        return None
