package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.OriginLimits;
import dev.keepwarm.core.model.Prover;
import dev.keepwarm.core.model.PublishedCache;
import dev.keepwarm.core.model.ReaderRules;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.ThreadScheduler;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** One process's connection to Redis, with the timer and the clock that go with it. */
public final class RedisBackend implements Backend {
  private static final Duration CLOCK_CHECK = ofSeconds(2);

  private final Namespace namespace;
  private final FleetClock clock;
  private final ThreadScheduler scheduler;
  private final RedisLink link;
  private final ReplicaWaits replicas;
  private final TagIndex tags;
  private final TagRoll roll;
  private final RedisCacheStore.Shared stores;
  private volatile boolean hosts;
  private volatile Set<String> followedPrefixes = Set.of();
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
    link = new RedisLink(connector, timeout, own, logging, namespace.settingsKey().getBytes(UTF_8));
    replicas = new ReplicaWaits(connector, link, own);
    roll = new TagRoll(link, namespace);
    tags = new TagIndex(link, namespace, roll);
    Failovers failovers = new Failovers(link, clock);
    Rechecks rechecks = new Rechecks(clock);
    stores =
        new RedisCacheStore.Shared(
            link,
            scheduler,
            replicas,
            tags,
            new Tracking(link, scheduler, namespace),
            new Spellings(link, namespace),
            new Authors(link, namespace),
            new SharedReads(link),
            new SharedScans(link),
            new LoadList(link, namespace),
            failovers,
            rechecks,
            prefix -> followedPrefixes.contains(prefix));
    link.firstAttempt().join();
    Futures.awaitQuietly(CompletableFuture.allOf(checkClock(), failovers.look()), timeout);
    scheduler.every(Failovers.PERIOD, () -> Futures.detach(failovers.look()));
    scheduler.every(Rechecks.PERIOD, rechecks::makeDue);
    scheduler.every(CLOCK_CHECK, () -> Futures.detach(checkClock()));
  }

  /**
   * Closes it and throws if its server has answered, and is too old. One that is down is refused
   * when it comes up.
   */
  public RedisBackend requireSupported(Function<String, RuntimeException> refusal) {
    String obstacle = link.unsupported();
    if (obstacle != null) {
      close();
      throw refusal.apply("Redis cannot be used: " + obstacle);
    }
    return this;
  }

  /** On Cluster every process asks the same node. */
  public CompletableFuture<?> checkClock() {
    long askedAt = clock.nanos();
    return link.timeAt(namespace.settingsKey().getBytes(UTF_8))
        .thenAccept(time -> clock.observe(time, askedAt));
  }

  /** How far Redis's clock is ahead of this machine's; zero if they agree within a second. */
  public long clockOffsetMs() {
    return clock.correctionMs();
  }

  @Override
  public Scheduler scheduler() {
    return scheduler;
  }

  public Namespace namespace() {
    return namespace;
  }

  public RedisLink link() {
    return link;
  }

  @Override
  public CacheStore cache(CacheDefinition definition) {
    if (definition.host().exist()) {
      hosts = true;
    }
    return fleetsCache(definition, () -> Long.MAX_VALUE, false);
  }

  /**
   * A store whose loaded values get a TTL of at most the cap, and if asked a mark as the fleet's.
   */
  public CacheStore fleetsCache(CacheDefinition definition, LongSupplier ttlCapMs, boolean marks) {
    Prover prover = definition.prover();
    return prover == null
        ? new RedisCacheStore(stores, definition, ttlCapMs, marks)
        : new FollowedStore(stores, definition, ttlCapMs, prover);
  }

  @Override
  public void tellWorkers(CacheDefinition reader) {
    ReaderRules rules = ReaderRules.of(reader, clock.millis());
    Futures.detach(readerRules().post(rules.id(), rules));
  }

  public PostedHash<ReaderRules> readerRules() {
    return new PostedHash<>(link, namespace.readersKey(), ReaderRules.class, ReaderRules.KEPT);
  }

  public Authors authors() {
    return stores.authors();
  }

  public Spellings spellings() {
    return stores.spellings();
  }

  @Override
  public CompletableFuture<?> mendTags(boolean afterInvalidation, TagRoll.Caches caches) {
    return roll.mend(afterInvalidation, caches);
  }

  /**
   * Books the start of one more call in a slot that is held, and completes with the time until
   * then.
   */
  public CompletableFuture<Duration> pace(OriginLimits limits) {
    return limits.maxLoadsPerSecond() == 0
        ? completedFuture(Duration.ZERO)
        : Script.SLOT_PACE
            .run(
                link,
                new byte[][] {namespace.originKey(limits.origin(), "pace").getBytes(UTF_8)},
                limits.gapMicros())
            .thenApply(reply -> Duration.ofNanos(1_000 * reply.number(0)));
  }

  @Override
  public CompletableFuture<?> invalidateTag(
      String tag,
      @Nullable Set<String> only,
      Function<List<TaggedKey>, CompletableFuture<?>> page) {
    return (hosts ? stores.loads().noteTag() : completedFuture(true))
        .thenCompose(noted -> tags.invalidate(tag, only, page));
  }

  /** Lists a made-up key under this tag and takes it off again. */
  public CompletableFuture<?> checkTags(String tag) {
    CacheDefinition cache =
        CacheDefinition.of(
            "check",
            KeyRules.under(tag),
            SettingValues.DEFAULTS.with(Settings.TTL, Limits.MIN_TTL));
    return tags.add(cache, tag, List.of(tag), 1)
        .thenCompose(listed -> tags.invalidate(tag, null, page -> completedFuture(true)));
  }

  @Override
  public CompletableFuture<Map<String, PublishedCache>> publishedCaches() {
    return fleetSettings().read();
  }

  @Override
  public CompletableFuture<Optional<Map<String, PublishedCache>>> publishedCaches(
      Set<String> names) {
    return fleetSettings()
        .read(names)
        .thenApply(
            found -> {
              found.ifPresent(
                  caches ->
                      followedPrefixes =
                          caches.values().stream()
                              .filter(PublishedCache::followed)
                              .map(PublishedCache::keyPrefix)
                              .collect(toSet()));
              return found;
            });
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
        origin, name -> new OriginSlots(ledger(name, UUID.randomUUID().toString()), scheduler));
  }

  public SlotLedger ledger(String origin, String process) {
    return new RedisSlotLedger(link, namespace, origin, process);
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
