"""A Django service with Django's own Redis cache. Only the view named uncached is there for Keepwarm."""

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


def uncached(request: HttpRequest, number: int) -> HttpResponse:
    token = os.environ.get("KEEPWARM_TOKEN")
    if not token or not constant_time_compare(token, request.headers.get("Keepwarm-Token", "")):
        return HttpResponse(status=403)
    value = RedisSerializer().dumps(load(number, "fleet"))
    return HttpResponse(value, content_type="application/x-django-cache")


urlpatterns = [path("products/<int:number>", product), path("uncached/products/<int:number>", uncached)]

if __name__ == "__main__":
    execute_from_command_line([sys.argv[0], "runserver", "--noreload", os.environ.get("PORT", "9000")])
