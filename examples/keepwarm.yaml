# A worker for the Node or the Python service: bin/keepwarm dev -c examples/keepwarm.yaml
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
    maxConcurrency: 4
caches:
  product:
    origin: service
    path: /uncached/products/{key}
    keyPattern: '\d{1,9}'
    ttl: ${TTL_SECONDS:-10}s
