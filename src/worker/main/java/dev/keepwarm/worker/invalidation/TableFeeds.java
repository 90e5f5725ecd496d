package dev.keepwarm.worker.invalidation;

import static java.time.Duration.ofMinutes;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.PostedHash;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.core.store.RedisState;
import dev.keepwarm.feed.Feed;
import dev.keepwarm.feed.FeedProof;
import dev.keepwarm.feed.Follower;
import dev.keepwarm.feed.Leases;
import dev.keepwarm.feed.Subscription;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Peers;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.ServerRuntime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Runs the feeds that the configuration asks for. */
public final class TableFeeds {
  /** The proof of a version of a cache that has had no reader for so long is of no more use. */
  private static final Duration FORGOTTEN = ofMinutes(10);

  private record Running(Feed feed, String id) {}

  /** A question to one Redis, and when it was asked, in {@link Clock#nanos}. */
  private record Asked(CompletableFuture<RedisState> state, long at) {}

  final Registry registry;
  final Peers peers;
  final Invalidators invalidators;
  final ToLongFunction<CacheRuntime> loadMs;
  final PostedHash<FeedProof> proofs;
  private final Scheduler scheduler;
  private final Leases leases;
  private final Map<String, Running> feeds = new ConcurrentHashMap<>();
  private final Map<ServerRuntime, Asked> states = new ConcurrentHashMap<>();
  private volatile Targets targets;
  private @Nullable WorkerConfig config;
  private boolean closed;

  public TableFeeds(
      Registry registry,
      Peers peers,
      Invalidators invalidators,
      ToLongFunction<CacheRuntime> loadMs) {
    this.loadMs = loadMs;
    this.registry = registry;
    this.peers = peers;
    this.invalidators = invalidators;
    RedisBackend main = registry.mainRedis();
    scheduler = main.scheduler();
    proofs = FeedProof.board(main.link(), registry.config().namespace());
    leases = Leases.inRedis(main.link(), registry.config().namespace());
    targets = new Targets(registry.config(), 0, new TableShapes(registry::config));
  }

  /** Call it after each change of the configuration. */
  @SuppressWarnings("ReferenceEquality") // A change makes a new one.
  public synchronized void follow() {
    WorkerConfig latest = registry.config();
    if (closed || latest == config) {
      return;
    }
    config = latest;
    states.keySet().removeIf(ServerRuntime::isRetired);
    Set<String> gone = new HashSet<>(feeds.keySet());
    for (FeedPlan plan : FeedPlan.of(latest)) {
      gone.remove(plan.name());
      Running running = feeds.get(plan.name());
      if (running == null || !running.id().equals(plan.id(latest))) {
        Subscription wanted = subscription(plan, latest);
        Feed feed =
            running == null
                ? Feed.start(plan.database().name(), wanted, leases, scheduler)
                : running.feed();
        feed.want(wanted);
        feeds.put(plan.name(), new Running(feed, wanted.id()));
      }
    }
    gone.forEach(name -> Futures.detach(requireNonNull(feeds.remove(name)).feed().close()));
  }

  /** A cache that has changed again meanwhile is taken as it now is, until the next call. */
  private Subscription subscription(FeedPlan plan, WorkerConfig latest) {
    return new Subscription(
        plan.version(latest),
        plan.id(latest),
        () -> plan.open(latest.namespace(), scheduler),
        plan.caches().stream()
            .map(cache -> registry.caches.named(cache.name()))
            .filter(Objects::nonNull)
            .<Follower>map(cache -> new FollowedCache(this, cache, plan.database()))
            .toList());
  }

  Targets targets() {
    Targets latest = targets.under(registry.config());
    targets = latest;
    return latest;
  }

  /** The caches of one Redis share a question. */
  CompletableFuture<RedisState> stateOf(ServerRuntime server, long notBefore) {
    long now = scheduler.nanos();
    return states
        .compute(
            server,
            (same, last) ->
                last != null && last.at() - notBefore >= 0
                    ? last
                    : new Asked(RedisState.of(server.redis().link()), now))
        .state();
  }

  public List<Problem> problems() {
    List<Problem> found = new ArrayList<>();
    for (Running running : feeds.values()) {
      running
          .feed()
          .faults()
          .forEach(
              (cache, faults) -> {
                if (!faults.isEmpty()) {
                  found.add(
                      Problem.Kind.FOLLOW.of(
                          cache,
                          "Cache "
                              + cache
                              + " follows tables whose changes do not all arrive: "
                              + String.join(" Also, ", faults)));
                }
              });
    }
    return found;
  }

  public void tidy() {
    long before = scheduler.millis() - FORGOTTEN.toMillis();
    Futures.detach(
        proofs
            .read()
            .thenAccept(
                all ->
                    all.forEach(
                        (version, proof) -> {
                          if (proof.at() < before) {
                            Futures.detach(proofs.withdraw(version));
                          }
                        })));
  }

  /** Completes once another worker reads in its place, if one is there to do so. */
  public synchronized CompletableFuture<?> leave() {
    closed = true;
    return Futures.all(feeds.values().stream().map(running -> running.feed().close()).toList());
  }
}
