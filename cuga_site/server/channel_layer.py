"""The Redis channel layer, made to outlive its server. While that is away, watchers poll the database."""

import asyncio
import contextlib
import logging
from typing import Any

from channels_redis.pubsub import RedisPubSubChannelLayer, RedisSingleShardConnection
from redis import RedisError

log = logging.getLogger(__name__)

PAUSE_SECONDS, PING_SECONDS = 0.5, 10


class LastingLayer(RedisPubSubChannelLayer):
    def _get_layer(self) -> Any:
        layer = super()._get_layer()
        if not isinstance(layer._shards[0], _Shard):
            layer._shards = [_Shard(shard.host, layer) for shard in layer._shards]
        return layer


class _Shard(RedisSingleShardConnection):
    """The stock one raises in whoever subscribes during an outage, and naps for 0.1 s whenever nobody listens."""

    _listener: Any = None

    async def subscribe(self, channel: str) -> None:
        self._ensure_receiver()
        if channel not in self._subscribed_to:
            self._subscribed_to.add(channel)
            await self._tell("subscribe", channel)

    async def unsubscribe(self, channel: str) -> None:
        self._subscribed_to.discard(channel)
        await self._tell("unsubscribe", channel)

    async def _tell(self, command: str, channel: str) -> None:
        if self._listener and self._listener.connection.is_connected:
            with contextlib.suppress(RedisError, OSError):  # the receiver notices too, and subscribes afresh
                await getattr(self._listener, command)(channel)

    async def _do_receiving(self) -> None:
        self._ensure_redis()
        while True:
            try:
                async with self._redis.pubsub() as listener:
                    await self._listen(listener)
            except Exception as error:
                if self._listener:
                    log.warning("Wake-ups are interrupted, so watchers poll the database meanwhile: %s", error)
            self._listener = None
            await asyncio.sleep(PAUSE_SECONDS)

    async def _listen(self, listener: Any) -> None:
        await listener.connect()
        self._listener = listener
        await listener.subscribe("cuga.listening", *self._subscribed_to)
        pinged = False
        while True:
            message = await listener.get_message(timeout=PING_SECONDS)
            if message is None and pinged:
                raise TimeoutError("the server stopped answering")
            if pinged := message is None:
                await listener.ping()
            elif message["type"] == "message":
                self._receive_message(message)
