server:
  address: 127.0.0.1
  port: 9000
spring:
  application.name: shop
  datasource:
    url: jdbc:postgresql://localhost/shop
    username: shop
    password: shop
  sql.init.mode: always
  data.redis.url: redis://localhost:6379
  kafka.bootstrap-servers: localhost:9092
management:
  endpoints.web.exposure.include: health,metrics,keepwarm
  endpoint.health.show-details: always

keepwarm:
  format: json
  namespace: shop
  caches:
    page:
      ttl: 10m
      follow: auto # PostgreSQL needs wal_level=logical, and the role needs REPLICATION
      rebuild: true
  origins:
    application:
      max-concurrency: 8
