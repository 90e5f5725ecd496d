package dev.keepwarm.internal.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.model.CacheDefinition;
import dev.keepwarm.internal.model.Clock;
import dev.keepwarm.internal.model.KeyRules;
import dev.keepwarm.internal.model.Limits;
import dev.keepwarm.internal.model.Namespace;
import dev.keepwarm.internal.model.PublishedCache;
import dev.keepwarm.internal.model.Scheduler;
import dev.keepwarm.internal.model.SettingValues;
import dev.keepwarm.internal.model.Settings;
import dev.keepwarm.internal.model.ThreadScheduler;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** One process's connection to Redis, with the timer and the clock that go with it. */
public final class RedisBackend implements Backend {
  private static final Duration CLOCK_CHECK = ofSeconds(2);

  private final Namespace namespace;
  private final FleetClock clock;
  private final ThreadScheduler scheduler;
  private final RedisLink link;
  private final ReplicaWaits replicas;
  private final TagIndex tags;
  private final Tracking tracking;
  private final Map<String, OriginSlots> slots = new ConcurrentHashMap<>();

  /** Tries to connect once before returning, then keeps trying in the background. */
  public RedisBackend(
      RedisClients.Connector connector,
      Duration timeout,
      Namespace namespace,
      Clock own,
      RedisLink.Logging logging) {
    this.namespace = namespace;
    clock = new FleetClock(own);
    scheduler = new ThreadScheduler("timer", clock);
    link = new RedisLink(connector, timeout, own, logging);
    replicas = new ReplicaWaits(connector, link, own);
    tags = new TagIndex(link, namespace);
    tracking = new Tracking(link, scheduler, namespace);
    link.firstAttempt().join();
    Futures.awaitQuietly(checkClock(), timeout);
    scheduler.every(CLOCK_CHECK, () -> Futures.detach(checkClock()));
  }

  /** On Cluster every process asks the same node. */
  public CompletableFuture<?> checkClock() {
    long askedAt = clock.nanos();
    return link.limit(
            link.onNodeOf(namespace.settingsKey().getBytes(UTF_8), RedisClusterAsyncCommands::time),
            link.timeout())
        .thenAccept(
            time ->
                clock.observe(number(time.get(0)) * 1_000 + number(time.get(1)) / 1_000, askedAt));
  }

  private static long number(byte[] digits) {
    return Long.parseLong(new String(digits, UTF_8));
  }

  /** How far Redis's clock is ahead of this machine's; zero if they agree within a second. */
  public long clockOffsetMs() {
    return clock.correctionMs();
  }

  @Override
  public Scheduler scheduler() {
    return scheduler;
  }

  public RedisLink link() {
    return link;
  }

  @Override
  public CacheStore cache(CacheDefinition definition) {
    return new RedisCacheStore(link, scheduler, replicas, tags, tracking, definition);
  }

  @Override
  public CompletableFuture<?> invalidateTag(
      String tag, Function<List<TaggedKey>, CompletableFuture<?>> page) {
    return tags.invalidate(tag, page);
  }

  /** Lists a made-up key under this tag and takes it off again. */
  public CompletableFuture<?> checkTags(String tag) {
    CacheDefinition cache =
        CacheDefinition.of(
            "check",
            KeyRules.under(tag),
            SettingValues.DEFAULTS.with(Settings.TTL, Limits.MIN_TTL));
    return tags.add(cache, tag, List.of(tag), 1)
        .thenCompose(listed -> tags.invalidate(tag, page -> completedFuture(true)));
  }

  @Override
  public CompletableFuture<Map<String, PublishedCache>> publishedCaches() {
    return fleetSettings().read();
  }

  @Override
  public boolean hashTags() {
    return link.hashTags();
  }

  @Override
  public boolean isUp() {
    return link.isUp();
  }

  @Override
  public OriginSlots slots(String origin) {
    return slots.computeIfAbsent(
        origin, name -> new OriginSlots(new RedisSlotLedger(link, namespace, name), scheduler));
  }

  public FleetSettings fleetSettings() {
    return new FleetSettings(link, namespace);
  }

  @Override
  public void close() {
    replicas.close();
    link.close();
    scheduler.close();
  }
}
