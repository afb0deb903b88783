"""What replicas share through Redis. All of it is optional: losing Redis costs speed, not data."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

CHANNEL = "handful:changes"
TIMEOUT_SECONDS = 0.25
PAUSE_SECONDS = 2.0
CACHE_SECONDS = 3600


class Coordinator:
    """The embedded deployment's: one process, with nobody to share with."""

    def __init__(self) -> None:
        self._minute, self._requests = 0, Counter[str]()
        self._counting = threading.Lock()

    def count_request(self, key_id: str, minute: int) -> int:
        """How many requests the key has made in that minute, this one included."""
        with self._counting:
            if minute > self._minute:
                self._minute, self._requests = minute, Counter()
            self._requests[key_id] += 1
            return self._requests[key_id]

    def weights(self, classifier_id: str, build: str) -> bytes | None:
        return None

    def keep_weights(self, classifier_id: str, build: str, weights: bytes) -> None:
        pass

    def forget_weights(self, classifier_id: str) -> None:
        pass

    def announce(self) -> None:
        """Tell the replicas to look at the change counter now, not at their next poll."""

    def listen(self, heard: Callable[[], None]) -> None:
        pass

    def close(self) -> None:
        pass


class RedisCoordinator(Coordinator):
    def __init__(self, url: str) -> None:
        super().__init__()
        self._redis = redis.Redis.from_url(
            url,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 1),
        )
        self._resume_at = 0.0
        self._closed = threading.Event()

    def count_request(self, key_id: str, minute: int) -> int:
        own, name = super().count_request(key_id, minute), f"handful:requests:{key_id}:{minute}"
        commands = self._redis.pipeline()
        commands.incr(name)
        commands.expire(name, 120)
        replies = self._try(commands.execute)
        return max(own, int(replies[0])) if replies else own

    def weights(self, classifier_id: str, build: str) -> bytes | None:
        found: Any = self._try(lambda: self._redis.hget(_cache(classifier_id), build))
        return found if isinstance(found, bytes) else None

    def keep_weights(self, classifier_id: str, build: str, weights: bytes) -> None:
        # One version a classifier, so that frequent edits cannot pile them up.
        name = _cache(classifier_id)
        commands = self._redis.pipeline()
        commands.delete(name)
        commands.hset(name, build, weights)
        commands.expire(name, CACHE_SECONDS)
        self._try(commands.execute)

    def forget_weights(self, classifier_id: str) -> None:
        self._try(lambda: self._redis.delete(_cache(classifier_id)))

    def announce(self) -> None:
        self._try(lambda: self._redis.publish(CHANNEL, b""))

    def listen(self, heard: Callable[[], None]) -> None:
        def receive() -> None:
            while not self._closed.is_set():
                try:
                    with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
                        subscription.subscribe(CHANNEL)
                        while not self._closed.is_set():
                            if subscription.get_message(timeout=1):
                                heard()
                except (redis.RedisError, OSError, ValueError):  # The last two, on closing.
                    self._closed.wait(PAUSE_SECONDS)

        threading.Thread(target=receive, name="listener", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._redis.close()

    def _try(self, command: Callable[[], Result]) -> Result | None:
        """After a failure Redis is left alone for a while, so that requests do not wait on it."""
        if time.monotonic() < self._resume_at:
            return None
        try:
            result = command()
        except redis.RedisError as error:
            if not self._resume_at:
                logger.warning("Redis is unavailable", extra={"cause": type(error).__name__})
            self._resume_at = time.monotonic() + PAUSE_SECONDS
            return None
        if self._resume_at:
            logger.info("Redis is back")
            self._resume_at = 0.0
        return result


def _cache(classifier_id: str) -> str:
    return f"handful:weights:{classifier_id}"
