"""A Django service on MySQL or MariaDB, which leaves its misses to the gateway."""

import base64
import os
import sys
import urllib.error
import urllib.parse
import urllib.request

import django
from django.conf import settings
from django.core.cache import cache
from django.core.cache.backends.redis import RedisSerializer
from django.core.management import execute_from_command_line
from django.db import models
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.utils.crypto import constant_time_compare

DB = urllib.parse.urlsplit(os.environ.get("DB_URL", "mysql://root@127.0.0.1:3306/shop"))
GATEWAY = os.environ.get("GATEWAY_URL", "http://127.0.0.1:8081")  # Empty for plain cache-aside.

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1", "localhost"],
    ROOT_URLCONF=__name__,
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.mysql",
            "HOST": DB.hostname,
            "PORT": DB.port or 3306,
            "USER": DB.username,
            "PASSWORD": urllib.parse.unquote(DB.password or ""),
            "NAME": DB.path[1:],
        }
    },
    CACHES={
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": os.environ.get("REDIS_URL", "redis://localhost:6379"),
            "TIMEOUT": int(os.environ.get("TTL_SECONDS", "10")),
        }
    },
)
django.setup()


class Product(models.Model):
    name = models.CharField(max_length=200)
    price = models.DecimalField(max_digits=10, decimal_places=2)

    class Meta:
        app_label = "shop"


def load(numbers: list[int]) -> dict[int, dict[str, object]]:
    print(f"load {len(numbers)}", flush=True)
    return {row["id"]: row for row in Product.objects.filter(id__in=numbers).values("id", "name", "price")}


def on_miss(number: int) -> object:
    if GATEWAY:
        try:
            with urllib.request.urlopen(f"{GATEWAY}/v1/caches/product/{number}", timeout=20) as answer:
                return RedisSerializer().loads(answer.read())
        except OSError as error:
            if isinstance(error, urllib.error.HTTPError) and error.code == 404:
                return None
    value = load([number]).get(number)
    if value is not None:
        cache.set(f"product:{number}", value)
    return value


def product(request: HttpRequest, number: int) -> HttpResponse:
    value = cache.get(f"product:{number}") or on_miss(number)
    return HttpResponse(status=404) if value is None else JsonResponse(value)


def uncached(request: HttpRequest) -> HttpResponse:
    token = os.environ.get("KEEPWARM_TOKEN")
    if not token or not constant_time_compare(token, request.headers.get("Keepwarm-Token", "")):
        return HttpResponse(status=403)
    values = load([int(key) for key in request.GET["ids"].split(",")])
    return JsonResponse({key: base64.b64encode(RedisSerializer().dumps(value)).decode() for key, value in values.items()})


urlpatterns = [path("products/<int:number>", product), path("uncached/products", uncached)]

if __name__ == "__main__":
    execute_from_command_line([sys.argv[0], "runserver", "--noreload", os.environ.get("PORT", "9000")])
