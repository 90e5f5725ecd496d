package dev.keepwarm.worker.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.worker.ConfigException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WorkerConfigTest {
  private static final String YAML =
      """
      kafka:
        bootstrapServers: localhost:9092
      redis:
        url: redis://:${REDIS_PASSWORD:-hunter2}@localhost:6379
      origins:
        db:
          jdbc:
            url: jdbc:postgresql://localhost/shop
            password: ${DB_PASSWORD}
          maxConcurrency: 16
      caches:
        product:
          origin: db
          query: select * from product where id = :key
          ttl: 10m
      """;

  private static WorkerConfig parse(String yaml) {
    return WorkerConfig.parse(yaml, Map.of("DB_PASSWORD", "a: #b ${c}"));
  }

  @Test
  void defaultsFollowFromTheNameAndTheTtl() {
    CacheConfig cache = parse(YAML).cache("product");
    assertThat(cache.keys().prefix()).isEqualTo("product:");
    assertThat(cache.lifetime()).isEqualTo(new Lifetime(600_000, 60_000, 0, 0, 10_000));
    assertThat(cache.origin().source()).extracting("password.text").isEqualTo("a: #b ${c}");
    assertThat(parse(YAML).admin().host()).isEqualTo("127.0.0.1");
  }

  @Test
  void theWayItWasSavedChangesNothing() {
    WorkerConfig saved = parse("\ufeff" + YAML.replace("16", "\"16\"").replace("\n", "\r\n"));
    assertThat(saved.origins()).isEqualTo(parse(YAML).origins());
    assertThat(saved.cache("product").lifetime())
        .isEqualTo(parse(YAML).cache("product").lifetime());
  }

  @ParameterizedTest
  @CsvSource({
    "90s,90000",
    "10m,600000",
    "1h30m,5400000",
    "PT10M,600000",
    "1.5 hours,5400000",
    "250ms,250",
    "30d,2592000000"
  })
  void durationsAreReadAsTyped(String typed, long millis) {
    assertThat(parse(YAML.replace("10m", typed)).cache("product").lifetime().ttl())
        .isEqualTo(millis);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      ttl: 10m | ttl: 600 | 15: caches.product.ttl: expected a duration with its unit
      ttl: 10m | tll: 10m | 15: caches.product.tll: unknown setting; did you mean ttl?
      ttl: 10m | ttl: 10m\\n    ttl: 5m | 16: caches.product.ttl: set twice; the first is on line 15
      ttl: 10m | ttl: 1m\\n    keyPrefix: '' | 16: caches.product.keyPrefix: an empty prefix needs a keyPattern
      ttl: 10m | ttl: 1m\\n    path: /x | 16: caches.product.path: does not apply
      : 16 | : many | 10: origins.db.maxConcurrency: expected a whole number from 1 to 1000
      ttl: 10m | ttl: 1m\\n    watch: true | 16: caches.product.watch: needs a keyPattern
          ttl: 10m | ttl: 1s\\n    watch: yes\\n    keyPattern: .+ | 16: caches.product.watch: needs a ttl of at least 2s
          ttl: 10m | ttl: 1m\\n    alwaysWarm: [1, x]\\n    keyPattern: "[0-9]" | 16: caches.product.alwaysWarm: the key does not match
          ttl: 10m | ttl: 1m\\ngateway: {host: 0.0.0.0, token: ""} | 16: gateway.token: is required
          origin: db | origin: bd | 13: caches.product.origin: no origin is named "bd"
      DB_PASSWORD | OTHER | 9: origins.db.jdbc.password: the environment variable OTHER is not set
      redis:// | http:// | 4: redis.url: expected a URL
      = :key | = :id | 14: caches.product.query:
      """)
  void aMistakeHasItsLineItsSettingAndNoSecret(String right, String wrong, String message) {
    assertThatThrownBy(() -> parse(YAML.replace(right, wrong.replace("\\n", "\n"))))
        .isInstanceOf(ConfigException.class)
        .hasMessageContaining("configuration:" + message)
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void aTokenUrlMayHaveAQuery() {
    WorkerConfig config =
        WorkerConfig.parse(
            """
  kafka: {bootstrapServers: "localhost:1"}
  redis: {url: "redis://localhost:1"}
  origins:
    api: {http: {baseUrl: "http://localhost", oauth: {tokenUrl: "http://localhost/token?p=b2c", clientId: a, clientSecret: b}}}
  caches: {item: {origin: api, ttl: 1m, path: "/{key}"}}
  """,
            Map.of());
    assertThat(config.cache("item").origin().source())
        .extracting("oauth.tokenUrl.query")
        .isEqualTo("p=b2c");
  }

  @Test
  void oneRunNamesEveryMistakeOnceAndInOrder() {
    String yaml =
        """
        kafka: {bootstrapServers: nowhere}
        redis: {url: "http://localhost", timeout: 3}
        planner: {treads: 2}
        origins:
          db: {jdbc: {url: "jdbc:postgresql://localhost/shop"}, maxConcurrency: 0}
          api: {http: {baseUrl: "ftp://x"}}
        caches:
          a:
            origin: db
            tll: 10m
            query: select :id
            mode: watching
            keyPattern: "("
            watch: true
          b: {origin: api, ttl: 600, path: "/{key}", jitter: 1m}
          c: {origin: dc, ttl: 1m, query: "${UNSET}", follow: {tabel: t}}
        """;
    assertThat(
            catchThrowable(() -> parse(yaml))
                .getMessage()
                .lines()
                .map(line -> line.replaceFirst("configuration:(\\d+): (\\S+): .*", "$1 $2")))
        .containsExactly(
            "1 kafka.bootstrapServers",
            "2 redis.timeout",
            "2 redis.url",
            "3 planner.treads",
            "5 origins.db.maxConcurrency",
            "6 origins.api.http.baseUrl",
            "10 caches.a.tll",
            "11 caches.a.query",
            "12 caches.a.mode",
            "13 caches.a.keyPattern",
            "15 caches.b.ttl",
            "16 caches.c.follow.tabel",
            "16 caches.c.origin");
  }

  @Test
  void theGatewayListensWhereTheAdminPortDoes() {
    WorkerConfig config =
        WorkerConfig.parse(
            """
        kafka: {bootstrapServers: "localhost:1"}
        redis: {url: "redis://localhost:1"}
        gateway: {token: secret}
        origins: {db: {java: {}}}
        caches: {items: {origin: db, ttl: 1m}}
        """,
            Map.of("KEEPWARM_ADMIN_HOST", "0.0.0.0"));
    assertThat(config.gateway().host()).isEqualTo("0.0.0.0");
  }
}
