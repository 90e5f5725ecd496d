# Keeps shop.py warm by watching Redis.
namespace: ${KEEPWARM_NAMESPACE:-keepwarm}
kafka:
  bootstrapServers: ${KAFKA_SERVERS:-localhost:9092}
redis:
  url: ${REDIS_URL:-redis://localhost:6379}
admin:
  port: ${ADMIN_PORT:-8080}
origins:
  service:
    http:
      baseUrl: http://127.0.0.1:${PORT:-9000}
      headers: {Keepwarm-Token: "${KEEPWARM_TOKEN}"}
caches:
  product:
    origin: service
    watch: true
    # Django puts KEY_PREFIX, which is empty by default, and VERSION before each key.
    keyPrefix: ':1:product:'
    keyPattern: '\d{1,9}'
    ttl: ${TTL_SECONDS:-10}s
    path: /uncached/products/{key}
    expect: {contentType: application/x-django-cache}
