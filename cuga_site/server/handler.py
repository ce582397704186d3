"""Django's ASGI handler on a few long-lived threads.

The stock handler starts a thread, and so opens a database connection, for every request.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse, StreamingHttpResponse

from agent.models.caching import caching
from agent.models.deletion import lost_to_deletion
from cuga_site.server.outages import outage_response
from cuga_site.server.rest import OUTSIDE_VIEWS

log = logging.getLogger(__name__)

T = TypeVar("T")

_threads = ThreadPoolExecutor(8, thread_name_prefix="web")


async def in_web_thread(function: Callable[..., T], *arguments: Any) -> T:
    """Run code that may use the database."""

    def call() -> T:
        close_old_connections()
        with caching():
            return function(*arguments)

    return await asyncio.get_running_loop().run_in_executor(_threads, call)


class HeldResponse(HttpResponse):
    """A response whose body is awaited after the view has returned, holding no thread or connection."""

    def __init__(self, body: Callable[[], Awaitable[bytes]], **options: Any) -> None:
        super().__init__(**options)
        self.awaited_body = body


class PooledHandler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Without Django's signals for a request, each of which is a trip to a thread that holds no connection."""
        with suppress(RequestAborted), await self.read_body(receive) as body:
            request, refusal = self.create_request(scope, body)
            answering = asyncio.ensure_future(self._answer(request, refusal, send))
            leaving = asyncio.ensure_future(receive())  # all that can still come is that the client has gone
            try:
                await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
            finally:
                leaving.cancel()
                answering.cancel()
            with suppress(asyncio.CancelledError):
                await answering

    async def _answer(self, request: Any, refusal: Any, send: Any) -> None:
        response = refusal or await self.run_get_response(request)
        try:
            await self.send_response(response, send)
        finally:
            if response.streaming or (hasattr(request, "_files") and request._files):  # then files may be open
                await in_web_thread(response.close)

    async def run_get_response(self, request: HttpRequest) -> HttpResponseBase:
        response = await in_web_thread(self.get_response, request)
        if isinstance(response, HeldResponse):
            try:
                response.content = await response.awaited_body()
            except Exception as error:
                return outage_response(request, error) or _failure(error)
            response["Content-Length"] = len(response.content)
        elif isinstance(response, StreamingHttpResponse) and not response.is_async:
            # Django would read a plain iterator into memory whole.
            response.streaming_content = _pulled(iter(response))
        return response


def _failure(error: Exception) -> JsonResponse:
    """For a held response, which has left the middleware behind."""
    if lost_to_deletion(error):
        return JsonResponse({"detail": "It was deleted while you waited."}, status=404)
    log.error("A held request failed", exc_info=error)
    return JsonResponse({"detail": OUTSIDE_VIEWS[500]}, status=500)


async def _pulled(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (chunk := await in_web_thread(next, chunks, None)) is not None:
        yield chunk
