"""A Django service with Django's own Redis cache. Only the views under /uncached are there for Keepwarm."""

import base64
import os
import sys
from decimal import Decimal

from django.conf import settings
from django.core.cache import cache
from django.core.cache.backends.redis import RedisSerializer
from django.core.management import execute_from_command_line
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.utils.crypto import constant_time_compare

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1", "localhost"],
    ROOT_URLCONF=__name__,
    CACHES={
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": os.environ.get("REDIS_URL", "redis://localhost:6379"),
            "TIMEOUT": int(os.environ.get("TTL_SECONDS", "10")),
        }
    },
)


def load(number: int, by: str) -> dict[str, object]:
    print(f"load {number} by the {by}", flush=True)
    return {"id": number, "name": f"Product {number}", "price": Decimal("10")}


def product(request: HttpRequest, number: int) -> HttpResponse:
    return JsonResponse(cache.get_or_set(f"product:{number}", lambda: load(number, "service")))


def is_worker(request: HttpRequest) -> bool:
    token = os.environ.get("KEEPWARM_TOKEN", "")
    return bool(token) and constant_time_compare(token, request.headers.get("Keepwarm-Token", ""))


def uncached(request: HttpRequest, number: int) -> HttpResponse:
    if not is_worker(request):
        return HttpResponse(status=403)
    value = RedisSerializer().dumps(load(number, "fleet"))
    return HttpResponse(value, content_type="application/x-django-cache")


def uncached_batch(request: HttpRequest) -> HttpResponse:
    if not is_worker(request):
        return HttpResponse(status=403)
    values = {key: RedisSerializer().dumps(load(int(key), "fleet")) for key in request.GET["ids"].split(",")}
    return JsonResponse({key: base64.b64encode(value).decode() for key, value in values.items()})


urlpatterns = [
    path("products/<int:number>", product),
    path("uncached/products/<int:number>", uncached),
    path("uncached/products", uncached_batch),
]

if __name__ == "__main__":
    execute_from_command_line([sys.argv[0], "runserver", "--noreload", os.environ.get("PORT", "9000")])
