"""Keepwarm's reader for Python: GET, the lock on a miss, counted reports, and invalidation."""

import json
import logging
import random
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress

from confluent_kafka import Producer
from redis import Redis, RedisError

LEASE_MS = 10_000  # Never renewed, so it must outlast a load.
ABSENT_MS = 10_000
FAILED_MS = 1_000
POLL_SECONDS = 0.025
MAX_KEYS = 100_000
MAX_UNGUARDED_LOADS = 8

# Stores a value or a marker only if the lock is still ours: an invalidation deletes the lock.
FINISH = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3])
return 1"""

# Keeps the lock for a moment after a failure, so that waiters do not load one after another.
BACK_OFF = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])"""

log = logging.getLogger(__name__)


class WarmCache:
    """One cache. Its load function gives None for "no such row"."""

    def __init__(
        self,
        redis: Redis,
        producer: Producer,
        namespace: str,
        name: str,
        ttl_ms: int,
        load: Callable[[str], bytes | None],
    ) -> None:
        self._redis = redis
        self._producer = producer
        self._namespace = namespace
        self._name = name
        self._ttl_ms = ttl_ms
        self._load = load
        self._reads: Counter[str] = Counter()
        self._counting = threading.Lock()
        self._unguarded = threading.Semaphore(MAX_UNGUARDED_LOADS)
        threading.Thread(target=self._report, daemon=True).start()

    def get(self, key: str) -> bytes | None:
        with self._counting:
            if key in self._reads or len(self._reads) < MAX_KEYS:
                self._reads[key] += 1
        try:
            value = self._redis.get(self._names(key)[0])
            return self._miss(key) if value is None else value
        except RedisError:
            if not self._unguarded.acquire(timeout=LEASE_MS / 1000):
                raise
            try:
                return self._load(key)
            finally:
                self._unguarded.release()

    def invalidate(self, key: str) -> None:
        """Call it after the database has committed. It raises if Redis does not confirm."""
        # Through Kafka too: the fleet then rebuilds a key in demand, and retries until Redis confirms.
        # It deletes the key again, so a key that is not in demand can miss twice.
        self._send("invalidations", {"cache": self._name, "key": key})
        self._redis.delete(*self._names(key))

    def _names(self, key: str) -> tuple[str, str, str]:
        name = f"{self._name}:{key}"
        return name, f"lock:{name}", f"keepwarm:absent:{name}"

    def _miss(self, key: str) -> bytes | None:
        name, lock, absent = self._names(key)
        token = str(uuid.uuid4())
        deadline = time.monotonic() + 2 * LEASE_MS / 1000
        while time.monotonic() < deadline:
            value, is_absent = self._redis.mget(name, absent)
            if value is not None or is_absent is not None:
                return value
            if self._redis.set(lock, token, nx=True, px=LEASE_MS):
                return self._load_locked(key, token)
            time.sleep(POLL_SECONDS)
        raise TimeoutError("another reader's load did not finish")

    def _load_locked(self, key: str, token: str) -> bytes | None:
        name, lock, absent = self._names(key)
        try:
            # The last holder may have finished between the MGET and the SET.
            value = self._redis.get(name)
            if value is None:
                value = self._load(key)
        except Exception:
            with suppress(RedisError):
                self._redis.eval(BACK_OFF, 1, lock, token, FAILED_MS)
            raise
        with suppress(RedisError):
            if value is None:
                self._redis.eval(FINISH, 2, lock, absent, token, 1, min(ABSENT_MS, self._ttl_ms))
            else:
                ttl_ms = round(self._ttl_ms * random.uniform(1, 1.1))
                self._redis.eval(FINISH, 2, lock, name, token, value, ttl_ms)
        return value

    def _report(self) -> None:
        """Sends one event per key per window."""
        while True:
            time.sleep(min(1, self._ttl_ms / 4000))
            with self._counting:
                reads, self._reads = self._reads, Counter()
            for key, count in reads.items():
                self._send("access-events", {"cache": self._name, "key": key, "count": count})
            self._producer.poll(0)

    def _send(self, topic: str, record: Mapping[str, object]) -> None:
        try:
            self._producer.produce(f"{self._namespace}.{topic}", json.dumps(record))
        except BufferError:
            log.debug("Kafka's queue is full, so a record for %s is dropped", topic)
