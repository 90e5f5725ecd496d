# A whole fleet on one machine: docker compose up --build --scale worker=3
# Grafana is at http://localhost:3000. The passwords are for this file alone; every port is on loopback.
name: keepwarm

services:
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    ports:
      - 127.0.0.1:9092:9092

  redis:
    image: redis:7.4.2
    command: [redis-server, --save, ""]
    ports:
      - 127.0.0.1:6379:6379

  postgres:
    image: postgres:17.4
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: shop
    volumes:
      - ./compose/shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, shop]
      interval: 2s
      retries: 30
    ports:
      - 127.0.0.1:5432:5432

  worker:
    build:
      context: .
      target: worker
    environment:
      KAFKA_SERVERS: kafka:19092
      REDIS_URL: redis://redis:6379
      SHOP_DB_URL: jdbc:postgresql://postgres/shop?user=shop&password=shop
      ADMIN_TOKEN: keepwarm
    volumes:
      - ./compose/keepwarm.yaml:/etc/keepwarm/keepwarm.yaml:ro
    read_only: true
    tmpfs:
      # RocksDB and the compressors load their libraries from here.
      - /tmp:exec
    mem_limit: 1g
    stop_grace_period: 45s
    restart: unless-stopped
    deploy:
      replicas: 2
    depends_on:
      kafka: {condition: service_started}
      redis: {condition: service_started}
      postgres: {condition: service_healthy}
    ports:
      # Each worker gets a free port: docker compose port worker 8080
      - 127.0.0.1::8080

  traffic:
    build:
      context: .
      target: traffic
    environment:
      KAFKA_SERVERS: kafka:19092
      REDIS_URL: redis://redis:6379
      METRICS_HOST: 0.0.0.0
    depends_on: [worker]

  prometheus:
    image: prom/prometheus:v3.2.1
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./helm/keepwarm/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    ports:
      - 127.0.0.1:9090:9090

  grafana:
    image: grafana/grafana:11.5.2
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/keepwarm.json
    volumes:
      - ./compose/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/keepwarm.yaml:ro
      - ./helm/keepwarm/files/dashboard.json:/etc/grafana/dashboards/keepwarm.json:ro
    ports:
      - 127.0.0.1:3000:3000
