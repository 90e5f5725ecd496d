"""A Flask service with Flask-Caching. Only the view named uncached is there for Keepwarm."""

import hmac
import os

from flask import Flask, Response, jsonify, request
from flask_caching import Cache

app = Flask(__name__)
cache = Cache(app, config={
    "CACHE_TYPE": "RedisCache",
    "CACHE_REDIS_URL": os.environ.get("REDIS_URL", "redis://localhost:6379"),
    "CACHE_DEFAULT_TIMEOUT": int(os.environ.get("TTL_SECONDS", "10")),
})


def load(number: int, by: str) -> dict[str, object]:
    print(f"load {number} by the {by}\n", end="", flush=True)
    return {"id": number, "name": f"Product {number}", "price": 10}


@cache.cached(make_cache_key=lambda number: f"product:{number}")
def find(number: int) -> dict[str, object]:
    return load(number, "service")


@app.get("/products/<int:number>")
def product(number: int) -> Response:
    return jsonify(find(number))


@app.get("/uncached/products/<int:number>")
def uncached(number: int) -> Response:
    token = os.environ.get("KEEPWARM_TOKEN")
    if not token or not hmac.compare_digest(token.encode(), request.headers.get("Keepwarm-Token", "").encode()):
        return Response(status=403)
    return Response(cache.cache.serializer.dumps(load(number, "fleet")), content_type="application/x-flask-cache")


if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", "9000")))
