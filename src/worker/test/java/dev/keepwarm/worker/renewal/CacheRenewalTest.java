package dev.keepwarm.worker.renewal;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.store.KnownValues;
import dev.keepwarm.core.store.RedisState;
import dev.keepwarm.feed.FeedProof;
import dev.keepwarm.testing.ManualScheduler;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.records.RebuildRequest;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CacheRenewalTest {
  private static final String YAML =
"""
kafka: {bootstrapServers: "localhost:1"}
redis: {url: "redis://localhost:1"}
origins: {other: {jdbc: {url: 'jdbc:mysql://h/d'}}, db: {jdbc: {url: "jdbc:postgresql://localhost:1/db"}}, api: {http: {baseUrl: "http://localhost:1"}}}
caches: {item: {ttl: 5m, %s}}
""";
  private final CacheConfig cache =
      read("origin: db, query: 'select :key', follow: {table: item}, renewFor: 1h");
  private final ManualScheduler clock = new ManualScheduler();
  private final List<String> unexplained = new ArrayList<>();
  private KnownValues.Known held = loaded("first", 1);
  private final CacheRenewal renewal =
      new CacheRenewal(
          cache,
          new KnownValues() {
            @Override
            public CompletableFuture<Optional<Known>> find(String key) {
              return completedFuture(Optional.ofNullable(held));
            }

            @Override
            public CompletableFuture<Boolean> isIntact(Known value) {
              return completedFuture(true);
            }

            @Override
            public CompletableFuture<Optional<Renewed>> renew(Known value, long rightAt) {
              return completedFuture(
                  Optional.of(new Renewed(value.expiresAt() + 300_000, 300_000, 1_000)));
            }
          },
          clock,
          new SimpleMeterRegistry());

  private static CacheConfig read(String settings) {
    return WorkerConfig.parse(YAML.formatted(settings), Map.of()).cache("item");
  }

  private KnownValues.Known loaded(String epoch, long load) {
    return new KnownValues.Known(
        "k",
        7,
        1_000,
        new KnownValues.Note(1, cache.stamp() + epoch, clock.millis(), load, List.of()));
  }

  private void prove(String epoch) {
    renewal.onProof(new FeedProof("item", epoch, clock.millis(), null, List.of()));
  }

  private CacheRenewal.Step step(Long idleMs) {
    return renewal
        .stepFor(new RebuildRequest(1, "item", "k", 0, 0, 1, 7, 0, false, false, 0, idleMs), true)
        .join();
  }

  @BeforeEach
  void start() {
    renewal.onRedis(new RedisState("", 0, 0.1));
    prove("first");
  }

  @Test
  void aValueLivesOnlyFromItsProofAndNotPastAGap() {
    long provenAt = clock.millis();
    clock.pass(5_000);
    assertThat(step(null)).isEqualTo(new CacheRenewal.Renew(held, provenAt));
    clock.pass(1);
    assertThat(List.of(step(null), step(1L)))
        .containsExactly(new CacheRenewal.Load(false), new CacheRenewal.Wait());
    prove("second");
    assertThat(List.of(step(null), step(1L)))
        .containsExactly(new CacheRenewal.Load(false), new CacheRenewal.Lapse());
    held = null;
    assertThat(step(1L)).isEqualTo(new CacheRenewal.Load(true));
  }

  @Test
  void theColdestGiveWayFirst() {
    renewal.onRedis(new RedisState("", 0, 0.825));
    assertThat(step(1_790_000L)).isInstanceOf(CacheRenewal.Renew.class);
    assertThat(step(1_810_000L)).isInstanceOf(CacheRenewal.Lapse.class);
    renewal.onRedis(new RedisState("", 0, 0.9));
    assertThat(step(0L)).isInstanceOf(CacheRenewal.Lapse.class);
    assertThat(step(null)).isInstanceOf(CacheRenewal.Renew.class);
  }

  @Test
  void aboutOneInAThousandIsAudited() {
    assertThat(
            Stream.generate(() -> step(null))
                .limit(10_000)
                .filter(CacheRenewal.Audit.class::isInstance))
        .hasSize(10);
  }

  @Test
  void oneIsAuditedInEachTtl() {
    List<Class<?>> steps = new ArrayList<>();
    for (int i = 0; i < 6; i++) {
      clock.pass(100_000);
      prove("first");
      steps.add(step(null).getClass());
    }
    assertThat(steps.stream().map(Class::getSimpleName))
        .containsExactly("Renew", "Renew", "Audit", "Renew", "Renew", "Audit");
  }

  @Test
  void aValueThatIsReadOverRenewForAfterItsLoadIsLoadedAgain() {
    clock.pass(3_600_000 + 60_000);
    prove("first");
    assertThat(step(61_000L)).as("that TTL's audit").isInstanceOf(CacheRenewal.Audit.class);
    assertThat(step(61_000L)).isInstanceOf(CacheRenewal.Renew.class);
    assertThat(step(59_000L)).isInstanceOf(CacheRenewal.Audit.class);
    assertThat(step(null)).isInstanceOf(CacheRenewal.Audit.class);
  }

  @ParameterizedTest
  @CsvSource({"first, true, 1", "first, false, 0", "second, true, 0"})
  void aDifferenceCountsOnlyOnceTheFeedHasFailedToExplainIt(
      String epoch, boolean stays, int failures) {
    KnownValues.Known old = held;
    held = loaded("first", 2);
    renewal.differed(old);
    renewal.judgeAudits(unexplained::add);
    assertThat(unexplained).isEmpty();
    held = stays ? held : loaded("first", 3);
    clock.pass(1);
    prove(epoch);
    renewal.judgeAudits(unexplained::add);
    assertThat(unexplained).hasSize(failures);
  }

  @Test
  void theMemoryOfColdKeysIsEstimatedFromTheirRenewals() {
    for (int i = 0; i < 1_000; i++) {
      clock.pass(3_000);
      Futures.detach(renewal.renew(held, 0, false));
      Futures.detach(renewal.renew(held, 0, true));
    }
    assertThat(renewal.status().bytesHeld()).isBetween(99_000L, 101_000L);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
"""
origin: db, query: 'select :key', renewFor: 1h | needs a proof
origin: db, query: 'select :key', follow: {topic: t}, renewFor: 1h | needs a proof
origin: api, path: '/{keys}', renewFor: 1h | needs a proof
origin: api, path: '/{keys}', follow: [{table: t, origin: db}, {table: t, origin: other}], renewFor: 1h | needs a proof
origin: db, query: 'select :key', follow: {table: t, origin: other}, renewFor: 1h | needs a proof
origin: db, query: 'select :key', follow: {origin: other} | another kind of database
origin: db, query: 'select :key', versionQuery: {origin: other, query: 'select :keys as _key'}, renewFor: 1h | must run in db
origin: api, path: '/{key}', versionQuery: 'select :keys as _key', renewFor: 1h | needs a database
origin: api, path: '/{key}', follow: {table: t, origin: db, wholeTable: true, tag: t} | no columns and no tag
origin: api, path: '/{key}', valueEncoding: base64 | needs a batch
origin: api, path: '/{key}', renewFor: 1m | at least the ttl
origin: db, query: 'select :key', tags: ['shop:{key}'], follow: {table: t, tag: 'shp:{id}'}, renewFor: 1h | cannot have the tag
origin: api, path: '/{key}', ttlFrom: {header: Age}, renewFor: 1h | ttlFrom
origin: db, query: 'select :key', versionQuery: 'select :keys as _key' | only with renewFor
origin: api, path: '/{key}', follow: {table: t} | needs PostgreSQL
origin: api, path: '/{key}', follow: auto | needs PostgreSQL, MySQL or MariaDB to find the tables
origin: db, query: 'select :key', follow: product | expected auto, {table: NAME}
origin: db, query: 'select :key', follow: {table: 'a; drop'} | a table's name
""")
  void whatCannotWorkIsRefused(String settings, String reason) {
    assertThatThrownBy(() -> read(settings)).hasMessageContaining(reason);
  }
}
