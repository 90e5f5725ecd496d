# Loads shop.py's misses in batches, and renews its values for as long as their rows stay as they are.
namespace: ${KEEPWARM_NAMESPACE:-keepwarm}
kafka:
  bootstrapServers: ${KAFKA_SERVERS:-localhost:9092}
redis:
  url: ${REDIS_URL:-redis://localhost:6379}
admin:
  port: ${ADMIN_PORT:-8080}
gateway:
  port: ${GATEWAY_PORT:-8081}
origins:
  service:
    http:
      baseUrl: http://127.0.0.1:${PORT:-9000}
      headers: {Keepwarm-Token: "${KEEPWARM_TOKEN}"}
  db:
    jdbc:
      url: ${JDBC_URL}
caches:
  product:
    origin: service
    watch: true
    keyPrefix: ':1:product:'
    keyPattern: '0|[1-9]\d{0,8}'
    ttl: ${TTL_SECONDS:-10}s
    path: /uncached/products?ids={keys}
    valueEncoding: base64
    follow: [{table: shop_product, origin: db}]
    renewFor: ${RENEW_FOR:-6h}
