# yaml-language-server: $schema=docs/keepwarm.schema.json
# Copy this to keepwarm.yaml, or let `bin/keepwarm discover` write one from your Redis.
# docs/configuration.md has every setting, and `bin/keepwarm check` tests the file.
# With no kafka, one worker runs by itself. For a fleet, add: kafka: {bootstrapServers: 'kafka:9092'}
redis:
  url: redis://localhost:6379
origins:
  shop-db:
    jdbc:
      url: jdbc:postgresql://localhost/shop
      user: shop
      password: ${SHOP_DB_PASSWORD}
caches:
  product:                  # keys such as product:42
    mode: observe           # remove this once `bin/keepwarm compare product` agrees
    watch: true             # leave it out if readers report, as the Java client does
    keyPrefix: 'product:'
    keyPattern: '[0-9]+'
    ttl: 10m                # what the service sets
    origin: shop-db
    query: select id, name, price from product where id = cast(:key as bigint)
    # follow: auto          # a change then shows at once; docs/following.md says what PostgreSQL needs
    # renewFor: 6h          # with follow, an unchanged value is renewed with no load
