package dev.keepwarm.worker.guard;

import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.load.Source;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.testing.ManualScheduler;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.origin.OriginException;
import dev.keepwarm.worker.records.Problem;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * A cache-aside service, a worker and their Redis, a tenth of a second at a time. Every key is read
 * at each step, unless {@code stepsBetweenReads} says otherwise.
 */
final class GuardModel {
  static final long TTL_MS = 10_000;
  static final String WATCHED = ", watch: true, keyPattern: '[0-9]+'";
  private static final long STEP_MS = 100;
  private static final long LEAD_MS = 1_000;

  final ManualScheduler clock = new ManualScheduler();
  final FakeKeyspace redis = new FakeKeyspace(clock);
  final List<String> keys;

  /** What each gives for a key; null for no row. With no service, readers wait for the fleet. */
  Function<String, byte[]> service;

  Function<String, byte[]> origin;

  final Set<String> problems = new LinkedHashSet<>();
  final List<String> failures = new ArrayList<>();
  final List<byte[]> stored = new ArrayList<>();
  final Set<String> absent = new HashSet<>();
  int misses;
  long servicesTtlMs = TTL_MS;
  int stepsBetweenReads = 1;

  /** What each key's latest read got. */
  final Map<String, byte[]> served = new HashMap<>();

  private final MeterRegistry meters = new SimpleMeterRegistry();
  private long steps;

  final CacheConfig cache;
  private final Map<String, Long> notBefore = new HashMap<>();
  private final Map<String, Long> dueAt = new HashMap<>();
  private CacheGuard guard;

  /** {@code fetch} is the cache's query or path. */
  GuardModel(int keyCount, String fetch) {
    keys = IntStream.range(0, keyCount).mapToObj(Integer::toString).toList();
    cache =
        WorkerConfig.parse(
                """
  kafka: {bootstrapServers: "localhost:1"}
  redis: {url: "redis://localhost:1"}
  origins: {query: {jdbc: {url: "jdbc:postgresql://localhost/shop"}}, path: {http: {baseUrl: "http://localhost"}}}
  caches: {item: {origin: %s, ttl: 10s, %s}}
  """
                    .formatted(StringUtils.substringBefore(fetch, ':'), fetch),
                Map.of())
            .cache("item");
    restartWorker();
  }

  void restartWorker() {
    Source source =
        asked ->
            asked.stream()
                .flatMap(
                    key ->
                        Stream.ofNullable(origin.apply(key))
                            .map(bytes -> Map.entry(key, LoadedValue.of(bytes))))
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    guard =
        new CacheGuard(
            cache,
            Origin.Fetcher.ofJava(source, false),
            redis,
            clock,
            new SplittableRandom(1),
            meters);
    CacheGuard own = guard;
    guard.probes.loadWith(
        new Probes.Loads() {
          @Override
          public void replace(String key, long expiresAt) {
            clock.after(
                Duration.ofMillis(typicalMs()),
                () -> {
                  if (isAllowed()
                      && redis.get(key) != null
                      && redis.get(key).expiresAt() == expiresAt) {
                    rebuild(key, CheckedCall.Want.PROBED);
                  }
                });
          }

          @Override
          public boolean isAllowed() {
            return guard == own;
          }

          @Override
          public long typicalMs() {
            return 20;
          }
        });
  }

  int probes() {
    return (int) meters.get("keepwarm.check.probes").counter().count();
  }

  Optional<Problem> ttlProblem() {
    return guard.service.problem();
  }

  List<Problem> findings() {
    return guard.findings();
  }

  void run(int ttls) {
    run(ttls, () -> {});
  }

  void run(int ttls, Runnable eachSecond) {
    runFor(ttls * TTL_MS, eachSecond);
  }

  void runFor(long millis, Runnable eachSecond) {
    for (long at = 0; at < millis; at += STEP_MS) {
      if (at % 1_000 == 0) {
        eachSecond.run();
      }
      if (at % Guards.TICK.toMillis() == 0) {
        guard.tick();
        clock.pass(0);
        guard.findings().forEach(problem -> problems.add(problem.cause()));
      }
      keys.forEach(this::step);
      steps++;
      clock.pass(STEP_MS);
    }
  }

  private void step(String key) {
    boolean reads = (steps + Integer.parseInt(key)) % stepsBetweenReads == 0;
    if (reads) {
      served.put(key, read(key));
    }
    FakeKeyspace.Value value = redis.get(key);
    if (value != null) {
      dueAt.put(key, value.expiresAt() - LEAD_MS);
    }
    if (((value == null && service == null) || clock.millis() >= dueAt.getOrDefault(key, 0L))
        && !redis.isHidden(key)
        && clock.millis() >= notBefore.getOrDefault(key, 0L)) {
      guard.probes.consider(key, 1_000.0 / STEP_MS / stepsBetweenReads);
      rebuild(
          key,
          value == null && service == null ? CheckedCall.Want.WAITED_FOR : CheckedCall.Want.AHEAD);
    }
  }

  /** The service's own read. A sweep sees what it writes. */
  byte[] read(String key) {
    FakeKeyspace.Value value = redis.read(key);
    byte[] own = value == null && service != null ? service.apply(key) : null;
    if (own != null) {
      misses++;
      redis.set(key, own, servicesTtlMs + Integer.parseInt(key) % 10 * STEP_MS / 2, false);
      guard.service.found(redis.get(key).expiresAt(), clock.millis(), clock.millis() - STEP_MS);
    }
    return value == null ? own : value.bytes();
  }

  void rebuild(String key, CheckedCall.Want want) {
    try {
      OriginException refusal = want == CheckedCall.Want.PROBED ? null : guard.refusal();
      if (refusal != null) {
        throw refusal;
      }
      CheckedCall call = guard.begin();
      FakeKeyspace.Value old = redis.get(key);
      LoadedValue value =
          call.approve(
                  key,
                  call.load(
                          List.of(key),
                          guard.fetcher.source(),
                          new LoadMemory(1 << 30).reservation(0, Duration.ZERO))
                      .get(key),
                  redis.get(key) == null,
                  want)
              .get();
      if (value == null) {
        redis.delete(key);
        absent.add(key);
        notBefore.put(key, clock.millis() + TTL_MS);
      } else {
        redis.set(key, value.bytes(), guard.ttlCapMs(), true);
        call.wrote(
            key,
            new CacheStore.Written(
                true,
                TTL_MS,
                redis.get(key).expiresAt(),
                old == null ? 0 : old.expiresAt(),
                old != null && !Arrays.equals(old.bytes(), value.bytes())),
            want);
        stored.add(value.bytes());
        absent.remove(key);
      }
    } catch (Exception e) {
      boolean left = Futures.unwrap(e) instanceof LeftToExpireException;
      notBefore.put(key, clock.millis() + (left ? LEAD_MS : 500));
      if (!left) {
        failures.add(Text.of(e));
      }
    }
  }
}
