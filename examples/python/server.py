"""A product service. GET /products/1 is cached; PUT /products/1?price=5 changes a price."""

import hmac
import json
import os
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from confluent_kafka import Producer
from redis import Redis, RedisError
from warm_cache import WarmCache

# Stands in for a slow database.
prices = {str(n): 10 for n in range(1, 101)}


def load(product: str, by: str) -> bytes | None:
    print(f"load {product} by {by}", flush=True)
    price = prices.get(product)
    time.sleep(0.3)
    return None if price is None else json.dumps({"id": int(product), "price": price}).encode()


products = WarmCache(
    redis=Redis.from_url(os.getenv("REDIS_URL", "redis://localhost:6379"), socket_timeout=1),
    producer=Producer({"bootstrap.servers": os.getenv("KAFKA_SERVERS", "localhost:9092")}),
    namespace=os.getenv("KEEPWARM_NAMESPACE", "keepwarm"),
    name="product",
    ttl_ms=1000 * int(os.getenv("TTL_SECONDS", "10")),
    load=lambda product: load(product, "reader"),
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        found = re.fullmatch(r"(/uncached)?/products/([0-9]{1,9})", self.path)
        if not found:
            return self.reply(404)
        # The workers call /uncached. It must not read the cache.
        token, given = os.getenv("KEEPWARM_TOKEN"), self.headers.get("Keepwarm-Token", "")
        if found[1] and not (token and hmac.compare_digest(token.encode(), given.encode())):
            return self.reply(403)
        try:
            value = load(found[2], "worker") if found[1] else products.get(found[2])
        except (RedisError, TimeoutError):
            return self.reply(503)
        return self.reply(404) if value is None else self.reply(200, value)

    def do_PUT(self) -> None:
        found = re.fullmatch(r"/products/([0-9]{1,9})\?price=([0-9]{1,9})", self.path)
        if not found:
            return self.reply(400, b'{"error":"expected /products/ID?price=NUMBER"}')
        if found[1] not in prices:
            return self.reply(404)
        prices[found[1]] = int(found[2])
        try:
            products.invalidate(found[1])
        except RedisError:
            return self.reply(503)
        return self.reply(204)

    def reply(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Keeps the output to the loads."""


class Server(ThreadingHTTPServer):
    request_queue_size = 256


if __name__ == "__main__":
    with Server(("127.0.0.1", int(os.getenv("PORT", "9000"))), Handler) as server:
        print("listening", flush=True)
        server.serve_forever()
