kafka:
  bootstrapServers: ${KAFKA_SERVERS}
redis:
  url: ${REDIS_URL}
admin:
  port: ${ADMIN_PORT:-8080}
  token: ${ADMIN_TOKEN}
gateway:
  port: ${GATEWAY_PORT:-8081}
topics:
  partitions: 6
origins:
  shop-db:
    jdbc:
      url: ${SHOP_DB_URL}
    maxConcurrency: 8
caches:
  product:
    origin: shop-db
    batchQuery: select id as _key, id, name, price from product where id in (:keys)
    keyPattern: '\d{1,9}'
    ttl: 10s
  price:
    origin: shop-db
    watch: true
    query: select price from product where id = cast(:key as bigint)
    result: column
    keyPattern: '\d{1,9}'
    ttl: 10s
  bestsellers:
    origin: shop-db
    query: select id, name from product, pg_sleep(0.2) where category = :key order by sold desc limit 10
    result: rows
    ttl: 15s
  search:
    origin: shop-db
    mode: observe
    query: select count(*) from product where name like '%' || :key || '%'
    result: column
    ttl: 10s
