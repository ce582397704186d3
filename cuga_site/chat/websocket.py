"""The chat's websocket. It only reports: what a person does is posted, and a wake-up makes it read the database."""

import asyncio
import contextlib
import io
import json
import logging
import time
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import URLRouter
from django.core.handlers.asgi import ASGIRequest
from django.urls import path, re_path

from cuga_site.chat.cards import anchor_of
from cuga_site.chat.live_updates import Subject, Watch
from cuga_site.chat.markup import markdown
from cuga_site.server.handler import in_web_thread

log = logging.getLogger(__name__)

PAUSE_SECONDS = 0.05  # lets a burst of steps go out as one card
NOT_ALLOWED, TRY_AGAIN = 4403, 4500


class ChatSocket(AsyncWebsocketConsumer):
    reporting: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        scope: Any = self.scope
        request = ASGIRequest({**scope, "method": "GET"}, io.BytesIO())
        self.watch = Watch(request, Subject(**scope["url_route"]["kwargs"]))
        self.woken, self.drafts, self.wake = set[str](), dict[str, str](), asyncio.Event()
        self.must_look = True
        if not await in_web_thread(self.watch.allowed):
            await self.close()
            return
        await self.accept()
        self.reporting = asyncio.create_task(self._report())

    async def disconnect(self, code: int) -> None:
        if self.reporting:
            self.reporting.cancel()
            await self.channel_layer.group_discard(self.watch.subject.group, self.channel_name)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """Whatever the page sends means "look now"."""
        await self.run_settled({})

    async def run_settled(self, message: dict[str, str]) -> None:
        self.must_look = True
        self.wake.set()

    async def run_changed(self, message: dict[str, str]) -> None:
        self.woken.add(message["run"])
        self.drafts.pop(message["run"], None)
        await self.run_settled(message)

    async def reply_grew(self, message: dict[str, str]) -> None:
        if not message["text"].lstrip().startswith("{"):  # a stage's JSON is not for reading
            self.drafts[message["run"]] = message["text"]
            self.wake.set()

    async def _report(self) -> None:
        try:
            await self._report_while_allowed()
            await self.close(NOT_ALLOWED)
        except Exception:
            log.exception("A chat's websocket failed")
            await self.close(TRY_AGAIN)

    async def _report_while_allowed(self) -> None:
        due = 0.0
        while True:
            self.wake.clear()
            if self.must_look or time.monotonic() >= due:
                if not await self._send_cards():
                    return
                due = time.monotonic() + self.watch.pause
            while self.drafts:
                run_id, text = self.drafts.popitem()
                draft = {"anchor": anchor_of(run_id), "html": await in_web_thread(markdown, text)}
                await self.send(json.dumps({"draft": draft}))
            await asyncio.sleep(PAUSE_SECONDS)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.wake.wait(), max(due - time.monotonic(), 0))

    async def _send_cards(self) -> bool:
        # Joined before each look, so that nothing falls between the two and the membership never expires.
        await self.channel_layer.group_add(self.watch.subject.group, self.channel_name)
        woken, self.woken, self.must_look = self.woken, set(), False
        cards = await in_web_thread(self.watch.news, woken)
        if cards is not None:
            await self.send(json.dumps({"cards": cards}))  # even none, by which the page knows that the line is alive
        return cards is not None


class NoSocket(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


_chat: Any = ChatSocket.as_asgi()
_none: Any = NoSocket.as_asgi()
_routes: Any = [
    path("chat/<uuid:id>/", _chat, {"is_conversation": True}),
    path("runs/<uuid:id>/", _chat, {"is_conversation": False}),
    re_path("", _none),
]
sockets = URLRouter(_routes)
