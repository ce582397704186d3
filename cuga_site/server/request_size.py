"""Refuse an oversized request as it arrives. Daphne stores a whole body before the application sees any of it."""

import json
from typing import Any

from daphne.http_protocol import WebRequest
from twisted.internet import reactor

from agent.config import config

FORM_BYTES = 2**20  # what a form may hold beside its files
PARTING_SECONDS = 5  # a client that is cut off while it sends never reads why


class BoundedRequest(WebRequest):
    received, refused = 0, False

    def gotLength(self, length: int | None) -> None:
        self._check(length or 0)
        super().gotLength(0 if self.refused else length)

    def handleContentChunk(self, data: bytes) -> None:
        self.received += len(data)
        self._check(self.received)
        if not self.refused:
            super().handleContentChunk(data)

    def requestReceived(self, *line: bytes) -> None:
        if not self.refused:
            super().requestReceived(*line)

    def _check(self, size: int) -> None:
        limits = config().limits
        if (self.getHeader(b"content-type") or b"").lower().startswith(b"multipart/form-data"):
            if size > limits.upload_mb * 2**20 + FORM_BYTES:
                self._refuse(f"The upload is larger than {limits.upload_mb} MB. Split it, or raise limits.upload_mb.")
        elif size > limits.request_mb * 2**20:
            self._refuse(f"The request is larger than {limits.request_mb} MB (limits.request_mb).")

    def _refuse(self, detail: str) -> None:
        if self.refused:
            return
        self.refused, body, connection = True, json.dumps({"detail": detail}), self.channel.transport
        self.requestHeaders.removeHeader(b"expect")
        self.channel.dataReceived = lambda data: None
        head = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close"
        connection.write(f"HTTP/1.1 413 Content Too Large\r\n{head}\r\n\r\n{body}".encode())
        connection.loseWriteConnection()
        clock: Any = reactor
        clock.callLater(PARTING_SECONDS, connection.abortConnection)
