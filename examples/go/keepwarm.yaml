# Keeps main.go warm by watching Redis.
namespace: ${KEEPWARM_NAMESPACE:-keepwarm}
kafka:
  bootstrapServers: ${KAFKA_SERVERS:-localhost:9092}
redis:
  url: ${REDIS_URL:-redis://localhost:6379}
admin:
  port: ${ADMIN_PORT:-8080}
origins:
  db:
    jdbc:
      url: ${JDBC_URL}
caches:
  product:
    origin: db
    watch: true
    keyPattern: '\d{1,9}'
    ttl: ${TTL_SECONDS:-10}s
    query: select id, name, price from recipe_product where id = cast(:key as int)
