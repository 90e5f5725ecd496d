# helm install shop helm/keepwarm -f helm/example-values.yaml
# The Secret "shop-db" must hold SHOP_DB_PASSWORD.
envFromSecrets: [shop-db]
config:
  kafka:
    bootstrapServers: kafka.default.svc:9092
    properties:
      max.request.size: 2097152
  redis:
    url: redis://redis.default.svc:6379
  topics:
    partitions: 4
  origins:
    shop-db:
      jdbc:
        url: jdbc:postgresql://postgres.default.svc/shop
        user: shop
        password: ${SHOP_DB_PASSWORD}
      maxConcurrency: 16
  caches:
    product:
      origin: shop-db
      query: select id, name, price from product where id = cast(:key as bigint)
      ttl: 10m
